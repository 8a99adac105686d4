"""Threads with their recorded parents hidden, and what each method makes of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from threadseek.evaluation.replies.measures import TreeScores
from threadseek.forum.arrays.jit import Bools, Float32s
from threadseek.forum.batch import batches
from threadseek.forum.progress import progress
from threadseek.forum.thread import NO_POST, Thread
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.model import ReplyModel
from threadseek.recon.reconstruct import choose_parents
from threadseek.recon.train.ablations import without_parents


@dataclass(slots=True)
class Outcome:
    """One method's trees. A parent is counted from its thread's root."""

    truths: Sequence[Sequence[int]]
    parents: list[list[int]] = field(default_factory=list)
    confidences: list[Float32s] = field(default_factory=list)

    def scores(self) -> TreeScores:
        return TreeScores.of(self.truths, self.parents)

    def calibration(self) -> tuple[Float32s, Bools]:
        """The confidence of each known link, and whether it is right. A first reply had no choice."""
        truths, parents, confidences = (
            np.concatenate([tree[2:] for tree in trees])
            for trees in (self.truths, self.parents, self.confidences)
        )
        judged = (truths != NO_POST) & ~np.isnan(confidences)  # an outside method may give none
        return confidences[judged], (parents == truths)[judged]


@dataclass(slots=True)
class Trial:
    threads: Sequence[Thread]  # no post has a parent_id
    truths: Sequence[Sequence[int]]
    language: str

    @classmethod
    def of(cls, threads: Iterable[Thread], language: str) -> "Trial":
        hidden = [without_parents(thread) for thread in threads]
        return cls([thread for thread, _ in hidden], [truth for _, truth in hidden], language)

    def run(self, model: ReplyModel, methods: Sequence[str]) -> dict[str, Outcome]:
        outcomes = {method: Outcome(self.truths) for method in methods}
        with progress("Reconstructing", sum(map(len, self.truths))) as advance:
            for batch in batches(self.threads, self.language):
                evidence, starts = ReplyEvidence.of(batch, model.lexicon), batch.thread_posts[1:-1]
                for method, outcome in outcomes.items():
                    parents, confidences = choose_parents(batch, evidence, model, method, evidence.cited)
                    local = np.maximum(parents - evidence.turns.roots, NO_POST)
                    outcome.parents += [tree.tolist() for tree in np.split(local, starts)]
                    outcome.confidences += np.split(confidences, starts)
                advance(len(batch.posts))
        return outcomes
