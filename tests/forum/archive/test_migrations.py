"""An archive that version 0.1 wrote opens whole."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.forum.archives import Workspace, row
from threadseek.forum.archive import migrations
from threadseek.forum.archive.schema import ARCHIVE_FILE

STORED = [row(1, title="Kiln", votes=3), row(3, parent_id="1", accepted=True)]
READER = """
import os, resource, sys
from threadseek.forum.archive.reader import Archive
{restriction}
print(*(post.post_id for post in Archive.open(sys.argv[1]).posts()))
"""


@pytest.fixture
def old(tmp_path):
    return Workspace(tmp_path / "old").restore_format_1()


def layout(space):
    with closing(sqlite3.connect(space.data / ARCHIVE_FILE)) as database:
        tables = database.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
        return migrations.stored_format(database), [re.sub("--.*", "", sql or name) for name, sql in tables]


def test_posts_and_removals_are_kept(old):
    assert old.rows == STORED
    old.add([row(2, body="The zyzzyva ate my relay"), row(4, body="> The zyzzyva ate my relay\nOh dear")])
    assert (list(old.posts), old.posts["4"].body) == (["1", "3", "4"], "> […]\nOh dear")


def test_a_migrated_archive_is_laid_out_like_a_new_one(old, tmp_path):
    new = Workspace(tmp_path / "new")
    for space in (old, new):
        space.add([row(9)])
    assert layout(old) == layout(new)
    assert layout(old)[0] == migrations.FORMAT_VERSION


def test_a_step_that_fails_changes_nothing(old, monkeypatch):
    def interrupt(database):
        database.execute("DELETE FROM posts")
        raise KeyboardInterrupt

    before = layout(old)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(migrations.STEPS, 2, [*migrations.STEPS[2], interrupt])
        old.open()
    assert layout(old) == before
    assert old.rows == STORED


@pytest.mark.skipif(os.name != "posix", reason="uses permissions and resource limits")
@pytest.mark.parametrize(
    "restriction",
    ["os.geteuid() or os.seteuid(65534)", "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"],
    ids=["read-only", "full"],
)
def test_it_is_read_where_it_cannot_be_changed(restriction):
    with TemporaryDirectory() as name:  # root must become another user, who cannot enter pytest's folders
        Path(name).chmod(0o755)
        path = Workspace(Path(name)).restore_format_1().data / ARCHIVE_FILE
        before = path.read_bytes()
        path.chmod(0o444)
        path.parent.chmod(0o555)
        command = [sys.executable, "-c", READER.format(restriction=restriction), path.parent]
        assert subprocess.check_output(command, text=True) == "1 3\n"
        assert path.read_bytes() == before
