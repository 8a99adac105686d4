"""Compare the methods of reconstruction on forums whose parents are known."""

from collections.abc import Mapping, Sequence

import numpy as np

from threadseek.evaluation.replies.measures import EDGE, F_MEASURES, MEASURES, PATH, TreeScores
from threadseek.evaluation.replies.trials import Outcome, Trial
from threadseek.evaluation.report import (
    Case,
    Cell,
    Change,
    Estimate,
    GainsAndLosses,
    Line,
    Plot,
    Report,
    Table,
)
from threadseek.evaluation.statistics import (
    bootstrap_interval,
    calibration_curve,
    calibration_error,
    holm,
    paired_randomisation,
)
from threadseek.forum.thread import NO_POST, Thread

LONG_THREAD = 10  # the paper's long threads have more posts than this
ROWS = (*MEASURES[:4], "path F1", *MEASURES[4:], "node F1")
WORST_CASES, CASE_POSTS = 6, 25


def compare(
    trials: Mapping[str, Trial], outcomes: Mapping[str, Mapping[str, Outcome]], baseline: str
) -> Report:
    """`outcomes` are by trial and method. The last method is the one whose worst cases are shown."""
    methods = list(next(iter(outcomes.values())))
    scores = {
        name: {method: found[method].scores() for method in methods} for name, found in outcomes.items()
    }
    pooled = {method: TreeScores.joined([found[method] for found in scores.values()]) for method in methods}
    threads = [thread for trial in trials.values() for thread in trial.threads]
    links, whole = (
        int(pooled[baseline].counts[:, 0].sum()),
        int(np.count_nonzero(pooled[baseline].counts[:, 1])),
    )
    summary = f"{links:,} known links in {len(threads):,} threads, with parent_id hidden."
    if whole < len(threads):
        summary += f" Path and node measures cover the {whole:,} threads in which every parent is known."
    report = Report("replies", "Reply trees", summary)
    report.tables = [measures_table(pooled, baseline, macro) for macro in (False, True)]
    if len(trials) > 1:
        report.tables += [forums_table(scores, measure) for measure in (EDGE, PATH)]
    joined = {method: _joined([found[method] for found in outcomes.values()]) for method in methods}
    judged = {method: outcome.calibration() for method, outcome in joined.items()}
    errors: list[Cell] = [calibration_error(*pair) if len(pair[0]) else None for pair in judged.values()]
    note = "Expected calibration error over 10 bins, without first replies, which have no choice."
    report.tables.append(Table("Confidence", ["", *methods], [["calibration error", *errors]], note))
    system = next((method for method in reversed(methods) if method != baseline), baseline)
    curves = {
        method: calibration_curve(*judged[method]) for method in (baseline, system) if len(judged[method][0])
    }
    report.plots.append(Plot("Calibration", "confidence", "share right", curves, diagonal=True))
    if system != baseline:
        before, after = (pooled[method].by_thread(EDGE)[0].tolist() for method in (baseline, system))
        changes = [
            Change(thread.thread_id, thread.title or thread.posts[0].body[:80], old, new)
            for thread, old, new in zip(threads, before, after, strict=True)
        ]
        report.gains = GainsAndLosses(EDGE, "thread", baseline, system, changes)
    report.cases = _worst_cases(threads, joined[system], pooled[system], system)
    return report


def measures_table(scores: Mapping[str, TreeScores], baseline: str, macro: bool) -> Table:
    rows: list[list[Cell]] = []
    for measure in ROWS:
        averages = {method: found.average(measure, macro) for method, found in scores.items()}
        if measure in F_MEASURES or averages[baseline] is None:
            rows.append([measure, *averages.values()])
            continue
        reference, weights = scores[baseline].by_thread(measure, macro)
        values = {method: found.by_thread(measure, macro)[0] for method, found in scores.items()}
        others = [method for method in scores if method != baseline]
        tests = holm([paired_randomisation(values[method], reference, weights) for method in others])
        p_values = dict(zip(others, tests, strict=True))
        rows.append([measure])
        for method, average in averages.items():
            interval = bootstrap_interval(values[method], weights) if measure in (EDGE, PATH) else None
            rows[-1].append(Estimate(average or 0.0, interval, p_values.get(method)))
    title = "Macro average: each thread counts once" if macro else "Micro average: each post counts once"
    note = f"95% intervals. * differs from {baseline}, by paired randomisation with Holm's correction."
    return Table(title, ["", *scores], rows, note)


def forums_table(scores: Mapping[str, Mapping[str, TreeScores]], measure: str) -> Table:
    values = {
        name: [found.average(measure) for found in methods.values()] for name, methods in scores.items()
    }
    judged = [[value or 0.0 for value in row] for row in values.values() if None not in row]
    rows: list[list[Cell]] = [[name, *row] for name, row in values.items()]
    if judged:
        rows.append(["mean", *np.mean(judged, axis=0).tolist()])
    return Table(f"Micro {measure} by file", ["", *next(iter(scores.values()))], rows)


def _joined(parts: Sequence[Outcome]) -> Outcome:
    return Outcome(
        [tree for part in parts for tree in part.truths],
        [tree for part in parts for tree in part.parents],
        [tree for part in parts for tree in part.confidences],
    )


def _worst_cases(threads: Sequence[Thread], outcome: Outcome, scores: TreeScores, method: str) -> list[Case]:
    """The threads with the most wrong links, of those short enough to read."""
    errors = (scores.counts - scores.hits)[:, 0] * [len(thread.posts) <= CASE_POSTS for thread in threads]
    cases = []
    for index in np.argsort(-errors, kind="stable")[: min(WORST_CASES, np.count_nonzero(errors))]:
        thread, truth = threads[index], outcome.truths[index]
        sides = {
            "recorded": _outline(thread, truth, None),
            method: _outline(thread, outcome.parents[index], truth),
        }
        note = f"{errors[index]:.0f} of {scores.counts[index, 0]:.0f} links are wrong."
        cases.append(Case(thread.title or thread.thread_id, sides, note))
    return cases


def _outline(thread: Thread, parents: Sequence[int], truth: Sequence[int] | None) -> list[Line]:
    """A post whose parent is unknown stands at the margin. Posts in a cycle are left out."""
    lines = []
    waiting = [(post, 0) for post in reversed(range(len(parents))) if parents[post] == NO_POST]
    while waiting:
        number, depth = waiting.pop()
        post = thread.posts[number]
        words = " ".join(line for line in post.body[:2000].split("\n") if not line.startswith(">")).split()
        lines.append(
            Line(f"{number + 1}. {post.author_name or post.author or '?'}: {' '.join(words)[:90]}", depth)
        )
        if truth is not None and truth[number] != NO_POST:
            lines[-1].mark = "right" if parents[number] == truth[number] else "wrong"
        waiting += [(child, depth + 1) for child in reversed(range(len(parents))) if parents[child] == number]
    return lines
