"""Vectors as the cluster stores them. A thread's first exchange also carries all of the thread's vectors."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from threadseek.forum.arrays.jit import offsets
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engines.cluster.connection import Action
from threadseek.indexer.engines.cluster.encoding import index_action
from threadseek.indexer.engines.cluster.layout import Json, pieces_of
from threadseek.indexer.engines.cluster.record_cache import Record
from threadseek.indexer.schema.vectors import VectorBatch, Vectors

NO_VECTORS: Record = (b"", b"")


def vector_actions(batch: VectorBatch, index: str, product: str) -> Iterator[Action]:
    starts, posts, table = batch.vectors
    numbers = np.arange(len(batch.exchanges)) - batch.exchange_threads.searchsorted(batch.exchange_threads)
    for vector, place, number in zip(batch.exchanges, batch.exchange_threads, numbers.tolist(), strict=True):
        key, rows = int(batch.keys[place]), slice(starts[place], starts[place + 1])
        fields: Json = {"thread": key, "number": number}
        fields["vector"] = vector.tolist() if product == "elasticsearch" else vector.tobytes()
        if not number:
            content = msgspec.msgpack.encode((posts[rows].tobytes(), table[rows].tobytes()))
            fields["vectors"], *rest = pieces_of(content)
            for piece, share in enumerate(rest, 1):
                further = {"thread": key, "number": 0, "piece": piece, "vectors": share}
                yield index_action(index, f"{key}.0+{piece}", further)
        yield index_action(index, f"{key}.{number}", fields)


def decode_vectors(stored: dict[int, bytes]) -> dict[int, Record]:
    try:
        return {key: msgspec.msgpack.decode(content, type=Record) for key, content in stored.items()}
    except msgspec.DecodeError as error:
        raise IndexUnusableError("A thread's vectors in the cluster are damaged.") from error


def join_vectors(pieces: Sequence[Record], dimensions: int) -> Vectors:
    return Vectors(
        offsets([len(table) // dimensions for _, table in pieces]),
        np.frombuffer(b"".join(posts for posts, _ in pieces), np.int32),
        np.frombuffer(b"".join(table for _, table in pieces), np.int8).reshape(-1, dimensions),
    )
