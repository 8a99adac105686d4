"""Write batches as segments. Only the weights wait in memory, and they decide when a segment is full."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.files import replacing
from threadseek.forum.arrays.jit import Bytes, Ints, offsets
from threadseek.indexer.engine import TIE_MASK, IndexedBatch
from threadseek.indexer.engines.embedded.columns import merge, padded
from threadseek.indexer.engines.embedded.neighbours import mark_neighbours
from threadseek.indexer.engines.embedded.segment import READ_BYTES, Seal
from threadseek.indexer.schema.pack import PackWriter, to_array
from threadseek.indexer.schema.postings import Postings, priors
from threadseek.indexer.schema.records import Records, rebased_threads

SEGMENT_BYTES = 560_000_000  # of weights
SPOOLED = Records._fields[1:]


def write_segments(folder: Path, name: str, batches: Iterable[IndexedBatch]) -> Iterator[Seal]:
    remaining = iter(batches)
    for number, first in enumerate(remaining):
        path = folder / f"{name}-{number}.pack"
        with replacing(path) as file, ExitStack() as stack:
            spools = {field: stack.enter_context(TemporaryFile(dir=folder)) for field in SPOOLED}
            writer = PackWriter(file)
            _SegmentWriter(writer, spools).write(chain([first], remaining))
        yield Seal.of(path, writer.checksum)


class _SegmentWriter:
    def __init__(self, writer: PackWriter, spools: Mapping[str, IO[bytes]]) -> None:
        self._writer, self._spools = writer, spools
        self._outlines: list[Records] = []
        self._post_keys: list[Ints] = []
        self._post_weights: list[Postings] = []
        self._thread_weights: list[Postings] = []
        self._document_sizes: list[int] = []
        self._forums: list[str] = []

    def write(self, batches: Iterator[IndexedBatch]) -> None:
        self._writer.add("documents", self._take(batches))
        positions = sum(len(part.positions) for part in self._outlines)
        rows = padded(len(self._forums))
        self._writer.add("neighbours", [mark_neighbours(self._spooled_records(), positions, rows)])
        for field, spool in self._spools.items():
            self._writer.add(field, _read_back(spool, getattr(self._outlines[0], field).dtype))
            spool.close()
        threads = np.concatenate(list(rebased_threads(self._outlines)))
        self._add_columns("thread", self._thread_weights, [part.threads["key"] for part in self._outlines])
        self._add_columns("post", self._post_weights, self._post_keys)
        forums, forum_codes = np.unique(self._forums, return_inverse=True)
        key_rows = np.argsort(threads["key"]).astype(np.int32)
        post_rows = np.repeat(np.arange(len(threads), dtype=np.int32), threads["posts"])
        for name, array in {
            "threads": threads,
            "document_starts": offsets(self._document_sizes),
            "priors": priors(threads),
            "post_rows": post_rows,
            "post_numbers": (np.arange(len(post_rows)) - threads["first_post"][post_rows]).astype(np.int32),
            "sorted_keys": threads["key"][key_rows],
            "key_rows": key_rows,
            "facets": np.column_stack((forum_codes, threads["year"], threads["state"])).astype(np.int32),
            "forums": to_array(forums.tolist()),
        }.items():
            self._writer.add(name, [array])
        self._writer.finish()

    def _take(self, batches: Iterator[IndexedBatch]) -> Iterator[Bytes]:
        """Take batches until the segment is full, and yield their documents."""
        held = 0
        for batch in batches:
            yield np.frombuffer(b"".join(batch.documents), np.uint8)
            arrays = [getattr(batch.records, field) for field in SPOOLED]
            for spool, array in zip(self._spools.values(), arrays, strict=True):
                spool.write(array.view(np.uint8).data)
            # An outline keeps the arrays' lengths and types, without their memory.
            hollow = (np.broadcast_to(np.zeros(1, array.dtype), len(array)) for array in arrays)
            self._outlines.append(Records(batch.records.threads, *hollow))
            self._post_keys.append(batch.records.posts["key"].copy())
            self._post_weights.append(batch.post_weights)
            self._thread_weights.append(batch.thread_weights)
            self._document_sizes += map(len, batch.documents)
            self._forums += batch.forums
            held += sum(array.nbytes for array in (*batch.post_weights, *batch.thread_weights))
            if held >= SEGMENT_BYTES:
                return

    def _spooled_records(self) -> Iterator[Records]:
        for spool in self._spools.values():
            spool.seek(0)
        for outline in self._outlines:
            like = outline._asdict()
            arrays = [np.fromfile(self._spools[name], like[name].dtype, len(like[name])) for name in SPOOLED]
            yield Records(outline.threads, *arrays)

    def _add_columns(self, name: str, weights: list[Postings], keys: list[Ints]) -> None:
        columns = merge(weights, [len(part) for part in keys], np.concatenate(keys) & TIE_MASK)
        weights.clear()
        for field, array in columns._asdict().items():
            self._writer.add(f"{name}.{field}", [array])


def _read_back(spool: IO[bytes], kind: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    spool.seek(0)
    yield np.zeros(0, kind)
    while block := spool.read(READ_BYTES - READ_BYTES % kind.itemsize):
        yield np.frombuffer(block, kind)
