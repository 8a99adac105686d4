"""Content and functional relevance: do two posts share a subject, and does one answer the other?"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Int32s
from threadseek.forum.batch import Batch
from threadseek.learning.model_file import ModelFile
from threadseek.recon.cpmi.associations import NOISE_COUNT, Associations, strength
from threadseek.recon.cpmi.bags import Bags, content_words, excerpts
from threadseek.recon.cpmi.corpus import PairCorpus, linked_posts

PAIRS = ModelFile(Path(__file__).parents[1] / "models" / "pairs.npz", format=2)

MOST_WORDS, WORD_PARTNERS, WORD_EVIDENCE = 20_000, 4, 15.0
MOST_PHRASES, PHRASE_PARTNERS = 20_000, 16
# More pairs offer more chance coincidences, so they must show more evidence. Set on held-out threads.
EVIDENCE_BY_PAIRS = ((2_000, 30_000), (3.0, 12.0))


@dataclass(slots=True)
class PairRelevance:
    content: Associations  # PMI of two words in one post
    functional: Associations  # CPMI of a phrase in a post and a phrase in its reply

    @classmethod
    def load(cls) -> "PairRelevance":
        return cls.from_arrays(PAIRS.load())

    @classmethod
    def fit(cls, batches: Iterable[Batch]) -> "PairRelevance":
        """Learn from a forum's own words and mined pairs, in one pass and bounded memory. Needs no labels."""
        corpus = PairCorpus.gather(batches)
        return cls(fit_content(corpus), fit_functional(corpus))

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str = "pairs") -> "PairRelevance":
        return cls(
            *(Associations.from_arrays(arrays, f"{name}.{part}") for part in ("content", "functional"))
        )

    def to_arrays(self, name: str = "pairs") -> Arrays:
        return {
            **self.content.to_arrays(f"{name}.content"),
            **self.functional.to_arrays(f"{name}.functional"),
        }

    def score(self, batch: Batch, earlier: Int32s, later: Int32s) -> tuple[Float32s, Float32s]:
        """Both relevances of each pair of posts, freed of the posts' lengths. 0 means no evidence.

        Each call reads every post of the batch, so pass all of a batch's pairs at once.
        """
        plain = np.zeros(len(batch.bodies.terms), np.uint8)
        words = self.content.encode(content_words(batch, plain))
        phrases = self.functional.encode(excerpts(batch).phrases(plain))
        return (
            per_key(self.content.relevance(words, earlier, later), words, earlier, later),
            per_key(self.functional.relevance(phrases, earlier, later), phrases, earlier, later),
        )


def per_key(sums: Float32s, encoded: Bags, earlier: Int32s, later: Int32s) -> Float32s:
    """The paper's sums grow with both posts' lengths; divide as a cosine does."""
    lengths: Float32s = np.sqrt(encoded.sizes + 1, dtype=np.float32)
    return sums / (lengths[earlier] * lengths[later])


def fit_content(corpus: PairCorpus) -> Associations:
    """The forum's posts stand in for the paper's web pages."""
    table = Associations.of_keys(corpus.widely_used(corpus.words, MOST_WORDS), WORD_PARTNERS)
    words, posts = table.encode(corpus.words), np.arange(len(corpus), dtype=np.int32)
    table.learn(words, posts, posts, corpus.thread_numbers(), WORD_EVIDENCE)
    # PMI(p, p) = log(N / H(p)). The web knows nearly every word; a forum does not, and its rare words count.
    holders = np.bincount(words.items, minlength=len(table.keys) + 1)
    table.rarities = strength(np.log((len(corpus) + 2 * NOISE_COUNT) / np.maximum(holders, NOISE_COUNT)))
    return table


def fit_functional(corpus: PairCorpus) -> Associations:
    table = Associations.of_keys(corpus.widely_used(corpus.phrases, MOST_PHRASES), PHRASE_PARTNERS)
    earlier, later = linked_posts(corpus.mined)
    evidence = float(np.interp(len(later), *EVIDENCE_BY_PAIRS))
    table.learn(table.encode(corpus.phrases), earlier, later, corpus.thread_numbers()[later], evidence)
    return table
