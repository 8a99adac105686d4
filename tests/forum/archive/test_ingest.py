import json
import random
import subprocess
import sys

import pytest

from tests.forum.archives import Workspace, files_holding, row, write_rows
from threadseek.forum.archive import changes
from threadseek.forum.archive.export import write_post_file
from threadseek.forum.archive.ingest import store
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post

FORUM = [row(1, title="Kiln"), row(2, parent_id="1", cites=["1"]), row(3, "t2", title="Glaze"), row(4, "t2")]
OTHER_FORUM = [each | {"author_id": "stranger"} for each in FORUM]


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path)
    space.add(FORUM)
    return space


def source(rows, platform="phpbb", whole_site=True, **fields):
    return Source("board", platform, whole_site, [Post(**each | {"cites": ()}) for each in rows], **fields)


def test_the_archive_gives_back_what_was_imported(space):
    with space.open() as archive:
        assert archive.counts() == (2, 4)
        assert list(archive.thread_sizes()) == [("t1", 2, 30), ("t2", 2, 30)]
        assert [thread.title for thread in archive.threads()] == ["Kiln", "Glaze"]
        assert [thread.title for thread in archive.threads(["t2", "absent"])] == ["Glaze"]
    assert json.loads(json.dumps(space.rows)) == FORUM


def test_importing_twice_changes_nothing(space):
    with_an_edit = [*FORUM, FORUM[1] | {"body": "edited further down the same file"}]
    space.add(with_an_edit)
    before = (space.data / "archive.sqlite").read_bytes(), space.revision
    summary = space.add(with_an_edit, complete=True)
    assert (summary.added, summary.changed, summary.removed, space.revision) == (0, 0, 0, before[1])
    before = (space.data / "archive.sqlite").read_bytes()
    space.add(with_an_edit[2:])
    assert (space.data / "archive.sqlite").read_bytes() == before


def test_an_update_names_only_the_threads_that_changed(space):
    summary = space.add([FORUM[0], FORUM[3] | {"body": "edited"}, row(5, "t3")])
    assert str(summary).splitlines() == [
        "Posts: 1 added, 1 changed, 0 removed, 1 unchanged, 0 left out.",
        "The archive holds 5 posts in 3 threads.",
    ]
    space.add([row(5, "t1")])
    with space.open() as archive:
        assert archive.changed_since(1) == ["t1", "t2", "t3"]
        assert archive.changed_since(2) == ["t1", "t3"]
        assert archive.changed_since(3) == []
        assert archive.counts() == (2, 5)


def test_a_second_forum_needs_a_site_name(space):
    with pytest.raises(InputError, match=r"post 1 .*would overwrite a different post.*--site"):
        space.add([row(9), *OTHER_FORUM])
    assert space.revision == 1
    space.add(OTHER_FORUM, site="clay")
    reply = space.posts["clay:2"]
    assert (reply.thread_id, reply.parent_id, reply.cites, reply.site) == (
        "clay:t1",
        "clay:1",
        ("clay:1",),
        "clay",
    )
    with pytest.raises(ThreadseekError, match="--site"):
        space.add(FORUM, site="two words")


def test_ids_numbered_within_each_thread_are_refused(tmp_path):
    rows = [{"thread_id": thread, "post_id": "1", "body": thread} for thread in "ab"]
    with pytest.raises(InputError, match="two different posts have the id 1"):
        Workspace(tmp_path).add(rows)
    assert not list(tmp_path.glob("data/archive*"))


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.gz", "all.jsonl.zst"])
def test_an_export_of_several_sites_restores_them(space, tmp_path, name):
    space.add([each | {"site": "their own column", "votes": 2**70} for each in OTHER_FORUM], site="clay")
    with space.open() as archive:
        write_post_file(archive.posts(), tmp_path / name)
    restored = Workspace(tmp_path / "restored")
    restored.read(tmp_path / name)
    assert list(restored.posts.items()) == list(space.posts.items())
    assert restored.posts["clay:1"].extra == {"source_site": "their own column", "votes": 2**70}
    assert restored.add(OTHER_FORUM[:3], site="clay", complete=True).removed == 1


def test_sources_of_one_command_stand_or_fall_together(space, tmp_path):
    good = write_rows(tmp_path / "good.jsonl", [row(5), FORUM[0] | {"body": "edited"}])
    bad = write_rows(tmp_path / "bad.jsonl", [row(6), {"post_id": "7"}])
    before = space.rows
    with pytest.raises(InputError, match=r"bad\.jsonl, line 2"):
        space.read(good, bad)
    assert (space.rows, space.revision) == (before, 1)


def test_complete_sources_remove_what_none_of_them_has(space, tmp_path):
    space.add(OTHER_FORUM, site="clay")
    assert space.add(FORUM[:1]).removed == 0
    parts = [write_rows(tmp_path / f"{index}.jsonl", [FORUM[index]]) for index in (0, 1)]
    assert space.read(*parts, complete=True).removed == 2
    assert list(space.posts) == ["1", "2", "clay:1", "clay:2", "clay:3", "clay:4"]
    with space.open() as archive:
        assert archive.changed_since(2) == ["t2"]
        assert archive.counts() == (3, 6)


@pytest.mark.parametrize("rows", [OTHER_FORUM, [row(7), row(8)], [FORUM[0], *OTHER_FORUM[1:]]])
def test_a_whole_site_with_almost_nothing_in_common_is_refused(space, rows):
    with pytest.raises(InputError, match="--site"):
        space.add(rows, complete=True)
    assert space.revision == 1


def test_a_whole_site_of_another_platform_is_refused(space):
    with pytest.raises(InputError, match=r"phpbb.*posts.*--site"):
        store(space.settings, [source([row(7), row(8)])])


def test_a_database_may_rename_authors_redate_and_drop_posts(tmp_path):
    space = Workspace(tmp_path)
    store(space.settings, [source([*FORUM, row(5, body="now in the staff forum")])])
    newer = [*FORUM[:2], OTHER_FORUM[2], FORUM[3] | {"created_at": "2020-01-01T00:00:00Z"}]
    summary = store(space.settings, [source(newer)])
    assert (summary.changed, summary.removed) == (2, 1)
    assert files_holding(space.data, "staff forum") == []


def test_a_partial_source_withdraws_only_its_own_platforms_posts(space):
    store(space.settings, [source([row(5), row(6)], "reddit", whole_site=False)])
    summary = store(space.settings, [source([], "reddit", whole_site=False, withdrawn=["1", "5", "absent"])])
    assert (summary.removed, list(space.posts)) == (1, ["1", "2", "3", "4", "6"])


def test_a_thread_cannot_grow_past_the_limit(space, monkeypatch):
    monkeypatch.setattr(changes, "MAX_THREAD_POSTS", 3)
    space.add([row(5)])
    with pytest.raises(ThreadseekError, match="Thread t1 would be over the limit"):
        space.add([row(6)])
    assert "6" not in space.posts


@pytest.mark.parametrize("seed", range(4))
def test_random_histories_agree_with_a_dictionary(tmp_path, seed):
    dice, space = random.Random(seed), Workspace(tmp_path)
    model, forgotten = {"0": row(0)}, set()
    space.add(model.values())

    def threads():
        return {
            id_: [each for each in model.values() if each["thread_id"] == id_] for id_ in ("t1", "t2", "t3")
        }

    for _ in range(25):
        before, revision = threads(), space.revision
        arriving = {
            str(id_): row(id_, f"t{dice.randint(1, 3)}", dice.choice(["old", "new"]))
            for id_ in dice.sample(range(1, 15), dice.randint(0, 8))
        } | {"0": row(0)}
        action = dice.choice(["add", "add", "complete", "remove", "fail"])
        if action == "remove" and len(model) > 1:
            victim = dice.choice(list(model)[1:])
            remove(space.settings, posts=[victim])
            forgotten.add(model.pop(victim)["post_id"])
        elif action == "fail":
            with pytest.raises(InputError):
                space.add([*arriving.values(), {}])
        else:
            space.add(arriving.values(), complete=action == "complete", allow_deletions=True)
            if action == "complete":
                model = {id_: each for id_, each in model.items() if id_ in arriving}
            model |= {id_: each for id_, each in arriving.items() if id_ not in forgotten}
        assert space.rows == list(model.values())
        changed = {id_ for id_, members in threads().items() if members != before[id_]}
        with space.open() as archive:
            assert archive.counts() == (sum(map(bool, threads().values())), len(model))
            assert archive.revision == revision + bool(changed)
            assert archive.erased_at > revision or set(archive.changed_since(revision)) == changed


def test_importing_a_post_file_loads_no_heavy_library(space):
    script = (
        "import sys; from threadseek.forum.archive.ingest import ingest;"
        "from threadseek.forum.settings import Settings;"
        "ingest(Settings(data=sys.argv[1]), sys.argv[2:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, space.data, space.folder / "posts.jsonl"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "msgspec" in loaded
    assert not loaded & {"numpy", "numba", "sqlalchemy", "httpx", "selectolax", "markdown_it", "dateutil"}


def test_a_forum_that_was_read_as_a_member_stays_private_until_it_is_read_as_a_guest(tmp_path):
    space = Workspace(tmp_path)
    assert "private" in str(Workspace(tmp_path, read_as="member").add(FORUM))
    assert space.add([*FORUM, row(5)]).private
    space.add(OTHER_FORUM, site="clay")
    assert {post.site for post in space.posts.values() if not post.members_only} == {"clay"}
    assert not Workspace(tmp_path, read_as="guest").add(FORUM, complete=True).private
