"""answers, evaluate answers and train answers."""

import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from threadseek.cli.common import EXISTING_FILE, current_settings, read_threads
from threadseek.cli.reporting import emit, report_options
from threadseek.forum.errors import InputError
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings
from threadseek.qa.methods import METHODS

if TYPE_CHECKING:
    from threadseek.forum.thread import Thread
    from threadseek.qa.features.authors import AuthorRecords

METHOD = click.Choice(METHODS, case_sensitive=False)
MAX_TRAINING_POSTS = 40_000


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--method", type=METHOD, default="default", show_default=True)
def answers(file: Path, method: str) -> None:
    """Rank the replies of each thread in a post file as answers.

    Prints a TREC run with the thread id as the query. An accepted post comes first. Needs no archive.
    """
    from threadseek.evaluation.trec import write_run
    from threadseek.forum.batch import batches
    from threadseek.qa.features.authors import AuthorRecords
    from threadseek.qa.model import load_answer_model
    from threadseek.qa.rank import rank_answers, ranked_ids
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.reconstruct import reconstruct

    settings = current_settings()
    posts, threads = read_threads(file, settings)
    authors = AuthorRecords.of_threads(threads)
    reply_model, model = load_reply_model(settings.models_folder), load_answer_model(settings.models_folder)
    run: dict[str, list[str]] = {}
    with progress("Ranking answers", len(posts)) as advance:
        for batch in batches(threads, settings.language):
            verdicts = rank_answers(batch, reconstruct(batch, reply_model), authors, model, method)
            run.update(ranked_ids(batch, verdicts.ranks))
            advance(len(batch.posts))
    write_run(run, sys.stdout.buffer, f"threadseek-{method}")
    sys.stdout.buffer.flush()


@click.command()
@click.argument("file", type=EXISTING_FILE, required=False)
@click.option("--qrels", "qrels_file", type=EXISTING_FILE, help="Judgments.  [default: the accepted marks]")
@click.option("--method", "methods", type=METHOD, multiple=True, help="May be repeated.  [default: all]")
@click.option("--baseline", type=METHOD, help="The method to test the others against.  [default: structure]")
@click.option(
    "--relevance-level", type=click.IntRange(1), help="An answer's least grade.  [default: the highest]"
)
@click.option("--trees", is_flag=True, help="Also compare equation 10 over each kind of reply tree.")
@report_options
def evaluate_answers(
    file: Path | None,
    qrels_file: Path | None,
    methods: tuple[str, ...],
    baseline: str | None,
    relevance_level: int | None,
    trees: bool,
    as_json: bool,
    report_file: Path | None,
) -> None:
    """Hide the accepted marks of a post file, or of the archive, and see how well each method finds them."""
    from threadseek.evaluation.answers.comparison import Judgments, Trial, report_on
    from threadseek.evaluation.report import Provenance
    from threadseek.evaluation.trec import read_qrels
    from threadseek.qa.features.authors import AuthorRecords
    from threadseek.qa.model import ANSWERS, load_answer_model
    from threadseek.recon.model import REPLIES, load_reply_model

    settings = current_settings()
    qrels = read_qrels(qrels_file) if qrels_file else None
    data: dict[str, Path | str] = {path.name: path for path in (file, qrels_file) if path}
    if file:
        threads = read_threads(file, settings)[1]
        authors = AuthorRecords.of_threads(threads)
    else:
        threads, authors, data["archive"] = _labelled_in_archive(settings, qrels)
    judgments = Judgments.of(threads, qrels, relevance_level)
    if not judgments.qrels:
        source = file or "the archive"
        if qrels_file:
            raise InputError(
                qrels_file,
                f"judges no thread of {source} with two replies; write lines as: thread_id 0 post_id grade",
            )
        raise InputError(
            source, "no thread with two replies has an accepted post; give judgments with --qrels"
        )

    chosen = [method for method in METHODS if method in (*(methods or METHODS), baseline)]
    baseline = baseline or ("structure" if "structure" in chosen else chosen[0])
    folder = settings.models_folder
    models = load_reply_model(folder), load_answer_model(folder)
    trial = Trial.run(
        threads, judgments, models, chosen, authors=authors, language=settings.language, paper_trees=trees
    )
    report = report_on(trial, chosen, baseline)
    files = {"replies": REPLIES.in_use(folder), "answers": ANSWERS.shipped}
    if models[1].adaptation:
        files["own answers"] = ANSWERS.own(folder)
        report.summary += (
            " The default was adapted to the archive's marks, and looks too good on those threads."
        )
    options = {"methods": chosen, "baseline": baseline, "relevance_level": judgments.level}
    report.provenance = Provenance.of(settings, options, models=files, data=data)
    emit(report, settings, as_json, report_file)


@click.command()
def train_answers() -> None:
    """Adapt the answer model to the archive's accepted marks.

    The result is kept only if it ranks held-out threads better than the shipped model, and the index is
    then rebuilt.
    """
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.forum.batch import analyse
    from threadseek.learning.model_file import Seen
    from threadseek.learning.splits import sample
    from threadseek.pipeline import refresh_index
    from threadseek.qa.model import ANSWERS, load_answer_model
    from threadseek.qa.train.adapting import MIN_THREADS, adapt, is_contested
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.reconstruct import reconstruct

    settings = current_settings()
    marked, authors, _ = _labelled_in_archive(settings, None)
    threads = sample((thread for thread in marked if is_contested(thread.posts)), MAX_TRAINING_POSTS)
    if len(threads) < MIN_THREADS:
        click.echo(
            f"Training needs {MIN_THREADS} threads with an accepted reply and another one. "
            f"The archive has {len(threads)}. Nothing was changed."
        )
        return
    batch = analyse(threads, settings.language)
    trees = reconstruct(batch, load_reply_model(settings.models_folder))
    attempt = adapt(batch, trees, authors, load_answer_model())
    with writer_lock(settings):
        ANSWERS.discard_unusable(settings.models_folder)
        if attempt.better:
            arrays = attempt.adaptation.to_arrays()
            ANSWERS.save_own(settings.models_folder, arrays, Seen.of(threads), settings.language)
        refresh_index(settings)
    click.echo(str(attempt))


def _labelled_in_archive(
    settings: Settings, qrels: Container[str] | None
) -> tuple[list["Thread"], "AuthorRecords", str]:
    """The judged or marked threads, the whole archive's records of authors, and its revision."""
    from threadseek.forum.archive.reader import Archive
    from threadseek.qa.features.authors import AuthorRecords

    labelled = []

    def remembering(threads: Iterator["Thread"]) -> Iterator["Thread"]:
        for thread in threads:
            if thread.thread_id in qrels if qrels else any(post.accepted for post in thread.posts):
                labelled.append(thread)
            yield thread

    with Archive.open(settings.data_folder) as archive:
        authors = AuthorRecords.of_threads(remembering(archive.threads()))
        return labelled, authors, f"revision {archive.revision}"
