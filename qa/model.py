"""The answer model: the shipped weights, and a forum's own correction to them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from threadseek.forum.arrays.files import Arrays, load_model, save_model
from threadseek.forum.arrays.jit import Float32s
from threadseek.forum.errors import InputError
from threadseek.qa.adaptation import Adaptation
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.scoring import Scorer
from threadseek.recon.cpmi.relevance import PairRelevance

FILE_NAME = "answers.npz"
SHIPPED = Path(__file__).with_name("models") / FILE_NAME
WEIGHT_LEVELS = 63  # a phrase's weights are stored in steps of this share of each cue's largest


@dataclass(slots=True)
class AnswerModel:
    book: Phrasebook
    cue_weights: Float32s  # [phrases, acts.CUE_NAMES]
    act_weights: Float32s
    feature_names: list[str]
    scorer: Scorer
    show_threshold: float  # on the gate's probability
    solved_threshold: float  # on the probability that the asker is satisfied
    pairs: PairRelevance
    adaptation: Adaptation | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "AnswerModel":
        show_threshold, solved_threshold = arrays["thresholds"].tolist()
        return cls(
            Phrasebook.from_arrays(arrays),
            np.ascontiguousarray(arrays["cues.levels"].T) * arrays["cues.steps"],
            arrays["acts"],
            arrays["features"].tolist(),
            Scorer.from_arrays(arrays),
            show_threshold,
            solved_threshold,
            PairRelevance.load(),
        )

    def to_arrays(self) -> Arrays:
        steps = np.maximum(np.abs(self.cue_weights).max(axis=0) / WEIGHT_LEVELS, np.float32(1e-9))
        return {
            "cues.levels": np.ascontiguousarray(np.rint(self.cue_weights / steps).astype(np.int8).T),
            "cues.steps": steps,
            "acts": self.act_weights,
            "features": np.array(self.feature_names),
            "thresholds": np.array([self.show_threshold, self.solved_threshold]),
            **self.book.to_arrays(),
            **self.scorer.to_arrays(),
        }


def load_answer_model(models_folder: Path | None = None) -> AnswerModel:
    """The shipped model, with the forum's own correction if it has one."""
    model = _shipped()
    if not models_folder or not (file := models_folder / FILE_NAME).is_file():
        return model
    arrays = load_model(file)
    if "own.cues" not in arrays or not np.array_equal(arrays.get("features", ()), model.feature_names):
        remedy = "delete it, or run `threadseek train answers` again"
        raise InputError(file, f"this is not an answer model of this version of Threadseek; {remedy}")
    return replace(model, adaptation=Adaptation.from_arrays(arrays))


def save_adaptation(adaptation: Adaptation, models_folder: Path) -> None:
    save_model(
        models_folder / FILE_NAME, {"features": np.array(_shipped().feature_names), **adaptation.to_arrays()}
    )


@cache
def _shipped() -> AnswerModel:
    return AnswerModel.from_arrays(load_model(SHIPPED))
