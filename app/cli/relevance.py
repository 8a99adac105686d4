"""evaluate search and train search."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from threadseek.cli.common import EXISTING_FILE, Command, current_settings, json_option, print_json
from threadseek.cli.reporting import emit, report_options
from threadseek.cli.searching import RANKERS, open_searcher, unit_of, unit_options

if TYPE_CHECKING:
    from threadseek.evaluation.search.experiment import Task

MEASURES = ("MAP", "P@1", "P@10", "nDCG@10", "MRR", "recall@100")


def _judgment_options(command: Command) -> Command:
    for option in (
        click.option(
            "--questions", "whole_questions", is_flag=True, help="Derive whole questions, not titles."
        ),
        click.option(
            "--relevance-level", "level", type=int, default=1, help="The lowest grade that is relevant."
        ),
        click.option("--qrels", type=EXISTING_FILE, help="Judgments, as TREC or BEIR."),
        click.option("--queries", type=EXISTING_FILE, help="TSV, TREC topics or BEIR JSON Lines."),
    ):
        command = option(command)
    return command


def _task(**options: Any) -> "Task":
    from threadseek.evaluation.search.experiment import Task

    task = Task(**options)
    if bool(task.queries) != bool(task.qrels):
        raise click.UsageError(
            "Give both --queries and --qrels, or neither to derive them from the archive's links."
        )
    if task.queries and (task.write_to or task.whole_questions):
        raise click.UsageError(
            "--write and --questions are for derived queries: leave out --queries and --qrels."
        )
    if task.rerank and not task.queries:
        raise click.UsageError("--rerank needs --queries and --qrels.")
    return task


@click.command()
@click.argument("run_files", metavar="[RUN]...", nargs=-1, type=EXISTING_FILE)
@_judgment_options
@unit_options
@click.option(
    "--ranker",
    "rankers",
    type=click.Choice(RANKERS),
    multiple=True,
    help="Repeatable.  [default: post, dialogue]",
)
@click.option(
    "--run", "more_run_files", type=EXISTING_FILE, multiple=True, help="A TREC run to compare. Repeatable."
)
@click.option("--rerank", type=EXISTING_FILE, metavar="RUN", help="Rank only this run's candidates.")
@click.option("--baseline", help="The ranker or run file to test against.  [default: the first]")
@click.option(
    "--measure", "measures", multiple=True, help="MAP, P@k, nDCG@k, MRR, recall@k or SemEval-MAP. Repeatable."
)
@click.option(
    "--write",
    "write_to",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save derived queries and judgments in this folder.",
)
@report_options
def evaluate_search(
    run_files: tuple[Path, ...],
    more_run_files: tuple[Path, ...],
    posts: bool,
    answers: bool,
    rankers: tuple[str, ...],
    baseline: str | None,
    measures: tuple[str, ...],
    as_json: bool,
    report_file: Path | None,
    **options: Any,
) -> None:
    """Compare rankers and TREC runs. The default ranker is always among them.

    With no queries and judgments, a question that was answered with a link to an older thread is a query.
    """
    from threadseek.evaluation.measures import measure_name
    from threadseek.evaluation.search import experiment as relevance

    task = _task(unit=unit_of(posts, answers) if posts or answers else None, **options)
    names = [measure_name(name) for measure in measures or MEASURES for name in measure.split(",")]
    files, settings = run_files + more_run_files, current_settings()
    rankers = rankers or (() if files else ("post", "dialogue"))
    if baseline in RANKERS:
        rankers = (baseline, *rankers)
    with relevance.prepare(settings, open_searcher().engine, task) as prepared:
        report = relevance.evaluate(settings, task, prepared, rankers, files, baseline, names)
    emit(report, settings, as_json, report_file)


@click.command()
@_judgment_options
@json_option
def train_search(as_json: bool, **options: Any) -> None:
    """Tune the smoothing and the ranker to this forum, and keep them if held-out queries gain."""
    from threadseek.evaluation.search import experiment as relevance
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.pipeline import refresh_index

    task, settings, engine = _task(**options), current_settings(), open_searcher().engine
    with writer_lock(settings):
        with relevance.prepare(settings, engine, task) as prepared:
            for warning in prepared.warnings:
                click.echo(warning, err=True)
            training = relevance.train(settings, prepared)
        refresh_index(settings)
    if as_json:
        print_json(training)
        return
    gain = training.tuned_map - training.current_map
    click.echo(
        f"MAP on {training.queries} queries: {training.current_map:.4f} now, "
        f"{training.tuned_map:.4f} tuned and held out in 5 folds "
        f"(gain {gain:+.4f}, p = {training.p_value:.3f})."
    )
    click.echo("Kept the tuned model." if training.kept else "No held-out gain, so the current model stays.")
