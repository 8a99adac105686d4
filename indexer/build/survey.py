"""The first pass of a build: count what the second pass needs to know of the whole forum."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled, mix
from threadseek.forum.batch import Batch
from threadseek.forum.text.terms import fold_case
from threadseek.indexer.build.inversion import word_roles
from threadseek.indexer.build.signatures import SIGNATURE_THREADS, count_endings
from threadseek.indexer.schema.counts import Tally, group_frequencies
from threadseek.indexer.schema.pack import to_array
from threadseek.qa.features.authors import AuthorRecords

MOST_SPELLINGS = 100_000
SHORTEST_SPELLING, LONGEST_SPELLING = 3, 24
BATCHES_A_MERGE = 64


@dataclass(slots=True)
class BatchSurvey:
    threads: int
    posts: int
    frequencies: tuple[Ints, Int32s]
    title_frequencies: tuple[Ints, Int32s]
    endings: tuple[Ints, Int32s]
    spellings: dict[str, int]
    authors: AuthorRecords


def survey_batch(batch: Batch, fewest_uses: int) -> BatchSurvey:
    """A spelling is noted if at least `fewest_uses` of the batch's posts have it."""
    bodies, titles = batch.bodies, batch.titles
    roles = word_roles(batch)
    keys, post_keys = _indexed_terms(bodies.terms, bodies.pairs, roles, bodies.text_tokens)
    title_roles = np.ones(len(titles.terms), np.uint8)
    title_keys, thread_keys = _indexed_terms(titles.terms, titles.pairs, title_roles, titles.text_tokens)
    frequencies = group_frequencies(
        np.concatenate((keys, title_keys)), np.concatenate((post_keys, thread_keys[1:] + len(keys)))
    )
    spellings: Counter[str] = Counter()
    for tokens, counted in ((bodies, roles), (titles, title_roles)):
        forms = _word_forms(tokens.terms, tokens.starts, tokens.ends, tokens.characters, counted)
        _, uses, firsts = group_frequencies(forms, tokens.text_tokens)
        firsts, uses = firsts[uses >= fewest_uses], uses[uses >= fewest_uses]
        spans = zip(tokens.starts[firsts].tolist(), tokens.ends[firsts].tolist(), uses.tolist(), strict=True)
        spellings.update({fold_case(tokens.text[start:end]): count for start, end, count in spans})
    authors = AuthorRecords.count(batch)
    return BatchSurvey(
        len(batch.threads),
        len(batch.posts),
        frequencies[:2],
        group_frequencies(title_keys, thread_keys)[:2],
        count_endings(batch),
        spellings,
        authors,
    )


class Survey:
    """Adds up the batches' surveys."""

    def __init__(self) -> None:
        self._threads = self._posts = self._postings = 0
        self._frequencies, self._title_frequencies, self._endings = Tally(), Tally(), Tally()
        self._spellings: Counter[str] = Counter()
        self._authors: list[AuthorRecords] = []

    def add(self, part: BatchSurvey) -> None:
        self._threads += part.threads
        self._posts += part.posts
        self._postings += int(part.frequencies[1].sum())
        self._frequencies.add(*part.frequencies)
        self._title_frequencies.add(*part.title_frequencies)
        self._endings.add(*part.endings)
        self._spellings.update(part.spellings)
        if len(self._spellings) > 4 * MOST_SPELLINGS:
            self._spellings = Counter(dict(self._spellings.most_common(2 * MOST_SPELLINGS)))
        self._authors.append(part.authors)
        if len(self._authors) == BATCHES_A_MERGE:
            self._authors = [AuthorRecords.merge(self._authors)]

    def arrays(self) -> Arrays:
        """What indexer.statistics.Statistics reads."""
        frequencies, endings = self._frequencies.at_least(2), self._endings.at_least(SIGNATURE_THREADS)
        spellings = [word for word, _ in self._spellings.most_common(MOST_SPELLINGS) if word.isalpha()]
        titled = self._title_frequencies.at_least(1)
        authors = AuthorRecords.merge(self._authors).to_arrays()
        return {
            "totals": np.array([self._threads, self._posts, self._postings, titled.counts.sum()], np.int64),
            "title_terms": titled.keys,
            "title_frequencies": titled.counts,
            "terms": frequencies.keys,
            "frequencies": frequencies.counts,
            "endings": endings.keys,
            "ending_threads": endings.counts,
            "spellings": to_array(spellings),
            **authors,
        }


@compiled
def _indexed_terms(terms: Ints, pairs: Ints, roles: Bytes, text_tokens: Ints) -> tuple[Ints, Ints]:
    """The terms and pair terms that are indexed, and where each text's begin."""
    keys, text_keys = np.empty(2 * len(terms) + 1, np.int64), np.zeros(len(text_tokens), np.int64)
    size = 0
    for text in range(len(text_tokens) - 1):
        for token in range(text_tokens[text], text_tokens[text + 1]):
            if roles[token]:
                keys[size], keys[size + 1] = terms[token], pairs[token]
                size += 1 + int(pairs[token] != 0)
        text_keys[text + 1] = size
    return keys[:size], text_keys


@compiled
def _word_forms(terms: Ints, starts: Int32s, ends: Int32s, characters: Int32s, roles: Bytes) -> Ints:
    """A stem and a length tell "printer" from "printers" well enough. Zero where no spelling is wanted."""
    forms = np.zeros(len(terms), np.int64)
    for token in range(len(terms)):
        length = ends[token] - starts[token]
        lettered = min(characters[starts[token]], characters[ends[token] - 1]) >= ord("a")
        if roles[token] and lettered and SHORTEST_SPELLING <= length <= LONGEST_SPELLING:
            forms[token] = mix(terms[token], length)
    return forms
