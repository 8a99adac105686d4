"""`evaluate answers`: which threads are judged, and which methods rank their replies."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from threadseek.evaluation.answers.comparison import OF_THE_DEFAULT, Judgments, Trial, report_on
from threadseek.evaluation.outside import (
    GivenQrels,
    GivenRun,
    Ranking,
    as_path,
    as_qrels,
    choose_methods,
    data_files,
    run_of,
)
from threadseek.evaluation.report import Provenance, Report
from threadseek.evaluation.training_data import TrainingData
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import InputError
from threadseek.forum.importers.given_posts import Posts, read_threads, source_name
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings
from threadseek.forum.thread import Thread
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.methods import METHODS
from threadseek.qa.model import ANSWERS, load_answer_model
from threadseek.recon.model import REPLIES, load_reply_model

AnswerMethod = GivenRun | Callable[[list[Post]], Ranking]  # a function gets a thread's posts in order


@dataclass(frozen=True, slots=True)
class Labelled:
    threads: list[Thread]
    authors: AuthorRecords  # of the whole forum
    source: str
    data: dict[str, Path | str]  # for the report's provenance

    @classmethod
    def of_posts(cls, posts: Posts, settings: Settings) -> "Labelled":
        given, threads = read_threads(posts, settings.importing)
        data = data_files({"posts": as_path(posts) or given})
        return cls(threads, AuthorRecords.of_threads(threads), source_name(posts), data)

    @classmethod
    def in_archive(cls, settings: Settings, judged: Container[str] | None = None) -> "Labelled":
        """The judged threads, or else the marked ones."""
        labelled = []

        def remembering(threads: Iterator[Thread]) -> Iterator[Thread]:
            for thread in threads:
                if thread.thread_id in judged if judged else any(post.accepted for post in thread.posts):
                    labelled.append(thread)
                yield thread

        with Archive.open(settings.data_folder) as archive:
            authors = AuthorRecords.of_threads(remembering(archive.threads()))
            return cls(labelled, authors, "the archive", {"archive": f"revision {archive.revision}"})


def evaluate(
    settings: Settings,
    posts: Posts | None,
    *,
    qrels: GivenQrels | None = None,
    methods: Sequence[str] = (),
    own: Mapping[str, AnswerMethod] = {},
    baseline: str | None = None,
    relevance_level: int | None = None,
    trees: bool = False,
    keep_seen: bool = False,
) -> Report:
    """Without posts, the archive's."""
    chosen, baseline = choose_methods(METHODS, methods or METHODS, own, baseline)
    baseline = baseline or ("structure" if "structure" in chosen else chosen[0])
    grades = None if qrels is None else as_qrels(qrels)
    labelled = Labelled.in_archive(settings, grades) if posts is None else Labelled.of_posts(posts, settings)
    judgments = Judgments.of(labelled.threads, grades, relevance_level)
    if not judgments.qrels and qrels is not None:
        cause = f"judges no thread of {labelled.source} with two replies"
        raise InputError(as_path(qrels) or "qrels", f"{cause}; write lines as: thread_id 0 post_id grade")
    if not judgments.qrels:
        cause = "no thread with two replies has an accepted post; give judgments with --qrels"
        raise InputError(labelled.source, cause)

    folder = settings.models_folder
    fitted_on = ANSWERS.seen(folder)
    threads = [thread for thread in labelled.threads if thread.thread_id in judgments.qrels]
    seen = {thread.thread_id for thread in threads if "default" in chosen and fitted_on.has_thread(thread)}
    training = TrainingData.of({"default": seen}, len(threads), "threads", keep_seen)
    if training.left_out:
        judgments.qrels = {key: judged for key, judged in judgments.qrels.items() if key not in seen}
        threads = [thread for thread in threads if thread.thread_id not in seen]

    runs = {name: run_of(method, name, map(_unmarked, threads)) for name, method in own.items()}
    models = load_reply_model(folder), load_answer_model(folder)
    trial = Trial.run(
        threads,
        judgments,
        models,
        chosen,
        authors=labelled.authors,
        language=settings.language,
        paper_trees=trees,
    )
    warnings = [warning for name, run in runs.items() for warning in trial.add(name, run)]
    report = report_on(trial, [*chosen, *own], baseline)
    training.disclose(report, baseline, OF_THE_DEFAULT)
    report.summary = " ".join([report.summary, *warnings])
    files = {"replies": REPLIES.in_use(folder), "answers": ANSWERS.shipped}
    if models[1].adaptation:
        files["own answers"] = ANSWERS.own(folder)
    options = {
        "methods": [*chosen, *own],
        "baseline": baseline,
        "relevance_level": judgments.level,
        "keep_seen": keep_seen,
    }
    data = labelled.data | data_files({"qrels": as_path(qrels) or grades}, own)
    report.provenance = Provenance.of(settings, options, models=files, data=data)
    return report


def _unmarked(thread: Thread) -> tuple[str, list[Post]]:
    return thread.thread_id, [replace(post, accepted=False) for post in deepcopy(thread.posts)]
