"""python -m benchmarks.speed.meaning DATA: beside bm25s plus the same encoder over every post."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.quality.markdown import markdown_table
from benchmarks.speed.peers import Bm25s
from threadseek.evaluation.trec import read_queries
from threadseek.forum.arrays.jit import Float32s
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post
from threadseek.forum.settings import DEFAULT_ENCODER, Settings
from threadseek.meaning.encoder import load_encoder
from threadseek.meaning.hub import model_folder
from threadseek.meaning.quantised import restore, unit
from threadseek.meaning.texts import Text
from threadseek.search import runs
from threadseek.search.snapshot import Snapshot
from threadseek.writing import import_and_index
from training.search_data import Forums

TOKENS = 256  # the model's own limit, which sentence-transformers applies
DEPTH, FUSED, RUNS = 10, 100, 3


class Assembled:
    """What a user would put together: both rankings, fused by reciprocal rank. The vector search is exact."""

    def __init__(self, posts: Sequence[Post], vectors: Float32s | None = None) -> None:
        self._encoder, self._bm25 = load_encoder(model_folder(DEFAULT_ENCODER)), Bm25s(posts)
        self._ids = np.array([post.post_id for post in posts], object)
        if vectors is None:
            texts = [Text(f"{post.title or ''}\n{post.body}"[: 8 * TOKENS], TOKENS) for post in posts]
            with ThreadPoolExecutor(Settings().worker_count) as pool:
                vectors = restore(np.array(list(pool.map(self._encoder.encode, texts))))
        self._vectors = vectors

    def search(self, query: str) -> list[str]:
        cosines = self._vectors @ restore(self._encoder.encode(Text(query, TOKENS)))
        nearest = np.argpartition(-cosines, FUSED)[:FUSED]
        scores: dict[str, float] = {}
        for ranking in (self._ids[nearest[np.argsort(-cosines[nearest])]], *self._bm25.plain([query], FUSED)):
            for rank, post in enumerate(ranking):
                scores[post] = scores.get(post, 0) + 1 / (60 + rank)
        return sorted(scores, key=scores.get, reverse=True)[:DEPTH]


def seconds(work: Callable[[], object], times: int) -> float:
    """Of processor time, so that it holds on a busy machine."""
    taken = []
    for _ in range(times):
        started = time.process_time()
        work()
        taken.append(time.process_time() - started)
    return statistics.median(taken)


def main(data: Path) -> None:
    forums = Forums(data)
    index, queries = forums.index("slicer"), read_queries(forums.folder("slicer") / "queries.tsv")
    posts = list(read_posts(forums.folder("slicer") / "posts.jsonl.zst"))
    # An exact search takes as long whatever the vectors say, and encoding these would take half an hour.
    peer = Assembled(posts, unit(np.random.default_rng(0).standard_normal((len(posts), 384), np.float32)))
    rates = [
        len(queries) / seconds(search, RUNS)
        for search in (
            lambda: [peer.search(query) for query in queries.values()],
            lambda: list(runs.run(Snapshot(index), queries, "threads", depth=DEPTH)),
        )
    ]
    small = forums.folder("redash") / "posts.jsonl.zst"
    forums.settings("redash")  # compiles the loops of an import

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            import_and_index(Settings(data=folder), [str(small)])

    imports = [seconds(work, 1) for work in (lambda: Assembled(list(read_posts(small))), ours)]
    rows = [
        ["Queries a second, Slicer", *(f"{rate:.0f}" for rate in rates), f"{rates[1] / rates[0]:.1f}"],
        [
            "Import of Redash, processor seconds",
            *(f"{s:.0f}" for s in imports),
            f"{imports[0] / imports[1]:.1f}",
        ],
    ]
    print(markdown_table(["", "bm25s and the encoder", "Threadseek", "Times as fast"], rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
