"""`evaluate search`: our rankers and outside ones, on the same judged queries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from threadseek.evaluation.comparison import compare_runs
from threadseek.evaluation.measures import measure_name
from threadseek.evaluation.outside import GivenRun, Ranking, as_path, choose_methods, data_files, run_of
from threadseek.evaluation.report import Provenance, Report
from threadseek.evaluation.search.experiment import Prepared, Task, prepare
from threadseek.evaluation.search.judged import Judged, scratch_index
from threadseek.evaluation.training_data import TrainingData
from threadseek.evaluation.trec import Run
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.engine import Engine
from threadseek.indexer.model import SEARCH
from threadseek.search.methods import RANKERS
from threadseek.search.runs import thread_places, threads_holding
from threadseek.search.snapshot import Snapshot

SearchMethod = GivenRun | Callable[[str], Ranking]  # a function gets a query's text

# Table 9 of Wang et al. (2011): the dialogue model over the trees of these methods of reconstruction.
PAPER_TREES = {
    "dialogue, chain": "last",
    "dialogue, Ranking SVM": "ranking-svm",
    "dialogue, threadCRF": "paper",
}
GIVEN_ORDER = "given order"
DERIVED = "Queries and judgments come from the archive's links; the asking threads were not indexed."


def evaluate(
    settings: Settings,
    engine: Engine,
    *,
    methods: Sequence[str] = (),
    own: Mapping[str, SearchMethod] = {},
    baseline: str | None = None,
    measures: Sequence[str] = (),
    trees: bool = False,
    keep_seen: bool = False,
    **judgments: Any,
) -> Report:
    """`judgments` are the fields of a Task. The default ranker is always among the methods."""
    task, measures = Task(**judgments), [measure_name(name) for name in measures]
    asked = [methods] if isinstance(methods, str) else list(methods or (() if own else ("post", "dialogue")))
    own = {**own, GIVEN_ORDER: {}} if task.rerank is not None else own
    chosen, baseline = choose_methods(RANKERS, asked, own, baseline)
    rankers = list(dict.fromkeys([*(name for name in chosen if name not in asked), *asked, "default"]))
    baseline = baseline or next(iter([*own, *rankers]))
    with prepare(settings, engine, task) as prepared:
        judged, fitted_on = prepared.judged, SEARCH.seen(settings.models_folder)
        forms = [item for each in (judged, *prepared.others) for item in each.queries.items()]
        seen = {query for query, text in forms if query in judged.queries and fitted_on.has_query(text)}
        # The language models' smoothing is fitted too.
        fitted = [name for name in (*rankers, *(PAPER_TREES if trees else ())) if name != "bm25"]
        training = TrainingData.of(dict.fromkeys(fitted, seen), len(judged.queries), "queries", keep_seen)
        if training.left_out:
            qrels = {query: grades for query, grades in judged.qrels.items() if query not in seen}
            judged = replace(judged.only(qrels), qrels=qrels)
        runs = {name: run_of(method, name, judged.queries.items()) for name, method in own.items()}
        if judged.given is not None:
            runs[GIVEN_ORDER] = {query: list(names) for query, names in judged.given.items()}
        warnings = [*prepared.warnings, *_strangers(judged, runs)]
        with progress("Running", len(rankers), "rankers") as advance:
            for name in rankers:
                runs[name] = judged.run(ranker=name)
                advance(1)
        if trees:
            runs.update(_over_trees(settings, judged, prepared))
        options = {"unit": judged.unit, "trees": trees, "keep_seen": keep_seen}
        report = compare_runs(
            runs,
            judged.qrels,
            judged.queries,
            baseline=baseline,
            measures=measures,
            relevance_level=task.relevance_level,
            describe=_Describer(judged),
            provenance=_provenance(settings, task, judged, own, options),
            system=None if baseline in own else next((name for name in own if name != GIVEN_ORDER), None),
        )
    origin = [DERIVED] if task.qrels is None else []
    report.summary = " ".join([f"Ranking {judged.unit}.", report.summary, *origin, *warnings])
    training.disclose(report, baseline)
    return report


def _over_trees(settings: Settings, judged: Judged, prepared: Prepared) -> Iterator[tuple[str, Run]]:
    words_only = msgspec.structs.replace(judged.index.manifest, space=None)
    for name, method in PAPER_TREES.items():
        with scratch_index(settings, words_only, Variation(prepared.unindexed, method)) as index:
            yield name, replace(judged, index=index).run(ranker="dialogue")


def _provenance(
    settings: Settings, task: Task, judged: Judged, own: Mapping[str, object], options: dict[str, Any]
) -> Provenance:
    manifest = judged.index.manifest
    read = {"queries": judged.queries, "qrels": judged.qrels, "rerank": judged.given}
    data = data_files({name: as_path(getattr(task, name)) or value for name, value in read.items()}, own)
    data["archive"] = f"{manifest.archive_id}, revision {manifest.revision}, {manifest.posts} posts"
    options |= {
        "relevance_level": task.relevance_level,
        "judgments": "derived" if task.qrels is None else "given",
        "whole_questions": task.whole_questions,
        "smoothing": manifest.model.mixture()._asdict(),
    }
    models = {"replies, answers and search": manifest.fingerprint}
    return Provenance.of(settings, options, models=models, data=data)


class _Describer:
    """A result's id with its thread's title."""

    def __init__(self, judged: Judged) -> None:
        self._snapshot, self._everything = Snapshot(judged.index), judged.index.everything()
        self._places = thread_places(self._everything, judged.unit)

    def __call__(self, name: str) -> str:
        found = self._snapshot.summaries(threads_holding(self._everything, self._places, [name]))
        return found[0].title if found else "(not in the archive)"


def _strangers(judged: Judged, runs: Mapping[str, Mapping[str, Sequence[str]]]) -> Iterator[str]:
    """Warnings about runs whose ids match nothing, and would otherwise score a silent zero."""
    places = thread_places(judged.index.everything(), judged.unit) if runs else {}
    for name, run in runs.items():
        if not run.keys() & judged.qrels.keys():
            raise ThreadseekError(f"{name}: none of its query ids matches a judged query.")
        ids = {found for ranking in run.values() for found in ranking}
        unknown = sum(stable_hash(found) not in places for found in ids)
        if unknown == len(ids):
            raise ThreadseekError(f"{name}: none of its ids matches one of the archive's {judged.unit}.")
        if unknown:
            yield f"{name}: {unknown} of {len(ids)} ids match nothing in the index."
