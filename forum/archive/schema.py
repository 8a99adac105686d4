"""The archive's SQLite file: its format, how it is opened, and what its failures mean."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from threadseek.forum.archive.migrations import FORMAT_VERSION, migrate, stored_format
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.post import Post

ARCHIVE_FILE = "archive.sqlite"
APPLICATION_ID = 0x5453454B  # "TSEK"
BUSY_SECONDS = 60  # a reader waits only while a closing writer folds its log into the file
WRITER_CACHE_KIB = 128 * 1024  # holds the id index of some millions of posts
CANNOT_WRITE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

# Never edited: what later formats add is in `migrations`.
FORMAT_1 = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE archive (
    id TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    erased_at INTEGER NOT NULL DEFAULT 0,  -- the revision of the last removal
    scrubbed_at INTEGER NOT NULL DEFAULT 0,  -- the last removal whose traces have left the files
    threads INTEGER NOT NULL DEFAULT 0,
    posts INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE origins (
    number INTEGER PRIMARY KEY, site TEXT NOT NULL, platform TEXT NOT NULL, UNIQUE (site, platform)
);
CREATE TABLE threads (  -- an emptied thread keeps its row, so that the index learns of it
    number INTEGER PRIMARY KEY,
    thread_id TEXT NOT NULL UNIQUE,
    posts INTEGER NOT NULL DEFAULT 0,
    characters INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX threads_by_revision ON threads (revision) WHERE revision > 0;
CREATE TABLE posts (
    position INTEGER PRIMARY KEY,  -- the order of first import
    post_id TEXT NOT NULL UNIQUE,
    thread INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    characters INTEGER NOT NULL,
    record BLOB NOT NULL  -- the Post, as MessagePack or JSON
);
CREATE INDEX posts_by_thread ON posts (thread, position, characters, origin);
-- What `remove` must remember, as salted hashes.
CREATE TABLE forgotten (key INTEGER PRIMARY KEY);
CREATE TABLE fingerprints (scope INTEGER NOT NULL, hashes BLOB NOT NULL);
CREATE INDEX fingerprints_by_scope ON fingerprints (scope);
-- Which thread each mail belongs to, also one that is only referred to (the last three are then NULL).
CREATE TABLE mail (
    post_id TEXT PRIMARY KEY, thread_id TEXT NOT NULL, subject INTEGER, sent REAL, is_reply INTEGER
) WITHOUT ROWID;
CREATE INDEX mail_by_thread ON mail (thread_id);
CREATE INDEX mail_by_subject ON mail (subject, sent) WHERE subject IS NOT NULL;
"""

_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Post).decode


class ArchiveError(ThreadseekError):
    """The archive is absent, damaged, of a newer format, or cannot be written."""


def encode_post(post: Post) -> bytes:
    try:
        return _pack(post)
    except OverflowError:  # an unknown key holds a number of over 64 bits
        return msgspec.json.encode(post)


def decode_post(record: bytes) -> Post:
    try:
        return msgspec.json.decode(record, type=Post) if record[:1] == b"{" else _unpack(record)
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
        raise sqlite3.DatabaseError(f"a post cannot be read: {error}") from error


def open_for_reading(folder: Path) -> sqlite3.Connection:
    path = folder / ARCHIVE_FILE
    if not path.exists():
        raise ArchiveError(f"There is no archive in {folder}. Run `threadseek import SOURCE` first.")
    with explained(path):
        try:
            return _open_and_migrate(path)
        except sqlite3.OperationalError as error:
            if _primary_code(error) not in CANNOT_WRITE:
                raise
        database = _open_without_writing(path)
        return database if stored_format(database) == FORMAT_VERSION else _migrated_copy(database)


@contextmanager
def open_for_writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """The caller holds the writer's lock. What it has not committed is dropped."""
    path = folder / ARCHIVE_FILE
    with explained(path), (_logged if path.exists() else _created)(path) as database:
        database.execute(f"PRAGMA cache_size = -{WRITER_CACHE_KIB}")
        database.execute("PRAGMA secure_delete = ON")
        database.execute("PRAGMA journal_size_limit = 0")
        yield database


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's failures into errors that name the file and the remedy."""
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
        raise
    except sqlite3.DatabaseError as error:
        code = _primary_code(error)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise ArchiveError(
                f"{path}: {error}. Free some space or check the disk, and try again."
            ) from error
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise ArchiveError(f"{path}: {error}") from error
        raise damaged(path, error) from error
    except UnicodeDecodeError as error:
        if not error.object.startswith(b"malformed"):  # SQLite's own message, which quotes a damaged name
            raise
        raise damaged(path, "its schema is malformed") from error


def damaged(path: Path, cause: object) -> ArchiveError:
    return ArchiveError(
        f"{path} is damaged ({cause}). Restore it from a backup, or move it away and import again."
    )


def _primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _open(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?{mode}"
    database = sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    try:
        if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise damaged(path, "it is not a Threadseek archive")
        if (version := stored_format(database)) > FORMAT_VERSION:
            raise ArchiveError(
                f"{path} was written by a newer Threadseek (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade Threadseek to use it."
            )
    except BaseException:
        database.close()
        raise
    return database


def _open_and_migrate(path: Path) -> sqlite3.Connection:
    database = _open(path, "mode=rw")
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def _open_without_writing(path: Path) -> sqlite3.Connection:
    # Readers share a small file beside the archive. Where it cannot be made (a full disk, a
    # read-only backup), a file without a pending log is complete and can be read by itself.
    log = Path(f"{path}-wal")
    return _open(path, "mode=ro" if log.exists() and log.stat().st_size else "immutable=1")


def _migrated_copy(original: sqlite3.Connection) -> sqlite3.Connection:
    """In a nameless temporary file, for an archive that cannot be changed where it lies."""
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    with closing(original):
        original.backup(copy)
    migrate(copy)
    return copy


@contextmanager
def _logged(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(_open_and_migrate(path)) as database:
        # A restored backup has lost this, and would block readers.
        database.execute("PRAGMA journal_mode = WAL")
        yield database


@contextmanager
def _created(path: Path) -> Iterator[sqlite3.Connection]:
    """A first import needs no log, which would write every post twice: the file is named once it is whole."""
    unfinished = Path(f"{path}.unfinished")
    for leftover in (unfinished, Path(f"{path}-wal"), Path(f"{path}-shm")):
        leftover.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(unfinished, isolation_level=None)) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {FORMAT_1}")
            database.execute("INSERT INTO archive (id) VALUES (?)", [secrets.token_hex(6)])
            migrate(database)
            yield database
            database.execute("PRAGMA journal_mode = WAL")
        with unfinished.open("r+b") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
