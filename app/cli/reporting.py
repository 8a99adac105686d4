"""How every `evaluate` command hands over its report."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from threadseek.cli.common import EXISTING_FILE, Command, json_option, print_json
from threadseek.forum.settings import Settings

if TYPE_CHECKING:
    from threadseek.evaluation.report import Report


def report_options(command: Command) -> Command:
    """Adds --json and --report, which arrive as `as_json` and `report_file`."""
    report_option = click.option(
        "--report",
        "report_file",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        metavar="FILE.html",
        callback=_refuse_other_files,
        help="Also write a self-contained page with plots and the worst cases.",
    )
    return json_option(report_option(command))


def outside_options(run_help: str) -> Callable[[Command], Command]:
    """Adds --run and --keep-seen, which arrive as `run_files` and `keep_seen`."""
    keep_seen = click.option(
        "--keep-seen", is_flag=True, help="Also score what a model was trained on, and mark its figures."
    )
    run = click.option(
        "--run", "run_files", type=EXISTING_FILE, multiple=True, help=f"{run_help} Repeatable."
    )
    return lambda command: run(keep_seen(command))


def emit(report: "Report", settings: Settings, as_json: bool, report_file: Path | None) -> None:
    """Print the report. Write its page if asked, with a copy in the archive, if any, for the site to list."""
    from threadseek.evaluation.page import save_page

    try:
        if as_json:
            print_json(report)
        else:
            click.echo(report)
    finally:  # a reader such as `head` may close the pipe, and the page is still wanted
        if report_file:
            copies = [settings.reports_folder / report_file.name] if settings.data_folder.is_dir() else []
            save_page(report, report_file, *copies)
            click.echo(f"Wrote {report_file}", err=True)


def _refuse_other_files(_: click.Context, __: click.Parameter, file: Path | None) -> Path | None:
    """`--report posts.jsonl`, with the page's name forgotten, must not overwrite the posts."""
    if file and file.suffix != ".html":
        raise click.BadParameter(f"{file} must end in .html")
    return file
