"""A batch as bulk actions. Weights and words are spelled out by numpy, a whole batch at a time."""

from collections.abc import Iterator
from itertools import count, zip_longest
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Ints, offsets
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import STAND_IN_ID
from threadseek.indexer.engine import IndexedBatch
from threadseek.indexer.engines.cluster import layout
from threadseek.indexer.engines.cluster.blocks import Blocks, block_name, post_blocks
from threadseek.indexer.engines.cluster.connection import Action
from threadseek.indexer.engines.cluster.layout import (
    BY_HASH,
    BY_WORD,
    GAP,
    NAME_LENGTH,
    PRIOR,
    Json,
    inlet,
    pieces_of,
    term_names,
    tie_of,
)
from threadseek.indexer.engines.cluster.readable import readable_posts
from threadseek.indexer.engines.cluster.record_cache import encode_records
from threadseek.indexer.engines.cluster.words import Words
from threadseek.indexer.schema.postings import HELD_BIT, Postings, priors
from threadseek.indexer.schema.records import ABSENT, UNDATED, Records, ids_of

_WEIGHTS = np.array([b"%d," % weight for weight in range(256)], object)
_GAP = f"{GAP} ".encode()


def index_action(index: str, document_id: str, document: Json, thread_id: str = "") -> Action:
    action = {"index": {"_index": inlet(index), "_id": document_id}}
    return Action(b"%b\n%b\n" % (msgspec.json.encode(action), msgspec.json.encode(document)), thread_id)


def delete_action(index: str, document_id: str) -> Action:
    return Action(msgspec.json.encode({"delete": {"_index": inlet(index), "_id": document_id}}) + b"\n")


class Encoder:
    """`new_words` came after the generation's `words`. They are shown, but ranked under their hashes."""

    def __init__(self, edition: int, words: Words, new_words: Words, private: bool, blocks: Blocks) -> None:
        self._blocks = blocks
        self.pieces = 0  # that its threads have, written or kept
        self._edition, self._words, self._new_words, self._private = edition, words, new_words, private

    def post_actions(self, batch: IndexedBatch, index: str) -> Iterator[Action]:
        threads, posts = batch.records.threads, batch.records.posts
        blocks = list(post_blocks(batch, self._private))
        wanted = np.array([not self._blocks.keeps(block) for block in blocks], np.bool_)
        weights, stand_in = (
            self._features(_only(batch.post_weights, wanted), len(posts)),
            stable_hash(STAND_IN_ID),
        )
        for thread, thread_id, document in zip(
            _rows(threads), _ids(batch.records), batch.documents, strict=True
        ):
            own = posts[thread["first_post"] : thread["first_post"] + thread["posts"]]
            shown = iter(()) if self._private else readable_posts(document, own)
            for number, key in enumerate(own["key"].tolist()):
                (by_word, by_hash), post, at = next(weights), next(shown, {}), thread["first_post"] + number
                if key == stand_in or not wanted[at]:  # a stand-in has no words, and is not counted
                    continue
                post |= {
                    BY_WORD: msgspec.Raw(b"{%b}" % by_word[:-1]),
                    BY_HASH: msgspec.Raw(b"{%b}" % by_hash[:-1]),
                    "thread": thread["key"],
                    "number": number,
                    "tie": tie_of(key),
                    "edition": self._edition,
                    "block": blocks[at],
                }
                yield index_action(index, f"{thread['key']}.{self._edition}.{number}", post, thread_id)

    def thread_actions(self, batch: IndexedBatch, index: str) -> Iterator[Action]:
        records, postings = batch.records, batch.thread_weights
        weights = self._features(postings, len(records.threads))
        unheld = _by_document(
            postings, _spaced(postings.terms), len(records.threads), postings.weights & HELD_BIT == 0
        )
        words, words_too = _words_by_position(records)
        all_posts = _rows(records.posts)
        for thread, thread_id, start, prior, forum_name, record, document in zip(
            _rows(records.threads),
            _ids(records),
            _text_starts(records).tolist(),
            priors(records.threads).tolist(),
            batch.forums,
            encode_records(records),
            batch.documents,
            strict=False,
        ):
            title = slice(start, start + thread["link_words_start"])
            posts = []
            for number in range(thread["posts"]):
                post = next(all_posts)
                parts = [
                    slice(start + post["start"], start + post["quoted_start"]),
                    *([] if number else [title]),
                ]
                posts.append(
                    {
                        "words": _text(words, parts),
                        "words_too": _text(words_too, parts),
                        "authors": (post["author_name"], post["author_id"]),
                        "day": None if post["day"] == UNDATED else post["day"],
                    }
                )
            by_word, by_hash = next(weights)
            first = {name: thread[name] for name in ("forum", "site", "year", "state")} | {
                "tie": tie_of(thread["key"]),
                "started": None if thread["started"] == UNDATED else thread["started"],
                "forum_name": forum_name or None,
                BY_WORD: msgspec.Raw(b"{%b}" % by_word[:-1]),
                BY_HASH: msgspec.Raw(b'{%b"%b":%d}' % (by_hash, PRIOR.encode(), prior)),
                "unheld": next(unheld).decode(),
                "title": _text(words, [title]),
                "title_too": _text(words_too, [title]),
            }
            for piece, fields in self._pieces(thread["key"], first, _runs(posts), record, document):
                name = f"{thread['key']}.{self._edition}" + (f"{piece:+}" if piece else "")
                yield index_action(index, name, fields, thread_id)

    def _pieces(
        self, key: int, first: Json, runs: list[list[Json]], record: bytes, document: bytes
    ) -> Iterator[tuple[int, Json]]:
        """Pieces from 1 up continue the record and the document. Those from -1 down hold runs of posts."""
        common = {"thread": key, "edition": self._edition}
        if len(runs) == 1:
            first["posts"] = runs.pop()
        for piece, shares in enumerate(zip_longest(pieces_of(record), pieces_of(document))):
            self.pieces += bool(piece)
            own = dict(zip(("record", "document"), shares, strict=True))
            yield piece, common | own | ({"piece": piece} if piece else first)
        for piece, run in zip(count(-1, -1), runs):
            self.pieces += 1
            if not self._blocks.keeps(block := block_name(key, piece, run)):
                yield piece, common | {"piece": piece, "posts": run, "block": block}

    def _features(self, postings: Postings, documents: int) -> Iterator[tuple[bytes, bytes]]:
        """For each document, the entries of BY_WORD and of BY_HASH."""
        words, hashes = self._words.naming(postings.terms), term_names(postings.terms).tolist()
        shown = [word or new for word, new in zip(words, self._new_words.naming(postings.terms), strict=True)]
        by_word = [msgspec.json.encode(word) + b":" if word else b"" for word in shown]
        by_hash = [b"" if word else b'"%b":' % name for word, name in zip(words, hashes, strict=True)]
        return zip(
            _entries(postings, by_word, documents), _entries(postings, by_hash, documents), strict=True
        )


def _only(postings: Postings, documents: Bools) -> Postings:
    """Without the other documents' weights, and the terms that only they have."""
    if documents.all():
        return postings
    chosen = np.flatnonzero(documents[postings.documents])
    starts = chosen.searchsorted(postings.starts)
    used = np.diff(starts) > 0
    return Postings(
        postings.terms[used],
        starts[np.append(used, True)],
        postings.documents[chosen],
        postings.weights[chosen],
    )


def _entries(postings: Postings, labels: list[bytes], documents: int) -> Iterator[bytes]:
    """For each document, `"name":weight,` for each of its terms that has a label."""
    table = np.array(labels, object)
    terms = np.repeat(np.arange(len(labels), dtype=np.int32), np.diff(postings.starts))
    chosen = table.astype(np.bool_)[terms]
    pairs = np.column_stack((terms[chosen], postings.weights[chosen].astype(np.int32) + len(labels)))
    table = np.concatenate((table, _WEIGHTS))
    return (
        b"".join(table[own.ravel()].tolist())
        for own in _grouped(pairs, postings.documents[chosen], documents)
    )


def _runs(posts: list[Json]) -> list[list[Json]]:
    """The posts of each piece."""
    runs: list[list[Json]] = [[]]
    size = 0
    for post in posts:
        if size > layout.PIECE_BYTES or len(runs[-1]) == layout.PIECE_POSTS:
            runs.append([])
            size = 0
        runs[-1].append(post)
        size += len(post["words"]) + len(post["words_too"])
    return runs


def _ids(records: Records) -> list[str]:
    rows = np.arange(len(records.threads), dtype=np.int32)
    return ids_of(records, rows, np.full_like(rows, ABSENT))


def _rows(table: NDArray[Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(table.dtype.names or (), row, strict=True)) for row in table.tolist())


def _spaced(terms: Ints) -> NDArray[np.bytes_]:
    return np.strings.add(term_names(terms), b" ")


def _by_document(
    postings: Postings, names: NDArray[np.bytes_], documents: int, chosen: Bools
) -> Iterator[bytes]:
    terms = postings.starts.searchsorted(np.flatnonzero(chosen), "right") - 1
    return (own.tobytes() for own in _grouped(names[terms], postings.documents[chosen], documents))


def _grouped(entries: NDArray[Any], owners: NDArray[Any], documents: int) -> Iterator[NDArray[Any]]:
    order = np.argsort(
        owners.astype(np.min_scalar_type(documents)), kind="stable"
    )  # radix, if they are short
    entries, starts = entries[order], offsets(np.bincount(owners, minlength=documents)).tolist()
    return (entries[starts[at] : starts[at + 1]] for at in range(documents))


def _text_starts(records: Records) -> Ints:
    """Where each thread begins once all are laid end to end, each up to its last post's last own word."""
    threads = records.threads
    return offsets(records.posts["quoted_start"][threads["first_post"] + threads["posts"] - 1])


def _words_by_position(records: Records) -> tuple[NDArray[np.bytes_], NDArray[np.bytes_]]:
    """One of the terms at each position, and the other if there are two."""
    threads, starts = records.threads, _text_starts(records)
    term_rows = np.repeat(np.arange(len(threads)), threads["terms"])
    ends = records.term_ends + threads["first_position"][term_rows]
    terms = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    places = starts[term_rows][terms] + records.positions
    inside = places < starts[term_rows + 1][terms]
    terms, places = terms[inside], places[inside]
    first, second = np.full((2, starts[-1]), len(ends))
    first[places] = terms
    other = first[places] != terms
    second[places[other]] = terms[other]
    names = np.append(_spaced(records.terms), np.array([_GAP], f"S{NAME_LENGTH + 1}"))
    return names[first], names[second]


def _text(names: NDArray[np.bytes_], parts: list[slice]) -> str:
    """Each part begins with a gap, so no phrase runs from one into the next."""
    return b"".join([names[part].tobytes() for part in parts]).translate(None, b"\0").rstrip(_GAP).decode()
