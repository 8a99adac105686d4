"""`evaluate search` and `train search`: judged queries, given or derived, and what to do with them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from threadseek.evaluation.comparison import compare_runs
from threadseek.evaluation.measures import per_query
from threadseek.evaluation.report import Provenance, Report
from threadseek.evaluation.search.derived import DerivedJudgments, derive_judgments
from threadseek.evaluation.search.judged import FOLDS, Judged, fitting_unit, scratch_index
from threadseek.evaluation.search.tuning import Tuner
from threadseek.evaluation.statistics import paired_randomisation
from threadseek.evaluation.trec import read_qrels, read_queries, read_run, write_qrels, write_queries
from threadseek.forum.archive.reader import Archive
from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.engine import Engine
from threadseek.indexer.model import SEARCH, load_search_model
from threadseek.learning.model_file import Seen
from threadseek.search.rank.baselines import BASELINES
from threadseek.search.runs import Unit, thread_places, threads_holding
from threadseek.search.snapshot import Snapshot

FEWEST_TRAINING_QUERIES = 4 * FOLDS


@dataclass(frozen=True, slots=True)
class Task:
    """Without files, queries and judgments are derived from the archive's links."""

    queries: Path | None = None
    qrels: Path | None = None
    unit: Unit | None = None  # None: as the judgments' ids say
    level: int = 1
    rerank: Path | None = None
    whole_questions: bool = False  # rather than titles, for derived queries
    write_to: Path | None = None


@dataclass(frozen=True, slots=True)
class Prepared:
    judged: Judged
    others: list[Judged]  # the same derived questions in other forms, to train on
    warnings: list[str]


@contextmanager
def prepare(settings: Settings, engine: Engine, task: Task) -> Iterator[Prepared]:
    index = engine.open()
    if task.queries and task.qrels:
        queries, qrels = read_queries(task.queries), read_qrels(task.qrels)
        unit, warnings = fitting_unit(index, qrels, task.unit, task.qrels)
        judged = Judged.of(index, queries, qrels, unit, task.level)
        if not judged.queries:
            raise ThreadseekError(f"None of the query ids in {task.queries} is judged in {task.qrels}.")
        if unasked := len(qrels) - len(judged.queries):
            warnings.append(f"{unasked} judged queries are not in {task.queries}, and count as zero.")
        yield Prepared(replace(judged, given=read_run(task.rerank)) if task.rerank else judged, [], warnings)
        return
    with Archive.open(settings.data_folder) as archive:
        derived = derive_judgments(archive, engine)
    if task.write_to:
        _write(derived, task.write_to)
    unit = task.unit or "threads"
    if unit != "threads" and not derived.posts:
        raise ThreadseekError("Too few links: none names a reply, so only threads can be judged.")
    with scratch_index(settings, index.manifest, Variation(without_threads=derived.titles)) as scratch:
        forms = (
            (derived.questions, derived.titles)
            if task.whole_questions
            else (derived.titles, derived.questions)
        )
        sets = [Judged.of(scratch, form, derived.threads, "threads") for form in forms]
        if derived.posts:
            by_post = Judged.of(scratch, forms[0], derived.posts, "posts" if unit == "threads" else unit)
            sets.insert(2 if unit == "threads" else 0, by_post)
        yield Prepared(sets[0], sets[1:], [])


def evaluate(
    settings: Settings,
    task: Task,
    prepared: Prepared,
    rankers: Sequence[str],
    run_files: Sequence[Path],
    baseline: str | None,
    measures: Sequence[str],
) -> Report:
    judged, manifest = prepared.judged, prepared.judged.index.manifest
    outside = {_run_name(file, run_files): read_run(file) for file in run_files}
    if judged.given is not None:
        outside["given order"] = {query: list(names) for query, names in judged.given.items()}
    names = list(dict.fromkeys([*rankers, "default"]))
    baseline = baseline or next(iter([*outside, *names]))
    baseline = baseline if baseline in (*outside, *names) else Path(baseline).name
    if baseline not in (*outside, *names):
        raise ThreadseekError(
            f"The baseline must be one of the compared systems: {', '.join([*outside, *names])}."
        )
    warnings = [*prepared.warnings, *_strangers(judged, outside)]
    runs = dict(outside)
    with progress("Running", len(names), "rankers") as advance:
        for name in names:
            runs[name] = judged.run(ranker=name)
            advance(1)
    files = [file for file in (task.queries, task.qrels, task.rerank, *run_files) if file]
    options = {
        "unit": judged.unit,
        "relevance_level": task.level,
        "judgments": "given" if task.qrels else "derived",
    }
    data: dict[str, Path | str] = {file.name: file for file in files}
    data["archive"] = f"{manifest.archive_id}, revision {manifest.revision}, {manifest.posts} posts"
    provenance = Provenance.of(
        settings,
        options | {"whole_questions": task.whole_questions, "smoothing": manifest.model.mixture()._asdict()},
        models={"replies, answers and search": manifest.fingerprint},
        data=data,
    )
    report = compare_runs(
        runs,
        judged.qrels,
        judged.queries,
        baseline=baseline,
        measures=measures,
        relevance_level=task.level,
        describe=_Describer(judged),
        provenance=provenance,
    )
    origin = (
        ""
        if task.qrels
        else "Queries and judgments come from the archive's links; the asking threads were not indexed."
    )
    report.summary = " ".join(filter(None, [f"Ranking {judged.unit}.", report.summary, origin, *warnings]))
    return report


@dataclass(frozen=True, slots=True)
class Training:
    queries: int
    current_map: float
    tuned_map: float  # held out
    p_value: float
    kept: bool


def train(settings: Settings, prepared: Prepared) -> Training:
    """Keep a model fitted to all the queries if the cross-validated MAP beats the current model's."""
    judged = prepared.judged.only(prepared.judged.queries)
    folds = judged.folds()
    if len(judged.queries) < FEWEST_TRAINING_QUERIES or len(folds) < FOLDS:
        raise ThreadseekError(
            f"Too few judged queries to train on: there are {len(judged.queries)}, "
            f"and {FEWEST_TRAINING_QUERIES} about at least {FOLDS} different threads are needed."
        )
    tuner = Tuner([judged, *prepared.others], load_search_model())
    current, tuned = (
        per_query(run, judged.qrels, ["MAP"], judged.level)["MAP"]
        for run in (judged.run(), tuner.cross_validate(folds, [judged])[0])
    )
    kept = bool(tuned.mean() > current.mean())
    if kept:
        seen = Seen.of(
            queries=(text for each in (judged, *prepared.others) for text in each.queries.values())
        )
        SEARCH.save_own(settings.models_folder, tuner.fit(), seen, settings.language)
    return Training(
        len(current), float(current.mean()), float(tuned.mean()), paired_randomisation(tuned, current), kept
    )


class _Describer:
    """A result's id with its thread's title."""

    def __init__(self, judged: Judged) -> None:
        self._snapshot, self._everything = Snapshot(judged.index), judged.index.everything()
        self._places = thread_places(self._everything, judged.unit)

    def __call__(self, name: str) -> str:
        found = self._snapshot.summaries(threads_holding(self._everything, self._places, [name]))
        return found[0].title if found else "(not in the archive)"


def _run_name(file: Path, files: Sequence[Path]) -> str:
    unique = sum(other.name == file.name for other in files) == 1 and file.name not in (
        *BASELINES,
        "default",
        "words",
    )
    return file.name if unique else str(file.resolve())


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


def _write(derived: DerivedJudgments, folder: Path) -> None:
    for name, queries in (("queries.tsv", derived.titles), ("questions.tsv", derived.questions)):
        with replacing(folder / name) as file:
            write_queries(queries, file)
    for name, qrels in (("threads.qrels", derived.threads), ("posts.qrels", derived.posts)):
        with replacing(folder / name) as file:
            write_qrels(qrels, file)
