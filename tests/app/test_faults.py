"""Writers that die, disks that fill, and files that rot."""

import errno
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest

from tests.app.commands import invoke, invoke_json, status_of
from tests.evaluation.search.linked_forum import linked_forum
from tests.search.forums import filler, imported, thread, threads_of, write
from threadseek.forum.errors import IndexUnusableError
from threadseek.forum.settings import Settings
from threadseek.indexer.engines.embedded import writing
from threadseek.pipeline import refresh_index
from threadseek.search.searcher import Searcher

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals"),
    pytest.mark.filterwarnings("ignore:.*use of fork"),
]

BEFORE = [*filler(25), *thread("t", "Version one", "First one", "Second one")]
AFTER = thread("t", "Version two", "First two", "Second two", "Third two")
FILE_EVENTS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "sqlite3.connect"}


def visible(data):
    """What a visitor can see."""
    searcher = Searcher(Settings(data=str(data)))
    hits = searcher.search("garden version one two", limit=50).hits
    return [(hit.post_id, hit.snippet, hit.score, len(searcher.thread(hit.thread_id).posts)) for hit in hits]


def shown(data):
    """Without scores and order, which change once more when the vectors follow the words."""
    return without_scores(visible(data))


def without_scores(hits):
    return sorted((post_id, snippet, posts) for post_id, snippet, _, posts in hits)


def in_child(prepare, data, arguments):
    """Run a command in a forked process. Returns whether it finished."""

    def work():
        prepare()
        try:
            invoke(data, *arguments)
        except BaseException:
            os._exit(1)
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    return child.exitcode == 0


def signal_at(step, number):
    """Send the signal just before the command's step-th change to a file."""
    steps = count()

    def audit(event, arguments):
        writes = (
            event == "open" and isinstance(arguments[2], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if (writes or event in FILE_EVENTS) and next(steps) == step:
            os.kill(os.getpid(), number)

    return lambda: sys.addaudithook(audit)


@pytest.fixture(scope="module", params=["update", "rebuilding import", "reindex", "remove", "train"])
def case(request, tmp_path_factory):
    """An archive, a command, and what is visible before and after a clean run."""
    folder = tmp_path_factory.mktemp("faults")
    posts = [*BEFORE, *linked_forum(24)] if request.param == "train" else BEFORE
    invoke(folder / "start", "import", write(folder / "before.jsonl", posts))
    arguments = {
        "update": ["import", write(folder / "few.jsonl", AFTER)],
        "rebuilding import": ["import", write(folder / "many.jsonl", [*AFTER, *filler(25, 1, "more")])],
        "reindex": ["reindex"],
        "remove": ["remove", "--post", "t.2"],
        "train": ["train", "search"],
    }[request.param]
    clean = shutil.copytree(folder / "start", folder / "clean")
    invoke(clean, *arguments)
    return folder / "start", arguments, visible(folder / "start"), visible(clean), invoke(clean, "export")


def check_and_repeat(data, case):
    _, arguments, before, after, exported = case
    assert shown(data) in map(without_scores, (before, after))
    invoke(data, *arguments)
    assert (visible(data), invoke(data, "export")) == (after, exported)
    assert status_of(data)["in_sync"]
    assert len(list((data / "index").glob("*/"))) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT] if sys.platform != "win32" else [])
def test_a_signal_at_any_step_loses_nothing(case, number, tmp_path):
    start, arguments, *_ = case
    for step in count(0, 19 if arguments[0] == "train" else 1 if number == signal.SIGKILL else 3):
        data = shutil.copytree(start, tmp_path / str(step))
        if in_child(signal_at(step, number), data, arguments):
            break
        check_and_repeat(data, case)
    assert step > 10


def test_a_file_that_cannot_grow_loses_nothing(case, tmp_path):
    start, arguments, *_ = case
    for size in (0, 4_000, 40_000):
        data, fired = shutil.copytree(start, tmp_path / str(size)), multiprocessing.RawValue("b")

        def limit(size=size, fired=fired):
            signal.signal(signal.SIGXFSZ, lambda *_: setattr(fired, "value", 1))
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        assert not in_child(limit, data, arguments)
        assert fired.value, f"no file reached {size} bytes"
        check_and_repeat(data, case)


def test_a_full_disk_loses_nothing(case, tmp_path):
    start, arguments, before, after, _ = case
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs Linux and root")
    try:
        for spare in (0, 40_000):
            data, ballast = shutil.copytree(start, tmp_path / str(spare)), tmp_path / "ballast"
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                ballast.write_bytes(bytes(8 << 20))
            os.truncate(ballast, ballast.stat().st_size - spare)
            assert not in_child(lambda: None, data, arguments)
            assert shown(data) in map(without_scores, (before, after))
            ballast.unlink()
            check_and_repeat(data, case)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_first_import_that_died_before_its_index_is_finished_by_the_next_search(tmp_path):
    invoke(tmp_path / "data", "import", write(tmp_path / "posts.jsonl", BEFORE))
    (tmp_path / "data/index/current.json").unlink()
    assert invoke_json(tmp_path / "data", "search", "version")["total"] == 1


def test_searches_never_fail_during_writes_and_see_the_new_data(tmp_path):
    settings = Settings(data=str(tmp_path / "data"))
    searcher, seen, failures, done = imported(settings, BEFORE), set(), [], threading.Event()

    def keep_searching():
        while not done.is_set():
            try:
                seen.add(Searcher(settings).search("version").total + searcher.search("version").total)
            except Exception as error:
                failures.append(error)

    reader = threading.Thread(target=keep_searching)
    reader.start()
    try:
        for number in range(10):
            imported(settings, thread(f"new{number}", "Addition", "Text"))
            refresh_index(settings, rebuild=number % 4 == 3)
    finally:
        done.set()
        reader.join()
    assert (failures, seen) == ([], {2})
    assert searcher.search("addition").total == 10


@pytest.mark.parametrize("pattern", ["*/built-0.pack", "*/statistics.pack", "current.json"])
@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
def test_a_damaged_index_is_noticed_and_reindex_restores_it(tmp_path, pattern, harm):
    data = tmp_path / "data"
    invoke(data, "import", write(tmp_path / "posts.jsonl", BEFORE))
    before, (file,) = visible(data), (data / "index").glob(pattern)
    content = file.read_bytes()
    file.unlink()
    if harm != "delete":
        file.write_bytes(content[:-9] if harm == "cut" else bytes([content[0] ^ 1]) + content[1:])
    with pytest.raises(IndexUnusableError, match="reindex"):
        visible(data)
    assert "reindex" in status_of(data)["problem"]
    invoke(data, "reindex")
    assert visible(data) == before


@pytest.mark.parametrize("pattern", ["*/built-0.pack", "current.json"])
def test_rot_that_changes_no_date_is_noticed_also_by_a_running_site(tmp_path, pattern, monkeypatch):
    monkeypatch.setattr("threadseek.indexer.engines.embedded.engine.RECHECK_SECONDS", 0)
    settings = Settings(data=str(tmp_path / "data"))
    running, (file,) = imported(settings, BEFORE), (tmp_path / "data/index").glob(pattern)
    assert running.search("version").total == 1
    dates, content = file.stat(), file.read_bytes()
    file.write_bytes(content.replace(b'"threads":26', b'"threads":27').replace(b"\0\1", b"\xff\x7f"))
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    for searcher in [Searcher(settings), running][: 1 if file.suffix == ".json" else 2]:
        with pytest.raises(IndexUnusableError, match="damaged"):
            searcher.search("version")


def test_a_damaged_table_of_links_is_noticed_and_the_next_import_restores_it(tmp_path):
    settings = Settings(data=str(tmp_path / "data"))
    imported(settings, BEFORE)
    (file,) = settings.data_folder.glob("index/*/links.sqlite")
    file.write_bytes(file.read_bytes()[:5000])
    assert "links" in status_of(settings.data)["problem"]
    assert imported(settings, AFTER).search("third").total == 1
    assert status_of(settings.data)["in_sync"]


def test_status_says_when_the_index_is_behind_the_archive(tmp_path):
    from threadseek.forum.archive.ingest import ingest

    settings = Settings(data=str(tmp_path / "data"))
    imported(settings, BEFORE)
    ingest(settings, [str(write(tmp_path / "new.jsonl", AFTER))])
    assert not status_of(settings.data)["in_sync"]


def test_many_segments_and_workers_give_the_same_results(tmp_path, monkeypatch):
    posts = filler(60)
    expected = imported(Settings(data=str(tmp_path / "one/data")), posts).search("garden ladder", limit=60)
    monkeypatch.setattr("threadseek.indexer.build.builder.BATCH_CHARACTERS", 3_000)
    monkeypatch.setattr(writing, "SEGMENT_BYTES", 10_000)
    searcher = imported(Settings(data=str(tmp_path / "many/data"), workers=2), posts)
    assert len(searcher.snapshot().index.segments) > 2
    found = searcher.search("garden ladder", limit=60)
    assert (threads_of(found), found.facets) == (threads_of(expected), expected.facets)
