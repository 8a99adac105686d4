"""A post as its source gave it."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from threadseek.forum.formatting import Formatting


class Post(msgspec.Struct, omit_defaults=True, gc=False):
    """One row of the post format.

    `body` is plain text: `>` lines are quotations, code stands between ``` fences, and a link reads
    "words (address)".
    """

    thread_id: str
    post_id: str
    body: str
    title: str | None = None
    author_id: str | None = None
    author_name: str | None = None
    created_at: str | None = None  # ISO 8601; without a zone it is UTC
    parent_id: str | None = None
    accepted: bool = False
    forum: str | None = None
    url: str | None = None
    cites: tuple[str, ...] = ()  # posts that this one quotes or anchors by id, in order of appearance
    formatting: Formatting = ()  # marks on `body`; whatever changes that moves them, with forum.editing
    post_number: int | None = None  # what the forum calls it within its thread
    parent_missing: bool = False  # the source records a parent, but not one that `parent_id` could name
    members_only: bool = False  # read as a member; one such post makes the archive private
    site: str | None = None  # the --site name, which the ids above already carry as a prefix
    extra: dict[str, Any] | None = None  # keys we do not know, kept for export

    @property
    def author(self) -> str | None:
        """Who wrote this, or None if unknown. Anonymous posts are never by the same person."""
        return self.author_id or self.author_name or None

    @property
    def timestamp(self) -> float | None:
        """Seconds since 1970."""
        return to_timestamp(self.created_at) if self.created_at else None


def to_timestamp(iso_date: str) -> float:
    moment = datetime.fromisoformat(iso_date)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
