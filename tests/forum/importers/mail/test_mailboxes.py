"""Where one mail ends and the next begins, and which folders are read."""

import pytest

from tests.forum.archives import files_holding
from tests.forum.importers.mail.test_importer import List, mail

SECRET = "X-No-Archive: yes\n"


@pytest.fixture
def space(tmp_path):
    return List(tmp_path)


def bare(name, **fields):
    """Without its "From " line, and in a thread of its own."""
    return mail(name, **{"subject": name} | fields).partition("\n")[2]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "separator",
    [
        "From - Sat Apr 12 2025 15:59:28\n",
        "From 1826@xxx Mon Mar 03 10:01:00 +0000 2025\n",
        "From ann@example.com 2025-03-03T10:01:00Z\n",
        "From ana en example.com  lun mar  3 10:01:00 2025\n",
        "From ann@example.com Mon Mar  3 10:01:00 2025\n\n",
        "From ann@example.com Mon Mar  3 10:01:00 2025\n>From relay Mon Mar  3 10:01:00 2025\n",
        "From ann@example.com 1741000000\n",
        "From ann@example.com Mon Mar  3\n 10:01:00 2025\n",
        "From -8374652910\n",
        "From \n",
        "From\n",
        "From\tann@example.com\tMon Mar  3 10:01:00 2025\n",
        "From the list of potters\n",
        f"From {'a1' * 20} Mon Sep 17 00:00:00 2001\n",
        "\xef\xbb\xbfFrom - \n",
        "\x01\x01\x01\x01\n\x01\x01\x01\x01\n",
        "\x01\x01\x01\x01\nFrom MAILER-DAEMON Mon Mar  3 10:01:00 2025\n",
        "=" * 73 + "\n",
        "#! rnews 240\n",
        "Return-Path: <ann@example.com>\n",
    ],
)
def test_every_separator_parts_the_mails(space, separator, line_end):
    mails = [bare("a"), bare("b", headers=SECRET), bare("c")]
    space.receive(*((separator + each).replace("\n", line_end) for each in mails))
    assert space.threads == [["a"], ["c"]]


@pytest.mark.parametrize(
    "pasted",
    [
        "From my inbox\nFrom: Bo\nSubject: Kiln\n\nHot",
        f"From {'a1' * 20} Mon Sep 17 00:00:00 2001\nFrom: Bo\nSubject: [PATCH] Kiln\n\ndiff",
        "From 10:30 on\nNote: it cools",
        "From the archive:\n\nFrom: Bo\nSubject: Kiln\nMessage-ID: <1>\n\nHot",
        "=" * 73 + "\nFrom: Bo\nSubject: Kiln",
    ],
)
def test_pasted_headers_stay_in_the_text(space, pasted):
    space.receive(mail("a", body=f"See\n\n{pasted}"))
    assert space.only_post.body == f"See\n\n{pasted}"


def test_a_single_mail_keeps_the_mail_that_it_forwards(space):
    body = "See\n\n----- Forwarded message -----\nFrom: Bo\nMessage-ID: <1>\n\n>From the manual"
    space.receive(bare("a", body=body))
    assert space.only_post.body == body


def test_files_joined_without_a_line_break(space):
    space.receive(mail("a").rstrip(), mail("b", headers=SECRET))
    assert space.threads == [["a"]]


def test_mboxrd_loses_one_mark(space):
    space.receive(mail("a", body=">From here\n>>From there"))
    assert space.only_post.body == "From here\n>From there"


def test_mails_may_begin_with_any_header(space):
    firsts = ["ARC-Seal: i=1;\n\ta=rsa", "X-Sympa.To: x", "mime-version:1.0", "\ufeffX-UID : 7", "\nDate: x"]
    files = {str(number): f"{first}\n{bare(f'm{number}')}" for number, first in enumerate(firsts)}
    summary = space.read(write(space.folder / "list", files | {"notes": "Note: not a mail\n"}))
    assert (summary.added, summary.skipped_files) == (len(firsts), ["notes"])


def test_a_badly_folded_header_hides_none_below_it(space):
    space.receive(mail("a"), mail("b", "Glaze\nthat peels", headers=SECRET), mail("c", "Wheel\nwobbles"))
    assert [post.title for post in space.posts.values()] == ["Kiln", "Wheel wobbles"]


@pytest.mark.parametrize("top", [{"cur/1": bare("top")}, {"top.mbox": mail("top", "top")}])
def test_a_maildir_with_its_subfolders_but_not_its_private_ones(space, top):
    files = {
        ".2024.March/cur/2": bare("dotted"),
        "old/deep/cur/3": bare("nested"),
        "old/deep/tmp/4": bare("x"),
    }
    files |= {f"{name}/cur/5": bare("private") for name in (".Sent", ".INBOX.Drafts", "Junk", ".Trash.2024")}
    summary = space.read(write(space.folder / "box", top | files))
    assert space.threads == [["dotted"], ["nested"], ["top"]]
    assert ".Sent" in str(summary)


def test_a_mail_programs_own_files_are_read_only_when_named(space):
    folder = write(space.folder / "Local Folders", {"Clay": mail("a"), "Sent": mail("b", "Glaze")})
    assert "Sent was not read" in str(space.read(folder))
    assert space.threads == [["a"]]
    assert space.read(folder / "Sent").added == 1


def test_a_trashed_mail_goes_unless_a_copy_remains(space):
    box = write(space.folder / "box", {"cur/1": bare("a"), "cur/2": bare("b")})
    space.read(box)
    (box / "cur/2").unlink()
    space.read(write(box, {".Trash/cur/1": bare("a"), ".Trash/cur/2": bare("b")}))
    assert space.threads == [["a"]]


def test_sympa_without_what_its_moderators_deleted(space):
    files = {f"2024-03/arctxt/{number}": bare(f"m{number}") for number in (2, 10)}
    files |= {"2024-03/deleted/3": bare("gone"), "2024-04/deleted/1": bare("gone"), "2024-03/index": "10\n"}
    files |= {"2024-03/msg00000.html": "<html></html>", "2024-03/.mhonarc.db": "## MHonArc"}
    space.read(write(space.folder / "clay@example.org", files))
    assert [post.body for post in space.posts.values()] == ["m2", "m10"]


def test_takeout_with_googles_threads_and_without_its_members(space):
    mails = [
        mail("a", headers="X-GM-THRID: 1\n"),
        mail("other", "Re: Kiln", minute=5, headers="X-GM-THRID: 2\n"),
        mail("spam", "Offer", headers="X-GM-THRID: 3\nX-Gmail-Labels: Unread,Spam\n"),
    ]
    files = {"topics.mbox": "".join(mails), "members.csv": "displayName,email\nCy,cy@example.com\n"}
    write(space.folder / "Takeout/Groups/clay@googlegroups.com", files)
    space.read(space.folder / "Takeout")
    space.receive(mail("late", "Fuses", day=30, headers="X-GM-THRID: 1\n"))
    assert space.threads == [["a", "late"], ["other"]]
    assert files_holding(space.data, "cy@") == []


@pytest.mark.parametrize(
    "fields",
    [
        *({"headers": f"{line}\n"} for line in ("X-No-Archive: true", "x-no-archive:", "Archive: no (mine)")),
        {"body": "X-No-Archive: Yes\n\nWords"},
    ],
)
def test_any_wish_not_to_be_archived_removes_the_mail(space, fields):
    space.receive(mail("a"), mail("b", "Glaze"))
    space.receive(mail("b", "Glaze", **fields))
    assert space.threads == [["a"]]
