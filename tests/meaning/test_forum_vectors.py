import random

import numpy as np

from threadseek.meaning.forum_vectors import Bags, _gradients, learn
from threadseek.meaning.quantised import restore, unit


def test_the_gradient_is_that_of_the_in_batch_softmax():
    def loss(sums):
        firsts, seconds = np.split(unit(sums), 2)
        odds = np.exp(13 * firsts @ seconds.T)
        return -np.log(np.diag(odds) ** 2 / odds.sum(0) / odds.sum(1)).sum() / 13

    sums, step = np.random.default_rng(0).standard_normal((2, 8, 5))
    slope = (loss(sums + 1e-6 * step) - loss(sums - 1e-6 * step)) / 2e-6
    assert np.isclose((_gradients(sums) * step).sum(), slope, rtol=1e-4)


def test_words_that_askers_and_answerers_use_for_one_thing_come_together():
    chance, subjects = random.Random(0), range(40)
    texts = []
    for _ in range(1500):
        subject = chance.choice(subjects)
        texts += [f"{kind}{subject}x noise{chance.randrange(300)}x" for kind in ("lay", "jargon")]
    pairs = np.arange(len(texts)).reshape(-1, 2)
    vectors = learn(Bags.of(texts, "none"), pairs, np.arange(len(pairs)), np.ones(len(pairs), np.float32))
    lay, jargon = (
        restore(vectors.encode(Bags.of([f"{kind}{subject}x" for subject in subjects], "none")))
        for kind in ("lay", "jargon")
    )
    assert (lay @ jargon.T).argmax(1).tolist() == list(subjects)
    assert not vectors.encode(Bags.of(["unheard", ""], "none")).any()
