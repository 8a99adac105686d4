from email.message import EmailMessage

from threadseek.forum.formatting import every_mark
from threadseek.forum.importers.mail.message import Message


def mail(text, subtype="plain", files=()):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ann <ann@example.com>", "Kiln"
    message.set_content(text, subtype=subtype)
    for name in files:
        message.add_attachment(b"contents", "application", "octet-stream", filename=name)
    return Message(message.as_bytes(), "utf-8").to_post(None, "")


def marked(post):
    return [(m.kind, post.body[m.start : m.end], m.address) for m in every_mark(post.formatting)]


def test_files_are_named_above_the_signature():
    post = mail("See these.\n-- \nAnn", files=["Brennplan für März.pdf", "smime.p7s", "bob@example.com.txt"])
    assert post.body == "See these.\n\nBrennplan für März.pdf\n…@….txt\n\n-- \nAnn"
    assert [words for _, words, _ in marked(post)] == ["Brennplan für März.pdf", "…@….txt"]


def test_pipermails_notice_becomes_a_link():
    notice = "-------------- next part --------------\nA non-text attachment was scrubbed...\n"
    post = mail(f"Here.\n{notice}Name: plot.png\nType: image/png\nURL: <https://l.example/a.png>\n")
    assert post.body == "Here.\n\nplot.png"
    assert marked(post) == [("attachment", "plot.png", "https://l.example/a.png")]


def test_addresses_are_masked_in_formatted_mail_too():
    post = mail(
        '<p>Ask <b>bob</b>@example.com or <a href="mailto:eve@example.com">Eve</a>, <i>soon</i></p>'
        '<img alt="for joe@example.com" src="https://t.example/p.png?to=joe%40example.com">',
        "html",
    )
    assert "example.com" not in repr(post)
    assert ("emphasis", "soon", "") in marked(post)
