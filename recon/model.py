"""The fitted models that reconstruction needs, kept in one file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from threadseek.forum.arrays.files import Arrays
from threadseek.learning.model_file import ModelFile
from threadseek.recon.cpmi.relevance import PAIRS
from threadseek.recon.features.lexicon import Lexicon
from threadseek.recon.ranker.crf import DefaultModel
from threadseek.recon.threadcrf.baselines import LinearModels

REPLIES = ModelFile(Path(__file__).with_name("models") / "replies.npz", format=2, upstream=(PAIRS,))


@dataclass(slots=True)
class ReplyModel:
    lexicon: Lexicon
    default: DefaultModel
    linear: LinearModels

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ReplyModel":
        return cls(
            Lexicon.from_arrays(arrays), DefaultModel.from_arrays(arrays), LinearModels.from_arrays(arrays)
        )

    def to_arrays(self) -> Arrays:
        return {**self.lexicon.to_arrays(), **self.default.to_arrays(), **self.linear.to_arrays()}


def load_reply_model(models_folder: Path | None = None) -> ReplyModel:
    if REPLIES.in_use(models_folder) == REPLIES.shipped:
        return _shipped()
    return ReplyModel.from_arrays(REPLIES.load(models_folder))


@cache
def _shipped() -> ReplyModel:
    return ReplyModel.from_arrays(REPLIES.load())
