"""Compare ways of ranking a thread's replies, with the accepted marks hidden."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from threadseek.evaluation.comparison import estimates
from threadseek.evaluation.measures import per_query
from threadseek.evaluation.report import (
    Case,
    Cell,
    Change,
    GainsAndLosses,
    Line,
    Plot,
    Report,
    Table,
)
from threadseek.evaluation.statistics import calibration_curve, calibration_error
from threadseek.evaluation.trec import Qrels, Run
from threadseek.forum.arrays.jit import Floats, Ints
from threadseek.forum.batch import Batch, batches
from threadseek.forum.errors import InputError
from threadseek.forum.progress import progress
from threadseek.forum.structure import Turns
from threadseek.forum.thread import NO_POST, Thread
from threadseek.qa.baselines import structure_scores
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.model import AnswerModel
from threadseek.qa.prediction import Prediction
from threadseek.qa.rank import ranked_ids, scores_by, verdicts_of
from threadseek.qa.verdicts import STATE_NAMES
from threadseek.recon.model import ReplyModel
from threadseek.recon.reconstruct import reconstruct
from threadseek.recon.train.ablations import without_parents

MEASURES = ("MAP", "P@1", "MRR")
# Table 10 of Wang et al. (2011): equation 10 over the trees of these methods of reconstruction.
PAPER_TREES = {
    "chain": "last",
    "Ranking SVM": "ranking-svm",
    "threadCRF": "paper",
    "default trees": "default",
}
OF_THE_DEFAULT = PROBABILITIES, STATES, CALIBRATION = (
    "Probabilities of the default",
    "Thread states",
    "Calibration",
)
WORST_CASES, CASE_POSTS, CASE_CHARACTERS = 6, 8, 240


@dataclass(slots=True)
class Judgments:
    """The candidates of the threads that have two or more."""

    qrels: Qrels
    level: int  # the lowest grade that counts as an answer

    @classmethod
    def of(cls, threads: Sequence[Thread], qrels: Qrels | None, level: int | None = None) -> "Judgments":
        """Without qrels the marks judge. Qrels that list only answers leave every reply a candidate."""
        replies = {thread.thread_id: thread.posts[1:] for thread in threads}
        if qrels is None:
            qrels = {
                key: {post.post_id: 1 for post in posts if post.accepted} for key, posts in replies.items()
            }
        grades = {grade for judged in qrels.values() for grade in judged.values()}
        rivals_listed = min(grades, default=0) <= 0
        candidates = {
            key: {
                post.post_id: qrels[key].get(post.post_id, 0)
                for post in posts
                if post.post_id in qrels[key] or not rivals_listed
            }
            for key, posts in replies.items()
            if any(post.post_id in qrels.get(key, ()) for post in posts)
        }
        contested = {key: judged for key, judged in candidates.items() if len(judged) > 1}
        return cls(contested, level or max([1, *grades]))

    @property
    def measures(self) -> tuple[str, ...]:
        graded = any(grade > 1 for judged in self.qrels.values() for grade in judged.values())
        return (*MEASURES, "SemEval-MAP") if graded else MEASURES

    def is_answer(self, thread_id: str, post_id: str) -> bool:
        return self.qrels[thread_id].get(post_id, 0) >= self.level


@dataclass(slots=True)
class Trial:
    """What each method made of the judged threads."""

    judgments: Judgments
    threads: list[Thread]
    runs: dict[str, Run] = field(default_factory=dict)
    probabilities: dict[tuple[str, str], float] = field(default_factory=dict)  # by thread and post
    states: dict[str, str] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)

    @classmethod
    def run(
        cls,
        threads: Sequence[Thread],
        judgments: Judgments,
        models: tuple[ReplyModel, AnswerModel],
        methods: Sequence[str],
        *,
        authors: AuthorRecords,
        language: str = "english",
        paper_trees: bool = False,
    ) -> "Trial":
        """`paper_trees` adds equation 10 over each of PAPER_TREES, with the recorded parents hidden."""
        trial = cls(judgments, [thread for thread in threads if thread.thread_id in judgments.qrels])
        reply_model, answer_model = models
        with progress("Ranking answers", sum(len(thread.posts) for thread in trial.threads)) as advance:
            for batch in batches(trial.threads, language):
                prediction = Prediction.of(batch, reconstruct(batch, reply_model), authors, answer_model)
                for method in methods:
                    trial._record(
                        method, batch, prediction.evidence.turns.ranks(scores_by(prediction, method))
                    )
                trial._record_verdicts(batch, prediction)
                advance(len(batch.posts))
        if paper_trees:
            for batch in batches((without_parents(thread)[0] for thread in trial.threads), language):
                turns = Turns.of(batch)
                for name, method in PAPER_TREES.items():
                    parents = reconstruct(batch, reply_model, method).parents
                    trial._record(name, batch, turns.ranks(structure_scores(turns, parents)))
        return trial

    def add(self, name: str, run: Run) -> list[str]:
        """Enter someone else's run, of which only the candidates count. Returns any warning."""
        qrels = self.judgments.qrels
        self.runs[name] = {key: [post for post in run.get(key, ()) if post in qrels[key]] for key in qrels}
        ranked, wanted = (sum(map(len, lists.values())) for lists in (self.runs[name], qrels))
        if not ranked:
            cause = "it ranks no reply of a judged thread; the query is a thread_id, the document a post_id"
            raise InputError(name, cause)
        warning = f"{name} leaves out {wanted - ranked:,} of the candidates, which count as not found."
        return [warning] if ranked < wanted else []

    def scores(self, method: str) -> dict[str, Floats]:
        """Each measure for each judged thread."""
        return per_query(
            self.runs[method], self.judgments.qrels, self.judgments.measures, self.judgments.level
        )

    def calibration(self, top_only: bool) -> tuple[list[float], list[bool]]:
        """The probabilities of the candidates, or of each thread's likeliest, and which are right."""
        keys = [[(thread, post) for post in judged] for thread, judged in self.judgments.qrels.items()]
        if top_only:
            keys = [[max(candidates, key=self.probabilities.__getitem__)] for candidates in keys]
        chosen = [key for candidates in keys for key in candidates]
        return [self.probabilities[key] for key in chosen], [self.judgments.is_answer(*key) for key in chosen]

    def _record(self, method: str, batch: Batch, ranks: Ints) -> None:
        for thread_id, ranking in ranked_ids(batch, ranks):
            candidates = self.judgments.qrels[thread_id]
            self.runs.setdefault(method, {})[thread_id] = [post for post in ranking if post in candidates]

    def _record_verdicts(self, batch: Batch, prediction: Prediction) -> None:
        verdicts = verdicts_of(prediction, accepted=np.zeros(len(batch.posts), bool))
        keys = ((post.thread_id, post.post_id) for post in batch.posts)
        self.probabilities.update(zip(keys, verdicts.probabilities.tolist(), strict=True))
        for thread, state, shown in zip(batch.threads, verdicts.states, verdicts.shown, strict=True):
            self.states[thread.thread_id] = STATE_NAMES[state]
            if shown != NO_POST:
                self.shown[thread.thread_id] = batch.posts[shown].post_id


def report_on(trial: Trial, methods: Sequence[str], baseline: str) -> Report:
    """The last of `methods` is the one whose worst cases are shown."""
    judgments = trial.judgments
    system = next((method for method in reversed(methods) if method != baseline), baseline)
    candidates = sum(map(len, judgments.qrels.values()))
    summary = f"{candidates:,} candidates in {len(trial.threads):,} threads, with the accepted marks hidden."
    if judgments.level > 1:
        summary += f" An answer has grade {judgments.level} or more."
    report = Report("answers", "Answers in a thread", summary)
    report.tables.append(
        measures_table("Ranking", {method: trial.scores(method) for method in methods}, baseline)
    )
    if PAPER_TREES.keys() <= trial.runs.keys():
        scores = {name: trial.scores(name) for name in PAPER_TREES}
        report.tables.append(
            measures_table("Equation 10 over each tree, recorded parents hidden", scores, "chain")
        )
    if "default" in methods:
        judged = {"top answers": trial.calibration(True), "all candidates": trial.calibration(False)}
        report.tables += [_calibration_table(judged), _states_table(trial)]
        curves = {name: calibration_curve(*pair) for name, pair in judged.items()}
        report.plots.append(Plot(CALIBRATION, "probability", "share right", curves, diagonal=True))
    after = trial.scores(system)["MAP"]
    if system != baseline:
        changes = zip(trial.threads, trial.scores(baseline)["MAP"].tolist(), after.tolist(), strict=True)
        listed = [Change(thread.thread_id, thread.title, old, new) for thread, old, new in changes]
        report.gains = GainsAndLosses("MAP", "thread", baseline, system, listed)
    missed = [at for at in np.argsort(after, kind="stable") if 0 < after[at] < 1]
    report.cases = [_case(trial, trial.threads[at], (baseline, system)) for at in missed[:WORST_CASES]]
    return report


def measures_table(title: str, scores: Mapping[str, Mapping[str, Floats]], baseline: str) -> Table:
    columns = [
        estimates({method: values[measure] for method, values in scores.items()}, baseline)
        for measure in scores[baseline]
    ]
    rows: list[list[Cell]] = [[method, *(column[method] for column in columns)] for method in scores]
    note = f"95% intervals over threads. * marks a significant difference from {baseline}."
    return Table(title, ["method", *scores[baseline]], rows, note)


def _calibration_table(judged: Mapping[str, tuple[list[float], list[bool]]]) -> Table:
    rows: list[list[Cell]] = [
        [name, float(np.mean(claimed)), float(np.mean(right)), calibration_error(claimed, right)]
        for name, (claimed, right) in judged.items()
    ]
    return Table(PROBABILITIES, ["", "mean probability", "share right", "calibration error"], rows)


def _states_table(trial: Trial) -> Table:
    rows: list[list[Cell]] = []
    for state in reversed(STATE_NAMES):
        members = [thread for thread, found in trial.states.items() if found == state]
        right = [
            trial.judgments.is_answer(thread, trial.shown[thread])
            for thread in members
            if thread in trial.shown
        ]
        if members:
            rows.append([state, len(members), float(np.mean(right)) if right else None])
    return Table(STATES, ["state", "threads", "shown post is the judged answer"], rows)


def _case(trial: Trial, thread: Thread, methods: Sequence[str]) -> Case:
    bodies = {post.post_id: " ".join(post.body.split())[:CASE_CHARACTERS] for post in thread.posts}
    sides = {
        method: [
            Line(bodies[post], mark="right" if trial.judgments.is_answer(thread.thread_id, post) else "")
            for post in trial.runs[method][thread.thread_id][:CASE_POSTS]
        ]
        for method in methods
    }
    return Case(thread.title or thread.thread_id, sides, bodies[thread.posts[0].post_id])
