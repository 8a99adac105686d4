"""The first pass of a build: count what the second pass needs to know of the whole forum."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, mix
from threadseek.forum.batch import Batch
from threadseek.forum.text.terms import fold_case
from threadseek.indexer.build.inversion import word_roles
from threadseek.indexer.build.signatures import SIGNATURE_THREADS, count_endings
from threadseek.indexer.schema.counts import Tally, group_frequencies
from threadseek.indexer.schema.pack import to_array
from threadseek.qa.features.authors import AuthorRecords

MOST_SPELLINGS = 100_000
SHORTEST_SPELLING, LONGEST_SPELLING = 2, 40
BATCHES_A_MERGE = 64
TITLE_USES = 2  # that a title counts for
CAPITAL_A, CAPITAL_Z, SMALL_A, SMALL_Z, NOT_ASCII = b"AZaz?"


@dataclass(slots=True)
class BatchSurvey:
    threads: int
    posts: int
    frequencies: tuple[Ints, Int32s]
    title_frequencies: tuple[Ints, Int32s]
    endings: tuple[Ints, Int32s]
    spellings: dict[str, int]
    author_names: dict[str, int]
    authors: AuthorRecords


def survey_batch(batch: Batch, fewest_uses: int) -> BatchSurvey:
    bodies, titles = batch.bodies, batch.titles
    roles = word_roles(batch)
    keys, post_keys = _indexed_terms(bodies.terms, bodies.pairs, roles, bodies.text_tokens)
    title_roles = np.ones(len(titles.terms), np.uint8)
    title_keys, thread_keys = _indexed_terms(titles.terms, titles.pairs, title_roles, titles.text_tokens)
    frequencies = group_frequencies(
        np.concatenate((keys, title_keys)), np.concatenate((post_keys, thread_keys[1:] + len(keys)))
    )
    authors = AuthorRecords.count(batch)
    return BatchSurvey(
        len(batch.threads),
        len(batch.posts),
        frequencies[:2],
        group_frequencies(title_keys, thread_keys)[:2],
        count_endings(batch),
        count_spellings(batch, fewest_uses),
        Counter(post.author_name for post in batch.posts if post.author_name),
        authors,
    )


def count_spellings(batch: Batch, fewest_uses: int = 1) -> Counter[str]:
    """The words of titles, and of at least `fewest_uses` posts. A name like macOS is also kept as written."""
    spellings: Counter[str] = Counter()
    in_titles = np.ones(len(batch.titles.terms), np.uint8)
    for tokens, roles, worth in ((batch.bodies, word_roles(batch), 1), (batch.titles, in_titles, TITLE_USES)):
        written = np.frombuffer(tokens.text.encode("ascii", "replace"), np.uint8)
        forms, humped = _word_forms(tokens.terms, tokens.starts, tokens.ends, written, roles)
        _, uses, firsts = group_frequencies(forms, tokens.text_tokens)
        uses *= worth
        firsts, uses = firsts[uses >= fewest_uses], uses[uses >= fewest_uses]
        columns = (tokens.starts[firsts], tokens.ends[firsts], humped[firsts], uses)
        for start, end, is_name, count in zip(*(column.tolist() for column in columns), strict=True):
            spellings[fold_case(word := tokens.text[start:end])] += count
            if is_name:
                spellings[word] += count
    return spellings


class Survey:
    """Adds up the batches' surveys."""

    def __init__(self) -> None:
        self._threads = self._posts = self._postings = 0
        self._frequencies, self._title_frequencies, self._endings = Tally(), Tally(), Tally()
        self._spellings: Counter[str] = Counter()
        self._author_names: Counter[str] = Counter()
        self._authors: list[AuthorRecords] = []

    def add(self, part: BatchSurvey) -> None:
        self._threads += part.threads
        self._posts += part.posts
        self._postings += int(part.frequencies[1].sum())
        self._frequencies.add(*part.frequencies)
        self._title_frequencies.add(*part.title_frequencies)
        self._endings.add(*part.endings)
        self._spellings = _added(self._spellings, part.spellings)
        self._author_names = _added(self._author_names, part.author_names)
        self._authors.append(part.authors)
        if len(self._authors) == BATCHES_A_MERGE:
            self._authors = [AuthorRecords.merge(self._authors)]

    def arrays(self) -> Arrays:
        """What indexer.statistics.Statistics reads."""
        frequencies, endings = self._frequencies.at_least(2), self._endings.at_least(SIGNATURE_THREADS)
        uses = self._spellings  # of the words that are used once, many with digits are hashes and file names
        spellings = sorted(uses, key=lambda word: (-uses[word], not word.isalpha()))[:MOST_SPELLINGS]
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
            "author_names": to_array([name for name, _ in self._author_names.most_common(MOST_SPELLINGS)]),
            **authors,
        }


def _added(total: Counter[str], part: dict[str, int]) -> Counter[str]:
    total.update(part)
    return Counter(dict(total.most_common(2 * MOST_SPELLINGS))) if len(total) > 4 * MOST_SPELLINGS else total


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
def _word_forms(
    terms: Ints, starts: Int32s, ends: Int32s, written: Bytes, roles: Bytes
) -> tuple[Ints, Bools]:
    """Each word's form (zero if no spelling is wanted), and whether just one capital follows a small letter.

    A stem and a length tell "printer" from "printers" well enough.
    """
    forms, humped = np.zeros(len(terms), np.int64), np.zeros(len(terms), np.bool_)
    for token in range(len(terms)):
        start, length = starts[token], ends[token] - starts[token]
        is_digit = written[start] < CAPITAL_A and written[start] != NOT_ASCII
        if roles[token] and not is_digit and SHORTEST_SPELLING <= length <= LONGEST_SPELLING:
            humps = 0
            for at in range(start + 1, start + length):
                humps += CAPITAL_A <= written[at] <= CAPITAL_Z and SMALL_A <= written[at - 1] <= SMALL_Z
            forms[token], humped[token] = mix(terms[token], 2 * length + (humps == 1)), humps == 1
    return forms, humped
