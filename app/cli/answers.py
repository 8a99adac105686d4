"""answers, evaluate answers and train answers."""

import sys
from pathlib import Path
from typing import Any

import click

import threadseek
from threadseek.cli.common import EXISTING_FILE, current_forum, current_settings
from threadseek.cli.reporting import emit, outside_options, report_options
from threadseek.qa.methods import METHODS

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

    ranked = threadseek.rank_answers(file, method, settings=current_settings())
    write_run(
        ((thread.thread_id, thread.scores) for thread in ranked), sys.stdout.buffer, f"threadseek-{method}"
    )
    sys.stdout.buffer.flush()


@click.command()
@click.argument("file", type=EXISTING_FILE, required=False)
@click.option("--qrels", type=EXISTING_FILE, help="Judgments.  [default: the accepted marks]")
@click.option("--method", "methods", type=METHOD, multiple=True, help="May be repeated.  [default: all]")
@outside_options("A TREC run to compare, with the thread id as the query.")
@click.option("--baseline", help="The method or run to test the others against.  [default: structure]")
@click.option(
    "--relevance-level", type=click.IntRange(1), help="An answer's least grade.  [default: the highest]"
)
@click.option("--trees", is_flag=True, help="Also compare equation 10 over each kind of reply tree.")
@report_options
def evaluate_answers(
    file: Path | None, run_files: tuple[Path, ...], as_json: bool, report_file: Path | None, **options: Any
) -> None:
    """Hide the accepted marks of a post file, or of the archive, and see how well each method finds them."""
    from threadseek.evaluation.outside import named_runs

    settings, own = current_settings(), named_runs(run_files, METHODS)
    report = threadseek.evaluate("answers", file or current_forum(), own=own, settings=settings, **options)
    emit(report, settings, as_json, report_file)


@click.command()
def train_answers() -> None:
    """Adapt the answer model to the archive's accepted marks.

    The result is kept only if it ranks held-out threads better than the shipped model, and the index is
    then rebuilt.
    """
    from threadseek.evaluation.answers.experiment import Labelled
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
    marked = Labelled.in_archive(settings)
    threads = sample((thread for thread in marked.threads if is_contested(thread.posts)), MAX_TRAINING_POSTS)
    if len(threads) < MIN_THREADS:
        click.echo(
            f"Training needs {MIN_THREADS} threads with an accepted reply and another one. "
            f"The archive has {len(threads)}. Nothing was changed."
        )
        return
    batch = analyse(threads, settings.language)
    trees = reconstruct(batch, load_reply_model(settings.models_folder))
    attempt = adapt(batch, trees, marked.authors, load_answer_model())
    with writer_lock(settings):
        ANSWERS.discard_unusable(settings.models_folder)
        if attempt.better:
            arrays = attempt.adaptation.to_arrays()
            ANSWERS.save_own(settings.models_folder, arrays, Seen.of(threads), settings.language)
        refresh_index(settings)
    click.echo(str(attempt))
