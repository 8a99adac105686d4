"""Search on people's labels, members' links and everyday needs, against BM25 and the encoder alone."""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality.held_out import NAMES, HeldOut, held_out, score, without_trees
from benchmarks.quality.markdown import markdown_table
from benchmarks.speed.peers import Bm25s
from threadseek.evaluation.search.judged import Judged
from threadseek.evaluation.search.tuning import Run
from threadseek.forum.post import Post
from threadseek.indexer.engine import Index
from threadseek.indexer.schema.search_model import BOTH
from threadseek.meaning.forum_vectors import DIMENSIONS
from threadseek.meaning.quantised import restore
from threadseek.search.finding import Request, find
from threadseek.search.snapshot import Snapshot

DEPTH, POSTS_FOR_THREADS, TITLES = 1000, 5000, 500
COLUMNS = ("Everyday, nDCG@10", "Travel", "Yahoo", "Links: titles", "Links: questions", "Links: posts")


def figures(data: Path) -> dict[str, str]:
    models = held_out(data)
    forums = models.forums
    sets = [
        ("everyday", forums.everyday().short),
        ("travel", forums.travel()),
        ("yahoo", forums.yahoo()),
        *(("links", judged) for judged in forums.links()),
    ]
    peers = {judged.index: _Peers(judged.index) for judged in dict(sets).values()}
    rows = [
        [label, *(_measured(name, judged, peers[judged.index].run(judged, system)) for name, judged in sets)]
        for system, label in _Peers.SYSTEMS.items()
    ]
    runs = {kind: [models.run(name, judged, kind) for name, judged in sets] for kind in NAMES}
    for kind, label in NAMES.items():
        rows.append([label, *(_measured(*each, run) for each, run in zip(sets, runs[kind], strict=True))])

    def flat(index: Index) -> list[float]:
        moved = [
            (name, replace(judged, index=index)) for name, judged in sets if name in ("everyday", "links")
        ]
        return [_measured(name, judged, models.run(name, judged, BOTH)) for name, judged in moved]

    everyday, *links = without_trees(forums, flat)
    rows.append(["`default`, built without reply trees", everyday, None, None, *links])
    given_only = _ndcg(runs[BOTH][0], forums.everyday(more_labels=False).short)
    table = markdown_table(["", *COLUMNS], [[_short(cell) for cell in row] for row in rows])
    return {
        "search": f"{table}\n\n"
        f"With only the everyday set's own labels, `default` has an nDCG@10 of {given_only:.3f}.\n"
        f"Of {TITLES} Slicer titles of two to four words, {_titles_found(models):.1%} find their thread "
        "in the top three."
    }


class _Peers:
    SYSTEMS: Mapping[str, str] = {
        "posts": "BM25 over posts",
        "threads": "BM25 over whole threads",
        "encoder": "The encoder alone",
    }

    def __init__(self, index: Index) -> None:
        self._snapshot, everything = Snapshot(index), index.everything()
        threads = list(filter(None, self._snapshot.documents(everything)))
        posts = [
            Post(
                thread_id=thread.thread_id,
                post_id=post.post_id,
                body=post.body,
                title=None if at else thread.title,
            )
            for thread in threads
            for at, post in enumerate(thread.posts)
        ]
        whole = [
            Post(
                thread_id=t.thread_id,
                post_id=t.thread_id,
                body="\n".join(p.body for p in t.posts),
                title=t.title,
            )
            for t in threads
        ]
        self._thread_of = {post.post_id: post.thread_id for post in posts}
        self._ids = np.array([thread.thread_id for thread in threads])
        self._bm25 = {"posts": Bm25s(posts), "threads": Bm25s(whole)}
        vectors = index.vectors(everything, index.manifest.space.dimensions)
        self._questions = restore(vectors.table[vectors.starts[:-1] + 1, DIMENSIONS:])

    def run(self, judged: Judged, system: str) -> Run | None:
        """The encoder compares the query with each thread's title and question."""
        if judged.unit != "threads" and system != "posts":
            return None
        run = {}
        for query, text in judged.queries.items():
            if system == "encoder":
                vector = restore(self._snapshot.ranker.vectors.encode([text]))[0, DIMENSIONS:]
                found = self._ids[np.argsort(-self._questions @ vector)[:POSTS_FOR_THREADS]].tolist()
            else:
                (found,) = self._bm25[system].plain([text], POSTS_FOR_THREADS)
            if judged.unit == "threads" and system == "posts":
                found = list(dict.fromkeys(self._thread_of[post] for post in found))
            if judged.given:
                given = set(judged.given[query])
                found = list(dict.fromkeys([*filter(given.__contains__, found), *judged.given[query]]))
            run[query] = found[:DEPTH]
        return run


def _measured(name: str, judged: Judged, run: Run | None) -> float | None:
    if run is None:
        return None
    return _ndcg(run, judged) if name == "everyday" else score(run, judged)


def _ndcg(run: Run, judged: Judged) -> float:
    """With gains of 0, 1 and 3."""

    def gain(grades: list[int]) -> float:
        return sum((2**grade - 1) / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    shares = [
        gain([grades.get(name, 0) for name in run[query]]) / gain(sorted(grades.values(), reverse=True))
        for query, grades in judged.qrels.items()
    ]
    return float(np.mean(shares))


def _titles_found(models: HeldOut) -> float:
    """As the results page lists them."""
    index = models.forums.index("slicer")
    snapshot = Snapshot(index, models.models[BOTH][0])
    threads = [
        thread for thread in snapshot.summaries(index.everything()) if 2 <= len(thread.title.split()) <= 4
    ]
    found = [
        thread.thread_id in [hit.thread_id for hit in find(snapshot, thread.title, Request(limit=3)).hits]
        for thread in random.Random(1).sample(threads, TITLES)
    ]
    return float(np.mean(found))


def _short(cell: str | float | None) -> str | None:
    return f"{cell:.3f}" if isinstance(cell, float) else cell
