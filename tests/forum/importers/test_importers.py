"""Stack Exchange, Reddit, ConvoKit and 2ch, each recognised without --format, and then fuzzed."""

import json
from contextlib import suppress

import pytest
import zstandard

from tests.forum.archives import Workspace, files_holding, row, write_rows
from tests.forum.importers.mail.test_importer import mail
from tests.forum.importers.mutations import mutations
from threadseek.forum.errors import InputError, ThreadseekError

POSTS_XML = """\ufeff<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE posts SYSTEM 'posts.dtd'>
<posts>
  <row Id="1" PostTypeId="2" ParentId="2" CreationDate="2024-03-01T11:00:00.250" OwnerDisplayName="Gone" Body="&lt;p&gt;The relay.&#x1B;&lt;/p&gt;" />
  <row Id="2" PostTypeId="1" AcceptedAnswerId="1" CreationDate="2024-03-01T10:00:00.000" OwnerUserId="7" Title="Kiln" Tags="&lt;kilns&gt;&lt;faults&gt;" Body="&lt;p&gt;Why?&lt;/p&gt;" />
  <row Id="3" PostTypeId="5" CreationDate="2024-03-01T10:00:00.000" Body="a tag's wiki" />
  <row Id="4" PostTypeId="2" ParentId="2" CreationDate="2024-03-01T12:00:00.000" DeletionDate="2024-03-02T00:00:00.000" Body="spam" />
</posts>"""  # noqa: E501
COMMENTS_XML = """<comments>
  <row Id="1" PostId="1" Text="It *was* that." CreationDate="2024-03-01T12:00:00.000" UserId="7" />
  <row Id="2" PostId="4" Text="This is spam." CreationDate="2024-03-01T12:00:00.000" UserId="7" />
</comments>"""
USERS_XML = '<users>\n<row Id="7" DisplayName="Ann Lee" EmailHash="0badc0de" Location="Leeds" />\n</users>'

SUBMISSIONS = [
    {
        "id": "s1",
        "title": "Kiln &amp; relay",
        "selftext": "Why?",
        "author": "ann",
        "subreddit": "Clay",
        "created_utc": "1709287200",
    },
    {
        "id": "s2",
        "title": "Look",
        "selftext": "",
        "url": "https://example.org/pot",
        "subreddit": "Clay",
        "created_utc": 1709287200,
    },
]
COMMENT = {"link_id": "t3_s1", "subreddit": "Clay", "author": "bo", "created_utc": 1709290800.0}
COMMENTS = [
    COMMENT | {"id": "k000001", "parent_id": "t3_s1", "body": "&gt; Why?\n\nThe **relay**."},
    COMMENT | {"id": "k000002", "parent_id": "t1_k000001", "body": "Thanks", "author": "[deleted]"},
    COMMENT | {"id": "k000003", "parent_id": "t3_s1", "body": "[removed]"},
    COMMENT | {"id": "k000004", "parent_id": "t3_s1", "body": "Hush", "subreddit_type": "private"},
]
UTTERANCES = [
    {
        "id": "b",
        "conversation_id": "a",
        "text": "The relay",
        "speaker": "bo",
        "reply-to": "a",
        "timestamp": 1709290800,
    },
    {"id": "a", "conversation_id": "a", "text": "", "speaker": "ann", "reply_to": None, "timestamp": None},
    {
        "id": 3,
        "root": "a",
        "text": "Thanks",
        "user": "ann",
        "reply_to": "b",
        "timestamp": 3,
        "meta": {"ip": "secret"},
    },
]
DAT = """名無しさん<>ann@example.com<>2024/03/01(金) 19:00:00.25 ID:aaaa1111<> 窯が止まる <br> なぜ？ <>窯スレ①
あぼーん<>あぼーん<>あぼーん<> あぼーん <>あぼーん
名無しさん<>sage<>2024/03/01(金) 19:05:00<> <a href="../test/read.cgi/clay/1709287200/1">&gt;&gt;1</a> <br> リレー &#12316; <>
陶芸家 </b>◆AbCdEfGhIj <b><><>2024/13/45(金) 19:06:00 ID:bbbb2222<> ＞＞３,1-2 &gt;&gt;9 &gt;&gt;1-1000 <>
1001<><>Over 1000 Thread<> 新しいスレッドを立ててください <>
"""  # noqa: E501


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


def write_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def json_lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows)


def test_stack_exchange(space):
    files = {"Posts.xml": POSTS_XML, "Comments.xml": COMMENTS_XML, "Users.xml": USERS_XML}
    summary = space.read(folder := write_folder(space.folder / "clay.stackexchange.com", files))
    assert summary.left_out == {"deleted, or under a deleted post": 2, "not a question or answer": 1}
    answer, question, comment = space.posts.values()
    assert (question.title, question.author_name, question.extra["tags"]) == (
        "Kiln",
        "Ann Lee",
        ["kilns", "faults"],
    )
    assert (answer.thread_id, answer.body, answer.accepted, answer.author) == (
        "2",
        "The relay.",
        True,
        "Gone",
    )
    assert (comment.post_id, comment.thread_id, comment.parent_id, comment.body) == (
        "c1",
        "2",
        "1",
        "It was that.",
    )
    assert answer.url == "https://clay.stackexchange.com/a/1"
    assert files_holding(space.data, "0badc0de") == []
    write_folder(folder, {"Comments.xml": COMMENTS_XML[:-12]})
    with pytest.raises(InputError, match=r"Comments\.xml: .*truncated"):
        space.read(folder)
    write_folder(folder, {"Comments.xml": "<comments/>"})
    assert space.read(folder / "Posts.xml").removed == 1


@pytest.mark.parametrize("declaration", ['"lol lol lol"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_not_expanded(space, declaration):
    document = f'<!DOCTYPE posts [<!ENTITY e {declaration}>]>\n<posts><row Id="1" Body="&e;"/></posts>'
    with pytest.raises(InputError, match=r"Posts\.xml, line 1: .*entities"):
        space.read(write_folder(space.folder / "dump", {"Posts.xml": document, "secret.txt": "secret"}))


def test_reddit(space):
    long_window = zstandard.ZstdCompressionParameters(window_log=31, write_content_size=False)
    compressor = zstandard.ZstdCompressor(compression_params=long_window).compressobj()
    packed = compressor.compress(json_lines(COMMENTS).encode()) + compressor.flush()
    assert zstandard.get_frame_parameters(packed).window_size == 2**31
    folder = write_folder(
        space.folder / "reddit", {"RC_2024-03.zst": packed, "RS_2024-03": json_lines(SUBMISSIONS)}
    )
    assert space.read(folder).left_out == {"deleted or removed": 1, "private subreddit": 1}
    with space.open() as archive:
        thread, link = archive.threads()
    assert (thread.title, thread.stored_parents, link.posts[0].body) == (
        "Kiln & relay",
        [-1, 0, 1],
        "https://example.org/pot",
    )
    assert [(post.author, post.body) for post in thread.posts] == [
        ("ann", "Why?"),
        ("bo", "> Why?\n\nThe relay."),
        (None, "Thanks"),
    ]
    assert thread.posts[1].url == "https://www.reddit.com/r/Clay/comments/s1/_/k000001/"
    later = [COMMENTS[0] | {"author": "[deleted]"}, COMMENTS[1] | {"body": "[deleted]"}]
    summary = space.read(write_rows(space.folder / "later.json", later))
    assert (summary.changed, summary.removed) == (1, 1)


def test_an_early_reddit_comment_does_not_overwrite_the_submission_with_its_id(space):
    rows = [SUBMISSIONS[0] | {"id": "c13"}, COMMENTS[0] | {"id": "c13"}]
    assert space.read(write_rows(space.folder / "2005.json", rows)).added == 2


@pytest.mark.parametrize("conversation", [{"meta": {"title": "Kiln"}}, {"title": "Kiln"}])
def test_convokit(space, conversation):
    files = {
        "utterances.jsonl": json_lines(UTTERANCES),
        "conversations.json": json.dumps({"a": conversation}),
    }
    space.read(write_folder(space.folder / "corpus", files))
    with space.open() as archive:
        (thread,) = archive.threads()
    assert (thread.title, thread.stored_parents) == ("Kiln", [-1, 0, 1])
    assert [(post.author, post.created_at) for post in thread.posts] == [
        ("ann", None),
        ("bo", "2024-03-01T11:00:00Z"),
        ("ann", None),
    ]
    assert files_holding(space.data, "secret") == []


@pytest.mark.parametrize("base_url", ["https://bbs.example", "https://bbs.example/clay/"])
def test_two_channel(tmp_path, base_url):
    space = Workspace(tmp_path, base_url=base_url)
    write_folder(tmp_path / "clay" / "dat", {"1709287200.dat": DAT.encode("cp932")})
    assert space.read(tmp_path / "clay").left_out == {"deleted": 1, "the board's own notice": 1}
    first, third, fourth = space.posts.values()
    assert (first.title, first.body, first.created_at) == (
        "窯スレ①",
        "窯が止まる\nなぜ？",
        "2024-03-01T10:00:00.250000Z",
    )
    assert (third.body, third.cites) == (">>1\nリレー 〜", ("1709287200-1",))
    assert fourth.cites == ("1709287200-3", "1709287200-1", "1709287200-2")
    assert [post.author for post in (first, third, fourth)] == ["aaaa1111", None, "◆AbCdEfGhIj"]
    assert (fourth.created_at, fourth.url) == (None, "https://bbs.example/test/read.cgi/clay/1709287200/4")
    assert files_holding(space.data, "ann@") == []


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"notes.txt": "hello"}, {}, "no file in this folder"),
        ({"a.mbox": mail("a"), "b.jsonl": json_lines([row(1)])}, {}, "several sources"),
        ({"a.jsonl": json_lines([row(1)]), "b.jsonl": '{"thre'}, {}, r"b\.jsonl, line 1"),
        ({}, {"format": "usenet"}, "usenet is unknown.*mbox"),
        ({}, {"format": "Stack Exchange"}, r"needs its Posts\.xml"),
    ],
)
def test_an_unclear_folder_is_refused(space, files, flags, message):
    with pytest.raises(ThreadseekError, match=message):
        space.read(write_folder(space.folder / "source", files), **flags)


@pytest.mark.parametrize("location", ["ann:hunter2@localhost/forum", "mysql://ann:hunter2@localhost/forum"])
def test_a_misplaced_address_does_not_show_its_password(space, location):
    with pytest.raises(InputError) as raised:
        space.read(location, format="mbox")
    assert "hunter2" not in str(raised.value)
    assert not space.data.exists()


MIME = "Content-Type: multipart/mixed; boundary=\"b\"; charset*=utf-8''x\nReferences: <a@x> <b@x>\n"
PARTS = (
    "--b\nContent-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: base64\n\nPHA+aGk8L3A+\n--b--"
)
FUZZED = {
    "posts.jsonl": json_lines(
        [row(1, votes=[1.5, None]), row(2, created_at="25 March 2024 10:00 +0200", cites=["1"])]
    ),
    "posts.csv": 'thread_id;post_id;body;created_at;accepted\n1;1;"a\nb";25/03/24 10:00;1\n1;2;c;45376,5;\n',
    "list.mbox": mail("a", "=?utf-8?q?Zo=C3=AB?=")
    + mail("b", "Re: [x] y", parent="a", body=PARTS, headers=MIME),
    "Posts.xml": POSTS_XML,
    "RC.json": json_lines(COMMENTS + SUBMISSIONS),
    "utterances.jsonl": json_lines(UTTERANCES),
    "1.dat": DAT,
}
SPLINTERS = [
    *(
        b"\0",
        b"\xff",
        b"\n",
        b"\r",
        b'"',
        b"<",
        b">",
        b"<>",
        b"\\ud800",
        b"&#x110000;",
        b"=?",
        b"?=",
        b";",
        b"*",
    ),
    *(b"9" * 25, b"9" * 5000, b"e999", b"-", b"null", b"[" * 2000, b"(" * 2000, b"0000", b" ", "²".encode()),
]


@pytest.mark.parametrize("name", FUZZED)
def test_a_mangled_file_gives_a_clear_error_or_posts_that_can_be_read(tmp_path, name):
    data = FUZZED[name].encode("cp932" if name.endswith(".dat") else "utf-8")
    space, imported = Workspace(tmp_path), 0
    for attempt, mangled in enumerate(mutations(data, SPLINTERS, 120)):
        (tmp_path / name).write_bytes(mangled)
        with suppress(InputError):
            space.read(tmp_path / name, site=f"s{attempt}")
            imported += 1
    with space.open() as archive:
        assert imported
        assert sum(len(thread.posts) for thread in archive.threads()) == archive.counts()[1]
