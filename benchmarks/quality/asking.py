"""`ask` and the answer card on graded needs, and SemEval's subtask C."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.quality.held_out import NAMES, held_out, score, without_trees
from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.search.fitting import ANSWERS, UNJUDGED
from threadseek.evaluation.search.judged import Judged
from threadseek.evaluation.statistics import calibration_error
from threadseek.indexer.engine import Index
from threadseek.indexer.model import load_search_model
from threadseek.indexer.schema.search_model import BOTH, FORUM
from threadseek.search import asking
from threadseek.search.finding import Request, find
from threadseek.search.reading import read_question
from threadseek.search.results import Answer
from threadseek.search.snapshot import Snapshot
from training.search import snapshot_of
from training.search_data import Needs

Parts = Callable[[str, Judged], Iterable[tuple[Snapshot, Judged]]]
COLUMNS = (
    "First answers",
    "One of three",
    "First unjudged",
    "Refused",
    "Uncovered refused",
    "Card shown",
    "Card helps",
)


def figures(data: Path) -> dict[str, str]:
    models, shipped = held_out(data), load_search_model()
    forums, everyday = models.forums, models.forums.everyday()
    crossed = {kind: partial(models.parts, kind=kind) for kind in NAMES}
    rows = [
        [f"Everyday: {label}", *_row("everyday", everyday, crossed[kind])] for kind, label in NAMES.items()
    ]
    rows.append(
        ["… with only its own labels", *_row("everyday", forums.everyday(more_labels=False), crossed[BOTH])]
    )

    def flat(index: Index) -> list[float]:
        short, questions = (replace(form, index=index) for form in (everyday.short, everyday.questions))
        return _row("everyday", replace(everyday, short=short, questions=questions), crossed[BOTH])

    rows.append(["… built without reply trees", *without_trees(forums, flat)])
    rows += [
        [f"Our needs: {forum}", *_row(forum, forums.needs(forum), crossed[BOTH])]
        for forum in ("slicer", "urho3d")
    ]
    for kind, label in ((BOTH, "Redash, never fitted on"), (FORUM, '… with `model = "none"`')):
        unseen = partial(lambda kind, _, judged: [(snapshot_of(judged, shipped, kind), judged)], kind)
        rows.append([label, *_row("redash", forums.needs("redash"), unseen)])

    graded = {"everyday": everyday, "slicer": forums.needs("slicer"), "urho3d": forums.needs("urho3d")}
    shown = [
        (answer.confidence, grade >= ANSWERS)
        for name, needs in graded.items()
        for answers in _asked(name, needs.questions, crossed[BOTH])
        for answer, grade in answers
        if grade != UNJUDGED
    ]
    claimed, right = np.array(shown).T
    semeval = forums.semeval("dev2016")
    runs = {
        "The given order": semeval.given,
        "`bm25`": semeval.run(shipped, "bm25"),
        NAMES[BOTH]: semeval.run(shipped),
    }
    return {
        "asking": markdown_table(
            ["", *COLUMNS], [[label, *(f"{cell:.2f}" for cell in row)] for label, *row in rows]
        )
        + f"\n\nOver {len(shown)} judged answers of the cross-validated `default`, the mean confidence is "
        + f"{claimed.mean():.2f} and {right.mean():.2f} answer the question; "
        + f"the calibration error in five bins is {calibration_error(claimed, right, 5):.2f}.",
        "asking-semeval": markdown_table(
            ["SemEval dev2016, subtask C", "Official MAP"],
            [[name, f"{100 * score(run, semeval, 'SemEval-MAP'):.1f}"] for name, run in runs.items()],
        ),
    }


def _row(name: str, needs: Needs, parts: Parts) -> list[float]:
    """A refused question and an unjudged answer count as wrong."""
    grades = [[grade for _, grade in answers] for answers in _asked(name, needs.questions, parts)]
    uncovered = replace(
        needs.questions, queries=needs.uncovered, qrels={query: {} for query in needs.uncovered}
    )
    cards = [
        part.qrels[query].get(card.post_id, 0) if (card := find(snapshot, text, Request()).answer) else None
        for snapshot, part in parts(name, needs.forms("answers")[0])
        for query, text in part.queries.items()
    ]
    shares = (
        [found[:1] == [ANSWERS] for found in grades],
        [ANSWERS in found for found in grades],
        [found[:1] == [UNJUDGED] for found in grades],
        [not found for found in grades],
        [not answers for answers in _asked(f"{name} uncovered", uncovered, parts)],
        [grade is not None for grade in cards],
        [grade > 0 for grade in cards if grade is not None] or [np.nan],
    )
    return [float(np.mean(share)) for share in shares]


def _asked(name: str, judged: Judged, parts: Parts) -> list[list[tuple[Answer, int]]]:
    """Each question's first three answers, with their grades."""
    return [
        [
            (answer, part.qrels[query].get(answer.post_id, UNJUDGED))
            for answer in asking.ask(snapshot, read_question(snapshot, text)[0], 3).hits
        ]
        for snapshot, part in parts(name, judged)
        for query, text in part.queries.items()
    ]
