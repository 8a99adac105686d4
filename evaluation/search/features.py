"""The learned ranker's candidates and their features, as a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.evaluation.outside import GivenQueries, GivenRun, as_queries, as_run
from threadseek.forum.arrays.jit import Floats
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.search.methods import Unit, check_choices
from threadseek.search.rank.evidence import CandidateFeatures
from threadseek.search.rank.ranker import POST_FEATURES, THREAD_FEATURES
from threadseek.search.runs import given_threads, read_all
from threadseek.search.snapshot import Snapshot


def search_features(
    snapshot: Snapshot,
    *,
    queries: GivenQueries,
    unit: Unit = "threads",
    depth: int = 100,
    rerank: GivenRun | None = None,
) -> Iterator[dict[str, NDArray[Any]]]:
    """For each query, its `depth` best candidates, or else those of `rerank` that the index has."""
    check_choices(unit=unit, depth=depth)
    texts, ranker = as_queries(queries), snapshot.ranker
    score = {"threads": ranker.thread_scores, "posts": ranker.post_scores, "answers": ranker.answer_scores}
    given = None if rerank is None else as_run(rerank, "rerank")
    if given is None:
        found = (
            (query, ranker.candidates(words, UNCONDITIONAL, depth, for_posts=unit != "threads"))
            for query, words in read_all(snapshot, texts)
        )
    else:
        found = (
            (query, ranker.gather(words, threads))
            for query, words, threads in given_threads(snapshot, texts, given, unit)
            if len(threads)
        )
    for query, evidence in found:
        if not len(evidence.threads):
            continue
        scores = score[unit](evidence)
        ids = (evidence.threads if unit == "threads" else evidence.as_posts(np.arange(len(scores)))).ids()
        rows = np.argsort(-scores, kind="stable")
        if given is not None:
            rows = rows[np.isin(ids, given[query])[rows]]
        else:
            rows = (rows[evidence.of_posts["is the first post"][rows] == 0] if unit == "answers" else rows)[
                :depth
            ]
        yield {
            "query_id": np.full(len(rows), query, object),
            "thread_id" if unit == "threads" else "post_id": np.array(ids, object)[rows],
            "score": scores[rows],
            **{name: column[rows].astype(np.float32) for name, column in _columns(evidence, unit).items()},
        }


def _columns(evidence: CandidateFeatures, unit: Unit) -> dict[str, Floats]:
    """A post has its thread's features too."""
    columns = _named("thread", THREAD_FEATURES, evidence.of_threads, len(evidence.threads))
    if unit == "threads":
        return columns
    owners = evidence.thread_of_posts()
    own = _named("post", POST_FEATURES, evidence.of_posts, len(owners))
    return {name: column[owners] for name, column in columns.items()} | own


def _named(kind: str, names: Sequence[str], values: Mapping[str, Floats], count: int) -> dict[str, Floats]:
    return {f"{kind}: {name}": values.get(name, np.zeros(count)) for name in names}
