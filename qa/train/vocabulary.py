"""Choose the phrases of a phrasebook: those of many authors, in several communities, that name nobody."""

from collections.abc import Iterable, Sequence

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.batch import Batch
from threadseek.forum.text.prose import RARE, Prose
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.text.vocabulary import count_authors, proper_names
from threadseek.qa.features.phrases import Phrasebook

MIN_AUTHORS = 30
MIN_AUTHORS_IN_COMMUNITY = 5


def collect_phrases(
    communities: Sequence[Sequence[Batch]], lone: Sequence[Batch] = (), min_authors: int = MIN_AUTHORS
) -> Phrasebook:
    """A word must be used in two communities, which leaves out their subjects and their jargon.

    `lone` is a community with no other in its language; its words are exempt.
    """
    groups = [[(batch, Prose.of_posts(batch)) for batch in group] for group in (*communities, lone) if group]
    votes = []
    for group in groups:
        words, authors = _count_authors((batch, prose, prose.terms[:, None]) for batch, prose in group)
        votes.append(words[authors >= MIN_AUTHORS_IN_COMMUNITY])
    words, counts = np.unique(np.concatenate(votes + votes[-1:] * bool(lone)), return_counts=True)
    texts = [text for group in groups for text in group]
    batches = [batch for batch, _ in texts]
    words = np.setdiff1d(words[counts >= 2], _proper_names(batches))
    speller = Phrasebook(np.append(words, RARE), np.ones(len(words) + 1, np.float32))

    phrases, authors = _count_authors((batch, prose, speller.spell(prose)) for batch, prose in texts)
    kept = (authors >= min_authors) & ~np.isin(phrases, _unspaced_names(batches, speller))
    rarities = 1 - np.log(authors[kept] / min_authors) / np.log(1 + authors.max() / min_authors)
    return Phrasebook(phrases[kept], rarities.astype(np.float16).astype(np.float32))


def _count_authors(texts: Iterable[tuple[Batch, Prose, Ints]]) -> tuple[Ints, Ints]:
    """The distinct keys, given as [terms, any], and how many authors use each."""
    return count_authors(
        (keys, np.repeat(batch.authors, np.diff(prose.text_terms))) for batch, prose, keys in texts
    )


def _names(batches: Sequence[Batch]) -> list[str]:
    return sorted({post.author_name or "" for batch in batches for post in batch.posts})


def _proper_names(batches: Sequence[Batch]) -> Ints:
    """The words of authors' names that are mostly capitalised in the middle of a sentence."""
    spelled = tokenizer(batches[0].language).tokenize(_names(batches)).terms
    return np.intersect1d(spelled, proper_names(batch.bodies for batch in batches))


def _unspaced_names(batches: Sequence[Batch], speller: Phrasebook) -> Ints:
    """Where each character is a word, a name is a phrase: the keys of its pairs and triples."""
    names = [name for name in _names(batches) if name.isalpha() and name.upper() == name.lower()]
    prose = Prose.of_texts(tokenizer(batches[0].language).tokenize(names))
    keys = speller.spell(prose)
    letters = keys[:, 0] & COMMON_BIT == 0
    pairs = letters & np.roll(letters, 1)
    return np.concatenate((keys[pairs, 1], keys[pairs & np.roll(pairs, 1), 2]))
