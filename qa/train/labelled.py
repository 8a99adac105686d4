"""Labelled threads, as the answer model learns from them."""

from dataclasses import dataclass

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.batch import Batch
from threadseek.learning.splits import folds
from threadseek.qa.features.authors import AuthorRecords
from threadseek.recon.trees import Trees

UNLABELLED, SOLUTION = -1, 2


@dataclass(slots=True)
class LabelledThreads:
    batch: Batch
    trees: Trees
    flat_trees: Trees  # reconstructed with the recorded parents hidden
    authors: AuthorRecords  # of the whole forum
    accepted: Ints  # [posts] 1 for the reply that the asker marked, 0 for its rivals, else UNLABELLED
    good: Ints  # [posts] 1 or 0 where each reply was graded by itself, else UNLABELLED
    right: Ints  # [posts] 1 for a right answer, SOLUTION if it is what worked, 0 if neither, or UNLABELLED
    acts: Ints  # [posts] see qa.features.acts, or UNLABELLED
    settles: Ints  # [posts] 1 if it tells that the question is settled, 0 if not, else UNLABELLED
    rejects: Ints  # [posts] 1 if the asker tells that advice failed, 0 if not, else UNLABELLED


def thread_lots(batch: Batch, lots: int, purpose: str) -> Ints:
    """[threads] a number below `lots` that depends on the question alone, so that its copies agree."""
    questions = (f"{thread.title} {thread.posts[0].body[:200]}" for thread in batch.threads)
    return folds(questions, lots, purpose)
