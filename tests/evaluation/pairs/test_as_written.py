"""The worked example of docs/pairs.md, from posts to sums."""

from math import log

import numpy as np
import pytest

from threadseek.evaluation.pairs.examples import Examples
from threadseek.evaluation.pairs.methods import Learner
from threadseek.forum.batch import analyse
from threadseek.forum.post import Post
from threadseek.forum.thread import group_threads
from threadseek.recon.cpmi.corpus import PairCorpus, linked_posts

PAIRS = [("why not", "because")] * 8 + [("why", "welcome")] * 6 + [("thanks", "welcome")] * 11
PAIRS += [("thanks", "because")] * 5


def corpus_of(pairs):
    """All in one thread: the paper counts pairs, wherever they are."""
    posts = []
    for number, (said, reply) in enumerate(pairs):
        posts.append(Post("t", f"p{number}x", said, author_name="Ann"))
        posts.append(Post("t", f"q{number}x", f"Hi Ann, {reply}", author_name="Bob"))
    return PairCorpus.of(analyse(group_threads(posts)))


@pytest.mark.parametrize(
    ("method", "said", "reply", "expected"),
    [
        # "why" is in 14 posts, "not" and "why not" in 8, and "because" in 13 of the 30 replies.
        ("functional", "why not", "because", log(30 * 8 / (14 * 13)) + 2 * log(30 * 8 / (8 * 13))),
        ("functional", "thanks", "because welcome", log(30 * 11 / (16 * 17))),
        ("functional", "thanks", "because", 0),  # 5 pairs are noise
        ("functional", "why", "welcome", log(30 * 6 / (14 * 17))),  # below 0
        ("functional", "why", "welcome back", 0),  # the unknown word is the better partner
        # Of the 60 posts, 8 have "not", and all of those have "why".
        ("content", "not", "why", log(60 * 8 / (8 * 14))),
        ("content", "not thanks", "thanks", log(60 * 16 / (16 * 16))),
    ],
)
def test_the_worked_example(method, said, reply, expected):
    corpus = corpus_of(PAIRS)
    learner = Learner(corpus, "english")
    relevances = learner.content() | learner.functional(*linked_posts(corpus.mined, corpus.shorter_than(100)))
    pair = Examples(corpus_of([(said, reply)]), "english", np.array([0]), np.array([1]))
    assert relevances[method](pair) == pytest.approx([expected], abs=1e-5)
