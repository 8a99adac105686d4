"""`import`, `export` and `remove` as a user runs them, through to the index."""

import json

import pytest
from click.testing import CliRunner

from tests.forum.archive.test_removal import FORUM
from tests.forum.archives import Workspace, files_holding, write_rows
from threadseek.cli.main import cli
from threadseek.search.searcher import Searcher


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def run(space):
    def run(*arguments, exit_code=0):
        environment = {"THREADSEEK_DATA": str(space.data), "THREADSEEK_WORKERS": "1"}
        result = CliRunner().invoke(cli, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stderr if exit_code else result.stdout

    return run


def test_flags_reach_the_importer_and_export_gives_the_posts_back(space, run):
    path = space.folder / "posts.txt"
    path.write_text("Thread ID;Post ID;Body;Created At;Votes\n1;1;Café glaze;01/02/2024;3\n", "cp1252")
    assert "--encoding" in run("import", path, exit_code=1)
    assert "--date-order" in run("import", path, "--encoding", "cp1252", exit_code=1)
    assert "1 added" in run("import", path, "--encoding", "cp1252", "--date-order", "dmy", "--site", "clay")
    assert json.loads(run("export")) == {
        "thread_id": "clay:1",
        "post_id": "clay:1",
        "body": "Café glaze",
        "created_at": "2024-02-01T00:00:00Z",
        "site": "clay",
        "Votes": "3",
    }
    assert Searcher(space.settings).search("glaze").total == 1


def test_a_removed_authors_words_leave_the_index_the_export_and_the_files(space, run):
    source = write_rows(space.folder / "posts.jsonl", FORUM)
    run("import", source)
    searcher = Searcher(space.settings)
    assert searcher.search("zyzzyva").total
    assert "Removed 1 post" in run("remove", "--author", "Ottoline Marsh")
    run("import", source)
    for word in ("zyzzyva", "quillfeather", "ottoline"):
        assert files_holding(space.data, word) == []
        assert word not in run("export").lower()
        assert searcher.search(word).hits == []
    assert "zyzzyva" not in repr(searcher.thread("t1"))
    assert searcher.search("relay").total == 1


def test_mistakes_are_explained(space, run):
    assert "no archive" in run("export", exit_code=1)
    assert "no archive" in run("remove", "--post", "1", exit_code=1)
    assert "--post, --thread or --author" in run("remove", exit_code=2)
    assert "no such file or folder" in run("import", space.folder / "absent.csv", exit_code=1)
