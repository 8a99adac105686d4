from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from threadseek.search.web.outline import MAX_INDENT, ROOT, Outline, nest
from threadseek.search.web.tree_map import MAX_HEIGHT, draw


def outline_of(parents):
    ids = [None, *map(str, parents)]
    return Outline(
        [SimpleNamespace(post_id=str(at), parent_id=ids[at], link="stored") for at in range(len(ids))]
    )


trees = st.lists(st.floats(0, 1), min_size=1, max_size=40).map(
    lambda shares: [round(share * at) for at, share in enumerate(shares)]
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(trees, st.integers(1, 30), st.integers(1, 30))
def test_any_page_nests_each_post_in_its_parent_and_closes_what_it_opens(parents, start, length):
    outline = outline_of(parents)
    page = outline.subtree(ROOT)[start : start + length]
    enclosing = []
    for row in nest(outline, page):
        parent = outline.parents[row.position]
        assert [above.position for above in enclosing[-1:]] == ([parent] if parent in page else [])
        assert row.below == len(set(outline.subtree(row.position)) & set(page)) - 1
        enclosing.append(row)
        assert sum(above.shape == "fork" for above in enclosing) <= MAX_INDENT
        del enclosing[len(enclosing) - row.closes :]
    assert not enclosing


def test_a_conversation_is_the_ancestors_and_the_replies():
    assert outline_of([0, 0, 1, 1, 3, 2]).conversation(3) == [0, 1, 3, 5]


def test_the_map_of_a_very_deep_chain_stays_small():
    picture = draw(outline_of(range(5000)), answer=4000)
    assert picture.height == MAX_HEIGHT
    assert [dot.position for dot in picture.dots] == [0, 4000]
    assert set(picture.lines) == {"recorded", "to-answer recorded"}
    assert sum(map(len, picture.lines.values())) < 20_000
