"""Judged queries, given or derived, and `train search`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from threadseek.evaluation.measures import per_query
from threadseek.evaluation.outside import (
    File,
    GivenQrels,
    GivenQueries,
    GivenRun,
    as_path,
    as_qrels,
    as_queries,
    as_run,
)
from threadseek.evaluation.search.derived import DerivedJudgments, derive_judgments
from threadseek.evaluation.search.judged import FOLDS, Judged, fitting_unit, scratch_index
from threadseek.evaluation.search.tuning import Tuner
from threadseek.evaluation.statistics import paired_randomisation
from threadseek.evaluation.trec import write_qrels, write_queries
from threadseek.forum.archive.reader import Archive
from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.engine import Engine
from threadseek.indexer.model import SEARCH, load_search_model
from threadseek.learning.model_file import Seen
from threadseek.search.methods import Unit, check_choices

FEWEST_TRAINING_QUERIES = 4 * FOLDS


@dataclass(frozen=True, slots=True)
class Task:
    """Unless given, queries and judgments are derived from the archive's links."""

    queries: GivenQueries | None = None
    qrels: GivenQrels | None = None
    unit: Unit | None = None  # None: as the judgments' ids say
    relevance_level: int = 1
    rerank: GivenRun | None = None
    whole_questions: bool = False  # rather than titles, for derived queries
    write_to: File | None = None

    def __post_init__(self) -> None:
        check_choices(unit=self.unit or "threads")
        if (self.queries is None) != (self.qrels is None):
            raise ThreadseekError(
                "Give both --queries and --qrels, or neither to derive them from the archive's links."
            )
        if self.queries is not None and (self.write_to or self.whole_questions):
            raise ThreadseekError(
                "--write and --questions are for derived queries: leave out --queries and --qrels."
            )
        if self.rerank is not None and self.queries is None:
            raise ThreadseekError("--rerank needs --queries and --qrels.")


@dataclass(frozen=True, slots=True)
class Prepared:
    judged: Judged
    others: list[Judged]  # the same derived questions in other forms, to train on
    warnings: list[str]
    unindexed: Collection[str] = ()  # the threads that the queries came from


@contextmanager
def prepare(settings: Settings, engine: Engine, task: Task) -> Iterator[Prepared]:
    index = engine.open()
    if task.queries is not None and task.qrels is not None:
        queries, qrels = as_queries(task.queries), as_qrels(task.qrels)
        asked_in, judged_in = as_path(task.queries) or "queries", as_path(task.qrels) or "qrels"
        unit, warnings = fitting_unit(index, qrels, task.unit, judged_in)
        judged = Judged.of(index, queries, qrels, unit, task.relevance_level)
        if not judged.queries:
            raise ThreadseekError(f"None of the query ids in {asked_in} is judged in {judged_in}.")
        if unasked := len(qrels) - len(judged.queries):
            warnings.append(f"{unasked} judged queries are not in {asked_in}, and count as zero.")
        given = None if task.rerank is None else as_run(task.rerank, "rerank")
        yield Prepared(replace(judged, given=given), [], warnings)
        return
    with Archive.open(settings.data_folder) as archive:
        derived = derive_judgments(archive, engine)
    if task.write_to:
        _write(derived, Path(task.write_to))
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
        yield Prepared(sets[0], sets[1:], [], derived.titles)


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


def _write(derived: DerivedJudgments, folder: Path) -> None:
    for name, queries in (("queries.tsv", derived.titles), ("questions.tsv", derived.questions)):
        with replacing(folder / name) as file:
            write_queries(queries, file)
    for name, qrels in (("threads.qrels", derived.threads), ("posts.qrels", derived.posts)):
        with replacing(folder / name) as file:
            write_qrels(qrels, file)
