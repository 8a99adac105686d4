"""What `remove` took out stays out: its ids, its author and its quotations are known again by salted hashes.

These hashes are part of the archive's format, so they do not use the tokenizer, which settings can change.
"""

import re
import sqlite3
import struct
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from msgspec.structs import replace

from threadseek.forum.archive.blanked_marks import blanked_formatting, own_addresses, quoted_addresses
from threadseek.forum.post import Post

BLANKED = "> […]"
QUOTE_MARKS = "> \t"
PHRASE_WORDS = 3
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
REPLY_PREFIX = re.compile(r"\A(\s*(re|aw|sv|fwd?)\s*:)+", re.IGNORECASE)
# Below this, a mail repeats earlier ones without quotation marks.
APPENDED_MAIL = re.compile(r"(From|Von|De): |-+ ?Original Message|On .{0,200} wrote:")
INTRODUCTION = re.compile(r"\b(wrote|writes|said|schrieb|écrit|escribió)\b.{0,80}:\s*$")
DATED_OPENING = re.compile(r"[> \t]*(On|Am|Le|El) .{0,60}\d:\d\d")
LIST_NUMBER = re.compile(r"\A((?:> )*+) *+[0-9]+\. ")
WRAPPED_LINES = 3
SLUG = re.compile(r"(?<=[^/]/)[\w%-]+(?=(\.\d+)?/)")

Phrase = tuple[str, ...]


@dataclass(slots=True)
class _AnyOf:
    """A union that is not built: a long thread's set would be copied for each of its posts."""

    sets: list[frozenset[int]]

    def __contains__(self, value: object) -> bool:
        return any(value in members for members in self.sets)


class Tombstones:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._salt = database.execute("SELECT id FROM archive").fetchone()[0].encode()
        self._keys = {key for (key,) in database.execute("SELECT key FROM forgotten")}
        self._scopes = {scope for (scope,) in database.execute("SELECT DISTINCT scope FROM fingerprints")}
        awaited = (
            "SELECT post FROM lost_openings UNION SELECT until FROM fingerprints WHERE until IS NOT NULL"
        )
        self._awaited = {key for (key,) in database.execute(awaited)}
        self._fingerprints = lru_cache(maxsize=256)(self._load)

    def __bool__(self) -> bool:
        return bool(self._keys or self._awaited)

    def add(self, kind: str, name: str) -> None:
        """`kind` is "post", "thread" or "author"."""
        key = self._key(kind, name)
        self._keys.add(key)
        self._database.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [key])

    def has(self, kind: str, name: str) -> bool:
        return self._key(kind, name) in self._keys

    def covers(self, post: Post) -> bool:
        return bool(self._keys) and (
            self.has("post", post.post_id)
            or self.has("thread", post.thread_id)
            or bool(post.author and self.has("author", author_key(post)))
        )

    def add_post(self, post: Post, lines: Sequence[str]) -> None:
        """Also remember its phrases, for its thread and for posts that cite it."""
        self.add("post", post.post_id)
        addresses = (("address", address) for address in own_addresses(post.formatting))
        self._store_for(post, {self._hash(*phrase) for phrase in (*phrases_in(lines), *addresses)})

    def add_title(self, post: Post) -> None:
        self._store_for(post, {self._hash("title", *title_words(post.title or ""))})

    def lose_opening(self, post: Post) -> None:
        keys = (self._key("thread", post.thread_id), self._key("post", post.post_id))
        self._database.execute("INSERT OR IGNORE INTO lost_openings VALUES (?, ?)", keys)
        self._awaited.add(keys[1])

    def add_quoter_until_return(self, post_id: str, phrases: Iterable[Phrase], deleted_id: str) -> None:
        """A post quotes these phrases of one that the source has deleted, and may yet restore."""
        until = self._key("post", deleted_id)
        self._store(self._key("post", post_id), {self._hash(*phrase) for phrase in phrases}, until)
        self._awaited.add(until)

    def note_returns(self, post_ids: Iterable[str]) -> None:
        """These posts are in the source, perhaps again."""
        for key in self._awaited.intersection(self._key("post", id_) for id_ in post_ids if self._awaited):
            self._database.execute("DELETE FROM lost_openings WHERE post = ?", [key])
            self._database.execute("DELETE FROM fingerprints WHERE until = ?", [key])
            self._fingerprints.cache_clear()

    def _store_for(self, post: Post, hashes: set[int]) -> None:
        self._store(self._key("post", post.post_id), hashes)
        if not self.has("thread", post.thread_id):
            self._store(self._key("thread", post.thread_id), hashes)

    def add_quoted_lines(self, post: Post, lines: Iterable[str]) -> None:
        """These exact lines of a post that stays are to be blanked."""
        self._store(self._key("post", post.post_id), {self._hash("line", line) for line in lines})

    def add_quoter(self, post_id: str, forgotten_id: str) -> None:
        """A post of another thread quotes a forgotten one."""
        self._store(self._key("post", post_id), self._fingerprints(self._key("post", forgotten_id)))

    def merge_threads(self, former_id: str, thread_id: str) -> None:
        self._store(self._key("thread", thread_id), self._fingerprints(self._key("thread", former_id)))

    def blank_quotations(self, post: Post) -> Post:
        """The post without the forgotten words that it repeats. The same object if there are none."""
        keys = [
            self._key("thread", post.thread_id),
            *(self._key("post", p) for p in (post.post_id, *post.cites)),
        ]
        known = [self._fingerprints(key) for key in keys if key in self._scopes]
        if not known:
            return post
        hashes = known[0] if len(known) == 1 else _AnyOf(known)

        def is_title(text: str) -> bool:
            return self._hash("title", *title_words(text)) in hashes

        body = self._blank_body(post.body, hashes)
        blanked = replace(
            post,
            body=body,
            formatting=blanked_formatting(
                post, body, lambda address: self._hash("address", address) in hashes
            ),
            title=None if post.title and is_title(post.title) else post.title,
            url=post.url and SLUG.sub(lambda slug: "-" if is_title(slug[0]) else slug[0], post.url),
        )
        return post if blanked == post else blanked

    def _doomed(self, lines: list[str], hashes: Container[int]) -> set[int]:
        doomed = {index for index, line in enumerate(lines) if self._hash("line", line) in hashes}
        for run in _quoted_runs(lines):
            words = [_words(lines[index]) for index in run]
            flat = [word for line in words for word in line]
            covered = bytearray(len(flat))
            for start, phrase in enumerate(_phrases(flat)):
                if self._hash(*phrase) in hashes:
                    covered[start : start + PHRASE_WORDS] = b"\1" * PHRASE_WORDS
            end = 0
            for index, quoted in zip(run, words, strict=True):
                start, end = end, end + len(quoted)
                if quoted and (2 * sum(covered[start:end]) > len(quoted) or self._hash(*quoted) in hashes):
                    doomed.add(index)
        return doomed

    def _blank_body(self, body: str, hashes: Container[int]) -> str:
        lines = body.split("\n")
        doomed = {index for form in _forms(lines) for index in self._doomed(form, hashes)}
        kept: list[str] = []
        for index, line in enumerate(lines):
            if index in doomed:
                kept.append(line)
                _drop_with_attribution(kept)
            kept.append(BLANKED if index in doomed else line)
        return "\n".join(kept)

    def _key(self, kind: str, name: str) -> int:
        return salted_key(self._salt, kind, name)

    def _hash(self, *parts: str) -> int:
        return _digest(self._salt, parts, 4)

    def _store(self, scope: int, hashes: set[int] | frozenset[int], until: int | None = None) -> None:
        if hashes:  # sorted, so that they do not tell the order of the phrases
            packed = struct.pack(f"<{len(hashes)}i", *sorted(hashes))
            self._database.execute("INSERT INTO fingerprints VALUES (?, ?, ?)", (scope, packed, until))
            self._scopes.add(scope)
            self._fingerprints.cache_clear()

    def _load(self, scope: int) -> frozenset[int]:
        rows = self._database.execute("SELECT hashes FROM fingerprints WHERE scope = ?", [scope])
        return frozenset(number for (packed,) in rows for (number,) in struct.iter_unpack("<i", packed))


def salted_key(salt: bytes, kind: str, name: str) -> int:
    return _digest(salt, (kind, name), 8)


def _digest(salt: bytes, parts: Sequence[str], size: int) -> int:
    digest = blake2b("\n".join(parts).encode(), digest_size=size, salt=salt).digest()
    return int.from_bytes(digest, "little", signed=True)


def title_words(title: str) -> Phrase:
    return tuple(_words(REPLY_PREFIX.sub("", title)))


def phrases_in(lines: Sequence[str]) -> set[Phrase]:
    """Each run of three words, and each shorter line."""
    found: set[Phrase] = set()
    for form in _forms(lines):
        words = [tuple(_words(line)) for line in form]
        phrases = _phrases([word for line in words for word in line])
        found.update(phrase for phrase in (*phrases, *words) if 0 < len(phrase) <= PHRASE_WORDS)
    return found


def own_phrases(post: Post) -> set[Phrase]:
    """A picture's address counts as one."""
    return phrases_in(own_lines(post.body)) | {("address", each) for each in own_addresses(post.formatting)}


def quoted_phrases(post: Post) -> set[Phrase]:
    lines = post.body.split("\n")
    found = {phrase for run in _quoted_runs(lines) for phrase in phrases_in([lines[index] for index in run])}
    return found | {("address", each) for each in quoted_addresses(post.formatting)}


def _forms(lines: Sequence[str]) -> list[list[str]]:
    """Also with dashes for a list's numbers: a quoted part is numbered anew, and 0.1 had only dashes."""
    written, dashed = list(lines), [LIST_NUMBER.sub(r"\1- ", line) for line in lines]
    return [written] if dashed == written else [written, dashed]


def own_lines(body: str) -> list[str]:
    lines = body.split("\n")
    quoted = {index for run in _quoted_runs(lines) for index in run}
    return [line for index, line in enumerate(lines) if index not in quoted]


def author_key(post: Post) -> str:
    return f"{post.site or ''}\n{post.author}"


def is_marked_quotation(line: str) -> bool:
    return line.lstrip(" \t").startswith(">")


def _drop_with_attribution(lines: list[str]) -> None:
    """Drop the last line, the gap above it, and the "On Friday, Ann wrote:" that introduces it."""
    while True:
        dropped = lines.pop()
        if INTRODUCTION.search(dropped[-300:]) and not DATED_OPENING.match(dropped):  # it may be wrapped
            for above in range(1, min(WRAPPED_LINES, len(lines)) + 1):
                if DATED_OPENING.match(lines[-above]) and not lines[-above].rstrip().endswith((":", ".")):
                    del lines[-above:]
                    break
        last = lines[-1] if lines else None
        if last is None or (
            last.strip(QUOTE_MARKS) and last != BLANKED and not INTRODUCTION.search(last[-300:])
        ):
            return


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(PHRASE_WORDS)), strict=False)


def _quoted_runs(lines: list[str]) -> Iterator[list[int]]:
    """The indices of consecutive quoted lines. A quotation may be wrapped anew, so phrases cross lines."""
    run: list[int] = []
    appended = False
    for index, line in enumerate(lines):
        if appended or is_marked_quotation(line):
            run.append(index)
            continue
        if run:
            yield run
            run = []
        if APPENDED_MAIL.match(line):
            following = (later for later in lines[index + 1 : index + 5] if later.strip())
            appended = not is_marked_quotation(next(following, ">"))
    if run:
        yield run
