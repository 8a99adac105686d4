"""Labelled threads, as the answer model learns from them."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.batch import Batch
from threadseek.forum.text.terms import stable_hash
from threadseek.qa.features.authors import AuthorRecords
from threadseek.recon.trees import Trees

UNLABELLED = -1


@dataclass(slots=True)
class LabelledThreads:
    batch: Batch
    trees: Trees
    flat_trees: Trees  # reconstructed with the recorded parents hidden
    authors: AuthorRecords  # of the whole forum
    accepted: Ints  # [posts] 1 for the reply that the asker marked, 0 for its rivals, else UNLABELLED
    good: Ints  # [posts] 1 or 0 where each reply was graded by itself, else UNLABELLED
    acts: Ints  # [posts] see qa.acts, or UNLABELLED


def thread_lots(batch: Batch, lots: int, purpose: str) -> Ints:
    """[threads] a number below `lots` that depends on the question alone, so that its copies agree."""
    questions = (f"{purpose} {thread.title} {thread.posts[0].body[:200]}" for thread in batch.threads)
    return np.array([stable_hash(question) % lots for question in questions], np.int64)
