"""What lies in the cluster.

A generation is two indices. `threads` has a document for each thread, with its weights, its record and what
pages show, and its posts' words nested inside it for filters. `posts` has each post's readable fields and
weights, the statistics, and one document that holds the State. The archive's alias points to the current
`posts`. A third, `vectors`, follows once the words are searchable, with a document for each exchange.
What would make a document too large goes on in further documents, which are numbered as *pieces*.

Documents never change. An update adds the next *edition* of its threads, which readers ignore until the new
State is written; the editions it replaced are deleted a moment later. A long thread's posts are grouped in
*blocks*, and a block that has not changed is kept from the earlier edition.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.errors import EngineError
from threadseek.forum.settings import ClusterSettings
from threadseek.indexer.engine import TIE_BITS, TIE_MASK, Manifest
from threadseek.indexer.engines.cluster import readable

Json = dict[str, Any]

THREADS, POSTS, VECTORS = "threads", "posts", "vectors"
STATE_ID = "state"
BY_WORD, BY_HASH = "language_model", "weights"  # the fields for terms that have a word, and for the others
PRIOR = "prior"  # a feature beside the terms, whose names are longer
DIGITS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuv", np.uint8)
NAME_LENGTH = 13
GAP = "z"  # a stop word, which takes up a position
_REST_BITS = 64 - TIE_BITS
NO_LIMIT = 100_000_000
# Of each field of a piece. A node refuses a document larger than about a fiftieth of its heap.
PIECE_BYTES = 1_000_000
PIECE_POSTS = 500  # a reply writes the last piece again
BLOCK_POSTS = 100

# A writer leaves what it replaced in place for GRACE_SECONDS, and a reader looks for a new State more often.
GRACE_SECONDS = 0.5
LEASE_SECONDS = 0.1


class StoredFile(msgspec.Struct, frozen=True):
    """A file of the generation's folder, copied in chunks for web servers that lack the folder."""

    name: str
    chunks: int
    checksum: int

    def chunk_id(self, number: int) -> str:
        return f"{self.name}.{number}"


class State(msgspec.Struct, kw_only=True):
    manifest: Manifest
    statistics: StoredFile
    words: StoredFile
    forum_vectors: StoredFile | None = None
    without_vectors: list[int] = []  # keys of the threads that updates have written since vectors were added
    edition: int = 0
    replaced: list[int] = []  # keys of threads whose earlier editions are not yet deleted
    kept: list[str] = []  # blocks of those editions that stay
    pieces: int = 0  # documents of `threads`, besides the first of each thread
    vectors: int = 0  # documents of `vectors`, but for the threads in `without_vectors`

    @property
    def version(self) -> tuple[str, str, int, bool]:
        has_vectors = bool(self.manifest.space) and not self.without_vectors
        return self.manifest.archive_id, self.manifest.generation, self.edition, has_vectors


class Names:
    """The names of one archive's aliases and indices."""

    def __init__(self, prefix: str, archive_id: str) -> None:
        self.alias = f"{prefix}-{valid_name('archive_id', archive_id)}"
        self.posts = f"{prefix}-{POSTS}"  # the readable posts of all archives under the prefix

    def index(self, generation: str, kind: str) -> str:
        return f"{self.alias}-{generation}-{kind}"

    def mark(self, index: str) -> Json:
        """Tells an index that we made from any other with a similar name, even a copy of it."""
        return {"threadseek": {"alias": self.alias, "index": index}}


def valid_name(setting: str, value: str) -> str:
    if not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,99}", value):
        raise EngineError(
            f"The setting elasticsearch.{setting} = {value!r} must begin with a small letter or a digit, "
            "and may go on with up to 99 of those, dots, hyphens and underscores."
        )
    return value


def inlet(index: str) -> str:
    """Writes go through this alias, so that the server never makes a deleted index anew to take them."""
    return f"{index}-writes"


def term_names(terms: Ints) -> NDArray[np.bytes_]:
    """Each term in base 32, which is both a valid feature name and one token to the standard analyzer."""
    digits = terms.view(np.uint64)[:, None] >> np.arange(0, 5 * NAME_LENGTH, 5, dtype=np.uint64)
    names: NDArray[np.bytes_] = DIGITS[digits.astype(np.uint8) & 31].view(f"S{NAME_LENGTH}")
    return names.reshape(-1)


def pieces_of(content: bytes) -> list[bytes]:
    return [content[at : at + PIECE_BYTES] for at in range(0, len(content), PIECE_BYTES)]


def tie_of(key: int) -> int:
    """Orders as the key's tie bits do. The other bits follow, so one sort value also names the thread."""
    return ((key & TIE_MASK) << _REST_BITS | key >> TIE_BITS & (1 << _REST_BITS) - 1) - (1 << 63)


def keys_of(ties: Sequence[int]) -> list[int]:
    turned = np.array(ties, np.int64) ^ np.iinfo(np.int64).min
    keys: list[int] = (turned << TIE_BITS | turned >> _REST_BITS & TIE_MASK).tolist()
    return keys


def index_definition(
    names: Names, generation: str, kind: str, product: str, settings: ClusterSettings, dimensions: int = 0
) -> Json:
    index = names.index(generation, kind)
    sortable = {"type": "long", "index": False}
    features = {"type": "sparse_vector" if product == "elasticsearch" else "rank_features"}
    fields: Json = {"thread": {"type": "long"}, "piece": {"type": "integer"}}
    ranked = {BY_WORD: features, BY_HASH: features, "tie": sortable}
    ranked["edition"] = {"type": "keyword", "doc_values": False}
    ranked["block"] = {"type": "keyword"}
    source: Json = {"enabled": False}
    if kind == VECTORS:
        fields |= {"number": sortable} | _vector_fields(product, dimensions)
    elif kind == POSTS:
        fields |= (
            ranked | readable.FIELDS | {"number": sortable, "content": {"type": "binary", "store": True}}
        )
        source = {"includes": [*readable.FIELDS, BY_WORD]}
    else:
        fields |= ranked | _thread_fields() | {"started": sortable}
    return {
        "aliases": {inlet(index): {}},
        "settings": {
            "number_of_shards": settings.shards,
            "number_of_replicas": settings.replicas,
            "refresh_interval": -1,
            "max_result_window": NO_LIMIT,
            "max_terms_count": NO_LIMIT,
            "codec": "best_compression" if kind == POSTS else "default",
            "query.default_field": readable.SEARCHED if kind == POSTS else ["forum"],
            "analysis": {"analyzer": {"names": {"type": "standard", "stopwords": [GAP]}}},
        },
        "mappings": {
            "_meta": names.mark(index),
            "_source": source,
            "dynamic": "strict",
            "properties": fields,
        },
    }


def _thread_fields() -> Json:
    """A position holds up to two terms, a word and a pair, so each text is two fields that run in step."""
    text = {"type": "text", "analyzer": "names", "norms": False}
    label = {"type": "keyword", "doc_values": False}
    content = {"type": "binary", "doc_values": True}
    post = {"words": text, "words_too": text, "authors": label, "day": {"type": "integer"}}
    return {
        "unheld": text | {"index_options": "docs"},
        "title": text,
        "title_too": text,
        "forum": label,
        "site": label,
        "forum_name": {"type": "keyword", "index": False},
        "year": {"type": "keyword"},
        "state": {"type": "keyword"},
        "record": content,
        "document": content,
        "posts": {"type": "nested", "properties": post},
    }


def _vector_fields(product: str, dimensions: int) -> Json:
    """`flat` is an exact search, and builds no graph. OpenSearch may lack k-NN, so it holds plain bytes."""
    content = {"type": "binary", "doc_values": True}
    dense = {
        "type": "dense_vector",
        "dims": dimensions,
        "element_type": "byte",
        "similarity": "max_inner_product",
        "index_options": {"type": "flat"},
    }
    return {"vector": dense if product == "elasticsearch" else content, "vectors": content}
