"""All that pages show of a thread. Both engines store it, so serving needs no archive."""

import threading
from collections.abc import Iterable
from itertools import compress

import msgspec
import zstandard

from threadseek.forum.errors import IndexUnusableError
from threadseek.forum.formatting import Formatting
from threadseek.forum.text.debris import without_debris
from threadseek.forum.text.line_kinds import CODE, OWN

OWN_KIND, CODE_KIND = str(OWN), str(CODE)
_IS_OWN = bytes(chr(byte) in (OWN_KIND, CODE_KIND) for byte in range(256))


class PostDocument(msgspec.Struct, kw_only=True, gc=False):
    post_id: str
    parent_id: str | None
    link: str | None  # "stored", "cited" or "inferred"; None for the root
    confidence: float | None
    link_reason: str
    answer_rank: int | None  # 1 for the likeliest answer; None for the root
    answer_probability: float
    question_id: str  # the asking post that it is about: the root or a later one, which is its own
    exchange_probability: float  # that it answers that one
    answer_id: str | None  # for an asking post, the answer good enough to show
    answer_reason: str
    confirmed_by: str | None
    accepted: bool
    author: str | None
    by_asker: bool
    created_at: str | None
    url: str | None
    body: str
    line_kinds: str  # a digit for each line of the body: see forum.text.line_kinds
    linked_threads: list[str]  # other threads of the archive that the post links to
    formatting: Formatting = ()  # marks on the body
    post_number: int | None = None  # the forum's own, where the source gives it
    parent_missing: bool = False  # the post that it replies to is not here; `parent_id` only gives it a place


class ThreadDocument(msgspec.Struct, kw_only=True, gc=False):
    thread_id: str
    title: str  # for an untitled thread, how its first post begins
    forum: str | None
    site: str | None
    state: str  # one of qa.verdicts.STATE_NAMES
    answer_id: str | None  # the answer good enough to show
    posts: list[PostDocument]  # the root first, then in time order; a parent precedes its child
    chosen_by_owner: bool = False  # `answer_id` is the owner's choice, even if that is none


def own_text(post: PostDocument) -> str:
    """The post's own words on one line, without code fences."""
    return " ".join(own_lines(post).split())


def own_lines(post: PostDocument) -> str:
    if not post.line_kinds.strip(OWN_KIND):
        return without_debris(post.body)
    lines: Iterable[str] = compress(post.body.split("\n"), post.line_kinds.encode().translate(_IS_OWN))
    if CODE_KIND in post.line_kinds:
        lines = (line for line in lines if not line.lstrip().startswith("```"))
    return without_debris("\n".join(lines))


class _Reader(threading.local):
    """Making a decompressor costs more than using it, and one serves one thread at a time."""

    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress
        self.decode = msgspec.msgpack.Decoder(ThreadDocument).decode


_reader = _Reader()


def encode_documents(documents: list[ThreadDocument]) -> list[bytes]:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return [compressor.compress(msgspec.msgpack.encode(document)) for document in documents]


def decode_document(stored: bytes) -> ThreadDocument:
    try:
        return _reader.decode(_reader.decompress(stored))
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise IndexUnusableError("A stored thread is damaged.") from error
