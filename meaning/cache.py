"""The encoder's vectors by text, so that no import or rebuild encodes a text twice."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from threadseek.forum.errors import ThreadseekError
from threadseek.meaning.quantised import Int8s
from threadseek.meaning.texts import Text

if TYPE_CHECKING:
    from threadseek.meaning.encoder import Encoder

FILE_NAME = "encoded.sqlite"
WAIT_SECONDS = 60
SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS vectors (text INTEGER PRIMARY KEY, encoder TEXT, generation TEXT, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_generation ON vectors (generation);
"""


class VectorCache:
    """Each vector names the last index generation that was known to need it."""

    def __init__(self, data_folder: Path, generation: str) -> None:
        self._path, self._generation = data_folder / FILE_NAME, generation

    def encode(self, encoder: "Encoder", texts: Sequence[Text], threads: int) -> Int8s:
        """What is encoded is stored before this returns, so an interrupted import resumes."""
        keys = [text.key for text in texts]
        with self._connected() as database:
            found: dict[int, bytes] = dict(
                database.execute(
                    "SELECT text, vector FROM vectors "
                    "WHERE text IN (SELECT value FROM json_each(?)) AND encoder = ? AND length(vector) = ?",
                    (str(keys), encoder.digest, encoder.dimensions),
                )
            )
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
                with ThreadPoolExecutor(threads) as pool:
                    found.update(zip(new, map(bytes, pool.map(encoder.encode, new.values())), strict=True))
                rows = ((key, encoder.digest, self._generation, found[key]) for key in new)
                database.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)
        return np.frombuffer(b"".join(map(found.__getitem__, keys)), np.int8).reshape(-1, encoder.dimensions)

    def keep_only(self, texts: Iterable[Text]) -> None:
        """Erase other generations' vectors, but for these texts, which are read only if there are any."""
        if not self._path.exists():
            return
        others = "(generation < :now OR generation > :now)"
        now = {"now": self._generation}
        with self._connected() as database:
            if database.execute(f"SELECT 1 FROM vectors WHERE {others}", now).fetchone():
                needed = [now | {"text": text.key} for text in texts]
                database.executemany("UPDATE vectors SET generation = :now WHERE text = :text", needed)
                database.execute(f"DELETE FROM vectors WHERE {others}", now)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, WAIT_SECONDS)) as database, database:
                database.executescript(SCHEMA)
                yield database
        except sqlite3.Error as error:
            raise ThreadseekError(
                f"{self._path}: {error}. If it is damaged, delete it: the next import makes it anew."
            ) from error
