"""phpBB, MyBB, SMF, vBulletin and XenForo, from a dump or a live database."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.guest_access import explaining_emptiness
from threadseek.forum.importers.io.files import plain_name
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.importers.sql.tables import Database, Tables
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

_DATABASE_URL = re.compile(r"(?!https?:|file:)[a-z][\w+]+://", re.IGNORECASE)
_DUMP_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s++|(?:--|#)[^\n]*+|/\*(?!!)(?:[^*]++|\*(?!/))*+\*/)*+"
    rb"(?:/\*!\d|SET\s+(?:@|NAMES\s|\w+\s*=)|USE\s+\S+;|START\s+TRANSACTION|INSERT\s+INTO|"
    rb"(?:CREATE|DROP)\s+(?:TABLE|DATABASE))",
    re.IGNORECASE,
)


def recognises(candidate: Candidate) -> bool:
    if _DATABASE_URL.match(candidate.location):
        return True
    if not candidate.path.is_file() or b"-- PostgreSQL database dump" in candidate.start[:200]:
        return False
    return plain_name(candidate.path).endswith(".sql") or bool(_DUMP_START.match(candidate.start))


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    from threadseek.forum.importers.sql.board import public_posts
    from threadseek.forum.importers.sql.platforms import find_forum

    database = _open(location, settings)
    try:
        platform, prefix = find_forum(database, format)
    except InputError:
        database.close()
        raise
    source = Source(database.name, platform.name, whole_site=True)

    def posts() -> Iterator[Post]:
        with closing(database):
            yield from public_posts(
                platform, Tables(database, prefix, source.notes), settings.importing, source
            )

    source.posts = explaining_emptiness(source, posts(), settings.importing)
    return source


def _open(location: str, settings: Settings) -> Database:
    if "://" in location:
        from threadseek.forum.importers.sql.server import Server

        return Server(location)
    from threadseek.forum.importers.sql.dump import Dump

    return Dump(Path(location), settings.importing.encoding)
