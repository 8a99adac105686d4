"""Formatting through the archive: it is exported and restored, and holds nothing that was removed."""

import msgspec
import pytest

from tests.forum.archives import Workspace, files_holding, row
from threadseek.forum.archive.removal import remove
from threadseek.forum.formatting import every_mark
from threadseek.forum.importers.markup.bbcode import bbcode_to_text

PICTURE = "[img alt=Quillfeather]http://a.example/zyzzyva.png[/img]"
STEPS = "[list=1][*]Feed xanthippe[*]Ring [url=http://a.example/ottoline]her[/url][*]Wait[/list]"
OWN = "[b]Mine[/b] [img]http://a.example/mine.png[/img]"


def post(number, bbcode, **fields):
    text = bbcode_to_text(bbcode)
    formatted = {"cites": text.cites, "formatting": msgspec.to_builtins(text.formatting)}
    return row(number, "t1", text.body, created_at=f"2024-03-01T10:{number:02}:00Z") | formatted | fields


FORUM = [
    post(1, "Why does my [i]kiln[/i] stop?", title="Kiln stops", post_number=1),
    post(2, f"My neighbour keeps a [b]wombat[/b] farm.\n{PICTURE}{STEPS}"),
    post(3, f"[quote=Ann;2]My neighbour keeps a [b]wombat[/b] farm.\n{PICTURE}{STEPS}[/quote]{OWN}"),
    post(4, f"[quote=Ann;2]{PICTURE}[/quote]{OWN}", parent_missing=True),
    post(5, f"[quote][list=1][*]Wait[/list][/quote]{OWN}"),
    post(30, "[quote]My neighbour keeps a wombat farm.[/quote][img]http://a.example/below.png[/img]"),
    *(post(number, f"Remark {number}") for number in range(6, 30)),
]


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path / "forum")
    space.add(FORUM)
    return space


def test_an_export_restores_the_same_posts(space, tmp_path):
    restored = Workspace(tmp_path / "restored")
    restored.add(space.rows)
    assert restored.posts == space.posts
    assert (
        restored.posts["2"].formatting
        == bbcode_to_text(f"My neighbour keeps a [b]wombat[/b] farm.\n{PICTURE}{STEPS}")[2]
    )
    assert (restored.posts["1"].post_number, restored.posts["4"].parent_missing) == (1, True)


def test_a_files_own_columns_of_these_names_are_kept_and_stale_marks_are_not(tmp_path):
    space = Workspace(tmp_path)
    space.add([row(1, formatting="markdown", post_number="n/a"), FORUM[1] | {"body": "Shortened."}])
    assert space.posts["1"].extra == {"formatting": "markdown", "post_number": "n/a"}
    assert "zyzzyva" not in str(space.rows)


@pytest.mark.parametrize("by_source", [False, True])
def test_a_blanked_quotation_keeps_no_picture_and_the_rest_keeps_its_marks(space, by_source):
    remaining = [FORUM[0], *FORUM[2:]]
    if by_source:
        space.add(remaining, complete=True)
    else:
        remove(space.settings, posts=["2"])
        assert not files_holding(space.data, "zyzzyva")
    for _ in range(2):
        stored = str(space.rows).lower()
        assert not [
            word
            for word in ("wombat", "zyzzyva", "quillfeather", "xanthippe", "ottoline", "wait")
            if word in stored
        ]
        for kept in map(space.posts.get, "345"):
            marks = [
                mark for mark in every_mark(kept.formatting) if mark.kind not in ("quote", "attribution")
            ]
            assert [kept.body[mark.start : mark.end] or mark.address for mark in marks] == [
                "Mine",
                "http://a.example/mine.png",
            ]
        assert "below.png" in stored
        space.add(remaining)


def test_the_next_import_adds_formatting_and_blanked_lists_stay_blank(tmp_path):
    space = Workspace(tmp_path)
    as_in_0_1 = str.maketrans({"1": "-", "2": "-", "3": "-", ".": ""})
    steps = [post(1, "Kiln?", title="Kiln"), post(2, "[list=1][*]Feed xanthippe[*]Wait[/list]")]
    steps.append(post(3, "[quote][list=1][*]Feed xanthippe[*]Wait[/list][/quote][b]Mine[/b]"))
    space.add([each | {"body": each["body"].translate(as_in_0_1), "formatting": []} for each in steps])
    remove(space.settings, posts=["2"])
    space.add(steps)
    assert space.posts["3"].body == "> […]\n\nMine"
    assert space.posts["3"].formatting[-1].kind == "strong"
