"""The figures of docs/replies.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table, report_table
from threadseek.evaluation.replies import experiments
from threadseek.evaluation.replies.comparison import LONG_THREAD, ROWS
from threadseek.evaluation.replies.measures import EDGE, PATH, TreeScores
from threadseek.evaluation.replies.trials import Outcome, Trial
from threadseek.evaluation.report import Cell
from threadseek.evaluation.statistics import bootstrap_interval, calibration_error, paired_randomisation
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.thread import Thread, group_threads
from threadseek.learning.splits import sample
from threadseek.recon.features.lexicon import Lexicon
from threadseek.recon.features.links import FAMILIES
from threadseek.recon.methods import METHODS
from threadseek.recon.model import ReplyModel, load_reply_model
from threadseek.recon.ranker.crf import NODE_FEATURES, DefaultModel
from threadseek.recon.threadcrf.features import EDGE_FEATURES
from threadseek.recon.train.ablations import without_parents
from threadseek.recon.train.adaptation import adapt
from threadseek.recon.train.fitting import Effort, fit_crf, fit_default, prepare, teaches

LANGUAGE = "english"
VARIANTS = {"as posted": "", "quotes removed": ".noquotes"}
# Some twenty models are trained here, each at this fraction of the shipped model's size.
SMALL = Effort(posts=4_000, first_rounds=40, second_rounds=100, learning_rate=0.15, epochs=6)
ADAPTATION_POSTS = 15_000

# Micro averages from Wang et al. (2011), Table 3, for FIRST, LAST, SIM, Ranking SVM and threadCRF.
PUBLISHED = {
    EDGE: (0.4241, 0.6598, 0.5011, 0.6977, 0.7350),
    PATH: (0.4241, 0.4312, 0.3918, 0.4843, 0.5691),
    "path F1": (0.5956, 0.6026, 0.6110, 0.6960, 0.7403),
    "node F1": (0.6324, 0.7414, 0.6699, 0.7923, 0.8271),
}
PUBLISHED_LONG = {EDGE: (0.6207, 0.6513), PATH: (0.4523, 0.5686)}  # Table 5, Ranking SVM and threadCRF

Trials = Mapping[str, Mapping[str, Trial]]  # by variant, then by community
Outcomes = Mapping[str, Mapping[str, Mapping[str, Outcome]]]  # and then by method


def figures(data: Path) -> dict[str, str]:
    names = [file.name.split(".")[0] for file in sorted((data / "forums").glob("*.jsonl*"))]
    trials = {
        variant: {name: Trial.of(_read(data / "replies", name + suffix), LANGUAGE) for name in names}
        for variant, suffix in VARIANTS.items()
    }
    forums = {name: sample(filter(teaches, _read(data / "forums", name)), ADAPTATION_POSTS) for name in names}
    model = load_reply_model()
    return {
        **shipped_figures(trials, model),
        **web_forum_figures(_read(data / "answers" / "urho3d", "posts"), model),
        **paper_figures(forums, model),
        **retrained_figures(forums, trials, model),
    }


def shipped_figures(trials: Trials, model: ReplyModel) -> dict[str, str]:
    outcomes = {
        variant: {name: trial.run(model, METHODS) for name, trial in members.items()}
        for variant, members in trials.items()
    }
    communities: dict[str, list[float]] = {}
    for members in outcomes.values():
        for name, found in members.items():
            communities.setdefault(name, []).extend(
                [*_accuracies(found["default"]), calibration_error(*found["default"].calibration())]
            )
    rows: list[list[Cell]] = [[name, *row] for name, row in communities.items()]
    rows.append(["**mean**", *np.mean(list(communities.values()), axis=0).tolist()])
    columns = [
        f"{variant}: {measure}" for variant in VARIANTS for measure in ("edge", "path", "calibration error")
    ]
    return {
        "replies-default": markdown_table(["community", *columns], rows),
        **{
            f"replies-methods{suffix}": _methods_table(outcomes[variant])
            for variant, suffix in VARIANTS.items()
        },
        "replies-published": markdown_table(
            ["", *METHODS[:-1]], [[name, *row] for name, row in PUBLISHED.items()]
        ),
        "replies-long": _long_table(outcomes),
    }


def web_forum_figures(threads: Sequence[Thread], model: ReplyModel) -> dict[str, str]:
    outcomes = Trial.of(filter(teaches, threads), LANGUAGE).run(model, METHODS)
    row: list[Cell] = ["micro edge accuracy", *(found.scores().average(EDGE) for found in outcomes.values())]
    return {"replies-web": markdown_table(["", *METHODS], [row])}


def paper_figures(forums: Mapping[str, list[Thread]], model: ReplyModel) -> dict[str, str]:
    """The paper compares three forums; here one of each medium stands in for them."""
    chosen = {name: forums[name] for name in ("r-help", "sakura-bbs-ja", "ubuntu-irc")}
    splits = {name: experiments.Split.of(name, threads, LANGUAGE) for name, threads in chosen.items()}
    fitted = {name: split.fit(model) for name, split in splits.items()}
    svm, crf = map(report_table, experiments.cross_tables(splits, fitted, model))
    paper, default = map(report_table, experiments.weights_tables(fitted, model))
    curve = report_table(experiments.learning_curve(splits["r-help"], model)[0])
    return {
        "replies-curve": curve,
        "replies-cross-svm": svm,
        "replies-cross-crf": crf,
        "replies-weights": paper,
        "replies-default-weights": default,
    }


def retrained_figures(
    forums: Mapping[str, list[Thread]], trials: Trials, shipped: ReplyModel
) -> dict[str, str]:
    def model_of(lexicon: Lexicon, default: DefaultModel) -> ReplyModel:
        return ReplyModel(lexicon, default, shipped.linear)

    small = {name: sample(threads, SMALL.posts) for name, threads in forums.items()}
    lexicon, lessons = prepare(list(small.values()), LANGUAGE)
    whole = fit_default(lessons, SMALL)
    ablated = {
        "nothing": whole,
        "the 7 edge features": replace(whole, weights=fit_crf(whole.scorer, lessons, EDGE_FEATURES)),
        "both relevances": replace(whole, weights=fit_crf(whole.scorer, lessons, NODE_FEATURES[1:])),
        **{family: fit_default(lessons, SMALL, [family]) for family in (*FAMILIES, "context")},
    }
    alone = ablated["context"]
    ablated["context and the edge features"] = replace(
        alone, weights=fit_crf(alone.scorer, lessons, EDGE_FEATURES)
    )
    ablation: list[list[Cell]] = []
    for name, default in ablated.items():
        scores = [_scores(trials, community, model_of(lexicon, default)) for community in forums]
        ablation.append([name, *np.mean(scores, axis=0).tolist()])

    left_out: list[list[Cell]] = []
    for name, threads in forums.items():
        others_lexicon, others = prepare([forum for other, forum in small.items() if other != name], LANGUAGE)
        stranger = model_of(others_lexicon, fit_default(others, SMALL))
        flat = [without_parents(thread)[0] for thread in threads]
        adapted = [
            adapt(source, LANGUAGE, stranger, stranger).model or stranger for source in (flat, threads)
        ]
        scores = [_scores(trials, name, model) for model in (model_of(lexicon, whole), stranger, *adapted)]
        left_out.append([name, *(row[0] for row in scores), *(row[2] for row in scores)])
    left_out.append(["**mean**", *np.mean(np.array([row[1:] for row in left_out], float), axis=0).tolist()])
    stages = ("in training", "left out", "+ mined pairs", "+ recorded links")
    return {
        "replies-ablation": markdown_table(
            ["without", *(f"{variant}: {measure}" for variant in VARIANTS for measure in ("edge", "path"))],
            ablation,
        ),
        "replies-left-out": markdown_table(["community", *stages], [row[:5] for row in left_out]),
        "replies-left-out.noquotes": markdown_table(
            ["community", *stages], [row[:1] + row[5:] for row in left_out]
        ),
    }


def _read(folder: Path, name: str) -> list[Thread]:
    return group_threads(read_posts(folder / f"{name}.jsonl.zst"))


def _accuracies(outcome: Outcome) -> list[float]:
    scores = outcome.scores()
    return [scores.average(measure) or 0.0 for measure in (EDGE, PATH)]


def _scores(trials: Trials, community: str, model: ReplyModel) -> list[float]:
    """Edge and path accuracy as posted, then with quotes removed."""
    outcomes = (members[community].run(model, ["default"])["default"] for members in trials.values())
    return [figure for outcome in outcomes for figure in _accuracies(outcome)]


def _methods_table(outcomes: Mapping[str, Mapping[str, Outcome]]) -> str:
    scores = {method: [found[method].scores() for found in outcomes.values()] for method in METHODS}
    rows: list[Sequence[Cell]] = []
    for measure in ROWS:
        means = [
            [np.mean([part.average(measure, macro) or 0.0 for part in parts]) for macro in (False, True)]
            for parts in scores.values()
        ]
        rows.append([measure, *(f"{micro:.3f} / {macro:.3f}" for micro, macro in means)])
    # Each community's threads are weighted so that the mean is that of the communities' micro averages.
    values = {method: TreeScores.joined(parts).by_thread(EDGE)[0] for method, parts in scores.items()}
    weights = np.concatenate(
        [part.by_thread(EDGE)[1] / part.counts[:, 0].sum() for part in scores["default"]]
    )
    intervals = ("{:.3f}–{:.3f}".format(*bootstrap_interval(found, weights)) for found in values.values())
    tests = (
        None if method == "ranking-svm" else paired_randomisation(found, values["ranking-svm"], weights)
        for method, found in values.items()
    )
    rows += [["micro edge accuracy, 95% interval", *intervals], ["its p-value against ranking-svm", *tests]]
    return markdown_table(["micro / macro", *METHODS], rows)


def _long_table(outcomes: Outcomes) -> str:
    methods, rows = METHODS[3:], []
    for variant, members in outcomes.items():
        scores = [
            TreeScores.joined([found[method].scores() for found in members.values()]) for method in methods
        ]
        long = scores[0].counts[:, 0] >= LONG_THREAD
        for measure in (EDGE, PATH):
            averages = (TreeScores(found.hits[long], found.counts[long]).average(measure) for found in scores)
            rows.append([f"{variant}: {measure}", *averages])
    rows += [
        [f"the paper, on its Apple data: {measure}", *row, None] for measure, row in PUBLISHED_LONG.items()
    ]
    return markdown_table(["", *methods], rows)
