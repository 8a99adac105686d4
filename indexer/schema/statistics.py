"""Forum-wide statistics. They are frozen for an index generation, so an update needs only its own threads."""

from functools import cached_property

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Floats, Int32s, Ints
from threadseek.indexer.schema.counts import Counts
from threadseek.indexer.schema.pack import from_array

# Added to the collection's size. Without it, every word of a very small forum would look common.
COLLECTION_PADDING = 5_000
AFFINITY_PRIOR_POSTS = 30


class Statistics:
    """A view of the arrays that the survey made."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.threads, self.posts, self._postings, self._title_postings = arrays["totals"].tolist()
        self.size: int = self._postings + COLLECTION_PADDING
        self._frequencies = Counts(arrays["terms"], arrays["frequencies"])
        self.title_frequencies = Counts(arrays["title_terms"], arrays["title_frequencies"])
        self.endings = Counts(arrays["endings"], arrays["ending_threads"])

    def frequencies(self, terms: Ints) -> Int32s:
        """How many posts have each term. A rare or new term counts as having one."""
        return np.maximum(self._frequencies.of(terms), 1)

    def backgrounds(self, terms: Ints) -> Floats:
        """P(term | collection), from document frequencies."""
        backgrounds: Floats = self.frequencies(terms) / self.size
        return backgrounds

    def title_affinities(self, terms: Ints) -> Floats:
        """How much more often than the average word each term is in a title. Rare terms stay near 1."""
        usual = (self._title_postings + 1) / (self._postings + 1)
        titled = self.title_frequencies.of(terms) / usual
        affinities: Floats = (titled + AFFINITY_PRIOR_POSTS) / (
            self.frequencies(terms) + AFFINITY_PRIOR_POSTS
        )
        return affinities

    @cached_property
    def spellings(self) -> list[str]:
        """The forum's words, the most used first: in lower case, and names like macOS also as written."""
        words: list[str] = from_array(self.arrays["spellings"])
        return words

    @cached_property
    def author_names(self) -> list[str]:
        """Those with the most posts first."""
        names: list[str] = from_array(self.arrays["author_names"])
        return names
