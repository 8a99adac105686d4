"""Answer ranking and thread states, each on a forum that was left out of training."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.answers.comparison import PAPER_TREES, Judgments, Trial
from threadseek.evaluation.measures import means
from threadseek.evaluation.report import Cell, Estimate
from threadseek.evaluation.statistics import bootstrap_interval, calibration_error
from threadseek.evaluation.trec import read_qrels
from threadseek.forum.batch import analyse
from threadseek.forum.thread import NO_POST, Thread
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.methods import METHODS
from threadseek.qa.model import AnswerModel, load_answer_model
from threadseek.qa.rank import rank_answers
from threadseek.qa.train.adapting import adapt, is_contested
from threadseek.qa.train.labelled import UNLABELLED, thread_lots
from threadseek.qa.verdicts import PROBABLY_SOLVED, UNANSWERED
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct
from threadseek.recon.train.ablations import without_parents
from training.answer_data import (
    RIGHT_LETTERS,
    SEMEVAL_GOOD,
    SEMEVAL_TEST,
    STACK_EXCHANGE,
    SUPPORT_FORUMS,
    TrainingSet,
    act_labels,
    posts_file,
    read_forum,
    reported_states,
)

# Wang et al. (2011), Table 10: 246 threads of Apple Discussions, with several helpful posts each.
PAPER_FIGURES = {
    "similarity": (0.2332, 0.1799),
    "Ranking SVM": (0.3969, 0.6737),
    "threadCRF": (0.4402, 0.6805),
}
STATE_FORUMS = ("redash", "urho3d", "scn")
STATE_FOLDS, STATE_LABELS = 4, ("right", "acts", "settles", "rejects")
STATE_CHECKS = (
    "probably solved is right",
    "solved threads found",
    "unanswered is right",
    "open threads found",
    "shown post is a right answer",
    "answered or solved threads with a post shown",
)
Truths = dict[str, tuple[str, list[str]]]  # each thread's state and right answers


def figures(data: Path) -> dict[str, str]:
    training_set = TrainingSet.read(data)
    groups = [*((forum,) for forum in SUPPORT_FORUMS), STACK_EXCHANGE]
    fitted = {group: training_set.fit(without=group) for group in groups}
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
        "answers-states": _states_table(data, training_set, models),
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


def _states_table(data: Path, training_set: TrainingSet, models: dict[str, AnswerModel]) -> str:
    slicer = read_forum(data, "slicer")
    checked = {
        "Slicer, `states.txt`": check_states(slicer, reported_states(data), load_answer_model()),
        "Slicer, cross-validated": _cross_validate(training_set, "slicer", slicer),
    }
    for forum in STATE_FORUMS:
        threads = read_forum(data, forum)
        checked[f"{forum}, left out"] = check_states(threads, labelled_states(forum, threads), models[forum])
    rows = [
        [
            name,
            *(f"{np.mean(passed):.2f} ({sum(passed)}/{len(passed)})" if passed else "–" for passed in checks),
        ]
        for name, checks in checked.items()
    ]
    return markdown_table(["", *STATE_CHECKS], rows)


def _cross_validate(training_set: TrainingSet, forum: str, threads: Sequence[Thread]) -> list[list[bool]]:
    """Each fold of the forum's random labelled threads is judged by a model trained without its labels."""
    lesson, truths = training_set.lessons[forum], labelled_states(forum, threads)
    lots, parts = thread_lots(lesson.batch, STATE_FOLDS, "apart"), []
    for fold in range(STATE_FOLDS):
        hidden = np.repeat(lots == fold, np.diff(lesson.batch.thread_posts))
        labels = {name: np.where(hidden, UNLABELLED, getattr(lesson, name)) for name in STATE_LABELS}
        lessons = training_set.lessons | {forum: replace(lesson, **labels)}
        held = {post.thread_id for post in compress(lesson.batch.posts, hidden)} & truths.keys()
        model = replace(training_set, lessons=lessons).fit()
        parts.append(check_states(threads, {thread: truths[thread] for thread in held}, model))
    return [list(chain(*passed)) for passed in zip(*parts, strict=True)]


def labelled_states(forum: str, threads: Sequence[Thread]) -> Truths:
    return {
        thread.thread_id: (
            labels.state,
            [
                post.post_id
                for post, act in zip(thread.posts, labels.letters, strict=True)
                if act in RIGHT_LETTERS
            ],
        )
        for thread in threads
        if (labels := act_labels()[forum].get(thread.thread_id))
        and labels.state
        and labels.sample == "random"
    }


def check_states(threads: Sequence[Thread], truths: Truths, model: AnswerModel) -> list[list[bool]]:
    """For each of STATE_CHECKS, whether each labelled thread that it applies to passes."""
    batch = analyse([thread for thread in threads if thread.thread_id in truths])
    trees = reconstruct(batch, load_reply_model())
    verdicts = rank_answers(batch, trees, AuthorRecords.of_threads(threads), model)
    checks: list[list[bool]] = [[] for _ in STATE_CHECKS]
    for thread, state, shown in zip(batch.threads, verdicts.states, verdicts.shown, strict=True):
        truth, answers = truths[thread.thread_id]
        cases = (
            (state == PROBABLY_SOLVED, truth == "solved"),
            (truth == "solved", state == PROBABLY_SOLVED),
            (state == UNANSWERED, truth == "open"),
            (truth == "open", state == UNANSWERED),
            (shown != NO_POST, batch.posts[shown].post_id in answers),
            (truth in ("answered", "solved"), shown != NO_POST),
        )
        for passed, (applies, right) in zip(checks, cases, strict=True):
            passed += [bool(right)] if applies else []
    return checks
