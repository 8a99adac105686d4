"""The corrections that act on queries. The manifest holds them, so a server needs no archive."""

from collections.abc import Sequence

import msgspec

from threadseek.forum.archive.corrections import Correction


class Curation(msgspec.Struct, frozen=True):
    pins: tuple[tuple[str, str], ...] = ()  # a query and a thread's id, the oldest first
    synonyms: tuple[tuple[str, ...], ...] = ()  # groups of words or phrases

    @classmethod
    def of(cls, corrections: Sequence[Correction]) -> "Curation":
        return cls(
            tuple((each.query, each.thread_id) for each in corrections if each.query and each.thread_id),
            tuple(each.words for each in corrections if each.words),
        )
