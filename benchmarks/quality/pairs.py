"""The figures of docs/pairs.md."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table, report_table
from threadseek.evaluation.pairs.examples import Examples, Task
from threadseek.evaluation.pairs.experiment import TEST_SHARE, Experiment, accuracy_table, cue_table
from threadseek.evaluation.pairs.methods import FUNCTIONAL, Learner, accuracy, judge
from threadseek.evaluation.report import Cell, Estimate
from threadseek.forum.batch import batches
from threadseek.recon.cpmi.corpus import PairCorpus
from training.data import communities, read_threads

JAPANESE = "sakura-bbs-ja"
SHORT = 100
# Accuracy in Aramaki et al. (2008), Table 4.
PUBLISHED = {"overlap": 0.6142, "content": 0.6142, "functional": 0.6571, "svm": 0.6328}

Columns = dict[str, dict[str, Cell]]


def figures(data: Path) -> dict[str, str]:
    groups = {"English": [name for name in communities(data) if name != JAPANESE], "Japanese": [JAPANESE]}
    return figures_of(
        {
            language: PairCorpus.gather(batches(read_threads(data / "forums", *names)))
            for language, names in groups.items()
        }
    )


def figures_of(corpora: Mapping[str, PairCorpus]) -> dict[str, str]:
    short: Columns = {}
    whole: Columns = {}
    curves = {}
    for language, corpus in corpora.items():
        held_out = corpus.lots % TEST_SHARE == 0
        tested, experiment = corpus.select(held_out), Experiment.of(corpus.select(~held_out), Task())
        relevances, by_size = replace(experiment, task=Task(shorter_than=SHORT)).learn()
        for place, false_replies in (("board", "board"), ("thread", "previous")):
            task = Task(false_replies=false_replies, shorter_than=SHORT)
            tuning, test = replace(experiment, task=task).tuning(), Examples.draw(tested, tested.mined, task)
            short[f"{language}, {place}"] = _accuracies(test, judge(relevances, tuning, test))
            curves[language, place] = {
                size: accuracy(found[FUNCTIONAL[0]], tuning, test) for size, found in by_size.items()
            }
        relevances |= Learner(experiment.counted, "english").functional(*experiment.pairs())
        test = Examples.draw(tested, tested.mined, experiment.task)
        whole[language] = _accuracies(test, judge(relevances, experiment.tuning(), test))
    return {
        "pairs-short": _table(short | {"The paper (its own data)": {"pairs judged": 140, **PUBLISHED}}),
        "pairs-sizes": _chart(curves["English", "board"], curves["English", "thread"]),
        "pairs-whole": _table(whole),
        "pairs-cues": report_table(cue_table(PairCorpus.join(list(corpora.values())))),
    }


def _accuracies(test: Examples, margins: Mapping[str, np.ndarray]) -> dict[str, Cell]:
    column: dict[str, Cell] = {"pairs judged": len(test)}
    for method, found, *_ in accuracy_table(
        test, {name: margin > 0 for name, margin in margins.items()}
    ).rows:
        assert isinstance(found, Estimate) and found.interval
        column[str(method)] = f"{found.value:.3f} ± {(found.interval[1] - found.interval[0]) / 2:.3f}"
    return column


def _table(columns: Columns) -> str:
    methods = next(iter(columns.values()))
    return markdown_table(
        ["", *columns], [[name, *(found.get(name) for found in columns.values())] for name in methods]
    )


def _chart(*curves: Mapping[int, float]) -> str:
    lines = (f"    line {[round(value, 3) for value in curve.values()]}" for curve in curves)
    sizes = ", ".join(f'"{size:,}"' for size in curves[0])
    axes = (f'    x-axis "pairs counted" [{sizes}]', '    y-axis "accuracy" 0.45 --> 0.7')
    return "\n".join(["```mermaid", "xychart-beta", *axes, *lines, "```"])
