"""The answer model: the shipped weights, and a forum's own correction to them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s
from threadseek.learning.model_file import ModelFile
from threadseek.qa.adaptation import Adaptation
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.scoring import Scorer
from threadseek.recon.cpmi.relevance import PAIRS
from threadseek.recon.model import REPLIES

ANSWERS = ModelFile(Path(__file__).with_name("models") / "answers.npz", format=3, upstream=(PAIRS, REPLIES))
WEIGHT_LEVELS = 63  # a phrase's weights are stored in steps of this share of each cue's largest


@dataclass(slots=True)
class AnswerModel:
    book: Phrasebook
    cue_weights: Float32s  # [phrases, acts.CUE_NAMES]
    act_weights: Float32s
    feature_names: list[str]
    scorer: Scorer
    adaptation: Adaptation | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "AnswerModel":
        return cls(
            Phrasebook.from_arrays(arrays),
            np.ascontiguousarray(arrays["cues.levels"].T) * arrays["cues.steps"],
            arrays["acts"],
            arrays["features"].tolist(),
            Scorer.from_arrays(arrays),
        )

    def to_arrays(self) -> Arrays:
        steps = np.maximum(np.abs(self.cue_weights).max(axis=0) / WEIGHT_LEVELS, np.float32(1e-9))
        return {
            "cues.levels": np.ascontiguousarray(np.rint(self.cue_weights / steps).astype(np.int8).T),
            "cues.steps": steps,
            "acts": self.act_weights,
            "features": np.array(self.feature_names),
            **self.book.to_arrays(),
            **self.scorer.to_arrays(),
        }


def load_answer_model(models_folder: Path | None = None) -> AnswerModel:
    """The shipped model, with the forum's own correction if it has one."""
    if ANSWERS.in_use(models_folder) == ANSWERS.shipped:
        return _shipped()
    return replace(_shipped(), adaptation=Adaptation.from_arrays(ANSWERS.load(models_folder)))


@cache
def _shipped() -> AnswerModel:
    return AnswerModel.from_arrays(ANSWERS.load())
