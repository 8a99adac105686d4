"""Ranking measures, defined as trec_eval defines them."""

import math
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Floats
from threadseek.forum.errors import ThreadseekError

DEFAULT_MEASURES = ("MAP", "P@1", "P@10", "nDCG@10", "MRR", "recall@100")
RECALL_LEVELS = tuple(level / 10 for level in range(11))
SEMEVAL_DEPTH = 10

Rankings = Mapping[str, Sequence[str]]
Judgments = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one query retrieved. Ranks start at 1."""

    hits: list[int]  # the ranks of the relevant results
    gains: list[tuple[int, int]]  # the rank and grade of each result with a positive grade
    relevant: int  # how many relevant documents were judged
    ideal: list[int]  # all positive grades, the highest first
    misses: list[int]  # the ranks of the results that were judged not relevant
    irrelevant: int  # how many documents were
    judged: list[int]  # the ranks of the results that have any grade
    retrieved: int

    @classmethod
    def of(cls, ranking: Sequence[str], grades: Mapping[str, int], relevance_level: int) -> "Outcome":
        judged = [(rank, grades[result]) for rank, result in enumerate(ranking, 1) if result in grades]
        return cls(
            [rank for rank, grade in judged if grade >= relevance_level],
            [(rank, grade) for rank, grade in judged if grade > 0],
            sum(grade >= relevance_level for grade in grades.values()),
            sorted((grade for grade in grades.values() if grade > 0), reverse=True),
            # To trec_eval, a negative grade means pooled but not judged.
            [rank for rank, grade in judged if 0 <= grade < relevance_level],
            sum(0 <= grade < relevance_level for grade in grades.values()),
            [rank for rank, _ in judged],
            len(ranking),
        )

    def found(self, depth: int | None) -> list[int]:
        return [rank for rank in self.hits if depth is None or rank <= depth]

    def precisions(self, depth: int | None) -> list[float]:
        """The precision at each relevant result."""
        return [count / rank for count, rank in enumerate(self.found(depth), 1)]


def _average_precision(outcome: Outcome, depth: int | None) -> float:
    return sum(outcome.precisions(depth)) / max(outcome.relevant, 1)


def _semeval_average_precision(outcome: Outcome, depth: int | None) -> float:
    """SemEval Task 3's scorer divides by the relevant results it found, not by all there are."""
    precisions = outcome.precisions(depth or SEMEVAL_DEPTH)
    return sum(precisions) / max(len(precisions), 1)


def _precision(outcome: Outcome, depth: int | None) -> float:
    return len(outcome.found(depth)) / (depth or 1)


def _recall(outcome: Outcome, depth: int | None) -> float:
    return len(outcome.found(depth)) / max(outcome.relevant, 1)


def _reciprocal_rank(outcome: Outcome, depth: int | None) -> float:
    return max(outcome.precisions(depth)[:1], default=0.0)


def _ndcg(outcome: Outcome, depth: int | None) -> float:
    """The gain is the grade itself, whatever the relevance level."""

    def discounted(gains: Iterable[tuple[int, int]]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in gains if depth is None or rank <= depth)

    best = discounted(enumerate(outcome.ideal, 1))
    return discounted(outcome.gains) / best if best else 0.0


def _bpref(outcome: Outcome, depth: int | None) -> float:
    """Buckley and Voorhees (2004): how seldom a judged irrelevant result precedes a relevant one."""
    most = max(min(outcome.relevant, outcome.irrelevant), 1)
    ahead = (min(bisect(outcome.misses, rank), most) for rank in outcome.found(depth))
    return sum(1 - count / most for count in ahead) / max(outcome.relevant, 1)


def _judged(outcome: Outcome, depth: int | None) -> float:
    """As in ir_measures, a ranking that is shorter than the depth is not padded."""
    shown = min(depth or outcome.retrieved, outcome.retrieved)
    return bisect(outcome.judged, shown) / max(shown, 1)


FORMULAS: dict[str, Callable[[Outcome, int | None], float]] = {
    "MAP": _average_precision,
    "SemEval-MAP": _semeval_average_precision,
    "P": _precision,
    "recall": _recall,
    "MRR": _reciprocal_rank,
    "nDCG": _ndcg,
    "bpref": _bpref,
    "judged": _judged,
}
# The names that trec_eval and ir_measures use are understood too.
_SPELLINGS = {re.sub("-", "", name.lower()): name for name in FORMULAS} | {
    "ap": "MAP",
    "mapcut": "MAP",
    "semeval": "SemEval-MAP",
    "precision": "P",
    "r": "recall",
    "rr": "MRR",
    "reciprank": "MRR",
    "ndcgcut": "nDCG",
}


def measure_name(written: str) -> str:
    """The usual spelling of a measure: ndcg_cut_10 is nDCG@10."""
    return "@".join(str(part) for part in _parse(written) if part)


def per_query(
    run: Rankings, qrels: Judgments, measures: Sequence[str] = DEFAULT_MEASURES, relevance_level: int = 1
) -> dict[str, Floats]:
    """Each measure's value for every judged query, in the order of `qrels`. No results score zero."""
    outcomes = _outcomes(run, qrels, relevance_level)
    values = {}
    for measure in measures:
        formula, depth = _parse(measure)
        values[measure] = np.array([FORMULAS[formula](outcome, depth) for outcome in outcomes], np.float64)
    return values


def means(
    run: Rankings, qrels: Judgments, measures: Sequence[str] = DEFAULT_MEASURES, relevance_level: int = 1
) -> dict[str, float]:
    values = per_query(run, qrels, measures, relevance_level)
    return {measure: float(values[measure].sum() / max(len(qrels), 1)) for measure in values}


def precision_recall_curve(
    run: Rankings, qrels: Judgments, relevance_level: int = 1
) -> list[tuple[float, float]]:
    """The mean over the queries of the best precision at or beyond each of the 11 standard recall levels."""
    totals = np.zeros(len(RECALL_LEVELS))
    for outcome in _outcomes(run, qrels, relevance_level):
        precisions = outcome.precisions(None)
        needed = (max(int(level * outcome.relevant + 0.9), 1) for level in RECALL_LEVELS)  # as trec_eval
        totals += [max(precisions[count - 1 :], default=0.0) for count in needed]
    return list(zip(RECALL_LEVELS, (totals / max(len(qrels), 1)).tolist(), strict=True))


def _outcomes(run: Rankings, qrels: Judgments, relevance_level: int) -> list[Outcome]:
    return [Outcome.of(run.get(query, ()), grades, relevance_level) for query, grades in qrels.items()]


def _parse(written: str) -> tuple[str, int | None]:
    parts = re.fullmatch(r"([a-z]+)@?([1-9][0-9]{0,8})?", re.sub(r"[-_. ]", "", written.lower()))
    formula = _SPELLINGS.get(parts[1]) if parts else None
    if not parts or not formula or (formula == "P" and not parts[2]):
        raise ThreadseekError(
            f"{written!r} is not a measure. Choose from MAP, P@k, nDCG@k, MRR, recall@k, bpref, "
            "judged@k and SemEval-MAP, where k is a depth such as 10."
        )
    return formula, int(parts[2]) if parts[2] else None
