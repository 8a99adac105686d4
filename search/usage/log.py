"""Daily counts of searches, clicks and votes. With no time, order or client, no row leads to a person."""

import atexit
import logging
import re
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from threadseek.forum.errors import InputError

Kind = Literal["found", "nothing", "click", "helped", "unhelpful"]

FILE_NAME = "searches.sqlite"
KEPT_DAYS = 90
QUERY_CHARACTERS = 300
MOST_WAITING = 10_000  # distinct events; later ones are dropped while the disk does not answer
MOST_PAGES = 50_000  # of 4 KiB, so that a flood cannot fill the disk
IDLE_SECONDS, GATHER_SECONDS = 3600, 0.25
MAIL_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
SCHEMA = f"""
PRAGMA max_page_count = {MOST_PAGES};
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS events (
    day TEXT, kind TEXT, query TEXT, thread_id TEXT, post_id TEXT, count INTEGER NOT NULL,
    PRIMARY KEY (day, kind, query, thread_id, post_id)
) WITHOUT ROWID;
"""


class Event(NamedTuple):
    day: str  # in UTC
    kind: Kind
    query: str
    thread_id: str = ""
    post_id: str = ""


def today() -> date:
    return datetime.now(UTC).date()


def first_day(days: int) -> str:
    """Of a period that ends today."""
    return str(today() - timedelta(days - 1))


def as_logged(query: str) -> str:
    """People paste their own mail addresses with an error message."""
    words = " ".join(query[: 2 * QUERY_CHARACTERS].lower().split())
    return "".join(filter(str.isprintable, MAIL_ADDRESS.sub("(address)", words)))[:QUERY_CHARACTERS]


class SearchLog:
    """`note` only counts in memory. A thread of its own writes, and keeps its failures to itself."""

    def __init__(self, data_folder: Path) -> None:
        self.file = data_folder / FILE_NAME
        self._waiting: Counter[Event] = Counter()
        self._counting, self._writing = threading.Lock(), threading.Lock()
        self._noted = threading.Event()
        self._failing = False

    def start(self) -> None:
        threading.Thread(target=self._keep_writing, daemon=True).start()
        atexit.register(self.flush)

    def note(self, kind: Kind, query: str, thread_id: str = "", post_id: str = "") -> None:
        event = Event(str(today()), kind, as_logged(query), thread_id, post_id)
        with self._counting:
            if event.query and len(self._waiting) < MOST_WAITING:
                self._waiting[event] += 1
        self._noted.set()

    def flush(self) -> None:
        """Write what is waiting, and delete what is too old."""
        with self._writing:
            with self._counting:
                events, self._waiting = self._waiting, Counter()
            try:
                if events or self.file.exists():
                    self.write(events)
                self._failing = False
            except InputError as error:
                if not self._failing:
                    logging.getLogger(__name__).warning("Searches are not being logged. %s", error)
                self._failing = True

    def write(self, events: Mapping[Event, int]) -> None:
        with self.opened() as database, database:
            database.executemany(
                """INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET count = count + excluded.count""",
                [(*event, count) for event, count in events.items()],
            )

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """The log, with nothing in it that is past its time."""
        try:
            with closing(sqlite3.connect(self.file)) as database:
                database.executescript(SCHEMA)
                with database:
                    database.execute("DELETE FROM events WHERE day < ?", [first_day(KEPT_DAYS)])
                yield database
        except sqlite3.Error as error:
            raise InputError(self.file, f"{error}. Deleting it starts a new log.") from error

    def _keep_writing(self) -> None:
        while True:
            self.flush()
            self._noted.wait(IDLE_SECONDS)
            time.sleep(GATHER_SECONDS)
            self._noted.clear()
