"""reconstruct, evaluate replies and train replies."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec

import threadseek
from threadseek.cli.common import EXISTING_FILE, current_settings
from threadseek.cli.reporting import emit, outside_options, report_options
from threadseek.forum.settings import Settings
from threadseek.recon.methods import METHODS

METHOD = click.Choice(METHODS, case_sensitive=False)


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--method", type=METHOD, default="default", show_default=True)
def reconstruct(file: Path, method: str) -> None:
    """Work out who replied to whom in a post file.

    Prints the file's posts as JSON Lines, in order, with parent_id, confidence, link and reason filled in.
    A recorded parent is kept. Needs no archive.
    """
    from threadseek.forum.archive.export import post_record

    for post in threadseek.reconstruct(file, method, settings=current_settings()):
        found = {
            "parent_id": post.parent_id,
            "confidence": post.confidence,
            "link": post.link,
            "reason": post.link_reason or None,
        }
        post.link_reason = ""
        sys.stdout.buffer.write(msgspec.json.encode(post_record(post) | found) + b"\n")
    sys.stdout.buffer.flush()


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--method", "methods", type=METHOD, multiple=True, help="Repeat it for several.  [default: all]"
)
@outside_options("A post file with another method's parent_id, to compare.")
@click.option("--baseline", help="The method or run to test against.  [default: ranking-svm]")
@click.option("--long", is_flag=True, help="Only threads of more than 10 posts.")
@click.option("--learning-curve", is_flag=True, help="Train the paper's models on more and more threads.")
@click.option("--cross", is_flag=True, help="Train the paper's models on each file and test on every other.")
@click.option("--weights", is_flag=True, help="Show the weights in use, and those learned from each file.")
@report_options
def evaluate_replies(
    files: tuple[Path, ...],
    run_files: tuple[Path, ...],
    as_json: bool,
    report_file: Path | None,
    **options: Any,
) -> None:
    """Hide the parent_id of post files, and see how well each method recovers it."""
    from threadseek.evaluation.outside import named_runs

    settings, files = current_settings(), tuple(dict.fromkeys(files))
    if options["cross"] and len(files) < 2:
        raise click.UsageError("--cross needs two files or more.")
    forums, own = dict(zip(_short_names(files), files, strict=True)), named_runs(run_files, METHODS)
    report = threadseek.evaluate("replies", forums, own=own, settings=settings, **options)
    emit(report, settings, as_json, report_file)


@click.command()
@click.argument("files", metavar="[FILE...]", nargs=-1, type=EXISTING_FILE)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="MODEL.npz",
    help="Where to write the model that is trained on FILEs.",
)
def train_replies(files: tuple[Path, ...], output: Path | None) -> None:
    """Adapt the reply model to the archive's forum.

    Learns from the links that the forum recorded. The new model is kept only if it is better on held-out
    links, and the index is then rebuilt.

    With FILEs (a forum each, with parent_id) and --output, trains every model from scratch instead, as the
    shipped one was, and leaves the archive alone.
    """
    settings = current_settings()
    if bool(files) != bool(output):
        raise click.UsageError(
            "Give FILEs with --output to train from scratch, or neither to adapt to the archive."
        )
    if output is None:
        _adapt_to_archive(settings)
        return
    if output.suffix != ".npz":
        raise click.BadParameter(f"{output} must end in .npz", param_hint="--output")
    from threadseek.evaluation.replies.experiment import labelled_threads
    from threadseek.recon.model import REPLIES
    from threadseek.recon.train.fitting import train

    model, seen = train([labelled_threads(file, settings) for file in files], settings.language)
    REPLIES.save(output, model.to_arrays(), seen, settings.language)
    click.echo(f"Wrote {output}")


def _adapt_to_archive(settings: Settings) -> None:
    from threadseek.forum.archive.lock import writer_lock
    from threadseek.forum.archive.reader import Archive
    from threadseek.learning.model_file import Seen
    from threadseek.learning.splits import draw
    from threadseek.pipeline import refresh_index
    from threadseek.recon.model import REPLIES, load_reply_model
    from threadseek.recon.train.adaptation import MAX_POSTS, adapt

    with Archive.open(settings.data_folder) as archive:
        sizes = {thread_id: posts for thread_id, posts, _ in archive.thread_sizes() if posts > 2}
        threads = list(archive.threads(draw(sizes, MAX_POSTS)))
    with writer_lock(settings):
        if REPLIES.discard_unusable(settings.models_folder):
            refresh_index(settings)
    in_use = load_reply_model(settings.models_folder)
    adaptation = adapt(threads, settings.language, load_reply_model(), in_use)
    if adaptation.model:
        with writer_lock(settings):
            REPLIES.save_own(
                settings.models_folder, adaptation.model.to_arrays(), Seen.of(threads), settings.language
            )
            refresh_index(settings)
    click.echo(str(adaptation))


def _short_names(files: tuple[Path, ...]) -> list[str]:
    names = [file.name.split(".jsonl")[0].split(".csv")[0] for file in files]
    return names if len(set(names)) == len(names) else [str(file) for file in files]
