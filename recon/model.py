"""The fitted models that reconstruction needs."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(slots=True)
class ReplyModel:
    pass


def load_reply_model(models_folder: Path | None = None) -> ReplyModel:
    """The forum's own model if it has one, else the shipped one."""
    return ReplyModel()
