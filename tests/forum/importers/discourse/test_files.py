import gzip
import io
import json
import tarfile

import pytest

from tests.forum.importers.discourse.fixtures import backup, message, site, topic
from tests.forum.importers.mutations import mutations
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse import importer as discourse
from threadseek.forum.importers.discourse import postgres
from threadseek.forum.importers.source import Candidate
from threadseek.forum.importers.sql import importer as sql_forums
from threadseek.forum.settings import ImportSettings, Settings

SOLVED = {"discourse_solved_topic_answers": [{"answer_post_id": 1002}]}


def read(path, content=None, **importing):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=1).encode())
    return list(discourse.read(str(path), Settings(importing=ImportSettings(**importing))).posts)


def tarred(dump):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in [("dump.sql.gz", gzip.compress(dump)), ("uploads/a.txt", b"SECRET")]:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def saved(tmp_path):
    categories, topics = site()
    (folder := tmp_path / "saved").mkdir()
    (folder / "site.json").write_text(json.dumps({"categories": categories}))
    for each in topics:
        (folder / f"{each['id']}.json").write_text(json.dumps(each, indent=2))
    return folder


def test_a_folder_of_saved_topics(saved):
    assert discourse.recognises(Candidate(str(saved)))
    question, answer, reply = posts = read(saved, base_url="https://f.example/")
    assert "SECRET" not in repr(posts)
    assert (question.title, question.forum, question.body) == ("Topic 1", "Kilns", "Cracked C:\\new 🎉")
    assert (question.author_id, question.author_name) == ("2", "ann")
    assert (answer.body, answer.title) == ("ann wrote:\n> Cracked\n\nCool slowly", None)
    assert (answer.parent_id, answer.cites, answer.accepted) == (None, ("1001",), True)
    assert answer.url == "https://f.example/t/topic-1/1/2"
    assert (reply.parent_id, reply.cites) == ("1002", ())  # it quotes post 1 of another topic


def test_posts_one_a_line_in_any_order(tmp_path):
    about = {"topic_title": "Pots", "category_id": 1}
    lines = [
        message(1, 2, reply_to_post_number=1, **about),
        message(1, 1, "half a pair \ud83c", **about),
        message(2, 1, "SECRET", topic_title="SECRET", category_id=None),
    ]
    content = b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, lines)).encode()
    reply, question = read(tmp_path / "posts.ndjson", content)
    assert (reply.parent_id, reply.title, question.title) == ("1001", None, "Pots")
    assert question.body == "half a pair ?"
    assert read(tmp_path / "latest.json", {"latest_posts": lines}) == [reply, question]
    assert read(tmp_path / "latest.json", public_forums=("7",)) == []
    with pytest.raises(InputError, match="names no categories"):
        read(tmp_path / "latest.json", public_forums=("Kilns",))


def test_saved_json_withdraws_only_what_it_shows_as_hidden(tmp_path):
    settings, path = Settings(data=str(tmp_path / "data")), tmp_path / "topic.json"
    path.write_text(json.dumps(topic(1, [message(1, number) for number in (1, 2, 3)])))
    assert ingest(settings, [str(path)]).added == 3
    path.write_text(json.dumps(topic(1, [message(1, 1), message(1, 2, hidden=True)])))
    summary = ingest(settings, [str(path)])
    assert (summary.removed, summary.posts, summary.left_out) == (1, 2, {"hidden": 1})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"cooked": "x",\n"id": ', "line 3: the JSON is malformed"),
        (b'{"post_number": 1, "cooked": "x", "id": 1}', "line 1: .*topic_id"),
        (b'{"topic_list": {"topics": [{"id": 1}]}}', "holds no posts"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["cut", "field", "list", "deep"],
)
def test_bad_json(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "topic.json", content)


def test_the_post_format_is_not_taken_for_discourse(tmp_path):
    (path := tmp_path / "posts.jsonl").write_text('{"thread_id": 1, "post_id": 1, "body": "", "cooked": ""}')
    assert not discourse.recognises(Candidate(str(path)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, tarred])
def test_a_backup_gives_the_same_posts_as_the_api(tmp_path, saved, pack):
    path = tmp_path / "forum.sql.gz"
    assert read(path, pack(backup(*site(), **SOLVED))) == read(
        saved, base_url="https://f.example", read_as="guest"
    )
    assert discourse.recognises(Candidate(str(path)))
    assert pack is tarred or not sql_forums.recognises(Candidate(str(path)))


@pytest.mark.parametrize(
    "tables",
    [
        {
            "topic_custom_fields": [
                {"name": "accepted_answer_post_id", "value": 1002},
                {"name": "x", "value": 1001},
            ]
        },
        {
            "discourse_solved_solved_topics": [{"answer_post_id": 1002}],
            "topic_custom_fields": [{"name": "accepted_answer_post_id", "value": 1007}],
        },
        {"discourse_solved_solved_topics": [{"topic_id": 1}], **SOLVED},
    ],
)
def test_each_generation_of_the_solved_plugin(tmp_path, tables):
    assert [post.post_id for post in read(tmp_path / "b", backup(*site(), **tables)) if post.accepted] == [
        "1002"
    ]


def test_a_site_that_requires_login_has_nothing_public(tmp_path):
    assert (
        read(tmp_path / "b", backup(*site(), site_settings=[{"name": "login_required", "value": "t"}])) == []
    )


def test_a_cut_backup_is_refused(tmp_path):
    content = backup(*site())
    for end in range(40, len(content) - 5, 37):
        with pytest.raises(InputError, match="cut short"):
            read(tmp_path / "b", content[:end])
    for damaged in (tarred(content)[:-300], gzip.compress(gzip.decompress(tarred(content))[:700])):
        with pytest.raises(InputError, match="truncated"):
            read(tmp_path / "b", damaged)


def test_compressing_twice_does_not_get_round_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "ALWAYS_ALLOWED_BYTES", 0)
    with pytest.raises(InputError, match="expands"):
        read(tmp_path / "b", tarred((b"x" * 999 + b"\n") * 5000))


@pytest.mark.parametrize("content", [backup(*site()), json.dumps(site()[1]).encode()], ids=["backup", "json"])
def test_fuzz(tmp_path, content):
    pieces = [*(bytes([byte]) for byte in b'\t\n\\"{}[],:-\xff'), b"\\.\n", b"null", b"9" * 30, b"9" * 5000]
    outcomes = set()
    for damaged in mutations(content, pieces, 300):
        try:
            read(tmp_path / "file", damaged)
            outcomes.add("read")
        except InputError as error:
            assert str(error).startswith(str(tmp_path))
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
