"""The index follows removals, deletions and restored backups, or says that it has not."""

import errno
import shutil
import sqlite3
import time

import pytest
from msgspec.structs import replace

from tests.app.commands import invoke, status_of
from tests.forum.archives import files_holding
from tests.search.forums import filler, imported, posts_of, thread, write
from threadseek import clusters, pipeline
from threadseek.forum.archive.ingest import store
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.source import Source
from threadseek.forum.settings import ClusterSettings, Settings
from threadseek.indexer.engines.embedded.engine import EmbeddedEngine
from threadseek.search.searcher import Searcher
from threadseek.status import read_status
from threadseek.writing import import_and_index, remove_and_index

BACKGROUND = filler(20)
KILN = thread(
    "k", "Kiln stops", "Why does my zyzzyva stop?", "Replace the relay.", "Same here", authors="abc"
)


@pytest.fixture
def settings(tmp_path):
    return Settings(data=str(tmp_path / "data"), workers=1)


def found(settings, query):
    return [hit.post_id for hit in Searcher(settings).search(query, posts=True).hits if query in hit.snippet]


def test_the_answer_to_a_removed_question_stays_an_answer(engine_settings):
    searcher = imported(engine_settings, [*BACKGROUND, KILN[0], replace(KILN[1], accepted=True), KILN[2]])
    remove_and_index(engine_settings, authors=["a"])
    imported(engine_settings, thread("k", None, "", "", "", "A later word")[3:])
    shown = searcher.thread("k")
    assert (shown.title, shown.answer_id, shown.posts[1].by_asker) == ("(question removed)", "k.2", False)
    assert posts_of(searcher.search("relay", posts=True))[0] == "k.2"
    assert searcher.search("question removed").total == 0
    status = read_status(engine_settings)
    assert (status.problem, status.indexed_posts) == (None, status.posts)


def test_a_refused_import_still_takes_hidden_posts_out_of_results(settings, monkeypatch):
    store(settings, [Source("board", "phpbb", True, [*BACKGROUND, *KILN])])
    pipeline.refresh_index(settings)
    part = Source("board", "phpbb", True, BACKGROUND[:9], withdrawn_threads=["k"])
    monkeypatch.setattr("threadseek.forum.archive.ingest.ingest", lambda *_, **__: store(settings, [part]))
    with pytest.raises(InputError, match="--allow-deletions"):
        import_and_index(settings, ["board"])
    assert (found(settings, "relay"), Searcher(settings).overview().posts) == ([], len(BACKGROUND))


def test_deleted_text_leaves_a_small_forums_files_at_once(settings):
    imported(settings, [*BACKGROUND, *KILN])
    assert len(files_holding(settings.data, "zyzzyva")) > 1
    imported(settings, BACKGROUND, complete=True)
    assert files_holding(settings.data, "zyzzyva") == []


@pytest.mark.parametrize(
    "later", [KILN[1:], [replace(KILN[0], body="Why?"), *KILN[1:]]], ids=["deleted", "edited"]
)
def test_and_a_large_forums_within_a_day(settings, monkeypatch, later):
    monkeypatch.setattr(pipeline, "QUICK_REBUILD_POSTS", 0)
    imported(settings, [*BACKGROUND, *KILN])
    imported(settings, [*BACKGROUND, *later], complete=True)
    pipeline.purge_if_due(settings)
    assert "the old text of 1 post leaves" in invoke(settings.data, "status")
    tomorrow = time.time() + 24 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    pipeline.purge_if_due(settings)
    assert (files_holding(settings.data, "zyzzyva"), read_status(settings).awaiting_purge) == ([], 0)


@pytest.mark.parametrize("imports_after", [1, 2])
def test_a_backup_copied_over_the_archive_is_noticed(settings, tmp_path, imports_after):
    imported(settings, BACKGROUND)
    backup = shutil.copy(settings.data_folder / "archive.sqlite", tmp_path)
    imported(settings, KILN)
    shutil.copy(backup, settings.data_folder)
    for number in range(imports_after):
        store(settings, [Source("file", "posts", False, thread(f"g{number}", "Glaze", "It crawls"))])
    assert "another copy" in status_of(settings.data)["problem"]
    pipeline.refresh_index(settings)
    assert (found(settings, "relay"), len(found(settings, "crawls"))) == ([], imports_after)
    assert status_of(settings.data)["in_sync"]


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space"), sqlite3.OperationalError("disk is full")]
)
def test_a_removal_that_the_index_could_not_follow_says_so_and_leaves_nothing_behind(
    settings, monkeypatch, error
):
    def fill_the_disk(*_):
        raise error

    imported(settings, [*BACKGROUND, *KILN])
    files = set(settings.data_folder.glob("index/**/*"))
    with monkeypatch.context() as patch:
        patch.setattr(EmbeddedEngine, "_publish", fill_the_disk)
        message = invoke(settings.data, "remove", "--post", "k.2", fails=True)
    assert "NOT finished" in message and "Searches still find" in message
    assert set(settings.data_folder.glob("index/**/*")) == files
    assert not pipeline.can_be_served(settings)
    invoke(settings.data, "remove", "--post", "k.2")
    assert found(settings, "relay") == []


def test_a_removal_without_the_clusters_address_is_not_called_done(cluster_settings):
    imported(cluster_settings, [*BACKGROUND, *KILN])
    shell = replace(cluster_settings, elasticsearch=ClusterSettings())
    for _ in range(2):
        with pytest.raises(ThreadseekError, match=r"(?s)NOT finished.*cluster at .*still serves"):
            remove_and_index(shell, posts=["k.2"])
    assert "still serves" in read_status(shell).problem
    remove_and_index(cluster_settings, posts=["k.2"])
    assert (found(cluster_settings, "relay"), read_status(cluster_settings).problem) == ([], None)


def test_nor_in_a_folder_from_before_clusters_were_noted(settings):
    imported(settings, KILN)
    (settings.data_folder / "cluster").mkdir()
    assert "still serves" in invoke(settings.data, "remove", "--post", "k.2", fails=True)


def test_a_lost_archives_indices_are_dropped_or_named(cluster_settings, tmp_path):
    source = [str(write(tmp_path / "posts.jsonl", KILN))]
    web_server = replace(cluster_settings, data=str(tmp_path / "none"))
    import_and_index(cluster_settings, source)
    (cluster_settings.data_folder / "archive.sqlite").unlink()
    import_and_index(cluster_settings, source)
    lost = read_status(cluster_settings).archive_id
    assert read_status(web_server).archive_id == lost
    shutil.rmtree(cluster_settings.data_folder)
    import_and_index(cluster_settings, source)
    with pytest.raises(ThreadseekError, match=f"--drop-archive {lost}"):
        remove_and_index(cluster_settings, posts=["k.2"])
    clusters.drop_archive(cluster_settings, lost)
    assert (found(web_server, "relay"), read_status(cluster_settings).problem) == ([], None)
    imported(
        replace(cluster_settings, data=str(tmp_path / "bikes/data")), thread("k", "Brakes", "They squeal")
    )
    assert read_status(cluster_settings).problem is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b"zyzzyva", b"zyzzyvo"),
        lambda data: data[:-16384] + bytes(16384),
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"mail_by_thread", b"mail_by_thr\xe9ad", 1),
    ],
    ids=["a letter", "a page", "half", "a name"],
)
def test_status_checks_the_archive(settings, damage):
    imported(settings, KILN)
    path = settings.data_folder / "archive.sqlite"
    path.write_bytes(damage(path.read_bytes()))
    assert "archive.sqlite is damaged" in status_of(settings.data)["problem"]
