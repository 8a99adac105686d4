"""Codes and identifiers, such as E-4012, DNS or vtkImageData. Near misses do not count for them."""

import re

import numpy as np

from threadseek.search.rank.evidence import Block, CandidateFeatures, Search

CODES_HELD = "codes and identifiers held"
CODE = re.compile(r".*\d|.+[A-Z]|\w+[._]\w")
FEW_POSTS, SMALL_SHARE = 20, 0.001  # a code in more posts than these is one of the forum's everyday words


def code_bits(search: Search) -> list[int]:
    """Which of the query's terms they are."""
    words, statistics = search.words, search.index.statistics
    spans = [words.spans.get(term, (0, 0)) for term in words.weights]
    bits = [
        bit
        for bit, (start, end) in enumerate(spans)
        if end - start > 2 and CODE.match(words.text, start, end)
    ]
    if not bits or (words.text.isupper() and len(spans) > 1):  # shouting
        return []
    frequencies = statistics.frequencies(words.weighted().terms)
    return [bit for bit in bits if frequencies[bit] <= max(FEW_POSTS, SMALL_SHARE * statistics.posts)]


def describe(search: Search, evidence: CandidateFeatures) -> None:
    if bits := code_bits(search):
        shares = np.mean([evidence.held >> bit & 1 for bit in bits], axis=0)
        evidence.of_threads[CODES_HELD] = shares
        evidence.close &= shares[evidence.thread_of_posts()] > 0


BLOCK = Block((CODES_HELD,), (), describe)
