"""Search by meaning, with the real encoder, on every engine."""

import pytest

from tests.meaning.forum import EXCHANGES, POSTS, imported
from tests.search.forums import posts_of, thread, threads_of
from threadseek.demo.sandbox import FOLDER
from threadseek.evaluation.measures import means
from threadseek.evaluation.trec import read_qrels, read_queries
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.settings import Settings
from threadseek.search import runs

HISTORY = "\n\n".join(
    f"In {year} our club moved to a different hall, and the committee spent months arguing about the rent, "
    "the heating, the parking spaces and who should be allowed to keep a key to the front door."
    for year in range(1990, 1996)
)
DESCALING = "To descale the kettle, boil vinegar and water in it, and the limescale comes off."
OTHERS = [
    *thread("kettle", "Limescale in the kettle", "How do I descale a kettle?", f"{HISTORY}\n\n{DESCALING}"),
    *thread(
        "dough",
        "Bread stays flat",
        "My bread dough will not rise. Why?",
        "The yeast is too old. Use a fresh packet of yeast, and lukewarm water.",
    ),
    *thread(
        "garden",
        "Planning a garden",
        "Which vegetables should a beginner grow?",
        "Start with radishes and lettuce, which need very little care.",
        "I have a different question. How do I keep slugs away from my seedlings?",
        "You can put copper tape around the pots, because slugs will not cross it.",
        "That worked, thanks!",
        authors=("ann", "bob", "cy", "dee", "cy"),
        parents={2: 1, 3: 1, 4: 3, 5: 4},
    ),
]
for post in OTHERS:
    post.accepted = post.post_id.endswith(".2")


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    return imported(module_engine_settings, [*POSTS, *OTHERS])


def test_a_hit_by_meaning_alone_says_so_and_is_explained(searcher):
    (hit,) = searcher.search("bike deflated", explain=True).hits
    assert (hit.thread_id, hit.by_meaning) == ("bike", True)
    assert any(name.startswith("meaning") for name in hit.explanation)
    assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.01)
    assert not searcher.search("flat tyre").hits[0].by_meaning
    assert not searcher.search("bike deflated", ranker="words").hits
    assert posts_of(searcher.search("bike deflated", posts=True))[0].startswith("bike.")


@pytest.mark.parametrize(
    "condition", ["-bicycle", "+deflated", '"bike deflated"', "author:dog", "year:1999", "is:unanswered"]
)
def test_conditions_bind_hits_by_meaning_too(searcher, condition):
    results = searcher.search(f"bike deflated {condition}")
    assert not [hit for hit in results.hits if hit.post_id == "bike.1"]
    assert results.answer is None or "-" in condition


def test_a_code_is_not_taken_for_a_similar_one(searcher):
    assert not searcher.search("DNS").hits
    assert threads_of(searcher.search("Printer stops with an error E-4012"))[0] == "error"
    assert searcher.ask("my printer stops with the error E-4021").hits[0].post_id == "other-error.2"


def test_a_question_in_other_words_is_answered_and_a_foreign_one_refused(searcher):
    answer = searcher.ask("How do I stop my dog from barking at night?").hits[0]
    assert (answer.post_id, answer.probability > 0.5) == ("dog.2", True)
    assert answer.confidence < searcher.ask(EXCHANGES["dog"][1]).hits[0].confidence < 1
    refused = searcher.ask("How do I install Minecraft on my printer?")
    assert (refused.hits, bool(refused.message)) == ([], True)
    assert {near.thread_id for near in refused.nearest} >= {"error", "other-error"}


def test_a_later_members_question_is_an_exchange_of_its_own(searcher):
    answer = searcher.ask("How do I keep slugs off young plants?").hits[0]
    assert (answer.post_id, answer.question.post_id, answer.path) == ("garden.4", "garden.3", [])


def test_the_passage_that_answers_is_shown(searcher):
    answer = searcher.ask("How do I descale a kettle with limescale?").hits[0]
    assert DESCALING in answer.snippet
    assert answer.passage_line > 0


def test_threads_that_agree_are_named(searcher):
    answer = searcher.ask("Why does my bread dough not rise?").hits[0]
    assert {answer.thread_id, *(other.thread_id for other in answer.agreeing)} == {"bread", "dough"}
    assert searcher.similar("bread")[0].thread_id == "dough"
    assert "dog" not in [other.thread_id for other in searcher.similar("bread")]


def test_an_update_replaces_a_threads_vectors(engine_settings):
    searcher = imported(engine_settings, [*POSTS, *OTHERS])
    generation = searcher.snapshot().index.manifest.generation
    changed = thread(
        "bike",
        "Dripping tap",
        "My kitchen tap drips. Why?",
        "Change the washer.",
        "Thanks!",
        authors=("bike asker", "bike"),
    )
    searcher = imported(engine_settings, changed, allow_deletions=True)
    assert searcher.snapshot().index.manifest.generation == generation
    assert threads_of(searcher.search("leaking faucet")) == ["bike"]
    assert not searcher.search("bike deflated").hits
    assert threads_of(searcher.search("noisy dog")) == ["dog"]


def test_the_engines_agree_and_the_demo_meets_its_floor(cluster_settings, tmp_path):
    posts, queries = list(read_posts(FOLDER / "posts.jsonl")), read_queries(FOLDER / "queries.tsv")
    snapshots = [
        imported(each, posts).snapshot() for each in (Settings(data=str(tmp_path / "own")), cluster_settings)
    ]
    for unit in ("answers", "posts", "threads"):
        embedded, cluster = (
            {query: list(scores) for query, scores in runs.run(snapshot, queries, unit, depth=10)}
            for snapshot in snapshots
        )
        assert embedded == cluster
    assert means(embedded, read_qrels(FOLDER / "threads.qrels"), ["MAP"])["MAP"] > 0.85
