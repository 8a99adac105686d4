"""The Python API's `features`: what the models know of each candidate, for methods of your own."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from threadseek.api import Forum
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.importers.given_posts import Posts, read_threads
from threadseek.forum.settings import Settings, load_settings
from threadseek.search.methods import Unit

if TYPE_CHECKING:
    from threadseek.evaluation.outside import GivenQueries, GivenRun

Columns = dict[str, NDArray[Any]]


@overload
def features(
    task: Literal["replies", "answers"], data: Posts, *, settings: Settings | None = None
) -> Columns: ...


@overload
def features(
    task: Literal["search"],
    data: Forum,
    *,
    queries: "GivenQueries",
    unit: Unit = "threads",
    depth: int = 100,
    rerank: "GivenRun | None" = None,
) -> Columns: ...


def features(task: str, data: Any, *, settings: Settings | None = None, **options: Any) -> Columns:
    """A table with a row for each candidate, as columns by name: first the ids, then the numbers.

    `pandas.DataFrame` takes it as it is. With no candidates it has no columns.
    """
    if task == "search" and isinstance(data, Forum):
        from threadseek.evaluation.search.features import search_features

        return _joined(search_features(data.searcher.snapshot(), **options))
    if task in ("replies", "answers") and not isinstance(data, Forum):
        describe = _of_parents if task == "replies" else _of_replies
        return _joined(describe(data, settings or load_settings(), **options))
    raise ThreadseekError(
        'There are features of "replies" and "answers" in posts, and of "search" in a forum.'
    )


def _of_parents(posts: Posts, settings: Settings) -> Iterator[Columns]:
    """Each reply's candidate parents, with `parent_id` hidden from the features."""
    from threadseek.evaluation.replies.trials import Trial
    from threadseek.forum.batch import batches
    from threadseek.forum.thread import NO_POST
    from threadseek.recon.features.analysis import ReplyEvidence
    from threadseek.recon.features.links import MISSING, pair_features
    from threadseek.recon.model import load_reply_model

    trial = Trial.of(read_threads(posts, settings.importing)[1], settings.language)
    lexicon, truths = load_reply_model(settings.models_folder).lexicon, iter(trial.truths)
    for batch in batches(trial.threads, settings.language):
        evidence = ReplyEvidence.of(batch, lexicon)
        pairs = evidence.suggested()
        truth = np.concatenate([next(truths) for _ in batch.threads])[pairs.later]
        is_parent = pairs.earlier - evidence.turns.roots[pairs.later] == truth
        ids = np.array([(post.thread_id, post.post_id) for post in batch.posts], object)
        yield {
            "thread_id": ids[pairs.later, 0],
            "post_id": ids[pairs.later, 1],
            "candidate_id": ids[pairs.earlier, 1],
            "label": np.where(truth == NO_POST, np.nan, is_parent),
            **{
                name: np.where(column == MISSING, np.nan, column).astype(np.float32)
                for name, column in pair_features(evidence, pairs).items()
            },
        }


def _of_replies(posts: Posts, settings: Settings) -> Iterator[Columns]:
    """Every reply. No feature reads the accepted marks."""
    from threadseek.forum.batch import batches
    from threadseek.qa.features.authors import AuthorRecords
    from threadseek.qa.model import load_answer_model
    from threadseek.qa.prediction import Prediction
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.reconstruct import reconstruct

    threads = read_threads(posts, settings.importing)[1]
    reply_model, model = load_reply_model(settings.models_folder), load_answer_model(settings.models_folder)
    authors = AuthorRecords.of_threads(threads)
    for batch in batches(threads, settings.language):
        prediction = Prediction.of(batch, reconstruct(batch, reply_model), authors, model)
        columns: Columns = {
            "thread_id": np.array([post.thread_id for post in batch.posts], object),
            "post_id": np.array([post.post_id for post in batch.posts], object),
            "label": np.array([post.accepted for post in batch.posts], np.float64),
            "score": prediction.log_odds,
            **{name: column.astype(np.float32) for name, column in prediction.features.items()},
        }
        yield {name: column[prediction.evidence.turns.is_reply] for name, column in columns.items()}


def _joined(tables: Iterable[Columns]) -> Columns:
    parts = [table for table in tables if len(next(iter(table.values())))]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}
