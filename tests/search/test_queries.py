"""The query language, sorting, paging and counts, on every engine."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.search.forums import filler, imported, posts_of, thread, threads_of
from threadseek.forum.errors import NotFoundError, QueryError
from threadseek.search.query.syntax import loosenings, parse, with_filter

LONG = "Some preamble about the weather. " * 30 + "The toner smears on glossy paper. " + "More chatter. " * 30
SOLVED = thread(
    "laser",
    "Laser printer streaks",
    "Why does my laser printer streak?",
    "Clean the drum.",
    "Thanks!",
    date="2021-06-01",
    forum="Hardware",
    authors=("Ann Lee", "Bob"),
)
SOLVED[1].accepted = True
POSTS = [
    *filler(130),
    *SOLVED,
    *thread(
        "inkjet",
        "Inkjet clogs",
        "How can I unclog my printer?",
        date="2022-06-01",
        forum="Hardware",
        authors=["Ann"],
    ),
    *thread(
        "driver",
        "Driver news",
        "A new release.",
        "The printer driver is good.",
        date="2023-06-01",
        forum="Software Talk",
        authors=("Cy", "Ann Lee"),
    ),
    *thread("long", "Smears", LONG),
]


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    imported(module_engine_settings, POSTS)
    return imported(
        module_engine_settings, thread("far", "Plotter", "Not a printer.", date="2020-01-01"), site="other"
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("printer -laser", "driver inkjet other:far"),
        ('printer -"printer driver"', "inkjet laser other:far"),
        ("printer +unclog", "inkjet"),
        ("title:printer", "laser"),
        ('title:"printer laser"', ""),
        ("printer -title:clogs", "driver laser other:far"),
        ('printer author:"Ann Lee"', "driver laser"),
        ("printer AUTHOR:ann", "inkjet"),
        ("printer author:bob", ""),
        ("author:bob", "laser"),
        ('printer forum:"software talk"', "driver"),
        ("printer forum:Hardware forum:Nowhere", "inkjet laser"),
        ("printer site:other", "other:far"),
        ("printer before:2022", "laser other:far"),
        ("printer after:2022-06-01 before:2023/06/01", "inkjet"),
        ("printer year:2023", "driver"),
        ("printer is:solved", "laser"),
        ("printer is:unanswered forum:hardware", "inkjet"),
        ("printer is:question forum:hardware", "inkjet laser"),
        ("printer is:solved is:unanswered", ""),
        ("printer thread:other:far", "other:far"),
    ],
)
def test_filters(searcher, query, expected):
    results = searcher.search(query)
    assert sorted(threads_of(results)) == expected.split()
    assert results.total == len(expected.split())


def test_a_thread_is_shown_by_a_post_that_meets_the_filters(searcher):
    assert posts_of(searcher.search("author:bob")) == ["laser.2"]
    assert sorted(posts_of(searcher.search('printer author:"Ann Lee"', posts=True))) == [
        "driver.2",
        "laser.1",
    ]


@pytest.mark.parametrize("posts", [False, True])
def test_sorting_by_date(searcher, posts):
    oldest = searcher.search("printer", sort="oldest", posts=posts)
    assert threads_of(oldest) == ["other:far", "laser", "inkjet", "driver"]
    assert threads_of(searcher.search("printer", sort="newest", posts=posts)) == threads_of(oldest)[::-1]
    assert oldest.total == 4


def test_the_newest_post_may_be_in_the_oldest_thread(engine_settings):
    old = thread("old", "Kiln", "First.", "Kiln news.", date="2015-01-01")
    old[1].created_at = "2025-01-01T00:00:00Z"
    newer = [
        post for day in range(1, 9) for post in thread(f"t{day}", "Kiln", "Text.", date=f"2021-01-0{day}")
    ]
    searcher = imported(engine_settings, [*old, *newer])
    assert posts_of(searcher.search("kiln", posts=True, sort="newest", limit=2)) == ["old.2", "t8.1"]
    assert posts_of(searcher.search("kiln", posts=True, sort="oldest", limit=2)) == ["old.1", "t1.1"]


def test_counts_cover_full_matches_and_partial_ones_say_so(searcher):
    facets = searcher.search("printer").facets
    assert facets.forums == {"Hardware": 2, "Software Talk": 1}
    assert facets.years == {"2023": 1, "2022": 1, "2021": 1, "2020": 1}
    assert facets.states["solved"] == 1
    results = searcher.search("printer drum")
    assert (results.total, results.partial) == (1, True)
    assert [hit.missing for hit in results.hits] == [[], ["drum"], ["drum"], ["drum"]]


@pytest.mark.parametrize("posts", [False, True])
def test_pages_join_up_across_reranking_windows(searcher, posts):
    whole = searcher.search("garden window", limit=500, posts=posts)
    pages = [
        searcher.search("garden window", limit=50, offset=offset, posts=posts) for offset in range(0, 500, 50)
    ]
    assert len(whole.hits) > 100
    assert [post for page in pages for post in posts_of(page)] == posts_of(whole)
    assert [hit.score for hit in whole.hits] == sorted((hit.score for hit in whole.hits), reverse=True)
    assert pages[0].more
    assert not pages[-1].more


def test_the_snippet_is_the_passage_that_matched(searcher):
    (hit,) = searcher.search("toner glossy").hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["toner", "glossy"]
    assert len(hit.snippet) < 300


@pytest.mark.parametrize("ranker", ["default", "bm25", "post", "thread", "dialogue"])
@pytest.mark.parametrize("posts", [False, True])
def test_every_ranker_explains_its_scores_and_obeys_filters(searcher, ranker, posts):
    hits = searcher.search("laser printer", ranker=ranker, posts=posts, explain=True).hits
    assert hits[0].post_id == "laser.1"
    assert all(sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.01) for hit in hits)
    assert set(threads_of(searcher.search("laser printer year:2022", ranker=ranker, posts=posts))) == {
        "inkjet"
    }


def test_similar_threads_and_title_suggestions(searcher):
    assert {found.thread_id for found in searcher.similar("inkjet", 3)} == {"laser", "driver"}
    assert [found.thread_id for found in searcher.suggest("laser p")] == ["laser"]


def test_limits_are_named(searcher):
    with pytest.raises(QueryError, match="20,000"):
        searcher.search("x" * 20_001)
    with pytest.raises(QueryError, match="1,000"):
        searcher.search("printer", offset=1000)
    with pytest.raises(NotFoundError):
        searcher.thread("nowhere")


def test_a_filter_that_is_not_understood_is_searched_as_words(searcher):
    results = searcher.search("printer before:soon")
    assert "laser" in threads_of(results)
    assert "2024-03-09" in results.notes[0]


def test_filters_can_be_set_read_and_loosened():
    query = with_filter('"paper jam" forum:old -laser', "forum", "Software Talk")
    assert parse(query).values("forum") == ["Software Talk"]
    assert [looser for _, looser in loosenings(query)] == [
        'paper jam -laser forum:"Software Talk"',
        '"paper jam" forum:"Software Talk"',
        '"paper jam" -laser',
    ]
    assert with_filter(query, "forum", None) == '"paper jam" -laser'


PIECES = [
    '"',
    "-",
    "+",
    " ",
    ":",
    "title:",
    "author:",
    "is:",
    "before:",
    "year:",
    "thread:",
    "0000",
    "printer",
    "印",
    "(",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join), st.booleans())
def test_no_text_is_a_syntax_error(searcher, text, posts):
    assert msgspec.json.encode(searcher.search(text, posts=posts))
    assert str(parse(str(parse(text)))).split() == str(parse(text)).split() or '"' in text
