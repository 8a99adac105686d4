"""The tunable part of search: the smoothing, and the rankers' weights. It travels with the index."""

import msgspec

from threadseek.indexer.smoothing import Smoothing

WORDS, FORUM, BOTH = "words", "forum vectors", "both vectors"
Pairs = dict[str, tuple[float, float]]


class RankerModel(msgspec.Struct, kw_only=True):
    """Each weight is a pair: for a short query and for a long one. A feature that is not named has none."""

    threads: Pairs = {}
    posts: Pairs = {}  # added to the score of the post's thread
    answers: Pairs = {}  # of a reply's features and its thread's
    confidence: list[dict[str, float]] = []  # logistic models, whose chances multiply


class SearchModel(msgspec.Struct, kw_only=True):
    smoothing: dict[str, float] = {}
    rankers: dict[str, RankerModel] = {}  # by the evidence that an index has: WORDS, FORUM or BOTH

    def mixture(self) -> Smoothing:
        return Smoothing(**self.smoothing)

    def with_ranker(self, kind: str, **weights: Pairs | list[dict[str, float]]) -> "SearchModel":
        ranker = msgspec.structs.replace(self.rankers.get(kind, RankerModel()), **weights)
        return msgspec.structs.replace(self, rankers=self.rankers | {kind: ranker})
