"""Make and undo corrections. The index follows at its next refresh, as after an import."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from threadseek.forum.archive.changes import Changes, changing
from threadseek.forum.archive.corrections import Correction, read_corrections
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import NotFoundError, QueryError
from threadseek.forum.limits import MAX_QUERY_CHARACTERS, MAX_SYNONYMS
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import fold
from threadseek.forum.thread import Thread


def pin(query: str, thread_id: str) -> Correction:
    return Correction("pin", thread_id, query=_phrase(query))


def synonyms(words: Sequence[str]) -> Correction:
    distinct = {fold(phrase): phrase for phrase in map(_phrase, words)}
    if not 2 <= len(distinct) <= MAX_SYNONYMS:
        raise QueryError(f"Give from 2 to {MAX_SYNONYMS} different words or phrases that mean the same.")
    return Correction("synonyms", words=tuple(distinct.values()))


def correct(settings: Settings, correction: Correction) -> Correction:
    """The correction as stored. One that is already in force is not stored twice."""
    if str(correction).encode(errors="replace").decode() != str(correction):
        raise QueryError("That is not UTF-8 text. Check the terminal's encoding.")
    Archive.open(settings.data_folder).close()  # there must be one
    with writer_lock(settings), changing(settings.data_folder) as changes:
        in_force = read_corrections(changes.database)
        _check(changes, correction, in_force)
        alike = [
            each
            for each in in_force
            if (each.kind, each.thread_id) == (correction.kind, correction.thread_id)
        ]
        for earlier in alike[-1:] if correction.kind == "answer" else alike:
            if replace(earlier, made_at="", number=0) == correction:
                return earlier
        correction = replace(correction, made_at=datetime.now(UTC).isoformat())
        number = changes.correct(correction)
        changes.commit()
    return replace(correction, number=number or 0)


def undo(settings: Settings, number: int) -> Correction:
    Archive.open(settings.data_folder).close()
    with writer_lock(settings), changing(settings.data_folder) as changes:
        correction = next(
            (each for each in read_corrections(changes.database) if each.number == number), None
        )
        if correction is None:
            raise NotFoundError(f"There is no correction {number}. `threadseek curate list` shows them.")
        changes.undo(correction)
        changes.commit()
    return correction


def _phrase(text: str) -> str:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise QueryError(f"The text has {len(text):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}.")
    if not any(map(str.isalnum, text)):
        raise QueryError(f"“{text}” has no words to search for.")
    return " ".join(text.split())


def _check(changes: Changes, correction: Correction, in_force: Sequence[Correction]) -> None:
    thread_id, post_id = correction.thread_id, correction.post_id
    if thread_id is None:
        return
    posts = changes.thread_posts(thread_id)
    if not posts:
        raise NotFoundError(f"There is no thread {thread_id}.")
    if post_id:
        ids = [post.post_id for post in Thread.from_posts(posts).posts]
        if post_id not in ids:
            raise NotFoundError(f"Thread {thread_id} has no post {post_id}.")
        if post_id == ids[0]:
            raise QueryError(f"Post {post_id} is the question. Name one of its replies.")
    for earlier in in_force if correction.kind == "pin" else ():
        if (earlier.kind, earlier.thread_id) == ("hide", thread_id):
            raise QueryError(f"Thread {thread_id} is hidden. Undo correction {earlier.number} first.")
