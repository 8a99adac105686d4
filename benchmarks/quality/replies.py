"""The figures of docs/replies.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.replies.measures import EDGE, PATH
from threadseek.evaluation.replies.trials import Outcome, Trial
from threadseek.evaluation.report import Cell
from threadseek.evaluation.statistics import bootstrap_interval, calibration_error
from threadseek.forum.batch import batches
from threadseek.forum.thread import NO_POST
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.methods import METHODS
from threadseek.recon.model import ReplyModel, load_reply_model
from threadseek.recon.ranker.crf import NODE_FEATURES
from threadseek.recon.reconstruct import choose_parents
from threadseek.recon.train.fitting import teaches
from training.data import communities, read_threads

LANGUAGE = "english"
VARIANTS = {"as posted": "", "no quotes": ".noquotes"}
# Micro averages from Wang et al. (2011), Table 3, for FIRST, LAST, SIM, Ranking SVM and threadCRF.
PUBLISHED = {EDGE: (0.4241, 0.6598, 0.5011, 0.6977, 0.7350), PATH: (0.4241, 0.4312, 0.3918, 0.4843, 0.5691)}


def figures(data: Path) -> dict[str, str]:
    model, names = load_reply_model(), communities(data)
    trials = {
        variant: [Trial.of(read_threads(data / "replies", name + suffix), LANGUAGE) for name in names]
        for variant, suffix in VARIANTS.items()
    }
    outcomes = {variant: [trial.run(model, METHODS) for trial in found] for variant, found in trials.items()}
    web = Trial.of(filter(teaches, read_threads(data / "answers" / "urho3d", "posts")), LANGUAGE)
    return {
        "replies-methods": _methods_table(outcomes, web.run(model, METHODS)),
        "replies-default": _communities_table(names, outcomes),
        "replies-edges": _edges_table(trials, model),
    }


def _both(outcomes: Sequence[Outcome]) -> str:
    """The means of the communities' micro averages."""
    scores = [outcome.scores() for outcome in outcomes]
    return " / ".join(f"{np.mean([part.average(name) or 0 for part in scores]):.3f}" for name in (EDGE, PATH))


def _methods_table(
    outcomes: Mapping[str, Sequence[Mapping[str, Outcome]]], web: Mapping[str, Outcome]
) -> str:
    published = [f"{edge:.3f} / {path:.3f}" for edge, path in zip(*PUBLISHED.values(), strict=True)]
    rows: list[list[Cell]] = [
        [
            method,
            *(_both([found[method] for found in members]) for members in outcomes.values()),
            f"{web[method].scores().average(EDGE):.3f}",
            reported,
        ]
        for method, reported in zip(METHODS, [*published, None], strict=True)
    ]
    return markdown_table(["edge / path", *VARIANTS, "Urho3D (edge)", "the paper, on Apple's forum"], rows)


def _communities_table(names: Sequence[str], outcomes: Mapping[str, Sequence[Mapping[str, Outcome]]]) -> str:
    rows: list[list[Cell]] = []
    for name, *variants in zip(names, *outcomes.values(), strict=True):
        errors = (f"{calibration_error(*found['default'].calibration()):.3f}" for found in variants)
        rows.append([name, *(_both([found["default"]]) for found in variants), " / ".join(errors)])
    return markdown_table(["edge / path", *VARIANTS, "calibration error in each"], rows)


def _edges_table(trials: Mapping[str, Sequence[Trial]], model: ReplyModel) -> str:
    weights = model.default.weights * (np.arange(len(model.default.weights)) < len(NODE_FEATURES))
    models = replace(model, default=replace(model.default, weights=weights)), model
    rows: list[list[Cell]] = []
    for recorded, share in (("none", 0.0), ("half", 0.5)):
        for variant, members in trials.items():
            parts = [_hidden_links(trial, models, share) for trial in members]
            # Weighted so that the mean is that of the communities' micro averages.
            counts = np.concatenate([part[0] / part[0].sum() for part in parts])
            off, on = np.concatenate([part[1:] / part[0] for part in parts], axis=1)
            low, high = bootstrap_interval(on - off, counts)
            before, after = (float(np.average(side, weights=counts)) for side in (off, on))
            rows.append(
                [recorded, variant, before, after, f"{after - before:+.4f} ({low:+.4f} to {high:+.4f})"]
            )
    return markdown_table(["links recorded", "posts", "edges off", "edges on", "gain (95% interval)"], rows)


def _hidden_links(trial: Trial, models: Sequence[ReplyModel], recorded: float) -> np.ndarray:
    """[1 + models, threads] the links left hidden when a share is recorded; each model's right ones."""
    random, truths, parts = np.random.default_rng(0), iter(trial.truths), []
    for batch in batches(trial.threads, LANGUAGE):
        evidence = ReplyEvidence.of(batch, models[0].lexicon)
        local = np.concatenate([next(truths) for _ in batch.threads])
        truth = local + evidence.turns.roots
        given = (random.random(len(truth)) < recorded) & (local != NO_POST) & (truth < np.arange(len(truth)))
        clamped, hidden = np.where(given, truth, evidence.cited).astype(np.int32), ~given & (local != NO_POST)
        right = (choose_parents(batch, evidence, model, "default", clamped)[0] == truth for model in models)
        parts.append([np.bincount(evidence.turns.threads, hidden & chosen) for chosen in (True, *right)])
    counts = np.concatenate(parts, axis=1)
    return counts[:, counts[0] > 0]
