"""The threadCRF paper's experiments that train its models afresh: Figure 4 and Tables 6 to 8."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from threadseek.evaluation.replies.measures import PATH, TreeScores
from threadseek.evaluation.replies.trials import Trial
from threadseek.evaluation.report import Cell, Plot, Table
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.thread import Thread
from threadseek.learning.splits import lot, sample
from threadseek.recon.model import ReplyModel
from threadseek.recon.ranker.crf import DEFAULT_FEATURES
from threadseek.recon.threadcrf.baselines import PAPER_FEATURES, LinearModels
from threadseek.recon.train.fitting import LINEAR_POSTS, fit_linear

TRAINING_SHARE = 0.75
CURVE_THREADS = (0, 10, 30, 100, 300, 1_000, 3_000)
TEST_POSTS = 6_000
LEARNERS = ("ranking-svm", "paper")


@dataclass(slots=True)
class Split:
    training: list[Thread]  # in random order
    test: Trial

    @classmethod
    def of(cls, name: str, threads: Sequence[Thread], language: str) -> "Split":
        if len(threads) < 2:
            raise ThreadseekError(
                f"{name} needs two labelled threads or more, to train on some and test on others."
            )
        shuffled = sorted(threads, key=lambda thread: lot(thread.thread_id, "split"))
        cut = int(TRAINING_SHARE * len(shuffled))
        return cls(shuffled[:cut], Trial.of(sample(shuffled[cut:], TEST_POSTS), language))

    def fit(self, model: ReplyModel) -> LinearModels:
        return fit_linear(sample(self.training, LINEAR_POSTS), model.lexicon, self.test.language)

    def score(self, model: ReplyModel, linear: LinearModels) -> dict[str, TreeScores]:
        outcomes = self.test.run(replace(model, linear=linear), LEARNERS)
        return {method: outcome.scores() for method, outcome in outcomes.items()}


def learning_curve(split: Split, model: ReplyModel) -> tuple[Table, Plot]:
    sizes = sorted({min(size, len(split.training)) for size in CURVE_THREADS})
    columns = [(method, measure) for measure in (PATH, "node F1") for method in LEARNERS]
    figures = []
    for size in sizes:
        scores = split.score(model, fit_linear(split.training[:size], model.lexicon, split.test.language))
        figures.append([scores[method].average(measure) for method, measure in columns])
    names = [f"{method} {measure}" for method, measure in columns]
    note = (
        f"Micro averages on {len(split.test.threads):,} other threads. With no training, every weight is 1."
    )
    rows: list[list[Cell]] = [[size, *row] for size, row in zip(sizes, figures, strict=True)]
    series = {
        name: [
            (float(size), value)
            for size, value in zip(sizes, column, strict=True)
            if size and value is not None
        ]
        for name, column in zip(names, zip(*figures, strict=True), strict=True)
    }
    return (
        Table("Learning curve", ["training threads", *names], rows, note),
        Plot("Learning curve", "training threads", "micro average", series, log_x=True),
    )


def cross_tables(
    splits: Mapping[str, Split], fitted: Mapping[str, LinearModels], model: ReplyModel
) -> list[Table]:
    scores = {
        name: [split.score(model, linear) for split in splits.values()] for name, linear in fitted.items()
    }
    return [
        Table(
            f"Micro path accuracy of {method}, trained on one file and tested on another",
            ["trained on", *splits],
            [[name, *(found[method].average(PATH) for found in row)] for name, row in scores.items()],
            "Each file is split by thread, three quarters for training.",
        )
        for method in LEARNERS
    ]


def weights_tables(fitted: Mapping[str, LinearModels], model: ReplyModel) -> list[Table]:
    columns = {"in use": model.linear, **fitted}
    relative = np.array([linear.crf / np.abs(linear.crf).max() for linear in columns.values()])
    return [
        Table(
            "Weights of the paper's model",
            ["", *columns],
            [[name, *row] for name, row in zip(PAPER_FEATURES, relative.T.tolist(), strict=True)],
            "Each column is divided by its largest weight. Self, Repeat and Jump are penalties of -1.",
        ),
        Table(
            "Weights of the default model",
            ["", "in use"],
            [list(row) for row in zip(DEFAULT_FEATURES, model.default.weights.tolist(), strict=True)],
        ),
    ]
