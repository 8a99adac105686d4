"""Train the answer model that is shipped."""

from pathlib import Path

from threadseek.qa.model import ANSWERS
from training.answer_data import TrainingSet


def train(data: Path) -> None:
    """Train on the forums in `data`, over the trees of the shipped reply model."""
    training_set = TrainingSet.read(data)
    ANSWERS.save(ANSWERS.shipped, training_set.fit().to_arrays(), training_set.seen)
