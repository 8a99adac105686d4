"""Several systems' rankings against one set of judgments."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from threadseek.evaluation.measures import (
    DEFAULT_MEASURES,
    Judgments,
    Rankings,
    means,
    measure_name,
    per_query,
    precision_recall_curve,
)
from threadseek.evaluation.report import (
    SIGNIFICANCE,
    Case,
    Cell,
    Change,
    Estimate,
    GainsAndLosses,
    Line,
    Plot,
    Provenance,
    Report,
    Table,
)
from threadseek.evaluation.statistics import bootstrap_interval, holm, paired_randomisation
from threadseek.forum.arrays.jit import Floats
from threadseek.forum.errors import ThreadseekError

WORST_CASES = 10
SHOWN_RESULTS = 10
JUDGED = "judged@10"


def compare_runs(
    runs: Mapping[str, Rankings],
    qrels: Judgments,
    queries: Mapping[str, str],
    *,
    baseline: str,
    measures: Sequence[str] = (),
    relevance_level: int = 1,
    describe: Callable[[str], str] = lambda result: "",
    provenance: Provenance | None = None,
    system: str | None = None,
) -> Report:
    """Score every run on every judged query.

    Gains, losses and the worst cases set `system` against the baseline, by the first measure. Unless named,
    it is "default", or else the first other run. `describe` gives a result's title or opening words.
    """
    if baseline not in runs:
        raise ThreadseekError(f"The baseline {baseline!r} is not one of the systems: {', '.join(runs)}.")
    if not any(grade >= relevance_level for grades in qrels.values() for grade in grades.values()):
        raise ThreadseekError(
            f"No judgment has a grade of {relevance_level} or more, so nothing is relevant."
        )
    has_rejects = any(0 <= grade < relevance_level for grades in qrels.values() for grade in grades.values())
    measures = list(
        dict.fromkeys(map(measure_name, measures or (*DEFAULT_MEASURES, *["bpref"] * has_rejects)))
    )
    shares = [] if JUDGED in measures else [JUDGED]
    values = {name: per_query(run, qrels, measures, relevance_level) for name, run in runs.items()}
    columns = [estimates({name: values[name][measure] for name in runs}, baseline) for measure in measures]
    rows: list[list[Cell]] = [
        [
            name,
            *(column[name] for column in columns),
            sum(bool(run.get(query)) for query in qrels),
            *means(run, qrels, shares).values(),
        ]
        for name, run in runs.items()
    ]
    note = (
        f"{significance_note(baseline)} {JUDGED} is the share of the top 10 that has a judgment; "
        "the rest counts as not relevant, except in bpref."
    )
    curves = {name: precision_recall_curve(run, qrels, relevance_level) for name, run in runs.items()}

    others = [name for name in runs if name != baseline]
    system = system or ("default" if "default" in others else next(iter(others), baseline))
    before, after = (values[name][measures[0]].tolist() for name in (baseline, system))
    labels = [queries.get(query, "") for query in qrels]
    changes = [Change(*change) for change in zip(qrels, labels, before, after, strict=True)]

    def case(change: Change) -> Case:
        grades = qrels[change.id]
        relevant = [result for result, grade in grades.items() if grade >= relevance_level]
        sides = {
            f"{name}: {measures[0]} {score:.4f}": _side(runs[name].get(change.id, ()), relevant, describe)
            for name, score in ((system, change.system), (baseline, change.baseline))
        }
        return Case(f"{change.id}: {change.label}" if change.label else change.id, sides)

    improvable = (
        c for c in changes if c.system < 1 and max(qrels[c.id].values(), default=0) >= relevance_level
    )
    worst = sorted(improvable, key=lambda change: (change.gain, change.system))[:WORST_CASES]
    return Report(
        "search",
        "Search quality",
        f"{len(qrels):,} judged queries; one with no results counts as zero. "
        f"Relevant means grade {relevance_level} or more.",
        [Table("Systems", ["System", *measures, "Queries covered", *shares], rows, note)],
        [Plot("Interpolated precision and recall", "recall", "precision", curves)],
        GainsAndLosses(measures[0], "query", baseline, system, changes) if system != baseline else None,
        [case(change) for change in worst],
        provenance or Provenance(),
    )


def estimates(
    values: Mapping[str, Floats], baseline: str, weights: Floats | None = None
) -> dict[str, Estimate]:
    """Each system's mean and interval, and its p-value against the baseline, corrected over the systems."""
    others = [name for name in values if name != baseline]
    p_values = holm([paired_randomisation(values[name], values[baseline], weights) for name in others])
    corrected = dict(zip(others, p_values, strict=True))
    return {
        name: Estimate(
            float(np.average(units, weights=weights)), bootstrap_interval(units, weights), corrected.get(name)
        )
        for name, units in values.items()
    }


def significance_note(baseline: str) -> str:
    return (
        f"Ranges are 95% bootstrap intervals. p is a paired randomisation test against {baseline}, "
        f"with Holm's correction in each column; * marks p < {SIGNIFICANCE}."
    )


def _side(ranking: Sequence[str], relevant: list[str], describe: Callable[[str], str]) -> list[Line]:
    """The top of a ranking, then where the relevant results that it lacks ended up."""
    top = ranking[:SHOWN_RESULTS]
    lines = [
        Line(f"{rank}. {describe(result)} [{result}]", mark="right" if result in relevant else "")
        for rank, result in enumerate(top, 1)
    ]
    lower = {result: f"{rank}." for rank, result in enumerate(ranking, 1) if result in relevant}
    missed = [result for result in dict.fromkeys([*lower, *relevant]) if result not in top]
    return lines + [
        Line(
            f"{lower.get(result, 'Not found:')} {describe(result)} [{result}]",
            mark="right" if result in lower else "wrong",
        )
        for result in missed[:SHOWN_RESULTS]
    ]
