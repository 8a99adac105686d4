"""Answers from the whole forum."""

import pytest

from tests.search.forums import filler, imported, thread
from threadseek.search import runs

FIX = "The relay is stuck. Unplug the kiln, replace the relay behind the panel, and run a test firing."
KILN = thread(
    "17",
    "Kiln keeps heating after the program ends",
    "My kiln keeps heating after the program ends. How do I stop it?",
    "Which controller do you have?",
    "The older three-key one.",
    FIX,
    "That worked, thank you!",
    parents={2: 1, 3: 2, 4: 3, 5: 4},
    date="2023-01-01",
)
KILN[3].accepted = True
POINTER = thread(
    "42",
    "Runaway temperature overnight",
    "Why does the temperature run away overnight?",
    "See https://pots.example/t/kiln-keeps-heating-after-the-program-ends/17/4",
    "Thanks, that solved it!",
)
POINTER[1].accepted = True
POSTS = [
    *filler(40),
    *KILN,
    *POINTER,
    *thread(
        "wheel",
        "Wheel squeaks",
        "Why does my wheel squeak?",
        "Me too, same problem.",
        "+1 same here",
        authors="abc",
    ),
    *thread(
        "open",
        "Kiln still heating when the program ends",
        "The kiln is heating when the program ends. Why?",
        date="2025-01-01",
    ),
]


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    return imported(module_engine_settings, POSTS)


def test_an_answer_comes_with_its_question_and_the_path_to_it(searcher):
    answer = searcher.ask("kiln won't stop heating when the program is over").hits[0]
    assert (answer.post_id, answer.snippet, answer.accepted) == ("17.4", FIX, True)
    assert answer.question.post_id == "17.1"
    assert [step.post_id for step in answer.path] == ["17.2", "17.3"]


def test_a_reply_that_only_links_is_followed(searcher):
    (answer,) = searcher.ask("runaway temperature overnight").hits
    assert (answer.post_id, answer.linked_from) == ("17.4", "42")
    ((_, ranking),) = runs.run(searcher.snapshot(), {"q": "runaway temperature overnight"}, "answers")
    assert next(iter(ranking)) == "17.4"


@pytest.mark.parametrize(
    "question", ["why does my wheel squeak", "best visa for a holiday in Peru with a kiln", "?"]
)
def test_nothing_good_is_said_plainly(searcher, question):
    answers = searcher.ask(question)
    assert not answers.hits
    assert "Nothing" in answers.message


def test_the_answer_card_needs_a_close_match(searcher):
    assert searcher.search("kiln keeps heating").answer.post_id == "17.4"
    assert searcher.search("relay garden holiday").answer is None


def test_open_questions_get_likely_answers_from_elsewhere(searcher):
    newest = searcher.unanswered().questions[0]
    assert newest.thread_id == "open"
    assert newest.likely_answers[0].post_id == "17.4"


def test_reranking_returns_exactly_the_given_candidates(searcher):
    given = {"q": ["unknown", "filler0.1", "17.5", "42.2", "17.4"]}
    ((_, ranking),) = runs.rerank(searcher.snapshot(), {"q": "kiln keeps heating"}, given, "answers")
    assert sorted(ranking) == sorted(given["q"])
    assert (next(iter(ranking)), next(reversed(ranking))) == ("17.4", "unknown")
