"""The chance that a reply answers the visitor's question: that it helps at all, times that it then suffices.

Each is a logistic model, fitted on judged replies. A reply adds only how far it trails the best. The other
inputs describe the best few replies together, so that confidence falls with rank, and a question that nothing
fits is told from one that much fits.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from threadseek.forum.arrays.jit import Floats, Ints
from threadseek.search.rank.evidence import CandidateFeatures

BEST = 5
OF_THREADS = (
    "words in the thread",
    "words in the title",
    "words in one post",
    "title covered",
    "names missing",
    "rarest word missing",
    "solved",
    "meaning of the title",
    "meaning of the nearest post",
    "forum's meaning of the nearest post",
    "the weakest word's sense",
)
OF_POSTS = (
    "likely answer",
    "meaning of the post and title",
    "meaning adds what others add",
    "forum's meaning adds what others add",
)
INPUTS = ("always", "lead over the best", "best score", "long query", "forum size", *OF_THREADS, *OF_POSTS)


def inputs(evidence: CandidateFeatures, places: Ints, scores: Floats, threads: int) -> Floats:
    """[places, INPUTS] for replies in order of score, in a forum of so many threads."""
    if not len(places):
        return np.zeros((0, len(INPUTS)))
    best = places[:BEST]
    votes = np.exp(scores[:BEST] - scores[0])
    votes /= votes.sum()
    owners = evidence.post_starts.searchsorted(best, "right") - 1
    shared = [1, 0, scores[0], evidence.longness, np.log10(np.clip(threads, 500, 20_000))]
    for names, features, at in (
        (OF_THREADS, evidence.of_threads, owners),
        (OF_POSTS, evidence.of_posts, best),
    ):
        shared += [votes @ features[name][at] if name in features else 0 for name in names]
    rows = np.tile(np.array(shared, np.float64), (len(places), 1))
    rows[:, 1] = scores - scores[0]
    return rows


def confidences(rows: Floats, factors: Sequence[Mapping[str, float]]) -> Floats:
    weights = np.array([[factor.get(name, 0) for name in INPUTS] for factor in factors]).reshape(
        -1, len(INPUTS)
    )
    chances: Floats = np.exp(-np.logaddexp(0, -rows @ weights.T).sum(1))
    return chances
