"""The embedded engine's loops at sizes that the engines' shared suite does not reach."""

import numpy as np
import pytest

from tests.indexer.engines import engine_oracle as oracle
from threadseek.forum.arrays.jit import offsets
from threadseek.indexer.engine import TIE_BITS
from threadseek.indexer.engines.embedded.columns import merge, padded
from threadseek.indexer.engines.embedded.neighbours import mark_neighbours, may_have
from threadseek.indexer.engines.embedded.selection import EVERY, TILE, top
from threadseek.indexer.schema.counts import Counts
from threadseek.indexer.schema.postings import Postings


@pytest.mark.parametrize("size", [1, 700, TILE, 3 * TILE + 300])
def test_the_best_of_many_tiles_are_those_of_one_sum(size):
    dice = np.random.default_rng(size)
    shares, heaviest = [0.001, 0.01, 0.05, 0.3, 1], [255, 255, 2, 40, 1]  # the light ones make ties
    table = np.array(
        [
            (dice.random(size) < s) * dice.integers(1, h + 1, size)
            for s, h in zip(shares, heaviest, strict=True)
        ]
    )
    table[1] = np.sort(table[1])  # the best come last
    terms, documents = np.nonzero(table)
    postings = Postings(
        np.arange(5),
        offsets((table > 0).sum(1)),
        documents.astype(np.int32),
        table[terms, documents].astype("u1"),
    )
    ties, priors = dice.permutation(size), dice.integers(1, 256, size).astype(np.uint8)
    columns = merge([postings], [size], ties)
    for _ in range(60):
        chosen = dice.permutation(5)[: dice.integers(0, 6)]
        weights, prior_weight = dice.integers(1, 40, len(chosen)), int(dice.choice([0, 0, 3]))
        allowed = [EVERY, dice.random(size) < 0.02, np.arange(size) > size * 0.7][dice.integers(3)]
        limit, floor = int(dice.choice([0, 1, 10, 100, 5000])), int(dice.choice([1, 1, 300]))
        scores = weights @ table[chosen]
        scores += prior_weight * priors.astype(int) * (scores > 0)
        orders = (scores << TIE_BITS | ties) * (scores >= floor) * (allowed if len(allowed) else 1)
        best = np.argsort(-orders)[: min(limit, np.count_nonzero(orders))]
        found = top(columns, chosen, weights, priors, prior_weight, allowed, limit, floor)
        assert [array.tolist() for array in found] == [best.tolist(), orders[best].tolist()]


def test_the_filter_of_neighbours_passes_every_pair_that_is_there_and_few_others():
    forum = oracle.random_forum(seed=3, size=90)
    pieces = [oracle.as_records(forum[:37]), oracle.as_records(forum[37:])]
    bits = mark_neighbours(pieces, sum(len(piece.positions) for piece in pieces), padded(len(forum)))
    for row, thread in enumerate(forum):
        for post in thread.posts:
            for here, after in zip(post.own, post.own[1:], strict=False):
                assert all(may_have(bits, padded(len(forum)), (a, b))[row] for a in here for b in after)
    assert np.mean([may_have(bits, padded(len(forum)), (1, n))[: len(forum)] for n in range(50)]) < 0.3


@pytest.mark.parametrize("size", [0, 1, 300, 100_000])
@pytest.mark.parametrize("bound", [2**63 - 1, 10**6], ids=["spread", "bunched"])
def test_counts_find_their_keys(size, bound):
    keys = np.unique(np.random.default_rng(size).integers(-bound, bound, 2 * size))
    counts = Counts(keys[::2].copy(), np.arange(1, len(keys[::2]) + 1, dtype=np.int32))
    places = np.arange(0, len(keys), len(keys) // 301 + 1)
    assert counts.of(keys[places]).tolist() == np.where(places % 2, 0, places // 2 + 1).tolist()
