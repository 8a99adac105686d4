"""The owner's corrections, from the command line to each engine."""

import json

import pytest
from msgspec.structs import replace

from tests.app.commands import invoke, invoke_json
from tests.search.forums import filler, imported, thread, threads_of, write
from threadseek.forum.archive import curating
from threadseek.forum.archive.corrections import EXPORT_KEY, Correction
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import NotFoundError
from threadseek.forum.settings import Settings
from threadseek.pipeline import refresh_index
from threadseek.search.searcher import Searcher
from threadseek.status import read_status

KILN = thread(
    "kiln",
    "Why does my kiln trip the breaker?",
    "My kiln trips the breaker after an hour. How can I stop that?",
    "Try replacing the relay, it usually sticks.",
    "Fit a 32 amp breaker, and check the cable.",
    authors=("asker", "first", "second"),
)
KILN[1].accepted = True
SPAM = thread("spam", "Cheap kiln casino zanzibar", "Visit the zanzibar casino for a kiln.", "Zanzibar!")
RULES = thread("rules", "House rules", "Postage is paid by the buyer.", authors=["moderator"])
FORUM = [*KILN, *SPAM, *RULES, *filler(25)]


def corrected(settings, correction):
    stored = curating.correct(settings, correction)
    refresh_index(settings)
    return stored.number


def undone(settings, number):
    curating.undo(settings, number)
    refresh_index(settings)


def reader_of(settings):
    """On a cluster, a web server that has no archive."""
    elsewhere = replace(settings, data=f"{settings.data}-web")
    return Searcher(elsewhere if settings.elasticsearch.url else settings)


@pytest.fixture
def data(tmp_path):
    imported(Settings(data=str(tmp_path / "data"), workers=1), FORUM)
    return tmp_path / "data"


def listed(data):
    return [(each["kind"], each.get("thread_id")) for each in invoke_json(data, "curate", "list")]


def test_corrections_act_at_once_last_and_can_be_undone(engine_settings):
    settings = engine_settings
    imported(settings, FORUM)
    searcher = reader_of(settings)
    hiding = corrected(settings, Correction("hide", "spam"))
    choosing = corrected(settings, Correction("answer", "kiln", "kiln.3"))

    def check():
        assert threads_of(searcher.search("kiln"))[0] == "kiln"
        assert "spam" not in threads_of(searcher.search("kiln casino", posts=True))
        assert not searcher.search("zanzibar").total and not searcher.search("zanzibor").did_you_mean
        assert "spam" not in [
            found.thread_id for found in (*searcher.suggest("zanz"), *searcher.similar("kiln"))
        ]
        with pytest.raises(NotFoundError):
            searcher.thread("spam")
        kiln = searcher.thread("kiln")
        assert (kiln.answer_id, kiln.state, kiln.chosen_by_owner) == ("kiln.3", "solved", True)
        assert [post.accepted for post in kiln.posts] == [False, False, True]
        assert read_status(settings).in_sync

    check()
    imported(settings, [*FORUM, replace(SPAM[1], post_id="spam.3")])
    check()
    refresh_index(settings, rebuild=True)
    check()

    clearing = corrected(settings, Correction("answer", "kiln"))
    assert (searcher.thread("kiln").answer_id, searcher.thread("kiln").state) == (None, "unanswered")
    assert "kiln" not in threads_of(searcher.ask("Why does my kiln trip the breaker?"))
    undone(settings, clearing)
    assert searcher.thread("kiln").answer_id == "kiln.3"
    undone(settings, choosing)
    undone(settings, hiding)
    assert (searcher.thread("kiln").answer_id, searcher.thread("kiln").chosen_by_owner) == ("kiln.2", False)
    assert len(searcher.thread("spam").posts) == 3


def test_an_export_restores_them_and_does_not_bring_back_what_was_undone(data, tmp_path):
    for arguments in (
        ("synonyms", "kiln", "pottery oven"),
        ("answer", "kiln", "none"),
        ("hide", "spam"),
        ("pin", "shipping costs", "rules"),
        ("answer", "kiln", "kiln.3"),
    ):
        invoke(data, "curate", *arguments)
    export, restored = tmp_path / "export.jsonl", tmp_path / "restored"
    invoke(data, "export", "-o", export)
    rows = [json.loads(line) for line in export.read_text().splitlines()]
    assert [(row["post_id"], row.get("accepted", False)) for row in rows] == [
        (post.post_id, post.accepted) for post in FORUM
    ]
    invoke(restored, "import", export)
    assert invoke_json(restored, "curate", "list") == invoke_json(data, "curate", "list")
    assert invoke(restored, "export") == export.read_text()
    assert invoke_json(restored, "thread", "kiln")["answer_id"] == "kiln.3"

    invoke(restored, "curate", "undo", 3)
    invoke(restored, "import", export)
    assert ("hide", "spam") not in listed(restored) and len(listed(restored)) == 4

    invoke(tmp_path / "named", "import", export, "--site", "pots")
    assert invoke_json(tmp_path / "named", "thread", "pots:kiln")["answer_id"] == "pots:kiln.3"


def test_remove_erases_the_corrections_about_what_it_removes(data, tmp_path):
    invoke(data, "curate", "pin", "secret query", "rules")
    invoke(data, "curate", "undo", 1)
    invoke(data, "curate", "pin", "private words", "spam")
    invoke(data, "curate", "pin", "private words", "rules")
    invoke(data, "curate", "answer", "kiln", "kiln.3")
    invoke(data, "curate", "pin", "fuse", "kiln")
    invoke(data, "export", "-o", tmp_path / "before.jsonl")
    invoke(data, "remove", "--author", "moderator", "--thread", "spam", "--post", "kiln.3")
    invoke(data, "import", tmp_path / "before.jsonl")
    assert listed(data) == [("pin", "kiln")]
    stored = b"".join(file.read_bytes() for file in data.rglob("*") if file.is_file())
    assert b"secret query" not in stored and b"private words" not in stored


def test_training_reads_the_owners_answers_and_no_hidden_thread(data):
    invoke(data, "curate", "answer", "kiln", "kiln.3")
    invoke(data, "curate", "hide", "spam")
    assert "The archive has 1." in invoke(data, "train", "answers")
    invoke(data, "curate", "answer", "kiln", "none")
    assert "The archive has 0." in invoke(data, "train", "answers")
    with Archive.open(data) as archive:
        assert "spam" not in [each.thread_id for each in archive.threads()]


def test_mistakes_are_named_and_change_nothing(data, tmp_path):
    invoke(data, "curate", "hide", "spam")
    assert "Correction 1." in invoke(data, "curate", "hide", "spam")
    for arguments, message in [
        (("hide", "nothing"), "no thread nothing"),
        (("answer", "kiln", "spam.2"), "has no post spam.2"),
        (("answer", "kiln", "kiln.1"), "is the question"),
        (("pin", "?!", "kiln"), "no words"),
        (("pin", "casino", "spam"), "Undo correction 1"),
        (("synonyms", "Kiln", "kiln"), "different words"),
        (("pin", "caf\udce9", "kiln"), "not UTF-8"),
        (("undo", 10**30), "no correction"),
    ]:
        assert message in invoke(data, "curate", *arguments, fails=True)
    bad = write(
        tmp_path / "bad.jsonl",
        [{"thread_id": "a", "post_id": "a", "body": "", EXPORT_KEY: [{"kind": "pin"}]}],
    )
    assert "bad.jsonl: the threadseek_corrections of post a" in invoke(data, "import", bad, fails=True)
    assert listed(data) == [("hide", "spam")]
    assert "no archive" in invoke(tmp_path / "nowhere", "curate", "hide", "spam", fails=True)
