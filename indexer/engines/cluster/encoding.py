"""A batch as bulk actions. Weights and words are spelled out by numpy, a whole batch at a time."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Ints, offsets
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import STAND_IN_ID
from threadseek.indexer.engine import IndexedBatch
from threadseek.indexer.engines.cluster.layout import GAP, NAME_LENGTH, PRIOR, inlet, term_names, tie_of
from threadseek.indexer.engines.cluster.record_cache import encode_records
from threadseek.indexer.schema.postings import HELD_BIT, Postings, priors
from threadseek.indexer.schema.records import UNDATED, Records

_WEIGHTS = np.array([b"%3d," % weight for weight in range(256)])
_GAP = f"{GAP} ".encode()


def index_action(index: str, document_id: str, document: dict[str, Any]) -> bytes:
    action = {"index": {"_index": inlet(index), "_id": document_id}}
    return b"%b\n%b\n" % (msgspec.json.encode(action), msgspec.json.encode(document))


def delete_action(index: str, document_id: str) -> bytes:
    return msgspec.json.encode({"delete": {"_index": inlet(index), "_id": document_id}}) + b"\n"


def post_actions(batch: IndexedBatch, index: str, edition: int) -> Iterator[bytes]:
    threads, posts = batch.records.threads, batch.records.posts
    weights = _features(batch.post_weights, len(posts))
    ties, stand_in = map(tie_of, posts["key"].tolist()), tie_of(stable_hash(STAND_IN_ID))
    for key, count in zip(threads["key"].tolist(), threads["posts"].tolist(), strict=True):
        for number in range(count):
            features = msgspec.Raw(b"{%b}" % next(weights)[:-1])
            post = {
                "thread": key,
                "number": number,
                "tie": next(ties),
                "edition": edition,
                "weights": features,
            }
            if post["tie"] != stand_in:  # it has no words, and the manifest does not count it
                yield index_action(index, f"{key}.{edition}.{number}", post)


def thread_actions(batch: IndexedBatch, index: str, edition: int) -> Iterator[bytes]:
    records, postings = batch.records, batch.thread_weights
    weights = _features(postings, len(records.threads))
    unheld = _by_document(
        postings, _spaced(postings.terms), len(records.threads), postings.weights & HELD_BIT == 0
    )
    words, words_too = _words_by_position(records)
    all_posts = _rows(records.posts)
    for thread, start, prior, forum_name, record, document in zip(
        _rows(records.threads),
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
            parts = [slice(start + post["start"], start + post["quoted_start"]), *([] if number else [title])]
            posts.append(
                {
                    "words": _text(words, parts),
                    "words_too": _text(words_too, parts),
                    "authors": (post["author_name"], post["author_id"]),
                    "day": None if post["day"] == UNDATED else post["day"],
                }
            )
        fields = {name: thread[name] for name in ("forum", "site", "year", "state")} | {
            "thread": thread["key"],
            "tie": tie_of(thread["key"]),
            "edition": edition,
            "started": None if thread["started"] == UNDATED else thread["started"],
            "forum_name": forum_name or None,
            "weights": msgspec.Raw(b'{%b"%b":%d}' % (next(weights), PRIOR.encode(), prior)),
            "unheld": next(unheld).decode(),
            "title": _text(words, [title]),
            "title_too": _text(words_too, [title]),
            "posts": posts,
            "record": record,
            "document": document,
        }
        yield index_action(index, f"{thread['key']}.{edition}", fields)


def _rows(table: NDArray[Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(table.dtype.names or (), row, strict=True)) for row in table.tolist())


def _spaced(terms: Ints) -> NDArray[np.bytes_]:
    return np.strings.add(term_names(terms), b" ")


def _features(postings: Postings, documents: int) -> Iterator[bytes]:
    """For each document, `"name":weight,` for each of its terms."""
    labels = np.strings.add(np.strings.add(b'"', term_names(postings.terms)), b'":')
    entries = np.empty(len(postings.documents), [("label", labels.dtype), ("weight", _WEIGHTS.dtype)])
    entries["label"], entries["weight"] = (
        np.repeat(labels, np.diff(postings.starts)),
        _WEIGHTS[postings.weights],
    )
    return _grouped(entries.view(f"V{entries.itemsize}"), postings.documents, documents)


def _by_document(
    postings: Postings, names: NDArray[np.bytes_], documents: int, chosen: Bools
) -> Iterator[bytes]:
    terms = postings.starts.searchsorted(np.flatnonzero(chosen), "right") - 1
    return _grouped(names[terms], postings.documents[chosen], documents)


def _grouped(entries: NDArray[Any], owners: NDArray[Any], documents: int) -> Iterator[bytes]:
    order = np.argsort(
        owners.astype(np.min_scalar_type(documents)), kind="stable"
    )  # radix, if they are short
    entries, starts = entries[order], offsets(np.bincount(owners, minlength=documents)).tolist()
    return (entries[starts[at] : starts[at + 1]].tobytes() for at in range(documents))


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
