"""The stored weights against query likelihood computed directly from the posts."""

import math
import random
from collections import Counter

import pytest

from tests.search.forums import FILLER, filler, imported, thread
from threadseek.forum.settings import Settings
from threadseek.indexer.schema.statistics import COLLECTION_PADDING
from threadseek.indexer.smoothing import CONTEXT_FLOOR, UNITS_A_NAT

POSTS = filler(60, longest=9)


def log_likelihoods(searcher, query):
    """log P(query | post) for every post, less that of a post which has none of the words."""
    mix = searcher.snapshot().model.mixture()
    threads = [searcher.thread(name) for name in dict.fromkeys(post.thread_id for post in POSTS)]
    texts = [text for found in threads for text in (found.title, *(post.body for post in found.posts))]
    frequencies = Counter(word for text in texts for word in set(text.split()))
    scores = Counter()
    for word in query:
        background = mix.collection * frequencies[word] / (frequencies.total() + COLLECTION_PADDING)
        for found in threads:
            title = (word in found.title.split()) / (len(found.title.split()) + mix.title_padding)
            passed_on = {None: 0}
            for post in found.posts:
                count = post.body.split().count(word)
                own = (
                    count
                    * (1 + mix.saturation)
                    / (count + mix.saturation)
                    / (len(post.body.split()) + mix.post_padding)
                )
                context = passed_on[post.parent_id]
                onward = (1 - mix.fade) * own + mix.fade * context
                passed_on[post.post_id] = onward if onward >= CONTEXT_FLOOR else 0
                mixed = (1 - mix.dialogue - mix.title) * own + mix.dialogue * context + mix.title * title
                scores[post.post_id] += math.log((1 - mix.collection) * mixed + background) - math.log(
                    background
                )
    return scores


def test_the_engine_ranks_by_query_likelihood(engine_settings):
    searcher, chance = imported(engine_settings, POSTS), random.Random(1)
    snapshot = searcher.snapshot()
    for _ in range(8):
        query = chance.sample(FILLER.split(), 3)
        expected, words = log_likelihoods(searcher, query), snapshot.words(" ".join(query))
        found = snapshot.index.top_posts(words.weighted(), 1000)
        rounding = len(query) / UNITS_A_NAT
        assert set(found.ids()) == {post for post, score in expected.items() if score > 0}
        assert (found.scores / UNITS_A_NAT).tolist() == pytest.approx(
            [expected[post] for post in found.ids()], abs=rounding
        )
        one_by_one = snapshot.baselines.rank_among(
            snapshot.baselines.everything, "dialogue", words, True, 1000
        )
        assert one_by_one.ids() == found.ids()


def test_a_reply_inherits_from_its_ancestors_only(engine_settings):
    bodies = ["Hello.", "Try the zeppelin.", "Or walk.", "It flew.", "Tiring."]
    searcher = imported(engine_settings, thread("t", "Travel", *bodies, parents={2: 1, 3: 1, 4: 2, 5: 3}))
    snapshot = searcher.snapshot()
    assert snapshot.index.top_posts(snapshot.words("zeppelin").weighted(), 10).ids() == ["t.2", "t.4"]


def test_a_long_chain_does_not_cost_quadratic_space(tmp_path):
    bodies = [f"unique{number} remark" for number in range(400)]
    chain = thread("t", "Chain", *bodies, parents={number: number - 1 for number in range(2, 401)})
    snapshot = imported(Settings(data=str(tmp_path / "data")), chain).snapshot()
    assert len(snapshot.index.top_posts(snapshot.words("unique7").weighted(), 400)) < 8
