"""No query within the limits does much more work than a usual one. Work is counted, not timed."""

import random
from collections import Counter
from statistics import median

import pytest

from tests.search.forums import FILLER, filler, imported, thread
from threadseek.forum.errors import QueryError
from threadseek.forum.limits import MAX_CONDITION_WORDS, MAX_CONDITIONS, MAX_QUERY_CHARACTERS
from threadseek.forum.settings import Settings
from threadseek.indexer.engine import MAX_QUERY_WEIGHT, WeightedTerms
from threadseek.indexer.engines.embedded.index import EmbeddedIndex
from threadseek.indexer.schema import conditions
from threadseek.search.rank.ranker import Ranker

MOST = 30  # times a usual query's work
WORDS = FILLER.split()
ENGINE_CALLS = ("top_threads", "top_posts", "count", "by_date", "documents", "nearest", "vectors")
OPTIONS = [{}, {"posts": True}, {"sort": "newest", "always_looser": True}, {"posts": True, "sort": "oldest"}]
SHAPES = [
    "{w}", "{w} -{v}", "to -the", "i -a", '"{w} {v}"', '-"{w} {v}"', "+{w}", "title:{w}", "-title:{w}",
    "{p}*", "-{p}*", "+{p}*", "{w}{v}", "{w}.{v}", "{p}q{s}", "{w}{n}", "author:member{n}", "author:{p}",
    "year:{y}", "after:{y}", "thread:filler{n}", "forum:{w}", "is:answered", "before:{w}",
    "({w})", '"', "印刷{k}", "mac",
]  # fmt: skip


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    names = " ".join(f"{one}{other.title()} {one} {other}" for one in WORDS for other in WORDS[:4])
    long = thread("long", "Garden chat", names, *["I want a way to the garden."] * 300)
    settings = Settings(data=str(tmp_path_factory.mktemp("work") / "data"), workers=1)
    return imported(settings, [*filler(300), *long])


@pytest.fixture
def work(monkeypatch):
    """Engine calls, terms looked up in a thread's record, and documents read."""
    done = Counter()

    def count(owner, name, kind, amount):
        real = getattr(owner, name)

        def counted(*arguments, **options):
            done[kind] += amount(*arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    def in_features(_, search, threads, *__):
        words = search.words
        done["gathered"] += 1
        return len(threads) * (len(words.weights) + sum(map(len, words.variants.values())))

    for name in ENGINE_CALLS:
        count(EmbeddedIndex, name, "calls", lambda *_: 1)
    count(EmbeddedIndex, "documents", "documents", lambda _, keys: len(keys))
    count(conditions, "_passing_posts", "look-ups", lambda _, rows, tests: len(rows) * len(tests.terms))
    count(Ranker, "_describe", "look-ups", in_features)

    def measure(searcher, call):
        searcher.last_snapshot = None  # nothing is remembered from another query
        done.clear()
        call()
        return Counter(done)

    return measure


def total(searcher, done):
    """An engine call passes over every thread."""
    return done["calls"] * searcher.snapshot().index.manifest.threads + done["look-ups"] + done["documents"]


def random_query(dice):
    shapes, pieces = dice.sample(SHAPES, dice.randint(1, 4)), []
    for _ in range(dice.choice([3, 12, 24, 60, 400, 3000])):
        w, v = dice.choices(WORDS, k=2)
        n, y, k = dice.randrange(300), dice.randint(1990, 2030), chr(dice.randint(0x3041, 0x30F0))
        pieces.append(dice.choice(shapes).format(w=w, v=v, p=w[:2], s=w[2:], n=n, y=y, k=k))
    return " ".join(pieces * dice.choice([1, 1, 50]))[:MAX_QUERY_CHARACTERS]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_no_query_costs_over_thirty_usual_ones(searcher, work, options):
    dice, answered = random.Random(str(options)), 0
    usual = [" ".join(dice.sample(WORDS, 3)) for _ in range(9)]
    bound = MOST * median(
        total(searcher, work(searcher, lambda q=q: searcher.search(q, **options))) for q in usual
    )
    for query in ["i -a " * 400, "to -the " * 20, *(random_query(dice) for _ in range(60))]:
        try:
            done = work(searcher, lambda q=query: searcher.search(q, **options))
        except QueryError:
            continue
        answered += 1
        assert total(searcher, done) <= bound, (query[:200], done)
        assert done["documents"] <= 25, query[:200]
    assert answered > 30


def test_questions_and_suggestions_are_bounded_too(searcher, work):
    dice = random.Random(1)
    bound = MOST * total(searcher, work(searcher, lambda: searcher.search("garden window kettle")))
    for query in (random_query(dice) for _ in range(40)):
        for call in (lambda q=query: searcher.ask(q), lambda q=query: searcher.suggest(q[:250])):
            assert total(searcher, work(searcher, call)) <= bound, query[:200]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_page_computes_features_once(searcher, work, options):
    assert work(searcher, lambda: searcher.search("garden window", explain=True, **options))["gathered"] == 1


@pytest.mark.parametrize(
    "query",
    [" ".join(f"-x{n}" for n in range(MAX_CONDITIONS + 1)), '"' + "a " * (MAX_CONDITION_WORDS + 1) + '"'],
    ids=["conditions", "words"],
)
def test_too_many_conditions_are_refused_by_name(searcher, query):
    with pytest.raises(QueryError, match=f"{MAX_CONDITIONS} phrases.*{MAX_CONDITION_WORDS} words"):
        searcher.search(query)


def test_weights_are_fitted_to_the_limit_and_an_engine_refuses_more(searcher):
    snapshot = searcher.snapshot()
    words = snapshot.variants.add(snapshot.words(" ".join(WORDS * 2) + " mac"))
    sought = words.sought(prior_weight=200)
    assert sought.weights.min() >= 1
    assert sought.weights.sum() + sought.prior_weight <= MAX_QUERY_WEIGHT
    with pytest.raises(ValueError, match=str(MAX_QUERY_WEIGHT)):
        snapshot.index.top_posts(WeightedTerms(sought.terms, sought.weights * 9), 10)
