from base64 import b64encode

import pytest

from threadseek.forum.importers.mail.message import Message


def post(content_type, body, subject=b"Kiln"):
    raw = b"From: Ann <ann@example.com>\nSubject: %b\nContent-Type: %b\n\n%b"
    return Message(raw % (subject, content_type.encode(), body), "utf-8").to_post(None, "")


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gb18030", "電腦𠀀"),
        ("x-gbk", "gbk", "電腦"),
        ("ISO-8859-8-I", "iso8859-8", "תנור"),
        ("iso-8859-1", "cp1252", "“Kiln” €5"),
        ("us-ascii", "cp1252", "Zoë’s"),
        ("us-ascii", "utf-8", "Zoë’s"),
        ("Shift_JIS", "cp932", "窯①"),
        ("iso-2022-jp", "iso2022_jp_ext", "窯ｶﾏ"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("windows-874", "cp874", "เตาเผา"),
        ("iso-2022-kr", "iso2022_kr", "가마"),
        ("utf-7", "utf-7", "Zoë"),
        ("unknown-8bit", "utf-8", "Zoë"),
    ],
)
def test_charsets_are_read_as_mail_clients_read_them(label, codec, text):
    data = text.encode(codec)
    mail = post(f"text/plain; charset={label}", data, b"=?%b?B?%b?=" % (label.encode(), b64encode(data)))
    assert (mail.title, mail.body) == (text, text)


def test_an_unencoded_subject_is_in_the_charset_of_the_body():
    assert post("text/plain; charset=koi8-r", b"", "Печь".encode("koi8-r")).title == "Печь"


@pytest.mark.parametrize(
    ("parameters", "body", "text"),
    [
        ('Format="Flowed"; DelSp="Yes"', "The thermo \r\ncouple  \r\nbroke.", "The thermocouple broke."),
        ("format=flowed", "It \nstops.\n From here\n   indented", "It stops.\nFrom here\n  indented"),
        ("format=flowed", "> > It \n> > stops \n> Why \n>\nRelay", "> > It stops \n> Why \n>\nRelay"),
        ("format=flowed; delsp=yes", "Bye \n-- \nAnn", "Bye \n-- \nAnn"),
        ("format=flowed; delsp=yes", "Ask bo@exam \nple.com", "Ask …@…"),
        ("format=fixed; delsp=yes", "thermo \ncouple", "thermo \ncouple"),
    ],
)
def test_flowed_lines_are_joined(parameters, body, text):
    assert post(f"text/plain; {parameters}", body.encode()).body == text


def test_enriched_text():
    body = (
        b"<excerpt>Hot?</excerpt><color><param>red</param>Very</color>\nhot: 1 << 2\n\n<nofill>a\nb</nofill>"
    )
    assert post("text/enriched", body).body == "> Hot?\n\nVery hot: 1 < 2\na\nb"


@pytest.mark.parametrize("kind", ["text/richtext", "text/markdown", "text", "application/pgp"])
def test_other_kinds_of_text(kind):
    assert post(kind, b"It stops.").body == "It stops."


def test_a_mail_that_the_list_wrapped():
    assert post("message/rfc822", b"From: Ann <ann@example.com>\n\nIt stops.").body == "It stops."
