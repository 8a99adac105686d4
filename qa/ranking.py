"""Rank each thread's replies as answers, and say what state the thread is in."""

import numpy as np

from forum.batch import Batch
from qa.authors import AuthorRecords
from qa.baselines import similarity_scores, structure_scores
from qa.model import AnswerModel
from qa.roles import Roles
from qa.verdicts import ANSWERED, NO_POST, SOLVED, UNANSWERED, Verdicts
from recon.trees import Trees

METHODS = ("default", "structure", "similarity")


def rank_answers(
    batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel, method: str = "default"
) -> Verdicts:
    roles = Roles.of(batch)
    accepted = np.array([post.accepted for post in batch.posts], bool) & roles.is_reply
    scores = similarity_scores(batch) if method == "similarity" else structure_scores(roles, trees.parents)
    ranks = roles.ranks(accepted, scores)
    best = np.flatnonzero(ranks == 1)
    shown = np.full(len(batch.threads), NO_POST, np.int32)
    shown[roles.threads[best]] = best
    states = np.where(shown == NO_POST, UNANSWERED, ANSWERED).astype(np.uint8)
    states[roles.threads[accepted]] = SOLVED
    probabilities = np.where(roles.is_reply, 0.5 / np.maximum(ranks, 1), 0).astype(np.float32)
    confirmations = np.full(len(ranks), NO_POST, np.int32)
    return Verdicts(ranks.astype(np.int32), probabilities, [""] * len(ranks), confirmations, states, shown)
