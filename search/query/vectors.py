"""A query as a vector in the space of an index."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Ints
from threadseek.forum.settings import MeaningSettings
from threadseek.forum.text.debris import without_debris
from threadseek.indexer.engine import NO_TERMS, Index
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.vectors import Space
from threadseek.meaning.forum_vectors import DIMENSIONS, Bags, ForumVectors
from threadseek.meaning.quantised import SCALE, Int8s, restore
from threadseek.meaning.texts import Text
from threadseek.search.query.terms import Words

if TYPE_CHECKING:
    from threadseek.meaning.encoder import Encoder

FORUM_SHARE = 0.6  # how much the forum's own cosine counts beside the encoder's
FULL_LESSONS = 10_000  # threads; the forum's own vectors are trusted less below this
REMEMBERED = 4_096


class QueryVector(NamedTuple):
    forum: Float32s  # each part has length 1, or is zero if it has nothing to say
    encoder: Float32s
    trust: float  # in the forum's own vectors, from 0 to 1
    terms: Float32s  # [terms, DIMENSIONS] those of the query's terms that the forum's vectors know
    term_weights: Float32s

    def for_engine(self) -> Int8s:
        joined = np.concatenate((FORUM_SHARE * self.forum, self.encoder))
        rounded: Int8s = np.rint(joined * SCALE).clip(-127, 127).astype(np.int8)
        return rounded


class QueryVectors:
    """The encoder is loaded at first use. A page ranks one text several times, so texts are remembered."""

    def __init__(self, index: Index, space: Space, settings: MeaningSettings) -> None:
        self._index, self._space, self._model = index, space, settings.encoder
        self.has_encoder = bool(space.encoder and settings.encoder)
        self._forum = ForumVectors(**index.forum_vectors())
        self._of_text = lru_cache(REMEMBERED)(lambda text: self.encode([text])[0])

    def of(self, words: Words) -> QueryVector:
        stored = self._of_thread(words.thread) if words.thread else None
        vector = restore(self._of_text(words.text) if stored is None else stored)
        known: Ints = self._forum.rows_of(words.weighted().terms)
        return QueryVector(
            vector[:DIMENSIONS],
            vector[DIMENSIONS:] * self.has_encoder,
            min(math.log(1 + self._space.lessons, FULL_LESSONS), 1),
            restore(self._forum.table[known]),
            self._forum.lengths[known],
        )

    def encode(self, texts: Sequence[str]) -> Int8s:
        openings = [Text.opening(without_debris(text)) for text in texts]
        vectors = np.zeros((len(texts), self._space.dimensions), np.int8)
        vectors[:, :DIMENSIONS] = self.by_forum([text.words for text in openings])
        for vector, text in zip(vectors, openings if self.has_encoder else (), strict=False):
            vector[DIMENSIONS:] = self._encoder.encode(text)
        return vectors

    def by_forum(self, texts: Sequence[str]) -> Int8s:
        return self._forum.encode(Bags.of(texts, self._index.manifest.language))

    def _of_thread(self, key: int) -> Int8s | None:
        """Its question's, which follows its title's."""
        thread = self._index.by_date(NO_TERMS, Conditions(threads=(key,)), True, 1)
        table = self._index.vectors(thread, self._space.dimensions).table
        return table[1] if len(table) else None

    @cached_property
    def _encoder(self) -> "Encoder":
        from threadseek.meaning.encoder import find_encoder

        named = self._model if self._model != MeaningSettings().model else self._space.asked_for
        return find_encoder(named, self._space.folder, self._space.encoder)
