"""Counters for the `limits` library that all of a server's processes share."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from limits.storage import Storage


class SharedCounters(Storage):
    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file

    @property
    def base_exceptions(self) -> type[Exception]:
        return sqlite3.Error

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        self._run("DELETE FROM counters WHERE ends <= ?", time.time())
        upsert = "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET count = count + ?"
        self._run(upsert, key, amount, time.time() + expiry, amount)
        return self.get(key)

    def get(self, key: str) -> int:
        return int(self._run("SELECT count FROM counters WHERE key = ? AND ends > ?", key, time.time()))

    def get_expiry(self, key: str) -> float:
        return float(self._run("SELECT ends FROM counters WHERE key = ?", key))

    def check(self) -> bool:
        return bool(self._run("SELECT 1"))

    def reset(self) -> None:
        self._run("DELETE FROM counters")

    def clear(self, key: str) -> None:
        self._run("DELETE FROM counters WHERE key = ?", key)

    def _run(self, statement: str, *values: object) -> Any:
        """The first value of the result, or 0."""
        with closing(sqlite3.connect(self._file, isolation_level=None)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS counters (key TEXT PRIMARY KEY, count, ends)")
            return (database.execute(statement, values).fetchone() or [0])[0]
