"""A correction to the shipped ranking, learned from one forum's own accepted marks."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Ints
from threadseek.forum.arrays.ragged import log_softmax, log_totals, starts_of
from threadseek.forum.structure import Turns
from threadseek.learning.boosting import BoostedTrees
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.features.replies import Reception, of_post

OWN_CUES = ("accepted", "own_accepted", "after_accepted")


@dataclass(slots=True)
class Adaptation:
    book: Phrasebook  # the forum's own phrases, in whatever language
    cue_weights: Float32s  # [phrases, OWN_CUES]
    trees: BoostedTrees

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Adaptation":
        return cls(
            Phrasebook.from_arrays(arrays), arrays["own.cues"], BoostedTrees.from_arrays(arrays, "own")
        )

    def to_arrays(self) -> Arrays:
        return {"own.cues": self.cue_weights, **self.book.to_arrays(), **self.trees.to_arrays("own")}

    def correct(
        self, log_odds: Floats, rows: Float32s, evidence: AnswerEvidence, reception: Reception
    ) -> Floats:
        """`log_odds` and `rows` are those of the replies."""
        turns = evidence.turns
        cues = self.book.read(evidence.prose).rows @ self.cue_weights
        extended = np.column_stack((rows, own_features(cues, turns, reception)[turns.is_reply]))
        return redistribute(log_odds, self.trees.score(extended), turns.threads[turns.is_reply])


def own_features(cues: Float32s, turns: Turns, reception: Reception) -> Float32s:
    accepted, own_accepted, after_accepted = cues.T
    responses = (reception.reactions, reception.namings, reception.next_asker)
    return np.column_stack(
        (
            accepted * ~turns.by_asker,
            own_accepted * turns.by_asker,
            *(of_post(after_accepted, posts) for posts in responses),
        )
    )


def redistribute(log_odds: Floats, corrections: Float32s, groups: Ints) -> Floats:
    """Marks tell which reply solved a thread, not whether any did, so each thread keeps its total odds."""
    starts = starts_of(groups)
    return log_softmax(log_odds + corrections, starts) + log_totals(log_odds, starts)
