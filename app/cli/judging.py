"""`judge`."""

from contextlib import suppress
from pathlib import Path

import click

from threadseek.cli.common import EXISTING_FILE, current_forum
from threadseek.cli.searching import unit_of, unit_options
from threadseek.forum.errors import InputError
from threadseek.forum.settings import SiteSettings
from threadseek.search.methods import RANKERS

LOOPBACK = "127.0.0.1"


@click.command()
@click.argument("queries", type=EXISTING_FILE)
@click.argument("run_files", metavar="[RUN]...", nargs=-1, type=EXISTING_FILE)
@click.option(
    "--qrels",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    required=True,
    help="Where each grade is saved. What it already judges is skipped.",
)
@click.option("--start-from", type=EXISTING_FILE, help="Other judgments, to copy into --qrels first.")
@unit_options
@click.option(
    "--ranker",
    "rankers",
    type=click.Choice(RANKERS),
    multiple=True,
    help="Pool this one too. Repeatable.  [default: default, and bm25 if there is no RUN]",
)
@click.option("--depth", type=click.IntRange(1, 1000), default=10, show_default=True, help="From each run.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free port]")
def judge(
    queries: Path,
    run_files: tuple[Path, ...],
    qrels: Path,
    start_from: Path | None,
    posts: bool,
    answers: bool,
    rankers: tuple[str, ...],
    depth: int,
    port: int,
) -> None:
    """Grade the top results of several runs in a browser, blind to which run gave which.

    The page is served to this machine only.
    """
    from waitress.server import create_server

    from threadseek.evaluation.search.pool import Grades, pool
    from threadseek.evaluation.trec import read_qrels, read_queries, read_run
    from threadseek.judging import Judging, create_judging
    from threadseek.server import listen

    forum, unit, texts = current_forum(), unit_of(posts, answers), read_queries(queries)
    runs = {str(file): read_run(file) for file in run_files}
    grades = Grades(qrels, read_qrels(start_from) if start_from else {})
    snapshot = forum.searcher.snapshot()
    for name, run in runs.items():
        if not Judging.of(snapshot, texts, pool([run], texts, depth), unit, grades).items:
            cause = (
                f"it ranks none of the archive's {unit} for {queries}; check --posts, --answers and its ids"
            )
            raise InputError(name, cause)
    own = [
        {query: list(scores) for query, scores in forum.run(texts, unit, ranker=ranker, depth=depth)}
        for ranker in rankers or (["default"] if runs else ["default", "bm25"])
    ]
    pooled = pool([*runs.values(), *own], texts, depth)
    judging = Judging.of(snapshot, texts, pooled, unit, grades)
    if not pooled:
        raise InputError(queries, "nothing was found for these queries, so there is nothing to judge")
    if missing := len(pooled) - len(judging.items):
        click.echo(f"Left out, as they are not in the archive: {missing:,} results.", err=True)
    app, path = create_judging(judging, forum.searcher)
    with listen(SiteSettings(host=LOOPBACK, port=port)) as listener, suppress(KeyboardInterrupt):
        server = create_server(app, sockets=[listener])
        click.echo(
            f"To judge: {len(judging.open_places(grades.read())):,} of {len(judging.items):,} results."
        )
        click.echo(f"Judge at http://{LOOPBACK}:{listener.getsockname()[1]}{path} (Ctrl-C stops it)")
        server.run()
