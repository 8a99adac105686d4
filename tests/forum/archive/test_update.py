"""What a newer copy of a forum may take out of the archive, and what it may not."""

import os
import time

import pytest

from tests.forum.archive.test_ingest import source
from tests.forum.archives import Workspace, files_holding, row, write_rows
from tests.forum.importers.mail.test_importer import List, mail
from threadseek.forum.archive.export import write_post_file
from threadseek.forum.archive.ingest import store
from threadseek.forum.errors import InputError, explain


def dated(number, **fields):
    return (
        row(number, f"t{number // 4}", created_at=f"{2000 + number // 60}-01-01T10:{number % 60:02}:00Z")
        | fields
    )


FORUM = [dated(number) for number in range(1000)]
IDS = [each["post_id"] for each in FORUM]
UNDATED = [each | {"created_at": None} for each in FORUM]


@pytest.fixture
def board(tmp_path):
    space = Workspace(tmp_path)
    store(space.settings, [source(FORUM)])
    return space


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        pytest.param(FORUM, FORUM[:1], id="one line"),
        pytest.param(FORUM, FORUM[-20:], id="the newest"),
        pytest.param(FORUM, FORUM[::2], id="every other"),
        pytest.param(FORUM, FORUM[:940], id="an older backup"),
        pytest.param(UNDATED, UNDATED[:940], id="cut off"),
        pytest.param(FORUM[:2], [], id="empty"),
    ],
)
def test_a_part_is_refused_with_its_count_until_the_owner_allows_it(tmp_path, whole, part):
    space = Workspace(tmp_path)
    store(space.settings, [source(whole)])
    with pytest.raises(InputError, match=rf"lacks {len(whole) - len(part)} of .*--allow-deletions"):
        store(space.settings, [source(part)])
    assert space.revision == 1
    assert store(space.settings, [source(part)], allow_deletions=True).posts == len(part)


@pytest.mark.parametrize("kept", [FORUM[:-30], FORUM[:400] + FORUM[490:]], ids=["spam", "pruned"])
def test_ordinary_deletions_need_no_flag(board, kept):
    assert store(board.settings, [source(kept)]).posts == len(kept)


def test_a_file_that_is_written_meanwhile_deletes_nothing(board, tmp_path):
    growing = source([])
    growing.name = str(write_rows(tmp_path / "dump", []))

    def posts():
        yield from source(FORUM[:-1]).posts
        os.utime(growing.name, (time.time(), time.time()))

    growing.posts = posts()
    with pytest.raises(InputError, match="being written"):
        store(board.settings, [growing])


def test_a_stack_exchange_folder_without_its_comments_is_refused(tmp_path):
    space, folder, when = Workspace(tmp_path), tmp_path / "dump", 'CreationDate="2020-01-01T00:00:00"'
    folder.mkdir()
    (folder / "Posts.xml").write_text(f'<posts><row Id="1" PostTypeId="1" Body="Why?" {when}/></posts>')
    (folder / "Comments.xml").write_text(f'<comments><row Id="1" PostId="1" Text="Hm" {when}/></comments>')
    space.read(folder)
    (folder / "Comments.xml").unlink()
    with pytest.raises(InputError, match=r"no Comments\.xml"):
        space.read(folder)
    space.read(folder, allow_deletions=True)
    assert space.read(folder).posts == 1


def test_what_is_shown_as_hidden_goes_however_much_it_is(board):
    summary = store(board.settings, [source(FORUM[:8], withdrawn=IDS[12:], withdrawn_threads=["t2"])])
    assert (summary.removed, list(board.posts)) == (992, IDS[:8])


def test_and_also_when_the_rest_is_refused(board):
    with pytest.raises(InputError) as refusal:
        store(
            board.settings, [source([*FORUM[-20:], dated(1000)], withdrawn=["5"], withdrawn_threads=["t0"])]
        )
    assert "lacks 975 of" in explain(refusal.value) and "5 posts" in explain(refusal.value)
    assert list(board.posts) == ["4", *IDS[6:]]


def test_and_when_the_source_breaks_off(board):
    broken = source([], withdrawn=["5"])

    def posts():
        yield from source(FORUM[600:]).posts
        raise InputError("board", "the connection was lost")

    broken.posts = posts()
    with pytest.raises(InputError, match="lost"):
        store(board.settings, [broken])
    assert set(IDS) - board.posts.keys() == {"5"}


@pytest.mark.parametrize(
    "public", [[dated(1, created_at="1990-01-01")], [row(5000, created_at="1990-01-01")]]
)
def test_another_forums_hidden_posts_are_not_this_ones(board, public):
    with pytest.raises(InputError, match="--site"):
        store(board.settings, [source(public, withdrawn=IDS[2:])])
    assert board.revision == 1


def test_a_forum_may_hide_all_that_it_had_and_start_anew(board):
    assert store(board.settings, [source([dated(1000)], withdrawn=IDS)]).posts == 1


def test_a_post_that_moved_out_of_a_deleted_thread_stays(board):
    store(board.settings, [source([FORUM[3] | {"thread_id": "t1"}, *FORUM[4:]], withdrawn=IDS[:4])])
    assert list(board.posts) == IDS[3:]


@pytest.mark.parametrize(
    "theirs",
    [{"title": "Brakes squeal"}, {"url": "https://bikes.example/1"}, {"created_at": "2011-01-01T00:00:00Z"}],
)
def test_threads_of_two_forums_do_not_merge(tmp_path, theirs):
    space, ours = Workspace(tmp_path), [row("a1", "1", title="Kiln stops", url="https://clay.example/1")]
    other = [row("b2", "1"), row("b1", "1") | theirs]
    with pytest.raises(InputError, match=r"thread 1 would join a different.*--site"):
        space.read(write_rows(tmp_path / "a.jsonl", ours), write_rows(tmp_path / "b.jsonl", other))
    space.add(ours)
    with pytest.raises(InputError, match="--site"):
        space.add(other)
    assert space.add(other, site="bikes").threads == 2


@pytest.mark.parametrize(
    "reply", [{}, {"title": "Kiln stops"}, {"title": "Re: Solved"}, {"title": "Relay", "parent_id": "1"}]
)
def test_a_later_file_may_hold_only_replies(tmp_path, reply):
    space = Workspace(tmp_path)
    space.add([row(1, title="Kiln stops")])
    assert space.add([row(2) | reply]).posts == 2


def restored_from_export(space):
    with space.open() as archive:
        write_post_file(archive.exported_posts(), space.folder / "export.jsonl")
    restored = type(space)(space.folder / "restored")
    restored.read(space.folder / "export.jsonl")
    return restored


def test_after_a_restore_the_forums_own_dump_takes_over(board):
    board.add([row("faq", "faq")])
    restored = restored_from_export(board)
    with pytest.raises(InputError, match="--allow-deletions"):
        store(restored.settings, [source(FORUM[-20:])])
    with pytest.raises(InputError, match="--site"):
        store(restored.settings, [source([each | {"created_at": "1990-01-01"} for each in FORUM])])
    store(restored.settings, [source([*FORUM[2:], dated(1000)], withdrawn=["1"])])
    assert list(restored.posts) == [*IDS[2:], "faq", "1000"]


def test_after_a_restore_mail_joins_its_threads_and_can_be_withdrawn(tmp_path):
    space = List(tmp_path)
    space.receive(mail("a"), mail("b", "Re: Kiln", minute=1, parent="a"))
    restored = restored_from_export(space)
    assert restored.receive(mail("c", "Re: Other", minute=2, parent="b")).threads == 1
    assert restored.receive(mail("b", minute=1, headers="X-No-Archive: yes\n")).removed == 1


SECRET = "My neighbour Quillfeather keeps a zyzzyva farm"
QUOTING = [
    dated(0, title="Kiln", body="Why does my kiln stop?"),
    dated(1, body=SECRET),
    dated(2, body=f"Ann wrote:\n> {SECRET}\nOdd.\n> Why does my kiln stop?\nThe relay."),
    dated(4, body=f"> {SECRET}\nSeen elsewhere."),
    dated(8, body="> keeps a zyzzyva farm\nWho?", cites=["1"]),
]


def test_quotations_of_a_deleted_post_are_blanked_until_it_comes_back(tmp_path):
    space, without = Workspace(tmp_path), [QUOTING[0], *QUOTING[2:]]
    space.add(QUOTING)
    before = space.posts
    space.add(without, complete=True)
    assert space.posts["2"].body == "> […]\nOdd.\n> Why does my kiln stop?\nThe relay."
    assert space.add(without, complete=True).changed == 0
    assert files_holding(space.data, "zyzzyva") == []
    space.add(QUOTING, complete=True)
    assert space.posts == before


def test_deleting_one_of_two_identical_posts_blanks_nothing(tmp_path):
    space = Workspace(tmp_path)
    space.add([dated(0, body=SECRET), *QUOTING[1:3]])
    assert space.add([dated(0, body=SECRET), QUOTING[2]], complete=True).changed == 0
