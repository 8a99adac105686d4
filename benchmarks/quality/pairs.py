"""The figures of docs/pairs.md. `python -m benchmarks.quality.pairs DATA` trains the shipped table."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.quality.markdown import markdown_table, report_table
from threadseek.evaluation.pairs.experiment import accuracy_table, agreement_table, cue_table, training_sizes
from threadseek.evaluation.pairs.methods import Examples, judge, split_training
from threadseek.evaluation.report import Cell, Estimate
from threadseek.forum.arrays.files import save_model
from threadseek.forum.batch import batches
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.thread import Thread, group_threads
from threadseek.recon.cpmi.corpus import PairCorpus
from threadseek.recon.cpmi.relevance import PAIRS, PairRelevance

JAPANESE = "sakura-bbs-ja"
# Accuracy in Aramaki et al. (2008), Table 4.
PUBLISHED = {"overlap": 0.6142, "content": 0.6142, "functional": 0.6571, "svm": 0.6328}


def figures(data: Path) -> dict[str, str]:
    blocks: dict[str, str] = {}
    accuracies: dict[str, dict[str, list[Cell]]] = {"previous": {}, "later": {}}
    columns: dict[str, list[str]] = {"previous": [], "later": []}
    corpora = []
    for language, names in (
        ("English", [n for n in _names(data) if n != JAPANESE]),
        ("Japanese", [JAPANESE]),
    ):
        training = PairCorpus.gather(batches(_threads(data / "forums", names)))
        tested = PairCorpus.gather(
            batches(_threads(data / "replies", [f"{name}.noquotes" for name in names]))
        )
        corpora.append(training)
        for false_replies, found in accuracies.items():
            counted, tuning = split_training(training, false_replies)
            test = Examples.draw(tested, tested.recorded, false_replies)
            tables, margins = judge(counted, tuning, test)
            calls = {name: margin > 0 for name, margin in margins.items()}
            columns[false_replies] += [f"{language}, {len(test):,} pairs", "F1"]
            for method, accuracy, _, _, f1 in accuracy_table(test, calls).rows:
                assert isinstance(accuracy, Estimate)
                found.setdefault(str(method), []).extend([Estimate(accuracy.value, accuracy.interval), f1])
            if false_replies == "later":
                curve = training_sizes(counted.corpus, tables.functional, tuning, test)
                blocks[f"pairs-sizes-{language.lower()}"] = report_table(curve)
                blocks[f"pairs-kappa-{language.lower()}"] = report_table(agreement_table(calls))
    blocks["pairs-previous"] = markdown_table(
        ["Method", *columns["previous"], "The paper (other data)"],
        [[method, *cells, PUBLISHED.get(method)] for method, cells in accuracies["previous"].items()],
    )
    later = [[method, *cells] for method, cells in accuracies["later"].items()]
    blocks["pairs-later"] = markdown_table(["Method", *columns["later"]], later)
    blocks["pairs-cues"] = report_table(cue_table(PairCorpus.join(corpora)))
    return blocks


def _names(data: Path) -> list[str]:
    return [file.name.split(".")[0] for file in sorted((data / "forums").glob("*.jsonl.zst"))]


def _threads(folder: Path, names: list[str]) -> Iterator[Thread]:
    for name in names:
        yield from group_threads(read_posts(folder / f"{name}.jsonl.zst"))


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=PAIRS.shipped)
def train(data: Path, output: Path) -> None:
    """Train the table of word and phrase pairs on DATA/forums."""
    if not _names(data):
        raise click.UsageError(f"{data / 'forums'} holds no *.jsonl.zst files.")
    relevance = PairRelevance.fit(batches(_threads(data / "forums", _names(data))))
    save_model(output, relevance.to_arrays())
    words, phrases = (np.count_nonzero(part.strengths) for part in (relevance.content, relevance.functional))
    click.echo(f"Wrote {output}: {words:,} word pairs and {phrases:,} phrase pairs.")


if __name__ == "__main__":
    train()
