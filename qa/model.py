"""The answer model."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(slots=True)
class AnswerModel:
    """Equation 10 and similarity have no parameters."""


def load_answer_model(models_folder: Path | None = None) -> AnswerModel:
    return AnswerModel()
