from hypothesis import given, settings
from hypothesis import strategies as st

from threadseek.forum.post import Post
from threadseek.forum.thread import NO_POST, Thread


def post(name, day=None, parent=None, title=None):
    return Post("t", name, "", title, created_at=day and f"2024-01-{day:02}", parent_id=parent)


def order(*posts):
    return "".join(member.post_id for member in Thread.from_posts(posts).posts)


def test_the_titled_post_is_the_root_else_the_earliest():
    assert order(post("a", 1), post("b", 2, title="T")) == "ba"
    assert order(post("a", 2), post("b", 1)) == "ba"


def test_a_recorded_parent_precedes_its_child_whatever_the_dates():
    assert order(post("a", 1), post("b", 2, "c"), post("c", 3)) == "acb"


def test_equal_or_missing_dates_keep_file_order():
    assert order(post("a", 1), post("d", 5), post("b"), post("c", 5)) == "adbc"


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.tuples(st.none() | st.integers(1, 4), st.integers(-1, 8)), min_size=1, max_size=8))
def test_any_parents_and_dates_give_a_forest_in_order(rows):
    thread = Thread.from_posts([post(str(name), day, str(parent)) for name, (day, parent) in enumerate(rows)])
    assert len({member.post_id for member in thread.posts}) == len(rows)
    for index, parent in enumerate(thread.stored_parents):
        assert parent == NO_POST or (
            parent < index and thread.posts[parent].post_id == thread.posts[index].parent_id
        )
