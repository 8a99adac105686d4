"""One writer at a time. The operating system frees the lock when its holder dies."""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings

LOCK_FILE = "writer.lock"
HOLDER_FILE = "writer.holder"

_held: set[tuple[Path, int]] = set()  # data folders, each with the thread that holds it


class BusyError(ThreadseekError):
    """Another writer holds the archive."""


@contextmanager
def writer_lock(settings: Settings) -> Iterator[None]:
    """Hold the data folder for writing. The thread that holds it may enter again."""
    folder = settings.data_folder.resolve()
    holding = (folder, threading.get_ident())
    if holding in _held:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock, holder = FileLock(folder / LOCK_FILE), folder / HOLDER_FILE
    try:
        lock.acquire(timeout=settings.importing.lock_wait_seconds)
    except Timeout:
        raise BusyError(
            f"{folder} is being written by {_read_holder(holder)}. Try again when it has finished, "
            "or raise import.lock_wait_seconds to wait for it."
        ) from None
    try:
        _held.add(holding)
        with suppress(OSError):  # on a full disk the writer merely stays unnamed
            holder.write_text(_describe_this_process(), "utf-8")
        yield
    finally:
        _held.discard(holding)
        holder.unlink(missing_ok=True)
        lock.release()


def _describe_this_process() -> str:
    # Only the subcommand: later arguments may hold a database's password or a name to forget.
    command = " ".join([Path(sys.argv[0]).name, *filter(str.isalpha, sys.argv[1:2])])
    return f"process {os.getpid()} ({command}) on {socket.gethostname()}, since {datetime.now():%F %T}"


def _read_holder(holder: Path) -> str:
    with suppress(OSError):
        return holder.read_text("utf-8") or "another process"
    return "another process"
