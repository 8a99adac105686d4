"""The parts of a long thread that an update need not write again. Each is named by a hash of its content."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from itertools import islice

import msgspec
import numpy as np

from threadseek.indexer.engine import IndexedBatch
from threadseek.indexer.engines.cluster import layout
from threadseek.indexer.engines.cluster.readable import readable_posts


class Blocks:
    def __init__(self, stored: Collection[str] = ()) -> None:
        self._stored = stored
        self.kept: set[str] = set()

    def keeps(self, block: str | None) -> bool:
        """Whether the cluster has it already. If so, it stays there."""
        if block is None or block not in self._stored:
            return False
        self.kept.add(block)
        return True


def block_name(thread_key: int, place: int, content: object) -> str:
    return sha256(msgspec.msgpack.encode((thread_key, place, content))).hexdigest()[:32]


def post_blocks(batch: IndexedBatch, private: bool) -> Iterator[str | None]:
    """The block of each post. A short thread has none."""
    threads, posts, size = batch.records.threads, batch.records.posts, layout.BLOCK_POSTS
    sums = np.zeros(len(posts), np.int64)  # terms are hashes, so this is a hash of a post's weights
    if (threads["posts"] > size).any():
        terms, starts, documents, weights = batch.post_weights
        np.add.at(sums, documents, terms.repeat(np.diff(starts)) * (2 * weights.astype(np.int16) + 1))
    for (key, root, count), document in zip(
        threads[["key", "first_post", "posts"]].tolist(), batch.documents, strict=True
    ):
        if count <= size:
            yield from [None] * count
            continue
        shown = iter(()) if private else readable_posts(document, posts[root : root + count])
        for first in range(0, count, size):
            own = slice(root + first, root + min(first + size, count))
            content = posts["key"][own].tobytes(), sums[own].tobytes(), list(islice(shown, size))
            yield from [block_name(key, first, content)] * (own.stop - own.start)
