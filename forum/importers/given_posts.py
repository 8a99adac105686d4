"""Posts as a program hands them over: dicts in the post format, or the path of a post file."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from threadseek.forum.archive.export import post_record
from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.rows import Row, json_rows, read_rows
from threadseek.forum.importers.post_file import REQUIRED, column_of, post_of, read_posts
from threadseek.forum.importers.source import POST_FILE, Source
from threadseek.forum.limits import MAX_THREAD_POSTS
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings
from threadseek.forum.thread import Thread, group_threads

Posts = str | os.PathLike[str] | Iterable[Mapping[str, Any] | Post]
Refusal = Callable[[str], InputError]  # names the row, given the cause

NAME = "the posts"


def posts_of(given: Posts, settings: ImportSettings) -> Iterator[Post]:
    if isinstance(given, str | os.PathLike):
        yield from read_posts(Path(given), settings)
        return
    for refusal, row in rows_of(given, settings):
        try:
            yield post_of(row, settings.date_order)
        except ValueError as error:
            raise refusal(str(error)) from error


def as_sources(given: Any, settings: ImportSettings) -> list[str] | Source:
    """Paths and addresses are left for the importers to recognise."""
    named = [given] if isinstance(given, str | os.PathLike) else given
    if isinstance(named, list | tuple) and named and all(isinstance(at, str | os.PathLike) for at in named):
        return list(map(os.fspath, named))
    return Source(NAME, POST_FILE, whole_site=False, posts=posts_of(given, settings), from_platform=False)


def read_threads(given: Posts, settings: ImportSettings) -> tuple[list[Post], list[Thread]]:
    """A post that is repeated counts once, in its last form."""
    posts = list({(post.thread_id, post.post_id): post for post in posts_of(given, settings)}.values())
    threads = group_threads(posts)
    for thread in threads:
        if len(thread.posts) > MAX_THREAD_POSTS:
            cause = f"thread {thread.thread_id!r} has more than {MAX_THREAD_POSTS:,} posts"
            raise InputError(source_name(given), cause)
    return posts, threads


def source_name(given: object) -> str:
    return str(given) if isinstance(given, str | os.PathLike) else NAME


def rows_of(
    given: Posts, settings: ImportSettings, name: str = NAME, required: Iterable[str] = REQUIRED
) -> Iterator[tuple[Refusal, Row]]:
    """A dict is read as the line of JSON that it would be in a file, so that both are held to one format."""
    if isinstance(given, str | os.PathLike):
        for line, row in read_rows(Path(given), settings.text_encoding, required, column_of):
            yield partial(InputError, given, line=line), row
        return
    for number, post in enumerate([given] if isinstance(given, Mapping | Post) else given, 1):
        refusal = partial(InputError, f"{name}, number {number}")
        if not isinstance(post, Mapping | Post):
            raise refusal(f"expected a dict, not {type(post).__name__}; of a DataFrame, .to_dict('records')")
        try:
            written = json.dumps(post_record(post) if isinstance(post, Post) else dict(post), default=_plain)
        except (TypeError, ValueError, RecursionError) as error:
            raise refusal(f"it cannot be written as JSON ({error})") from error
        ((_, row),) = json_rows(Path(name), [written])
        yield refusal, row


def _plain(value: Any) -> Any:
    """Dates, and numpy's values."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
