"""When an import last succeeded, and whether the site has fallen behind its source."""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import EngineError, ThreadseekError, explain
from threadseek.forum.settings import Settings
from threadseek.indexer.engine import Engine
from threadseek.indexer.engines.choice import open_engine

RECORD_FILE = "imports.json"
RECORD_BYTES = 4096
MESSAGE_CHARACTERS = 800


class Freshness(msgspec.Struct, kw_only=True):
    last_import_at: str | None = None  # of the last that succeeded; ISO 8601, in UTC
    last_error_at: str | None = None
    last_error: str | None = None  # names files and addresses, so it is not for visitors
    stale: str | None = None  # why the site may be behind its source


class _Record(msgspec.Struct):
    succeeded: float = 0.0
    failed: float = 0.0
    error: str = ""
    failing: dict[str, str] = {}  # the sites whose last import failed, each with a digest of its sources
    imported: set[str] = set()  # the sites that have had one succeed


def read_freshness(settings: Settings, engine: Engine | None = None) -> Freshness:
    """Cheap enough for any request. A web server without an archive reads the cluster's copy."""
    if settings.elasticsearch.url and not Archive.exists(settings.data_folder):
        record = _Record()
        with suppress(EngineError):
            record = _decoded((engine or open_engine(settings)).import_record())
    else:
        record = _read(settings)
    freshness = Freshness(
        last_import_at=_iso(record.succeeded),
        last_error_at=_iso(record.failed),
        last_error=record.error or None,
    )
    hours = (time.time() - record.succeeded) / 3600
    if named := sorted(filter(None, record.failing)):
        freshness.stale = f"The last import of {', '.join(named)} failed."
    elif record.failing:
        freshness.stale = "The last import failed."
    elif record.succeeded and 0 < settings.importing.stale_hours < hours:
        freshness.stale = f"No import has succeeded for {hours:,.1f} hours."
    return freshness


@contextmanager
def recorded_import(settings: Settings, sources: Sequence[str], site: str | None) -> Iterator[None]:
    """The caller holds the writer's lock."""
    without_passwords = re.sub(r"//.*@", "//", "\n".join(map(str, sources)))
    name, digest = site or "", hashlib.sha256(without_passwords.encode(errors="replace")).hexdigest()[:12]
    record = _read(settings)
    try:
        yield
    except Exception as error:
        # Only our own messages are known to hold no password.
        message = explain(error) if isinstance(error, ThreadseekError | OSError) else type(error).__name__
        record.failed, record.failing[name] = time.time(), digest
        record.error = message[:MESSAGE_CHARACTERS].encode(errors="replace").decode()
        _write(settings, record)
        raise
    record.succeeded = time.time()
    record.imported.add(name)
    # A mistyped --site, or sources that only lacked one, must not count as failing for ever.
    record.failing = {
        other: theirs
        for other, theirs in record.failing.items()
        if other != name and other in record.imported and theirs != digest
    }
    _write(settings, record)


def forget_error(settings: Settings) -> None:
    """Its message may name a post or an author."""
    if (record := _read(settings)).error:
        record.error = "The message was erased by `remove`."
        _write(settings, record)


def share_record(settings: Settings, engine: Engine) -> None:
    with suppress(EngineError, OSError):
        engine.keep_import_record((settings.data_folder / RECORD_FILE).read_bytes())


def _read(settings: Settings) -> _Record:
    with suppress(OSError):
        return _decoded((settings.data_folder / RECORD_FILE).read_bytes())
    return _Record()


def _decoded(content: bytes) -> _Record:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(content, type=_Record)
    return _Record()


def _write(settings: Settings, record: _Record) -> None:
    """Padded and in place, so that a full disk can be reported too."""
    with suppress(OSError):
        descriptor = os.open(settings.data_folder / RECORD_FILE, os.O_WRONLY | os.O_CREAT, 0o666)
        with os.fdopen(descriptor, "wb") as file:
            file.write(msgspec.json.encode(record).ljust(RECORD_BYTES))
            file.truncate()
    if Archive.exists(settings.data_folder):
        with suppress(ThreadseekError):
            share_record(settings, open_engine(settings))


def _iso(seconds: float) -> str | None:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}" if seconds else None
