"""Adapt the default model to one forum, from the links that it recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from threadseek.forum.arrays.jit import Bools
from threadseek.forum.batch import Batch, batches
from threadseek.forum.progress import progress
from threadseek.forum.thread import NO_POST, Thread
from threadseek.learning.boosting import BoostedTrees
from threadseek.learning.softmax import Choices
from threadseek.learning.splits import split
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.model import ReplyModel
from threadseek.recon.ranker.shortlist import shortlist
from threadseek.recon.tables import Pairs
from threadseek.recon.train.fitting import MIN_CHOICES, TREE_OPTIONS, choices_in, teaches, with_less_evidence

MAX_POSTS = 60_000
HELD_OUT_SHARE = 0.25
MIN_HELD_OUT = 50  # links
ROUNDS, LEARNING_RATE = 120, 0.05
MIN_ROOT_SHARE = 0.03


@dataclass(slots=True)
class Adaptation:
    recorded: int  # links learned from
    held_out: int  # links judged on
    before: float = 0.0  # the share of them that the model in use gets right
    after: float = 0.0
    model: ReplyModel | None = None  # only if it is better

    def __str__(self) -> str:
        if self.held_out < MIN_HELD_OUT:
            return (
                f"The forum has too little to learn from: {self.recorded:,} recorded links, and"
                f" {self.held_out} more to test on where {MIN_HELD_OUT} are needed. The model in use stays."
            )
        verdict = "Kept the new model." if self.model else "That is no better, so the model in use stays."
        return (
            f"Learned from {self.recorded:,} recorded links.\nOn {self.held_out:,} held-out links,"
            f" accuracy went from {self.before:.4f} to {self.after:.4f}. {verdict}"
        )


def adapt(threads: Sequence[Thread], language: str, base: ReplyModel, in_use: ReplyModel) -> Adaptation:
    """Add trees to `base`, and compare the result with `in_use` on threads that neither has learned from."""
    links = _links(threads)
    # Discourse records no parent for a reply to the opening post. There the root must not compete.
    sees_root = links.count(0) >= MIN_ROOT_SHARE * len(links)
    taught, held = split(filter(teaches, threads), HELD_OUT_SHARE, "adaptation")
    adapted, parts = base, []
    with progress("Reading links", sum(len(thread.posts) for thread in taught)) as advance:
        for batch in batches(taught, language):
            parts += [_choices(base, copy, sees_root) for copy in with_less_evidence(batch)]
            advance(len(batch.posts))
    if sum(len(part.sizes) for part in parts) >= MIN_CHOICES:
        options = TREE_OPTIONS | {"learning_rate": LEARNING_RATE, "num_leaves": 16}
        second = BoostedTrees.joined(
            [base.default.second, Choices.joined(parts).fit_trees(ROUNDS, **options)]
        )
        adapted = replace(base, default=replace(base.default, second=second))
    verdicts = [
        pair
        for batch in batches(held, language)
        for pair in zip(*(_verdicts(model, batch, sees_root) for model in (in_use, adapted)), strict=True)
    ]
    result = Adaptation(len(_links(taught)), len(verdicts))
    if result.held_out >= MIN_HELD_OUT:
        result.before, result.after = np.mean(verdicts, axis=0).tolist()
        result.model = adapted if result.after > result.before and adapted is not base else None
    return result


def _links(threads: Sequence[Thread]) -> list[int]:
    return [parent for thread in threads for parent in thread.stored_parents[2:] if parent != NO_POST]


def _judge(batch: Batch, evidence: ReplyEvidence, pairs: Pairs, sees_root: bool) -> tuple[Bools, Bools]:
    """For each row, whether it is right, and whether it competes."""
    competing = sees_root | (pairs.earlier != evidence.turns.roots[pairs.later])
    return competing & (pairs.earlier == batch.stored_parents[pairs.later]), competing


def _choices(model: ReplyModel, batch: Batch, sees_root: bool) -> Choices:
    evidence = ReplyEvidence.of(batch, model.lexicon)
    listed = shortlist(model.default.first, evidence)
    right, competing = _judge(batch, evidence, listed.candidates, sees_root)
    return choices_in(listed, right, model.default.marginals(batch, evidence, listed), competing)


def _verdicts(model: ReplyModel, batch: Batch, sees_root: bool) -> Bools:
    """[links that leave a choice] whether the likeliest competing candidate is right."""
    evidence = ReplyEvidence.of(batch, model.lexicon)
    listed, everyone = shortlist(model.default.first, evidence), evidence.suggested()
    right, competing = _judge(batch, evidence, listed.candidates, sees_root)
    verdicts = right[listed.candidates.best(model.default.marginals(batch, evidence, listed) * competing)]
    right, competing = _judge(batch, evidence, everyone, sees_root)
    return verdicts[(everyone.totals(right) > 0) & (everyone.totals(competing) > 1)]
