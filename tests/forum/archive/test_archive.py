"""The archive under faults: killed writers, a full disk, concurrent readers, damage and other versions."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.forum.archives import Workspace, files_holding, row, write_rows
from threadseek.forum.archive.lock import BusyError, writer_lock
from threadseek.forum.archive.migrations import FORMAT_VERSION
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.removal import remove
from threadseek.forum.archive.schema import ARCHIVE_FILE, ArchiveError

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")

FORUM = [row(1, title="Kiln"), row(2, body="The zyzzyva ate my relay")]
MANY = [row(id_, f"t{id_ // 10}", "clay " * 400) for id_ in range(100, 1700)]
# A small cache makes the unfinished transaction spill into the files.
WRITER = """
import os, resource, signal, sys
from threadseek.forum.archive import schema
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings
signal.signal(signal.SIGINT, signal.default_int_handler)
schema.WRITER_CACHE_KIB = 64
settings = Settings(data=sys.argv[1])
try:
    {action}
except ThreadseekError as error:
    sys.exit(str(error))
"""


def start_writer(space, action):
    command = [sys.executable, "-c", WRITER.format(action=action), space.data]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def as_lines(rows):
    return "".join(json.dumps(each) + "\n" for each in rows).encode()


def start_endless_import(space):
    """Returns once the writer has stored most of MANY, since a pipe holds little."""
    writer = start_writer(space, "ingest(settings, ['-'])")
    writer.stdin.write(as_lines(MANY))
    writer.stdin.flush()
    return writer


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path, lock_wait_seconds=0)
    space.add(FORUM)
    return space


@posix_only
@pytest.mark.parametrize("first_import", [False, True])
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_an_interrupted_import_leaves_the_archive_as_it_was(tmp_path, signal_name, first_import):
    space, before = Workspace(tmp_path), [] if first_import else FORUM
    if before:
        space.add(before)
    with start_endless_import(space) as writer:
        assert files_holding(space.data, "clay clay")
        writer.send_signal(getattr(signal, signal_name))
        writer.wait()
    assert (space.rows if Archive.exists(space.data) else []) == before
    space.add(MANY)
    assert space.rows == before + MANY
    assert not list(space.data.glob("*.unfinished"))


@posix_only
@pytest.mark.parametrize("first_import", [False, True])
def test_a_disk_that_takes_no_more_leaves_the_archive_as_it_was(tmp_path, first_import):
    space, before = Workspace(tmp_path), [] if first_import else FORUM
    if before:
        space.add(before)
    limited = "resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)); ingest(settings, ['-'])"
    _, message = start_writer(space, limited).communicate(as_lines(MANY))
    assert b"Free some space" in message
    assert (space.rows if Archive.exists(space.data) else []) == before


@posix_only
def test_the_archive_is_read_even_when_nothing_can_be_written(space):
    action = (
        "from threadseek.forum.archive.reader import Archive;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0));"
        "sys.exit(str(Archive.open(sys.argv[1]).counts()))"
    )
    assert start_writer(space, action).communicate()[1].strip() == b"(1, 2)"


@posix_only
def test_a_removal_killed_before_it_cleared_the_files_is_finished_by_the_next_run(space):
    space.settings.models_folder.mkdir()
    (space.settings.models_folder / "table").write_text("zyzzyva")
    action = (
        "import shutil; shutil.rmtree = lambda _: os.kill(os.getpid(), signal.SIGKILL);"
        "remove(settings, posts=['2'])"
    )
    writer = start_writer(space, action)
    writer.communicate()
    assert writer.returncode == -signal.SIGKILL
    assert files_holding(space.data, "zyzzyva")
    remove(space.settings, posts=["2"])
    assert (files_holding(space.data, "zyzzyva"), space.rows) == ([], FORUM[:1])


@posix_only
def test_during_an_import_readers_see_the_old_state_and_writers_are_told_who_holds_it(space):
    with space.open() as archive, start_endless_import(space) as writer:
        assert (archive.counts(), space.rows) == ((1, 2), FORUM)
        with pytest.raises(BusyError, match=rf"process {writer.pid} .*lock_wait_seconds"):
            space.add([row(3)])
        begun = archive.posts()
        next(begun)
        writer.communicate()
        assert len(list(begun)) == 1
        assert archive.counts() == (161, 1602)


def test_readers_never_fail_or_see_half_an_update(space):
    done, seen = threading.Event(), []

    def read_on():
        while not done.is_set():
            try:
                with space.open() as archive:
                    seen.append(len({post.forum for thread in archive.threads() for post in thread.posts}))
            except Exception as error:
                seen.append(error)

    reader = threading.Thread(target=read_on)
    reader.start()
    try:
        for version in range(15):
            space.add([each | {"forum": str(version)} for each in [*FORUM, row(9, f"t{version}")]])
        remove(space.settings, posts=["9"])
    finally:
        done.set()
        reader.join()
    assert set(seen) == {1}


def test_a_second_writer_waits_and_the_holder_may_enter_again(tmp_path):
    space = Workspace(tmp_path, lock_wait_seconds=60)
    second = threading.Thread(target=space.read, args=[write_rows(tmp_path / "second.jsonl", [row(2)])])
    with writer_lock(space.settings):
        second.start()
        space.add([row(1)])
        second.join(0.2)
        assert second.is_alive()
    second.join()
    assert list(space.posts) == ["1", "2"]


def test_a_missing_archive_says_what_to_do(tmp_path):
    with pytest.raises(ArchiveError, match="threadseek import"):
        Archive.open(tmp_path / "nowhere")


def test_a_newer_format_is_refused_untouched(space):
    with closing(sqlite3.connect(space.data / ARCHIVE_FILE)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = {path.name: path.read_bytes() for path in space.data.glob("archive*")}
    for attempt in (space.open, lambda: space.add([row(3)]), lambda: remove(space.settings, posts=["1"])):
        with pytest.raises(ArchiveError, match="newer Threadseek"):
            attempt()
    assert {path.name: path.read_bytes() for path in space.data.glob("archive*")} == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database " * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:20_000] + bytes(len(data) - 20_000),
        lambda data: data.replace(b"\xa9thread_id", b"\xc1thread_id"),
        lambda data: data.replace(b"zyzzyva", b"zy\xff\xffyva"),
    ],
)
def test_a_damaged_file_is_a_clear_error(space, damage):
    path = space.data / ARCHIVE_FILE
    path.write_bytes(damaged := damage(path.read_bytes()))
    for attempt in (lambda: space.rows, lambda: space.add(FORUM)):
        with pytest.raises(ArchiveError, match=r"archive\.sqlite is damaged.*backup"):
            attempt()
    assert path.read_bytes() == damaged


@posix_only
def test_a_backup_made_during_an_import_restores_posts_and_removals(space, tmp_path):
    remove(space.settings, posts=["2"])
    restored = Workspace(tmp_path / "restored")
    restored.data.mkdir()
    with start_endless_import(space) as writer, closing(sqlite3.connect(space.data / ARCHIVE_FILE)) as live:
        live.execute("VACUUM INTO ?", [str(restored.data / ARCHIVE_FILE)])  # as docs/backup.md says
        writer.communicate()
    assert restored.rows == FORUM[:1]
    with start_endless_import(restored) as writer:
        assert restored.rows == FORUM[:1]
        writer.communicate(as_lines(FORUM))
    assert restored.rows == FORUM[:1] + MANY
