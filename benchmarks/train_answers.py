"""python -m benchmarks.train_answers DATA: train the answer model that is shipped."""

from pathlib import Path

import click

from benchmarks.quality.answer_data import Curriculum
from forum.storage import save_model
from qa.model import SHIPPED


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED)
def main(data: Path, output: Path) -> None:
    """Train on the forums in DATA, over the trees of the shipped reply model."""
    model = Curriculum.read(data).fit()
    save_model(output, model.to_arrays())
    click.echo(f"Wrote {output}: {len(model.book.keys):,} phrases and {len(model.feature_names)} features.")


if __name__ == "__main__":
    main()
