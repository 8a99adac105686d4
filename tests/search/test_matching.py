"""The heading, the rows, the counts and every sort describe one set, on every engine."""

import random
from collections import Counter

import pytest

from tests.search.forums import FILLER, filler, imported, thread

QUESTION = "my kiln cracks the porcelain teapot whenever it cools overnight"
TRACEBACK = "Traceback (most recent call last):\n" + "".join(
    f'  File "/home/me/{word}{number}.py", line {number}, in {word}\n    {word}.run(-x)\n'
    for number, word in enumerate(FILLER.split() * 6)
)


def forum():
    dice, posts = random.Random(3), filler(150)
    years = {}
    for post in posts:  # each reply comes a year after the last
        year = years[post.thread_id] = years.get(post.thread_id, dice.randrange(2010, 2014)) + 1
        post.created_at, post.forum = (
            f"{year}-05-{dice.randint(10, 28)}T00:00:00Z",
            "AB"[len(post.thread_id) % 2],
        )
    padding = " ".join(dice.choices(FILLER.split(), k=60))
    scattered = [f"{padding} {word}." for word in QUESTION.split()]
    solved = thread(
        "good", "Kiln cracks porcelain teapot", "Why does it crack?", "Cool the kiln slowly, Ann."
    )
    solved[1].accepted, solved[1].created_at = True, "2025-01-01T00:00:00Z"
    return [
        *posts,
        *solved,
        *thread("poor", "Chat", *scattered),
        *thread("error", "It stops", "I get ZeroDivisionError: glaze thickness is zero"),
    ]


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    return imported(module_engine_settings, forum())


def listed(searcher, query, **options):
    results = searcher.search(query, limit=1000, always_looser=True, **options)
    looser = [hit.looser for hit in results.hits]
    assert looser == sorted(looser)
    assert results.total == looser.count(False)
    return results, results.hits[: results.total]


@pytest.mark.parametrize("posts", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        "dragon island",
        "hammer granite feather island dragon",
        "anchor bridge cellar walnut -garden after:2012",
    ],
)
def test_counts_and_sorts_describe_the_rows(searcher, query, posts):
    name, date = ("post_id", "created_at") if posts else ("thread_id", "started_at")
    results, best = listed(searcher, query, posts=posts)
    assert 0 < len(best) < len(results.hits)
    assert results.facets.years == Counter(getattr(hit, date)[:4] for hit in best)
    assert results.facets.states == Counter(hit.state for hit in best)
    for sort in ("oldest", "newest"):
        _, rows = listed(searcher, query, posts=posts, sort=sort)
        assert {getattr(hit, name) for hit in rows} == {getattr(hit, name) for hit in best}
        dates = [getattr(hit, date) for hit in rows]
        assert dates == sorted(dates, reverse=sort == "newest")
    (year, count), *others = results.facets.years.items()
    narrowed, rows = listed(searcher, f"{query} year:{year}", posts=posts)
    assert (len(rows), narrowed.other_choices.years) == (count, dict(others))
    forum, count = next(iter(results.facets.forums.items()))
    assert searcher.search(f"{query} forum:{forum}", posts=posts).total == count


def test_a_short_query_matches_only_threads_with_every_word(searcher):
    results, rows = listed(searcher, "dragon island")
    assert not any(hit.missing for hit in rows)
    assert all(hit.missing for hit in results.hits[len(rows) :])
    assert len(searcher.search("dragon island", sort="newest", limit=1000).hits) == len(rows)


def test_a_poor_thread_with_every_word_does_not_bury_a_good_one(searcher):
    _, rows = listed(searcher, QUESTION)
    assert [(hit.thread_id, bool(hit.missing)) for hit in rows[:2]] == [("good", True), ("poor", False)]


def test_rows_say_whose_date_counts_and_carry_the_answer(searcher):
    assert (
        searcher.search("kiln year:2024").dated_by
        == searcher.search("kiln", sort="newest").dated_by
        == ["thread"]
    )
    assert searcher.search("kiln after:2025").dated_by == ["post"]
    assert searcher.search("kiln year:2025").total == 0
    assert searcher.search("kiln year:2025", posts=True).hits[0].post_id == "good.2"
    answer = searcher.search("porcelain teapot").hits[0].thread_answer
    assert (answer.post_id, answer.accepted, answer.text) == ("good.2", True, "Cool the kiln slowly, Ann.")


@pytest.mark.parametrize(
    ("condition", "shown"),
    [
        ("", True),
        ("author:helper", True),
        ("author:asker", False),
        ("before:2025", False),
        ("-slowly", False),
    ],
)
def test_the_answer_card_obeys_the_filters(searcher, condition, shown):
    results = searcher.search(f"kiln cracks porcelain teapot {condition}")
    assert "good" in [hit.thread_id for hit in results.hits]
    assert bool(results.answer and results.answer.thread_id == "good") == shown


@pytest.mark.parametrize("length", [600, 15_000])
def test_a_paste_is_found_by_its_last_line(searcher, length):
    results = searcher.search(TRACEBACK[:length] + "\nZeroDivisionError: glaze thickness is zero")
    assert results.hits[0].thread_id == "error"
    assert len(results.query) <= 2000
    assert searcher.search(results.query).hits == results.hits


@pytest.mark.parametrize("posts", [False, True])
def test_an_engine_takes_the_largest_query(searcher, posts):
    plain = " ".join(FILLER.split()[:14])
    phrases = " ".join(f'-"a{n} b{n} c{n}"' for n in range(20))
    years = " ".join(f"year:{year}" for year in range(1860, 2030))
    query = f"{plain} mac ha* ca* -zz* {phrases} {years}"
    assert searcher.search(query, posts=posts).total
