import pytest

from tests.recon.forums import random_thread, thread_of
from threadseek.evaluation.replies.measures import EDGE
from threadseek.evaluation.replies.trials import Trial
from threadseek.forum.batch import analyse, batches
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.text.tokens import tokenizer
from threadseek.recon.features.lexicon import Lexicon
from threadseek.recon.model import REPLIES, load_reply_model
from threadseek.recon.train.ablations import without_quotations
from threadseek.recon.train.adaptation import adapt
from threadseek.recon.train.fitting import Effort, train


def two_back(number):
    return max(0, number - 2)


def accuracy(model, threads, method="default"):
    return Trial.of(threads, "english").run(model, [method])[method].scores().average(EDGE)


def test_training_from_scratch_learns_a_forum_and_survives_saving(tmp_path):
    forum = [random_thread(seed, 8) for seed in range(200)]
    trained, seen = train([forum[:160]], "english", Effort(first_rounds=10, second_rounds=10, edge_steps=2))
    REPLIES.save(REPLIES.own(tmp_path), trained.to_arrays(), seen)
    assert [REPLIES.seen(tmp_path).has_thread(thread) for thread in forum] == [True] * 160 + [False] * 40
    model = load_reply_model(tmp_path)
    for method in ("default", "paper", "ranking-svm"):
        assert accuracy(model, forum[160:], method) > accuracy(model, forum[160:], "last") + 0.3


def test_too_few_threads_are_refused():
    with pytest.raises(ThreadseekError, match="these files have 1"):
        train([[random_thread(0, 6)]], "english")


def test_the_lexicon_keeps_no_name_and_no_word_of_a_few_authors():
    threads = [
        thread_of(
            ("Zelda", "printer trouble"),
            (f"user{number}", "Zelda, the printer" + " frobnicates" * (number < 5)),
        )
        for number in range(40)
    ]
    lexicon = Lexicon.count([batches(threads)])
    assert set(lexicon.words.keys.tolist()) == set(tokenizer().terms("the printer"))


def test_adaptation_learns_a_forums_habit_from_its_recorded_links():
    shipped, forum = load_reply_model(), [random_thread(seed, 7, two_back) for seed in range(240)]
    adaptation = adapt(forum[:200], "english", shipped, shipped)
    assert accuracy(adaptation.model, forum[200:]) > accuracy(shipped, forum[200:]) + 0.3
    again = adapt(forum[:200], "english", shipped, adaptation.model)
    assert again.model is None
    assert "no better" in str(again)


def test_a_small_forum_keeps_the_model_in_use():
    shipped = load_reply_model()
    for forum in (
        [],
        [random_thread(0, 5)],
        [random_thread(seed, 8, greet=True, record=False) for seed in range(99)],
    ):
        adaptation = adapt(forum, "english", shipped, shipped)
        assert adaptation.model is None
        assert "too little" in str(adaptation)


def test_stripping_quotations_keeps_own_words():
    thread = thread_of(
        ("Ann", "The tray is stuck again."), ("Bob", "Ann wrote:\n> The tray is stuck\nPull harder.")
    )
    assert [post.body for post in without_quotations(analyse([thread]))[0].posts] == [
        thread.posts[0].body,
        "Pull harder.",
    ]
