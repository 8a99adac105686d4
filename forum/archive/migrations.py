"""Bring an archive of an earlier format up to date.

A new archive is made in format 1 and takes the same steps, so each table is defined once.
"""

import sqlite3
import zlib
from collections.abc import Callable

Change = str | Callable[[sqlite3.Connection], None]  # one SQL statement, or a function that does not commit

TO_FORMAT_2: list[Change] = [
    # A random mark for each revision: a restored backup counts the same numbers again, with other posts.
    """CREATE TABLE revisions (
        revision INTEGER PRIMARY KEY, mark TEXT NOT NULL, made REAL NOT NULL,
        changed INTEGER NOT NULL, removed INTEGER NOT NULL
    )""",
    "ALTER TABLE posts ADD COLUMN members_only INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX members_posts ON posts (origin) WHERE members_only",
    "ALTER TABLE posts ADD COLUMN checksum INTEGER",
    "UPDATE posts SET checksum = crc32(record)",
    # The key of a post that the source deleted: its quotations are blanked until it comes back.
    "ALTER TABLE fingerprints ADD COLUMN until INTEGER",
    "CREATE INDEX fingerprints_by_until ON fingerprints (until) WHERE until IS NOT NULL",
    # The threads whose opening post is gone, with that post; both as salted hashes.
    "CREATE TABLE lost_openings (thread INTEGER PRIMARY KEY, post INTEGER NOT NULL)",
    """CREATE TABLE corrections (
        number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, thread_id TEXT, post_id TEXT,
        query TEXT, words TEXT NOT NULL, made_at TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX corrections_by_thread ON corrections (thread_id)",
]

STEPS = {2: TO_FORMAT_2}
FORMAT_VERSION = max(STEPS)


def stored_format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """All steps or none."""
    if stored_format(database) >= FORMAT_VERSION:
        return
    database.create_function("crc32", 1, zlib.crc32)
    database.execute("BEGIN IMMEDIATE")
    with database:
        # Read again: another process may have done the work while this one waited.
        for version in range(stored_format(database) + 1, FORMAT_VERSION + 1):
            for change in STEPS[version]:
                if isinstance(change, str):
                    database.execute(change)
                else:
                    change(database)
            database.execute(f"PRAGMA user_version = {version}")
