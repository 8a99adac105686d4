"""evaluate search and train search."""

from pathlib import Path
from typing import Any

import click

import threadseek
from threadseek.cli.common import EXISTING_FILE, Command, current_forum, json_option, print_json
from threadseek.cli.reporting import emit, outside_options, report_options
from threadseek.cli.searching import unit_of, unit_options
from threadseek.forum.errors import ThreadseekError
from threadseek.search.methods import RANKERS


def _judgment_options(command: Command) -> Command:
    for option in (
        click.option(
            "--questions", "whole_questions", is_flag=True, help="Derive whole questions, not titles."
        ),
        click.option("--relevance-level", type=int, default=1, help="The lowest grade that is relevant."),
        click.option("--qrels", type=EXISTING_FILE, help="Judgments, as TREC or BEIR."),
        click.option("--queries", type=EXISTING_FILE, help="TSV, TREC topics or BEIR JSON Lines."),
    ):
        command = option(command)
    return command


def _check_usage(judgments: dict[str, Any]) -> None:
    from threadseek.evaluation.search.experiment import Task

    try:
        Task(**judgments)
    except ThreadseekError as error:
        raise click.UsageError(str(error)) from error


@click.command()
@click.argument("listed_runs", metavar="[RUN]...", nargs=-1, type=EXISTING_FILE)
@_judgment_options
@unit_options
@click.option(
    "--ranker",
    "rankers",
    type=click.Choice(RANKERS),
    multiple=True,
    help="Repeatable.  [default: post, dialogue]",
)
@outside_options("A TREC run to compare.")
@click.option("--rerank", type=EXISTING_FILE, metavar="RUN", help="Rank only this run's candidates.")
@click.option("--baseline", help="The ranker or run file to test against.  [default: the first]")
@click.option(
    "--measure",
    "measures",
    multiple=True,
    help="MAP, P@k, nDCG@k, MRR, recall@k, bpref, judged@k or SemEval-MAP. Repeatable.",
)
@click.option(
    "--write",
    "write_to",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save derived queries and judgments in this folder.",
)
@click.option("--trees", is_flag=True, help="Also compare the dialogue model over each kind of reply tree.")
@report_options
def evaluate_search(
    listed_runs: tuple[Path, ...],
    run_files: tuple[Path, ...],
    posts: bool,
    answers: bool,
    rankers: tuple[str, ...],
    baseline: str | None,
    measures: tuple[str, ...],
    trees: bool,
    keep_seen: bool,
    as_json: bool,
    report_file: Path | None,
    **options: Any,
) -> None:
    """Compare rankers and TREC runs. The default ranker is always among them.

    With no queries and judgments, a question that was answered with a link to an older thread is a query.
    """
    from threadseek.evaluation.outside import named_runs

    _check_usage(options)
    forum = current_forum()
    report = threadseek.evaluate(
        "search",
        forum,
        unit=unit_of(posts, answers) if posts or answers else None,
        methods=rankers,
        own=named_runs(listed_runs + run_files, RANKERS),
        baseline=baseline,
        measures=[name for measure in measures for name in measure.split(",")],
        trees=trees,
        keep_seen=keep_seen,
        **options,
    )
    emit(report, forum.settings, as_json, report_file)


@click.command()
@_judgment_options
@json_option
def train_search(as_json: bool, **options: Any) -> None:
    """Tune the smoothing and the ranker to this forum, and keep them if held-out queries gain."""
    from threadseek.evaluation.search import experiment as relevance
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.pipeline import refresh_index

    _check_usage(options)
    forum = current_forum()
    refresh_index(forum.settings)  # with any vectors it lacks, so that the ranker that will serve is fitted
    task, settings, engine = relevance.Task(**options), forum.settings, forum.searcher.engine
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
