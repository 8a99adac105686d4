"""The figures of docs/pairs.md."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table, report_table
from threadseek.evaluation.pairs.examples import Examples, Task
from threadseek.evaluation.pairs.experiment import TEST_SHARE, Experiment, accuracy_table, cue_table
from threadseek.evaluation.pairs.methods import FUNCTIONAL, Learner, accuracy, best_threshold, judge
from threadseek.evaluation.report import Cell, Estimate
from threadseek.forum.batch import batches
from threadseek.recon.cpmi.corpus import PairCorpus
from training.data import communities, read_threads

JAPANESE = "sakura-bbs-ja"
SHORT, SMALL_SET, DRAWS = 100, 140, 1_000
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
        any_length = Learner(experiment.counted, "english").functional(*experiment.pairs())
        by_size[len(experiment.pairs()[0])] = any_length
        for place, false_replies in (("board", "board"), ("thread", "previous")):
            task = Task(false_replies=false_replies, shorter_than=SHORT)
            tuning, test = replace(experiment, task=task).tuning(), Examples.draw(tested, tested.mined, task)
            margins = judge(relevances, tuning, test)
            short[f"{language}, {place}"] = _accuracies(test, margins) | {
                "functional, with the threshold chosen on 140 test pairs": _as_scored_in_the_paper(
                    margins[FUNCTIONAL[0]], test
                )
            }
            curves[language, place] = {
                size: accuracy(found[FUNCTIONAL[0]], tuning, test) for size, found in by_size.items()
            }
        test = Examples.draw(tested, tested.mined, experiment.task)
        whole[language] = _accuracies(test, judge(relevances | any_length, experiment.tuning(), test))
    return {
        "pairs-short": _table(short | {"The paper (its own data)": {"pairs judged": SMALL_SET, **PUBLISHED}}),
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


def _as_scored_in_the_paper(values: np.ndarray, test: Examples) -> str | None:
    """The mean over many small test sets, and the range that holds 95% of them."""
    if len(test) < 10 * SMALL_SET:
        return None
    draws = np.random.default_rng(0).integers(len(test), size=(DRAWS, SMALL_SET))
    found = [
        np.mean((drawn > best_threshold(drawn, truth)) == truth)
        for drawn, truth in zip(values[draws], test.truth[draws], strict=True)
    ]
    return "{:.3f} ({:.2f} to {:.2f})".format(np.mean(found), *np.percentile(found, [2.5, 97.5]))


def _table(columns: Columns) -> str:
    methods = next(iter(columns.values()))
    return markdown_table(
        ["", *columns], [[name, *(found.get(name) for found in columns.values())] for name in methods]
    )


def _chart(*curves: Mapping[int, float]) -> str:
    lines = (f"    line {[round(value, 3) for value in curve.values()]}" for curve in curves)
    sizes = ", ".join(f'"{size:,}"' for size in curves[0])
    axes = (f'    x-axis "pairs counted" [{sizes}]', '    y-axis "accuracy" 0.5 --> 0.66')
    return "\n".join(["```mermaid", "xychart-beta", *axes, *lines, "```"])
