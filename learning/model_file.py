"""The one way to save and load a model: the forum's own if it has a current one, else the shipped one.

A file records what its model was fitted on. That tells when it is outdated, and which of the threads and
queries of an evaluation it has seen.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile
from zlib import error as ZlibError

import msgspec
import numpy as np

from threadseek.forum.arrays.files import Arrays, replacing
from threadseek.forum.errors import InputError
from threadseek.forum.thread import Thread

Model = TypeVar("Model", bound=msgspec.Struct)
DIGESTED_LETTERS = 200


class Seen(msgspec.Struct, frozen=True):
    """Threads and queries, as 4 bytes each. They are known by their wording, since ids recur among forums."""

    digests: bytes = b""  # sorted little-endian integers

    @classmethod
    def of(cls, threads: Iterable[Thread] = (), queries: Iterable[str] = ()) -> "Seen":
        digests = chain(map(_thread_digest, threads), (_digest([query]) for query in queries))
        return cls(b"".join(digests)) | cls()

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(np.unique(np.frombuffer(self.digests + other.digests, "<u4")).tobytes())

    def __len__(self) -> int:
        return len(self.digests) // 4

    def has_thread(self, thread: Thread) -> bool:
        return self._has(_thread_digest(thread))

    def has_query(self, query: str) -> bool:
        return self._has(_digest([query]))

    def _has(self, digest: bytes) -> bool:
        place = 4 * int(np.frombuffer(self.digests, "<u4").searchsorted(np.frombuffer(digest, "<u4"))[0])
        return self.digests[place : place + 4] == digest


class Lineage(msgspec.Struct):
    """What a model was fitted on. The defaults describe a file that does not say, as those of 0.1 do not."""

    format: int = 0
    language: str = "english"
    tokenizer: str = ""
    upstream: dict[str, str] = {}  # the digest of each shipped file that it builds on
    seen: Seen = Seen()


@dataclass(frozen=True)
class ModelFile:
    """A kind of model. Its file is .npz, for arrays, or .json, for a msgspec structure."""

    shipped: Path
    format: int  # raise it whenever a feature is added, dropped or moved
    upstream: tuple["ModelFile", ...] = ()  # the models whose output it learns from

    @property
    def name(self) -> str:
        return self.shipped.stem

    def own(self, models_folder: Path) -> Path:
        return models_folder / self.shipped.name

    def in_use(self, models_folder: Path | None = None) -> Path:
        """An outdated own model is passed over with a notice, and stays on disk until it is trained again."""
        if not models_folder or not (own := self.own(models_folder)).is_file():
            return self.shipped
        if not (cause := self.outdated(own)):
            return own
        _notify(
            f"{own} is set aside, since {cause}. The shipped model is used instead."
            f" Run `threadseek train {self.name}` again, or delete the file."
        )
        return self.shipped

    def outdated(self, path: Path) -> str | None:
        """Why the model in this file does not fit today's code and shipped models, if it does not."""
        from threadseek.forum.text.fingerprint import tokenizer_fingerprint

        lineage = read_lineage(path)
        if lineage.format != self.format:
            return "another version of Threadseek trained it"
        if lineage.tokenizer != tokenizer_fingerprint(lineage.language):
            return "it was fitted with another tokenizer"
        for model in (*self.upstream, self) if self.name in lineage.upstream else self.upstream:
            if lineage.upstream.get(model.name) != model._digest():
                return f"it was fitted on another {model.shipped.name}"
        return None

    def discard_unusable(self, models_folder: Path) -> bool:
        """Before training again: delete an own model that is outdated or damaged. Returns whether one was."""
        own = self.own(models_folder)
        with suppress(InputError):
            if not own.is_file() or not self.outdated(own):
                return False
        own.unlink()
        return True

    def load(self, models_folder: Path | None = None) -> Arrays:
        with _reading(path := self.in_use(models_folder)), np.load(path, allow_pickle=False) as stored:
            return {name: stored[name] for name in stored if name != "lineage"}

    def load_json(self, kind: type[Model], models_folder: Path | None = None) -> Model:
        with _reading(path := self.in_use(models_folder)):
            return msgspec.json.decode(path.read_bytes(), type=kind)

    def seen(self, models_folder: Path | None = None) -> Seen:
        """The threads and queries whose labels the model in use has learned from."""
        return read_lineage(self.in_use(models_folder)).seen

    def save(self, path: Path, model: Arrays | msgspec.Struct, seen: Seen, language: str = "english") -> None:
        """Write a model that was fitted from scratch."""
        _write(path, model, self._lineage(self.upstream, seen, language))

    def save_own(
        self, models_folder: Path, model: Arrays | msgspec.Struct, seen: Seen, language: str = "english"
    ) -> None:
        """Write a forum's adaptation of the shipped model. It has seen what that has, too."""
        lineage = self._lineage((*self.upstream, self), seen | self.seen(), language)
        _write(self.own(models_folder), model, lineage)

    def _lineage(self, upstream: Iterable["ModelFile"], seen: Seen, language: str) -> Lineage:
        from threadseek.forum.text.fingerprint import tokenizer_fingerprint

        digests = {model.name: model._digest() for model in upstream}
        return Lineage(self.format, language, tokenizer_fingerprint(language), digests, seen)

    def _digest(self) -> str:
        return blake2b(self.shipped.read_bytes(), digest_size=8).hexdigest()


class _Labelled(msgspec.Struct):
    lineage: Lineage = msgspec.field(default_factory=Lineage)


def read_lineage(path: Path) -> Lineage:
    with _reading(path):
        if path.suffix == ".json":
            return msgspec.json.decode(path.read_bytes(), type=_Labelled).lineage
        with np.load(path, allow_pickle=False) as stored:
            packed = stored.get("lineage")
        return Lineage() if packed is None else msgspec.msgpack.decode(packed.tobytes(), type=Lineage)


def _write(path: Path, model: Arrays | msgspec.Struct, lineage: Lineage) -> None:
    with replacing(path) as file:
        if isinstance(model, msgspec.Struct):
            fields = msgspec.to_builtins(model) | {"lineage": lineage}
            file.write(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")
        else:
            packed = np.frombuffer(msgspec.msgpack.encode(lineage), np.uint8)
            arrays: dict[str, Any] = {**model, "lineage": packed}
            np.savez_compressed(file, allow_pickle=False, **arrays)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, BadZipFile, ZlibError, msgspec.DecodeError) as error:
        raise InputError(path, f"this model cannot be read ({error}); delete it or train again") from error


@cache  # a command may ask for a model many times
def _notify(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _thread_digest(thread: Thread) -> bytes:
    """Of its opening, which stays the same as the thread grows."""
    return _digest(chain([thread.title], (post.body for post in thread.posts)))


def _digest(texts: Iterable[str]) -> bytes:
    letters = "".join(islice(filter(str.isalnum, chain.from_iterable(texts)), DIGESTED_LETTERS))
    return blake2b(letters.casefold().encode(), digest_size=4).digest()
