import random

import numpy as np
import pytest

from tests.search.forums import filler, imported
from threadseek.forum.settings import MeaningSettings, Settings
from threadseek.indexer.build import vectors as building
from threadseek.meaning.forum_vectors import Bags, _gradients, learn
from threadseek.meaning.quantised import restore, unit
from threadseek.meaning.texts import Text
from threadseek.pipeline import refresh_vectors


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


def test_workers_make_the_same_vectors_as_one_process(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "THREADS_A_WORKER", 5)
    monkeypatch.setattr(building, "THREADS_AT_ONCE", 4)
    monkeypatch.setattr(building, "READ_WHILE_LEARNING", 10)  # its last batch is not the one asked for
    made = []
    for workers in (1, 2):
        settings = Settings(
            data=str(tmp_path / str(workers)), workers=workers, meaning=MeaningSettings(model="none")
        )
        imported(settings, filler(15))
        refresh_vectors(settings)
        made.append([path.read_bytes() for path in sorted(settings.data_folder.glob("index/*/*vectors*"))])
    assert len(made[0]) == 2 and made[0] == made[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("see (https://a.org/x) or\nhttp://b.org, xhttp://c", "see or x"),
        ("@ann ann@b.org ---- a--b hhh ééé 👍ok", "ann@b.org a--b hhh ééé ok"),
    ],
)
def test_noise_is_not_encoded(text, words):
    assert Text.opening(text).words == words
