"""The shipped reply model."""

from pathlib import Path

from threadseek.recon.model import REPLIES
from threadseek.recon.train import fitting
from training.data import communities, read_threads


def train(data: Path) -> None:
    model, seen = fitting.train(
        [read_threads(data / "forums", name) for name in communities(data)], "english"
    )
    REPLIES.save(REPLIES.shipped, model.to_arrays(), seen)
