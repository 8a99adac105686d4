"""How near a predicted reply tree is to the true one: equations 5 to 9 of the threadCRF paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Floats
from threadseek.forum.thread import NO_POST

EDGE, PATH = "edge accuracy", "path accuracy"
MEASURES = (EDGE, PATH, "path precision", "path recall", "node precision", "node recall")
F_MEASURES = {"path F1": ("path precision", "path recall"), "node F1": ("node precision", "node recall")}


@dataclass(slots=True)
class TreeScores:
    """Edge accuracy covers every known link. The others need the whole tree, and skip other threads."""

    hits: Floats  # [threads, MEASURES]
    counts: Floats  # [threads, MEASURES] of posts judged

    @classmethod
    def of(cls, truths: Sequence[Sequence[int]], predictions: Sequence[Sequence[int]]) -> "TreeScores":
        """Each tree is its posts' parents, counted from the root at 0; a negative parent is unknown."""
        scored = [_score_tree(truth, parents) for truth, parents in zip(truths, predictions, strict=True)]
        hits, counts = np.array(scored, np.float64).reshape(-1, 2, len(MEASURES)).transpose(1, 0, 2)
        return cls(hits, counts)

    @classmethod
    def joined(cls, parts: Sequence["TreeScores"]) -> "TreeScores":
        return cls(
            np.concatenate([part.hits for part in parts]), np.concatenate([part.counts for part in parts])
        )

    def by_thread(self, measure: str, macro: bool = False) -> tuple[Floats, Floats]:
        """Each judged thread's value and weight. Micro pools posts; macro averages threads."""
        hits, counts = self.hits[:, MEASURES.index(measure)], self.counts[:, MEASURES.index(measure)]
        hits, counts = hits[counts > 0], counts[counts > 0]
        return hits / counts, np.ones(len(counts)) if macro else counts

    def average(self, measure: str, macro: bool = False) -> float | None:
        """None if no thread could be judged. An F1 is that of the averaged precision and recall."""
        if measure in F_MEASURES:
            precision, recall = (self.average(part, macro) for part in F_MEASURES[measure])
            if precision is None or recall is None:
                return None
            return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        values, weights = self.by_thread(measure, macro)
        return float(np.average(values, weights=weights)) if len(values) else None


def _score_tree(truth: Sequence[int], parents: Sequence[int]) -> tuple[list[int], list[int]]:
    replies = range(1, len(truth))
    known = [post for post in replies if truth[post] >= 0]
    wrong = [post for post in known if parents[post] != truth[post]]
    if len(known) < len(replies):
        return [len(known) - len(wrong), 0, 0, 0, 0, 0], [len(known), 0, 0, 0, 0, 0]
    true_tour, predicted_tour = _Tour(truth), _Tour(parents)
    precise, complete = predicted_tour.paths_within(true_tour), true_tour.paths_within(predicted_tour)
    last = len(replies)  # can have no predicted child, and the paper leaves it out
    hits = [
        len(replies) - len(wrong),
        sum(precise[post] and complete[post] for post in replies),
        sum(precise[1:]),
        sum(complete[1:]),
        len(replies) - len({parents[post] for post in wrong} - {last, NO_POST}),
        len(replies) - len({truth[post] for post in wrong} - {last}),
    ]
    return hits, [len(replies)] * len(MEASURES)


class _Tour:
    """A depth-first numbering, in which a post's ancestors are the posts whose span holds its number.

    A post that does not lead to the root, as in an outside run, has no number and no right path.
    """

    def __init__(self, parents: Sequence[int]) -> None:
        children: list[list[int]] = [[] for _ in parents]
        for post in range(1, len(parents)):
            if parents[post] != NO_POST:
                children[parents[post]].append(post)
        self.parents, self.order, waiting = parents, [], [0]
        while waiting:
            self.order.append(waiting.pop())
            waiting += children[self.order[-1]]
        self.firsts = [NO_POST] * len(parents)
        for number, post in enumerate(self.order):
            self.firsts[post] = number
        self.lasts = self.firsts.copy()
        for post in reversed(self.order[1:]):
            self.lasts[parents[post]] = max(self.lasts[parents[post]], self.lasts[post])

    def paths_within(self, other: "_Tour") -> list[bool]:
        """For each post, whether its path to the root here lies within its path there."""
        lows, highs = other.firsts.copy(), other.lasts.copy()
        for post in self.order[1:]:
            lows[post] = max(lows[post], lows[self.parents[post]])
            highs[post] = min(highs[post], highs[self.parents[post]])
        spans = zip(self.firsts, lows, other.firsts, highs, strict=True)
        return [NO_POST not in (own, number) and low <= number <= high for own, low, number, high in spans]
