"""Reply trees that someone else's method made: a file of posts, or a function of a thread."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.evaluation.outside import as_path
from threadseek.evaluation.replies.trials import Outcome, Trial
from threadseek.forum.errors import InputError
from threadseek.forum.importers.given_posts import Posts, rows_of
from threadseek.forum.importers.post_file import NOTHING, column_of, post_of
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings
from threadseek.forum.thread import NO_POST, Thread

# Of a thread's posts in order: each reply's id with its parent's, or posts that have a parent_id.
ReplyFunction = Callable[[list[Post]], Mapping[str, str | None] | Posts]
ID_COLUMNS = ("thread_id", "post_id", "parent_id")


@dataclass(frozen=True, slots=True)
class Link:
    parent_id: str | None
    confidence: float | None = None
    copied: bool = False  # `reconstruct` found it recorded


Links = dict[tuple[str, str], Link]  # by thread and post


def outcomes_of(
    name: str, method: Posts | ReplyFunction, trials: Mapping[str, Trial], settings: ImportSettings
) -> tuple[dict[str, Outcome], list[str]]:
    """The method's trees in each trial, and warnings. A parent that it lacks counts as wrong."""
    if callable(method):
        links = {forum: _called(name, method, trial.threads, settings) for forum, trial in trials.items()}
    else:
        ids = Counter(thread.thread_id for trial in trials.values() for thread in trial.threads)
        if repeated := [thread_id for thread_id, count in ids.items() if count > 1]:
            cause = f"two of the files have a thread {repeated[0]!r}, so score one file at a time"
            raise InputError(name, cause)
        given_links = dict(_read(name, method, settings))
        links = dict.fromkeys(trials, given_links)
    outcomes = {forum: _outcome(trial, links[forum]) for forum, trial in trials.items()}
    judged = [
        (parent != NO_POST, links[forum].get((post.thread_id, post.post_id), Link(None)).copied)
        for forum, trial in trials.items()
        for thread, truth, parents in zip(trial.threads, trial.truths, outcomes[forum].parents, strict=True)
        for post, known, parent in zip(thread.posts, truth, parents, strict=True)
        if known != NO_POST
    ]
    given, copied = map(sum, zip(*judged, strict=True))
    if not given:
        raise InputError(name, "it gives no labelled reply a parent_id in its own thread; check its ids")
    if copied:
        raise InputError(
            name,
            f"{copied:,} of its links are `stored`, which means copied from the labels. "
            "Take parent_id out of the posts before you reconstruct them",
        )
    missing = len(judged) - given
    warning = f"{name} gives {missing:,} of the replies no parent in their thread, which counts as wrong."
    return outcomes, [warning] if missing else []


def _called(name: str, method: ReplyFunction, threads: Sequence[Thread], settings: ImportSettings) -> Links:
    links: Links = {}
    for thread in threads:
        found: Any = method(deepcopy(thread.posts))
        if isinstance(found, Mapping):
            found = [dict(zip(ID_COLUMNS, (thread.thread_id, *link), strict=True)) for link in found.items()]
        source = f"{name}, thread {thread.thread_id!r}"
        if as_path(found) or not isinstance(found, Iterable):
            raise InputError(source, "expected a dict of each reply's id to its parent's, or posts")
        links.update(_read(source, found, settings))
    return links


def _read(name: str, posts: Posts, settings: ImportSettings) -> Iterator[tuple[tuple[str, str], Link]]:
    """Only the ids are needed, and are tidied as a post file's are."""
    for refusal, written in rows_of(posts, settings, name, required=ID_COLUMNS):
        row = {column_of(key).strip().lower(): value for key, value in written.items()}
        try:
            post = post_of({"body": "", **{key: row[key] for key in ID_COLUMNS if key in row}})
            confidence = _probability(row.get("confidence"))
        except ValueError as error:
            raise refusal(str(error)) from error
        yield (post.thread_id, post.post_id), Link(post.parent_id, confidence, row.get("link") == "stored")


def _probability(written: object) -> float | None:
    if str(written).strip().lower() in NOTHING:
        return None
    try:
        if 0 <= (value := float(str(written).replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise ValueError(f"confidence is {str(written)[:40]!r}; write a probability from 0 to 1, or leave it out")


def _outcome(trial: Trial, links: Links) -> Outcome:
    outcome = Outcome(trial.truths)
    for thread in trial.threads:
        places = {post.post_id: place for place, post in enumerate(thread.posts)}
        found = [links.get((post.thread_id, post.post_id), Link(None)) for post in thread.posts]
        parents = [places.get(link.parent_id or "", NO_POST) for link in found]
        outcome.parents.append([NO_POST, *parents[1:]])
        outcome.confidences.append(np.array([link.confidence for link in found], np.float32))
    return outcome
