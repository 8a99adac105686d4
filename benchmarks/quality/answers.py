"""Answer ranking and thread states, each on a forum that was left out of training."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.answers.comparison import PAPER_TREES, Judgments, Trial
from threadseek.evaluation.measures import means
from threadseek.evaluation.report import Cell, Estimate
from threadseek.evaluation.statistics import bootstrap_interval, calibration_error
from threadseek.evaluation.trec import read_qrels
from threadseek.forum.batch import analyse
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.methods import METHODS
from threadseek.qa.model import AnswerModel, load_answer_model
from threadseek.qa.prediction import Prediction
from threadseek.qa.rank import verdicts_of
from threadseek.qa.train.adapting import adapt, is_contested
from threadseek.qa.train.labelled import LabelledThreads, thread_lots
from threadseek.qa.verdicts import DISCUSSION, NO_POST, PROBABLY_SOLVED
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct
from threadseek.recon.train.ablations import without_parents
from training.answer_data import (
    SEMEVAL_GOOD,
    SEMEVAL_TEST,
    STACK_EXCHANGE,
    SUPPORT_FORUMS,
    TrainingSet,
    act_labels,
    posts_file,
    read_forum,
)

# Wang et al. (2011), Table 10: 246 threads of Apple Discussions, with several helpful posts each.
PAPER_FIGURES = {
    "similarity": (0.2332, 0.1799),
    "Ranking SVM": (0.3969, 0.6737),
    "threadCRF": (0.4402, 0.6805),
}
# Forums whose acts are labelled, and that are left out together.
STATE_GROUPS = {
    "Slicer": ("slicer",),
    "redash": ("redash",),
    "urho3d": ("urho3d",),
    "scn": ("scn",),
    "R mailing lists": ("r-help", "r-devel", "r-sig-mac", "r-sig-geo"),
    "Japanese board": ("sakura-bbs-ja",),
}
STATE_CHECKS = (
    "shown post offers an answer",
    'shown post is no "me too"',
    "answered threads with a post shown",
    "unanswered threads with none shown",
    "probably solved is right",
    "solved threads found",
    "questions kept",
    "discussions found",
)


def figures(data: Path) -> dict[str, str]:
    training_set = TrainingSet.read(data)
    groups = [*STATE_GROUPS.values(), *((forum,) for forum in SUPPORT_FORUMS), STACK_EXCHANGE]
    fitted = {group: training_set.fit(without=group) for group in dict.fromkeys(groups)}
    models = {forum: model for group, model in fitted.items() for forum in group}
    trials = {forum: _trial(data, forum, models[forum]) for forum in (*SUPPORT_FORUMS, *STACK_EXCHANGE)}
    flat = {forum: _trial(data, forum, models[forum], flat=True) for forum in trials}
    semeval = _trial(data, SEMEVAL_TEST, load_answer_model())
    support = [trials[forum] for forum in SUPPORT_FORUMS]
    return {
        "answers-forums": _forums_table(trials, flat),
        "answers-semeval": _semeval_table(semeval),
        "answers-paper": _paper_table([flat[forum] for forum in SUPPORT_FORUMS]),
        "answers-calibration": _calibration_table(
            {"four support forums": support, "SemEval dev2016": [semeval]}
        ),
        "answers-adapting": _adapting_table(training_set, models),
        "answers-states": _states_table(training_set, models),
    }


def _trial(data: Path, forum: str, model: AnswerModel, flat: bool = False) -> Trial:
    threads = read_forum(data, forum)
    judgments = Judgments.of(threads, read_qrels(posts_file(data, forum).with_name("answers.qrels")))
    authors = AuthorRecords.of_threads(threads)
    threads = [without_parents(thread)[0] for thread in threads] if flat else threads
    return Trial.run(
        threads, judgments, (load_reply_model(), model), METHODS, authors=authors, paper_trees=flat
    )


def _forums_table(trials: dict[str, Trial], flat: dict[str, Trial]) -> str:
    hits = {
        forum: [*(trial.scores(method)["P@1"] for method in METHODS), flat[forum].scores("default")["P@1"]]
        for forum, trial in trials.items()
    }

    def row(forum: str) -> list[Cell]:
        return [forum, len(trials[forum].threads), *(float(values.mean()) for values in hits[forum])]

    def mean_row(name: str, chosen: Sequence[np.ndarray]) -> list[Cell]:
        """Each forum counts once, whatever its size."""
        weights = np.concatenate([np.full(mask.sum(), 1 / mask.sum()) for mask in chosen])
        columns = np.hstack(
            [np.array(hits[forum])[:, mask] for forum, mask in zip(SUPPORT_FORUMS, chosen, strict=True)]
        )
        estimates = (
            Estimate(float(np.average(values, weights=weights)), bootstrap_interval(values, weights))
            for values in columns
        )
        return [name, len(weights), *estimates]

    lots = [thread_lots(analyse(trials[forum].threads), 2, "design") for forum in SUPPORT_FORUMS]
    rows = [
        *map(row, SUPPORT_FORUMS),
        mean_row("**mean of the four**", [lot >= 0 for lot in lots]),
        mean_row("mean over the half that no design choice saw", [lot == 1 for lot in lots]),
        *map(row, STACK_EXCHANGE),
    ]
    return markdown_table(["P@1", "threads", *METHODS, "default, parents hidden"], rows)


def _semeval_table(trial: Trial) -> str:
    qrels = trial.judgments.qrels
    runs = {"in time order": {thread: list(judged) for thread, judged in qrels.items()}} | trial.runs
    measures = ("SemEval-MAP", "MRR", "P@1")
    rows: list[list[Cell]] = [
        [name, *(f"{100 * value:.2f}" for value in means(run, qrels, measures, SEMEVAL_GOOD).values())]
        for name, run in runs.items()
    ]
    return markdown_table(["", "official MAP", "MRR", "P@1"], rows)


def _paper_table(trials: Sequence[Trial]) -> str:
    rows: list[list[Cell]] = []
    for name in ("similarity", *PAPER_TREES, "default"):
        ours = [
            float(np.mean([trial.scores(name)[measure].mean() for trial in trials]))
            for measure in ("MAP", "P@1")
        ]
        label = f"equation 10 over {name}" if name in PAPER_TREES else name
        rows.append([label, *ours, *PAPER_FIGURES.get(name, (None, None))])
    return markdown_table(["", "MAP", "P@1", "paper's MAP (other data)", "paper's P@1 (other data)"], rows)


def _calibration_table(groups: dict[str, list[Trial]]) -> str:
    rows: list[list[Cell]] = []
    for name, trials in groups.items():
        for which, top_only in (("top answers", True), ("all replies", False)):
            claimed, right = np.hstack([trial.calibration(top_only) for trial in trials])
            rows.append(
                [
                    f"{name}, {which}",
                    float(claimed.mean()),
                    float(right.mean()),
                    calibration_error(claimed, right),
                ]
            )
    return markdown_table(["", "mean probability", "share right", "calibration error"], rows)


def _adapting_table(training_set: TrainingSet, models: dict[str, AnswerModel]) -> str:
    rows: list[list[Cell]] = []
    for forum in SUPPORT_FORUMS:
        lessons = training_set.lessons[forum]
        batch = analyse([thread for thread in lessons.batch.threads if is_contested(thread.posts)])
        attempt = adapt(batch, reconstruct(batch, load_reply_model()), lessons.authors, models[forum])
        changes = (f"{old:.4f} → {new:.4f}" for old, new in zip(attempt.before, attempt.after, strict=True))
        rows.append([forum, *changes, "yes" if attempt.better else "no"])
    return markdown_table(["", "P@1", "MRR", "kept"], rows)


def _states_table(training_set: TrainingSet, models: dict[str, AnswerModel]) -> str:
    labels = act_labels("random")
    outcomes = {
        name: [
            outcome
            for forum in group
            for outcome in _check_states(training_set.lessons[forum], labels[forum], models[forum])
        ]
        for name, group in STATE_GROUPS.items()
    }
    outcomes["**all**"] = [outcome for found in outcomes.values() for outcome in found]

    def tally(found: list[tuple[str, bool]], wanted: str) -> str:
        passed = [right for check, right in found if check == wanted]
        return f"{sum(passed)}/{len(passed)} ({np.mean(passed):.1%})" if passed else "–"

    rows = [[name, *(tally(found, check) for check in STATE_CHECKS)] for name, found in outcomes.items()]
    return markdown_table(["", *STATE_CHECKS], rows)


def _check_states(
    lessons: LabelledThreads, labels: dict[str, str], model: AnswerModel
) -> Iterator[tuple[str, bool]]:
    """Each of STATE_CHECKS that applies to a labelled thread, and whether the thread passes it."""
    batch = lessons.batch
    prediction = Prediction.of(batch, lessons.trees, lessons.authors, model)
    verdicts = verdicts_of(prediction, model, np.zeros(len(batch.posts), bool))
    for thread, root, state, shown in zip(
        batch.threads, batch.thread_posts, verdicts.states, verdicts.shown, strict=False
    ):
        acts = labels.get(thread.thread_id, ".")
        if "." in acts:
            continue
        asks, answered, solved = acts[0] == "Q", "a" in acts or "s" in acts, "c" in acts or "s" in acts
        checks = (
            (shown != NO_POST, asks and shown != NO_POST and acts[shown - root] in "as"),
            (shown != NO_POST, not asks or shown == NO_POST or acts[shown - root] != "m"),
            (answered, shown != NO_POST),
            (asks and not answered, shown == NO_POST),
            (state == PROBABLY_SOLVED, solved),
            (solved, state == PROBABLY_SOLVED),
            (asks, state != DISCUSSION),
            (not asks, state == DISCUSSION),
        )
        yield from (
            (check, bool(right))
            for check, (applies, right) in zip(STATE_CHECKS, checks, strict=True)
            if applies
        )
