"""evaluate pairs."""

from contextlib import ExitStack
from pathlib import Path

import click

from threadseek.cli.common import EXISTING_FILE, current_settings
from threadseek.cli.reporting import emit, report_options


@click.command()
@click.argument("files", metavar="[FILE...]", nargs=-1, type=EXISTING_FILE)
@click.option(
    "--test",
    "test_files",
    type=EXISTING_FILE,
    multiple=True,
    help="A post file to test on. Repeat it for several.  [default: a fifth of the threads]",
)
@click.option(
    "--links",
    type=click.Choice(["mined", "recorded"], case_sensitive=False),
    default="mined",
    show_default=True,
    help="The true pairs to test on: those that a cue gives, or those that parent_id does.",
)
@click.option(
    "--false-replies",
    type=click.Choice(["later", "previous", "board"], case_sensitive=False),
    default="later",
    show_default=True,
    help="Replace a true reply by a later reply to another post, by a previous post of its thread,"
    " or, as the paper does, by a previous post of the board.",
)
@click.option(
    "--shorter-than",
    type=click.IntRange(min=2),
    metavar="CHARACTERS",
    help="Learn from and test on short comments only. The paper takes 100.",
)
@report_options
def evaluate_pairs(
    files: tuple[Path, ...],
    test_files: tuple[Path, ...],
    links: str,
    false_replies: str,
    shorter_than: int | None,
    as_json: bool,
    report_file: Path | None,
) -> None:
    """See how well text alone tells a post's reply from another post of its thread.

    Learns from the replies that say whom they answer ("Hi Ann,", ">>119"), in post files or else in the
    archive. Needs no labels.
    """
    from threadseek.evaluation.pairs.examples import Task
    from threadseek.evaluation.pairs.experiment import Forum, compare_methods
    from threadseek.evaluation.report import Provenance
    from threadseek.forum.archive.reader import Archive
    from threadseek.forum.importers.given_posts import read_threads

    settings = current_settings()

    def forum_of(paths: tuple[Path, ...]) -> Forum:
        distinct = dict.fromkeys(paths)
        return Forum.read(
            lambda: (thread for path in distinct for thread in read_threads(path, settings.importing)[1]),
            settings.language,
        )

    options = {
        "links": links,
        "false-replies": false_replies,
        "shorter-than": shorter_than,
        "test": [file.name for file in test_files],
    }
    provenance = Provenance.of(settings, options, data=[*files, *test_files])
    task = Task(settings.language, false_replies, shorter_than)
    with ExitStack() as opened:
        if files:
            forum = forum_of(files)
        else:
            archive = opened.enter_context(Archive.open(settings.data_folder))
            provenance.data["archive"] = f"{archive.archive_id}, revision {archive.revision}"
            forum = Forum.read(archive.threads, settings.language)
        report = compare_methods(forum, forum_of(test_files) if test_files else None, links, task)
    report.provenance = provenance
    emit(report, settings, as_json, report_file)
