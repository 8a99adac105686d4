"""Fit a correction to one forum's accepted marks, and find out whether it helps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats
from threadseek.forum.batch import Batch
from threadseek.forum.post import Post
from threadseek.learning.ridge import out_of_fold
from threadseek.learning.softmax import Choices
from threadseek.qa.adaptation import OWN_CUES, Adaptation, own_features
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.model import AnswerModel
from threadseek.qa.prediction import Prediction
from threadseek.qa.train.crossfit import FOLDS, MARK_DAMPING, mark_targets
from threadseek.qa.train.cues import fit_cue
from threadseek.qa.train.fitting import TREE_OPTIONS
from threadseek.qa.train.labelled import UNLABELLED, thread_lots
from threadseek.qa.train.vocabulary import collect_phrases
from threadseek.recon.trees import Trees

MIN_THREADS = 30
MIN_AUTHORS = 8  # for a phrase; one forum's marked threads have far fewer authors than the shipped corpus
ROUNDS = 80


@dataclass(slots=True)
class Attempt:
    adaptation: Adaptation
    threads: int
    before: tuple[float, float]  # P@1 and MRR on held-out threads
    after: tuple[float, float]

    @property
    def better(self) -> bool:
        return self.after[0] >= self.before[0] and self.after[1] > self.before[1]

    def __str__(self) -> str:
        figures = (
            f"On {self.threads:,} marked threads, each held out in turn: P@1 {self.before[0]:.4f} -> "
            f"{self.after[0]:.4f}, MRR {self.before[1]:.4f} -> {self.after[1]:.4f}."
        )
        verdict = "Kept the adapted model." if self.better else "It is not better, so nothing was changed."
        return f"{figures}\n{verdict}"


def is_contested(posts: Sequence[Post]) -> bool:
    """Whether a thread has both an accepted reply and another one."""
    return len({post.accepted for post in posts[1:]}) == 2


def adapt(batch: Batch, trees: Trees, authors: AuthorRecords, shipped: AnswerModel) -> Attempt:
    """Every thread of the batch must be contested."""
    prediction = Prediction.of(batch, trees, authors, shipped)
    evidence, turns = prediction.evidence, prediction.evidence.turns
    replies = turns.is_reply
    accepted = np.array([post.accepted for post in batch.posts]) & replies
    targets = mark_targets(np.where(replies, accepted, UNLABELLED), evidence)
    book = collect_phrases([], [batch], MIN_AUTHORS)
    phrases = book.read(evidence.prose).rows
    inner, outer = (thread_lots(batch, FOLDS, purpose)[turns.threads] for purpose in ("inner", "outer"))

    def fit_cues(allowed: Bools) -> Float32s:
        lessons = (targets[name] for name in OWN_CUES)
        return np.column_stack(
            [fit_cue(phrases, allowed & chosen, wanted, MARK_DAMPING) for chosen, wanted in lessons]
        )

    def fit(allowed: Bools) -> Adaptation:
        cues = out_of_fold(phrases, inner, [fit_cues(allowed & (inner != fold)) for fold in range(FOLDS)])
        rows = np.column_stack((prediction.rows, own_features(cues, turns, prediction.reception)[replies]))
        used = allowed & replies
        choices = Choices.of(
            rows[allowed[replies]], turns.threads[used], accepted[used], prediction.log_odds[used]
        )
        return Adaptation(book, fit_cues(allowed), choices.fit_trees(ROUNDS, **TREE_OPTIONS))

    def quality(log_odds: Floats) -> tuple[float, float]:
        ranks = np.minimum.reduceat(
            np.where(accepted, turns.ranks(log_odds), np.inf), batch.thread_posts[:-1]
        )
        return float(np.mean(ranks == 1)), float(np.mean(1 / ranks))

    held_out = prediction.log_odds.copy()
    for fold in range(FOLDS):
        corrected = fit(outer != fold).correct(
            prediction.log_odds[replies], prediction.rows, evidence, prediction.reception
        )
        held_out[replies & (outer == fold)] = corrected[outer[replies] == fold]
    return Attempt(
        fit(np.ones(len(replies), bool)), len(batch.threads), quality(prediction.log_odds), quality(held_out)
    )
