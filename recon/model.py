"""The fitted models that reconstruction needs, kept in one file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from threadseek.forum.arrays.files import load_model, save_model
from threadseek.forum.errors import InputError
from threadseek.recon.features.lexicon import Lexicon
from threadseek.recon.ranker.crf import DefaultModel
from threadseek.recon.threadcrf.baselines import LinearModels

FILE_NAME = "replies.npz"
SHIPPED = Path(__file__).with_name("models") / FILE_NAME
FORMAT = 1  # raise it whenever a feature is added, dropped or moved


@dataclass(slots=True)
class ReplyModel:
    lexicon: Lexicon
    default: DefaultModel
    linear: LinearModels

    @classmethod
    def load(cls, path: Path) -> "ReplyModel":
        arrays = load_model(path)
        if arrays.get("replies.format") != FORMAT:
            remedy = "delete it, or run `threadseek train replies` again"
            raise InputError(path, f"this is not a reply model of this version of Threadseek; {remedy}")
        return cls(
            Lexicon.from_arrays(arrays), DefaultModel.from_arrays(arrays), LinearModels.from_arrays(arrays)
        )

    def save(self, path: Path) -> None:
        parts = {**self.lexicon.to_arrays(), **self.default.to_arrays(), **self.linear.to_arrays()}
        save_model(path, {"replies.format": np.array(FORMAT), **parts})


def reply_model_file(models_folder: Path | None = None) -> Path:
    """The forum's own model if it has one, else the shipped one."""
    return own if models_folder and (own := models_folder / FILE_NAME).is_file() else SHIPPED


def load_reply_model(models_folder: Path | None = None) -> ReplyModel:
    file = reply_model_file(models_folder)
    return _shipped() if file == SHIPPED else ReplyModel.load(file)


@cache
def _shipped() -> ReplyModel:
    return ReplyModel.load(SHIPPED)
