"""python -m training.answers DATA: train the answer model that is shipped."""

from pathlib import Path

import click

from threadseek.forum.arrays.files import save_model
from threadseek.qa.model import SHIPPED
from training.answer_data import TrainingSet


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED)
def main(data: Path, output: Path) -> None:
    """Train on the forums in DATA, over the trees of the shipped reply model."""
    model = TrainingSet.read(data).fit()
    save_model(output, model.to_arrays())
    click.echo(f"Wrote {output}: {len(model.book.keys):,} phrases and {len(model.feature_names)} features.")


if __name__ == "__main__":
    main()
