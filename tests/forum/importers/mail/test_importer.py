import gzip
import itertools

import pytest

from tests.forum.archives import Workspace, files_holding
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import InputError
from threadseek.forum.importers.mail.addresses import mask_addresses


def mail(
    name,
    subject="Kiln",
    day=1,
    minute=0,
    parent=None,
    body=None,
    sender="Ann Lee <ann@example.com>",
    headers="",
):
    """Its body is its name, unless one is given."""
    if parent:
        headers += f"In-Reply-To: <{parent}@host.example.com>\n"
    return (
        f"From ann at example.com  Fri Mar  1 10:00:00 2024\nFrom: {sender}\nSubject: {subject}\n"
        f"Date: {day} Mar 2024 10:{minute:02}:00 +0100\nMessage-ID: <{name}@host.example.com>\n{headers}\n"
        f"{name if body is None else body}\n\n"
    )


class List(Workspace):
    def receive(self, *mails, **flags):
        path = self.folder / "month"
        path.write_bytes("".join(mails).encode("latin-1"))
        return self.read(path, **flags)

    @property
    def threads(self):
        with self.open() as archive:
            return sorted([post.body for post in thread.posts] for thread in archive.threads())

    @property
    def only_post(self):
        (post,) = self.posts.values()
        return post


@pytest.fixture
def space(tmp_path):
    return List(tmp_path)


def test_a_line_that_begins_with_from_does_not_split_a_message(space):
    body = "Hi\n\nFrom what I recall\nNote: it worked\n\nFrom Bo on Fri Mar  1 10:00:00 2024\nI heard\n"
    space.receive(mail("a", body=body + ">From then on"), mail("b", parent="a", minute=5))
    assert space.threads == [[body + "From then on", "b"]]


def test_a_reply_to_an_unknown_mail_joins_by_subject(space):
    space.receive(
        mail("a", "[clay] Kiln"),
        mail("b", "Re: [clay] RE: kiln", minute=5, parent="lost"),
        mail("c", "[clay] Re: Kiln", minute=9),
        mail("anew", "[clay] Kiln", day=2),
        mail("late", "[clay] Re: Kiln", day=30, parent="also-lost"),
    )
    assert space.threads == [["a", "b", "c"], ["anew"], ["late"]]
    assert {(post.title.lower(), post.forum) for post in space.posts.values()} == {("kiln", "clay")}


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_months_join_in_any_order(space, order):
    months = [
        mail("a"),
        mail("b", "Relays", day=10, parent="a"),
        mail("c", "Fuses", day=20, parent="b"),
        mail("d", "Re: Fuses", day=21, parent="lost"),
    ]
    for index in order:
        assert space.receive(months[index], site="clay").added == 1
    assert space.threads == [["a", "b", "c", "d"]]
    with space.open() as archive:
        assert next(archive.threads()).stored_parents == [-1, 0, 1, -1]
    revision = space.revision
    space.receive(*months, site="clay")
    assert space.revision == revision


def test_a_reused_or_missing_message_id_loses_nothing(space):
    without_id = [mail("x", body=body).replace("Message-ID", "X-Other") for body in ("three", "four")]
    mails = [mail("a", body="one"), mail("a", day=2, body="two"), *without_id]
    assert space.receive(*mails).added == 4
    assert space.receive(*mails).unchanged == 4


def test_an_address_in_in_reply_to_is_no_parent(space):
    prose = 'In-Reply-To: Message from Bo <bo@example.com> of "Friday"\n'
    space.receive(mail("a", "Kiln", headers=prose), mail("b", "Glaze", headers=prose))
    assert space.threads == [["a"], ["b"]]


def test_mime_is_decoded_and_attachments_are_dropped(space):
    body = (
        "--out\nContent-Type: multipart/alternative; boundary=in\n\n"
        "--in\nContent-Type: text/html\n\n<p>the same as HTML</p>\n"
        "--in\nContent-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n"
        "Caf=E9 gla=\nze\n--in--\n"
        "--out\nContent-Type: text/plain\nContent-Disposition: attachment\n\nlog\n--out--"
    )
    headers = "Content-Type: multipart/mixed; boundary=out\nList-Id: Clay <clay.example.org>\n"
    sender = "zoe at example.com (=?utf-8?q?Zo=C3=AB?= (home))"
    space.receive(mail("a", "=?utf-8?b?44Os44Oz44Ks?=\n\tbricks", body=body, sender=sender, headers=headers))
    post = space.only_post
    assert (post.body, post.title, post.author_name, post.forum) == (
        "Café glaze",
        "レンガ bricks",
        "Zoë (home)",
        "clay",
    )
    assert post.created_at == "2024-03-01T09:00:00Z"


def test_html_mail_keeps_its_quotations(space):
    space.receive(
        mail("a", body="<blockquote>Hot?</blockquote><p>Very.</p>", headers="Content-Type: text/html\n")
    )
    assert space.only_post.body == "> Hot?\n\nVery."


def test_undeclared_text_is_in_the_encoding_of_the_settings(tmp_path):
    assert "check --encoding" in str(List(tmp_path).receive(mail("a", body="Café")))
    space = List(tmp_path, encoding="cp1252")
    space.receive(mail("a", "Café", body="Café"))
    assert space.only_post.body == space.only_post.title == "Café"


@pytest.mark.parametrize(
    "sender",
    [
        "annlee@example.com",
        "annlee at example.com (annlee at example.com)",
        '"annlee@example.com" <annlee@example.com>',
    ],
)
def test_no_address_is_stored(space, sender):
    body = "On 1 March, Bo <bo at example.com> wrote:\n> To: cy at example.com\n"
    body += "Ask di@example.com.\n-- \nA, annlee at example.com"
    space.receive(mail("a", parent="b", sender=sender, body=body, headers="Cc: ed@example.com\n"))
    assert files_holding(space.data, "example.com") == files_holding(space.data, "annlee") == []
    assert remove(space.settings, authors=["AnnLee@example.com"]).removed == 1


def test_code_and_prose_that_resemble_addresses_stay():
    text = "Please look at example.com\ngit clone git@example.com:clay/tools\nfit@model.frame\nx@data.id$size"
    assert mask_addresses(text, "ann@example.com") == text


def test_a_pipermail_folder_is_read_in_the_order_of_its_months(tmp_path):
    space, folder = List(tmp_path, base_url="https://example.org/pipermail/clay/"), tmp_path / "clay"
    folder.mkdir()
    scrubbed = "b\n-------------- next part --------------\nAn HTML attachment was scrubbed...\nURL: <x>"
    (folder / "2024-April.txt.gz").write_bytes(
        gzip.compress(mail("b", day=9, parent="a", body=scrubbed).encode())
    )
    (folder / "2024-March.txt").write_text(mail("a"))
    (folder / "index.html").write_text("<html></html>")
    assert space.read(folder).skipped_files == ["index.html"]
    assert [post.body for post in space.posts.values()] == ["a", "b"]
    assert {post.url for post in space.posts.values()} == {
        "https://example.org/pipermail/clay/2024-March/thread.html"
    }


def test_a_maildir_without_its_trash_drafts_and_unfinished_files(space):
    names = {
        "cur/2.host:2,S": "a",
        "new/1.host": "b",
        "cur/3.host:2,ST": "trash",
        "cur/4.host:2,D": "draft",
        "tmp/5": "half",
    }
    for name, body in names.items():
        (path := space.folder / "box" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(mail(body, parent=None if body == "a" else "a").partition("\n")[2])
    assert space.read(space.folder / "box").left_out == {"deleted or a draft": 2}
    assert space.threads == [["a", "b"]]


def test_a_wish_not_to_be_archived_is_kept(space):
    space.receive(mail("a"), mail("b", "Glaze", headers="X-No-Archive: Yes\n"))
    assert space.threads == [["a"]]


def test_replies_to_a_removed_thread_stay_out(space):
    space.receive(mail("a"))
    remove(space.settings, threads=[space.only_post.thread_id])
    space.receive(mail("b", day=20, parent="a"), mail("c", "Glaze"))
    assert space.threads == [["c"]]


def test_links_back(tmp_path):
    space = List(tmp_path, base_url="https://example.org/inbox")
    space.receive(mail("a/1"), mail("b", headers="Archived-At: <https://example.org/b>\n"))
    urls = [post.url for post in space.posts.values()]
    assert urls == ["https://example.org/inbox/a%2F1%40host.example.com/", "https://example.org/b"]


def test_one_hostile_message_does_not_cost_the_list(space):
    nested = "".join(f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(2000))
    summary = space.receive(
        mail("a", headers='Content-Type: text/plain; a="' + ";" * 2_000_000 + "\n"),
        mail("b", body=nested, headers="Content-Type: multipart/mixed; boundary=0\n"),
        mail("c", body=">" * 300 + " deep"),
    )
    assert (summary.added, summary.left_out.total()) == (1, 2)


def test_another_file_is_not_taken_for_mail(space):
    with pytest.raises(InputError, match="line 1: this is not an mbox"):
        space.receive("Dear diary\n", format="mbox")
    with pytest.raises(InputError, match="end in CR alone"):
        space.receive(mail("a").replace("\n", "\r"), format="mbox")
