"""reconstruct, evaluate replies and train replies."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from threadseek.cli.common import EXISTING_FILE, current_settings, read_threads
from threadseek.cli.reporting import emit, report_options
from threadseek.forum.errors import InputError
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings
from threadseek.recon.methods import METHODS

if TYPE_CHECKING:
    from threadseek.forum.thread import Thread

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
    from threadseek.forum.batch import batches
    from threadseek.forum.thread import NO_POST
    from threadseek.recon import reconstruct as trees_of
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.trees import LINK_NAMES

    settings = current_settings()
    posts, threads = read_threads(file, settings)
    model, found = load_reply_model(settings.models_folder), {}
    with progress("Reconstructing", len(posts)) as advance:
        for batch in batches(threads, settings.language):
            trees = trees_of.reconstruct(batch, model, method)
            columns = (
                trees.parents.tolist(),
                trees.confidences.tolist(),
                trees.links.tolist(),
                trees.reasons,
            )
            for post, parent, confidence, link, reason in zip(batch.posts, *columns, strict=True):
                is_reply = parent != NO_POST
                found[post.thread_id, post.post_id] = {
                    "parent_id": batch.posts[parent].post_id if is_reply else None,
                    "confidence": round(confidence, 4) if is_reply else None,
                    "link": LINK_NAMES[link] if is_reply else None,
                    "reason": reason or None,
                }
            advance(len(batch.posts))
    for post in posts:
        sys.stdout.buffer.write(
            msgspec.json.encode(post_record(post) | found[post.thread_id, post.post_id]) + b"\n"
        )
    sys.stdout.buffer.flush()


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--method", "methods", type=METHOD, multiple=True, help="Repeat it for several.  [default: all]"
)
@click.option("--baseline", type=METHOD, help="What the others are tested against.  [default: ranking-svm]")
@click.option("--long", "long_only", is_flag=True, help="Only threads of more than 10 posts.")
@click.option("--learning-curve", is_flag=True, help="Train the paper's models on more and more threads.")
@click.option("--cross", is_flag=True, help="Train the paper's models on each file and test on every other.")
@click.option("--weights", is_flag=True, help="Show the weights in use, and those learned from each file.")
@report_options
def evaluate_replies(
    files: tuple[Path, ...],
    methods: tuple[str, ...],
    baseline: str | None,
    long_only: bool,
    learning_curve: bool,
    cross: bool,
    weights: bool,
    as_json: bool,
    report_file: Path | None,
) -> None:
    """Hide the parent_id of post files, and see how well each method recovers it."""
    from threadseek.evaluation.replies import experiments
    from threadseek.evaluation.replies.comparison import LONG_THREAD, compare
    from threadseek.evaluation.replies.trials import Trial
    from threadseek.evaluation.report import Provenance
    from threadseek.recon.model import REPLIES, load_reply_model

    settings, files = current_settings(), tuple(dict.fromkeys(files))
    if cross and len(files) < 2:
        raise click.UsageError("--cross needs two files or more.")
    asked = {*(methods or METHODS), baseline}
    chosen = [method for method in METHODS if method in asked]
    baseline = baseline or ("ranking-svm" if "ranking-svm" in chosen else chosen[0])
    forums = {
        name: _labelled(file, settings, LONG_THREAD + 1 if long_only else 3)
        for name, file in zip(_short_names(files), files, strict=True)
    }
    model = load_reply_model(settings.models_folder)
    trials = {name: Trial.of(threads, settings.language) for name, threads in forums.items()}
    report = compare(trials, model, chosen, baseline)
    if learning_curve:
        pooled = [thread for threads in forums.values() for thread in threads]
        table, plot = experiments.learning_curve(
            experiments.Split.of("--learning-curve", pooled, settings.language), model
        )
        report.tables.append(table)
        report.plots.append(plot)
    if cross or weights:
        splits = {
            name: experiments.Split.of(name, threads, settings.language) for name, threads in forums.items()
        }
        fitted = {name: split.fit(model) for name, split in splits.items()}
        report.tables += experiments.cross_tables(splits, fitted, model) if cross else []
        report.tables += experiments.weights_tables(fitted, model) if weights else []
    options = {"methods": chosen, "baseline": baseline, "long": long_only}
    models = {"replies": REPLIES.in_use(settings.models_folder)}
    report.provenance = Provenance.of(settings, options, models=models, data=files)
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
    from threadseek.recon.model import REPLIES
    from threadseek.recon.train.fitting import train

    model, seen = train([_labelled(file, settings, 3) for file in files], settings.language)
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


def _labelled(file: Path, settings: Settings, min_posts: int) -> list["Thread"]:
    from threadseek.recon.train.fitting import teaches

    threads = [
        thread
        for thread in read_threads(file, settings)[1]
        if len(thread.posts) >= min_posts and teaches(thread)
    ]
    if not threads:
        raise InputError(
            file, f"no thread of {min_posts} posts or more has a parent_id beyond its first reply"
        )
    return threads


def _short_names(files: tuple[Path, ...]) -> list[str]:
    names = [file.name.split(".jsonl")[0].split(".csv")[0] for file in files]
    return names if len(set(names)) == len(names) else [str(file) for file in files]
