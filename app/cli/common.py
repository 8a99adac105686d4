"""What every subcommand shares: settings, the forum, and how results are printed."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from threadseek.forum.settings import Settings, load_settings

if TYPE_CHECKING:
    from threadseek.api import Forum

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
CONFIG_KEY = "threadseek.config"

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_settings() -> Settings:
    return load_settings(click.get_current_context().meta.get(CONFIG_KEY))


def current_forum() -> "Forum":
    from threadseek.api import Forum

    return Forum(current_settings())


def print_json(document: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(document)))
