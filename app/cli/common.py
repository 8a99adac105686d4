"""What every subcommand shares: settings, reading a post file, and how results are printed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.limits import MAX_THREAD_POSTS
from threadseek.forum.settings import Settings, load_settings

if TYPE_CHECKING:
    from threadseek.forum.post import Post
    from threadseek.forum.thread import Thread

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
CONFIG_KEY = "threadseek.config"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_settings() -> Settings:
    return load_settings(click.get_current_context().meta.get(CONFIG_KEY))


def print_json(document: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(document)))


def read_threads(file: Path, settings: Settings) -> tuple[list["Post"], list["Thread"]]:
    """A post that the file repeats counts once, in its last form."""
    from threadseek.forum.importers.post_file import read_posts
    from threadseek.forum.thread import group_threads

    posts = list(
        {(post.thread_id, post.post_id): post for post in read_posts(file, settings.importing)}.values()
    )
    threads = group_threads(posts)
    for thread in threads:
        if len(thread.posts) > MAX_THREAD_POSTS:
            raise InputError(file, f"thread {thread.thread_id!r} has more than {MAX_THREAD_POSTS:,} posts")
    return posts, threads
