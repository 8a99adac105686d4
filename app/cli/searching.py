"""search, ask, thread and run."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from threadseek.cli import printing
from threadseek.cli.common import EXISTING_FILE, Command, current_forum, json_option, print_json
from threadseek.forum.limits import MAX_RESULTS
from threadseek.search.methods import MAX_DEPTH, RANKERS, Unit

if TYPE_CHECKING:
    from threadseek.api import Forum

ranker_option = click.option("--ranker", type=click.Choice(RANKERS), default="default", help="How to rank.")
literal_option = click.option("--literal", is_flag=True, help="Search for slips as they are typed.")
# A query may begin with a dash, as in `search -- -word` or `search printer -laser`.
FREE_TEXT = {"ignore_unknown_options": True}


def unit_options(command: Command) -> Command:
    command = click.option("--answers", is_flag=True, help="Rank replies as answers to each query.")(command)
    return click.option("--posts", is_flag=True, help="Rank posts rather than threads.")(command)


def unit_of(posts: bool, answers: bool) -> Unit:
    if posts and answers:
        raise click.UsageError("Choose --posts or --answers, not both.")
    return "answers" if answers else "posts" if posts else "threads"


@click.command(context_settings=FREE_TEXT)
@click.argument("query", nargs=-1, required=True)
@click.option("--posts", is_flag=True, help="List posts rather than threads.")
@click.option("--limit", type=click.IntRange(1, MAX_RESULTS), default=10, show_default=True)
@click.option("--page", type=click.IntRange(1), default=1, show_default=True)
@click.option("--sort", type=click.Choice(["relevance", "newest", "oldest"]), default="relevance")
@ranker_option
@click.option("--explain", is_flag=True, help="Show what each score is made of, and a cluster's requests.")
@literal_option
@json_option
def search(
    query: tuple[str, ...],
    posts: bool,
    limit: int,
    page: int,
    sort: Literal["relevance", "newest", "oldest"],
    ranker: str,
    explain: bool,
    literal: bool,
    as_json: bool,
) -> None:
    """Find threads, each with its best post.

    \b
    "a phrase"  -word  +word  pre*  title:word  author:"Ann Lee"  forum:NAME  site:NAME
    before:2024-03  after:2023  year:2024  thread:ID  is:solved  is:unanswered  is:question
    """
    offset = (page - 1) * limit
    text = _free_text(query)
    forum = current_forum()
    with _printing_requests(forum) if explain else nullcontext():
        results = forum.search(
            text,
            posts=posts,
            sort=sort,
            limit=limit,
            offset=offset,
            ranker=ranker,
            explain=explain,
            literal=literal,
        )
    if as_json:
        print_json(results)
    else:
        printing.print_results(results, "post" if posts else "thread", offset)


@click.command(context_settings=FREE_TEXT)
@click.argument("question", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, MAX_RESULTS), default=5, show_default=True)
@literal_option
@json_option
def ask(question: tuple[str, ...], limit: int, literal: bool, as_json: bool) -> None:
    """Find the posts that answer a question. With -, read it from standard input."""
    text = sys.stdin.read() if question == ("-",) else _free_text(question)
    answers = current_forum().ask(text, limit, literal=literal)
    if as_json:
        print_json(answers)
    else:
        printing.print_answers(answers)


@click.command()
@click.argument("thread_id", metavar="ID")
@json_option
def thread(thread_id: str, as_json: bool) -> None:
    """Show a thread's reply tree and its ranked answers."""
    document = current_forum().thread(thread_id)
    if as_json:
        print_json(document)
    else:
        printing.print_thread(document)


@click.command()
@click.argument("queries", type=EXISTING_FILE)
@unit_options
@ranker_option
@click.option(
    "--depth",
    type=click.IntRange(1, MAX_DEPTH),
    default=1000,
    show_default=True,
    help="Results for each query.",
)
@click.option(
    "--rerank", "given", type=EXISTING_FILE, metavar="RUN", help="Reorder exactly this run's candidates."
)
def run(queries: Path, posts: bool, answers: bool, ranker: str, depth: int, given: Path | None) -> None:
    """Write a TREC run for a file of queries, which are read as plain words."""
    from threadseek.evaluation.trec import write_run

    rankings = current_forum().run(queries, unit_of(posts, answers), ranker=ranker, depth=depth, rerank=given)
    write_run(rankings, sys.stdout.buffer, f"threadseek-{ranker}")


@contextmanager
def _printing_requests(forum: "Forum") -> Iterator[None]:
    """On standard error, as Kibana's console takes them."""
    from threadseek.indexer.engines.cluster.engine import ClusterEngine

    if not isinstance(engine := forum.searcher.engine, ClusterEngine):
        yield
        return
    with engine.recording() as requests:
        yield
    for index, body in requests:
        click.echo(f"POST /{index}/_search\n{json.dumps(body, ensure_ascii=False)}\n", err=True)


def _free_text(words: tuple[str, ...]) -> str:
    """A mistyped option must not be searched for. Inside one quoted argument, --words are text."""
    for word in words[1:] if len(words) > 1 else ():
        if word.startswith("--") and " " not in word:
            raise click.NoSuchOption(word)
    return " ".join(words)
