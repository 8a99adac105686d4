"""Give a published index the vectors that it lacks. That takes minutes, while its words are served."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from threadseek.forum.arrays.files import replacing
from threadseek.forum.progress import progress
from threadseek.forum.settings import DEFAULT_ENCODER, Settings
from threadseek.indexer.build.embedding import Chosen, Pairs, embed, texts_of
from threadseek.indexer.build.workers import Workers
from threadseek.indexer.engine import Engine, Index
from threadseek.indexer.schema.documents import ThreadDocument, decode_document
from threadseek.indexer.schema.pack import pack
from threadseek.indexer.schema.vectors import TABLE_FILE, Space, VectorBatch
from threadseek.meaning.cache import VectorCache
from threadseek.meaning.forum_vectors import DIMENSIONS, ForumVectors
from threadseek.meaning.hub import UnreachableError, model_folder
from threadseek.meaning.quantised import Int8s
from threadseek.meaning.texts import Text

if TYPE_CHECKING:
    from threadseek.meaning.encoder import Encoder

THREADS_AT_ONCE = 1_000
THREADS_A_WORKER = 5_000  # starting a process is not worth fewer
THREADS_A_STEP = 100  # of the progress bar, and of what an interruption loses
LANGUAGE_SAMPLE = 300
MOST_LESSONS = 25_000
READ_WHILE_LEARNING = 40_000  # threads; learning takes one core for about as long
MAY_BE_ENGLISH = ("english", "porter", "none")


def add_vectors(
    settings: Settings,
    engine: Engine,
    writing: Callable[[], AbstractContextManager[object]] = nullcontext,
    cached_for: str | None = None,
) -> None:
    """Only the last, short step is done while `writing`. If the index was rebuilt by then, start again.

    An experiment's index names the real one's generation in `cached_for`, and so shares its cache.
    """
    while len(lacking := (index := engine.open()).without_vectors()):
        manifest = index.manifest
        cache = VectorCache(settings.data_folder, cached_for or manifest.generation)
        encoder, space = _same_encoder(manifest.space) if manifest.space else _new_encoder(settings, index)
        encode = partial(cache.encode, encoder, threads=settings.worker_count) if encoder else None
        if encode:
            with progress("Encoding", len(lacking), "threads") as advance:
                for threads in _threads(index, lacking.tolist(), THREADS_A_STEP):
                    encode([text for thread in threads for text in texts_of(thread)])
                    advance(len(threads))
        with Workers(min(settings.worker_count, len(lacking) // THREADS_A_WORKER)) as workers:
            read = partial(Chosen.read, language=manifest.language, keep_texts=bool(encode))
            if manifest.space:
                forum_vectors = ForumVectors(**index.forum_vectors())
            else:
                with progress("Learning the jargon", min(len(lacking), MOST_LESSONS), "threads") as advance:
                    pairs = Pairs.joined(list(_lessons(index, lacking.tolist(), workers, advance)))
                    workers.prepare(read, _stored(index, lacking[:READ_WHILE_LEARNING].tolist()))
                    forum_vectors = pairs.learn()
                space = msgspec.structs.replace(space, lessons=int(np.count_nonzero(pairs.sizes)))
                del pairs
            with writing():
                index = engine.open()
                if index.manifest.generation != manifest.generation or index.manifest.space != manifest.space:
                    continue
                if not manifest.space:
                    with replacing(engine.folder / manifest.generation / TABLE_FILE) as file:
                        file.write(pack(forum_vectors._asdict()))
                engine.add_vectors(space, partial(_embedded, index, workers, read, forum_vectors, encode))


def erase_unused_vectors(settings: Settings, index: Index) -> None:
    """After a rebuild, the cache may still hold vectors of text that was removed."""

    def needed() -> Iterator[list[ThreadDocument]]:
        yield from _threads(index, index.everything().column("key").tolist())

    texts = (text for threads in needed() for thread in threads for text in texts_of(thread))
    VectorCache(settings.data_folder, index.manifest.generation).keep_only(texts)


def is_as_asked(space: Space | None, settings: Settings) -> bool:
    """Whether these are the vectors that the settings would give today."""
    if space is None:
        return True
    if space.asked_for != settings.meaning.encoder:
        return False
    try:
        return not (space.unreachable and model_folder(space.asked_for))
    except UnreachableError:
        return True


def _same_encoder(space: Space) -> tuple["Encoder | None", Space]:
    if not space.encoder:
        return None, space
    from threadseek.meaning.encoder import find_encoder

    return find_encoder(space.asked_for, space.folder, space.encoder), space


def _new_encoder(settings: Settings, index: Index) -> tuple["Encoder | None", Space]:
    model = settings.meaning.encoder
    without = Space(asked_for=model, dimensions=DIMENSIONS, lessons=0)
    if not model or (model == DEFAULT_ENCODER and settings.language not in MAY_BE_ENGLISH):
        return None, without
    from threadseek.meaning.encoder import load_encoder

    try:
        encoder = load_encoder(model_folder(model))
    except UnreachableError:
        _notify(f"The model {model} could not be fetched, so only the forum's own vectors are used for now.")
        return None, msgspec.structs.replace(without, unreachable=True)
    sample = np.sort(index.without_vectors())[:LANGUAGE_SAMPLE].tolist()
    texts = (
        text.words for some in _threads(index, sample) for thread in some for text in texts_of(thread)[:4]
    )
    if not encoder.reads(texts):
        _notify(f"The model {model} is for English and this forum is not, so only its own vectors are used.")
        return None, without
    return encoder, msgspec.structs.replace(
        without,
        encoder=encoder.digest,
        folder=str(encoder.folder),
        dimensions=DIMENSIONS + encoder.dimensions,
    )


def _lessons(
    index: Index, keys: list[int], workers: Workers, advance: Callable[[int], object]
) -> Iterator[Pairs]:
    """Keys are hashes, so the lowest are a fair sample, and the same one on every engine."""
    read = partial(Pairs.read, language=index.manifest.language)
    for pairs in workers.map(read, _stored(index, sorted(keys)[:MOST_LESSONS])):
        advance(len(pairs.sizes))
        yield pairs


def _embedded(
    index: Index,
    workers: Workers,
    read: Callable[[list[bytes]], Chosen],
    forum_vectors: ForumVectors,
    encode: Callable[[Sequence[Text]], Int8s] | None,
    keys: Sequence[int],
) -> Iterator[VectorBatch]:
    for chosen in workers.map(read, _stored(index, keys)):
        yield embed(chosen, forum_vectors, encode)


def _threads(index: Index, keys: Sequence[int], step: int = 0) -> Iterator[list[ThreadDocument]]:
    return ([decode_document(document) for document in stored] for stored in _stored(index, keys, step))


def _stored(index: Index, keys: Sequence[int], step: int = 0) -> Iterator[list[bytes]]:
    step = step or THREADS_AT_ONCE
    for first in range(0, len(keys), step):
        if stored := list(filter(None, index.documents(keys[first : first + step]))):
            yield stored


@cache  # `serve --refresh` comes here again and again
def _notify(message: str) -> None:
    logging.getLogger(__name__).warning(message)
