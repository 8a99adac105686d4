"""Words for which a near miss will not do: codes such as E-4012, DNS or vtkImageData, and rare names."""

import re

import numpy as np

from threadseek.search.rank.evidence import Block, CandidateFeatures, Search

CODES_HELD, NAMES_MISSING, RAREST_MISSING = (
    "codes and identifiers held",
    "names missing",
    "rarest word missing",
)
CODE = re.compile(r".*\d|.+[A-Z]|\w+[._]\w")
NAME = re.compile(r"(?<=[a-z] )[A-Z]")  # a capital in mid-sentence
FEW_POSTS, SMALL_SHARE = 20, 0.001  # a word in more posts than these is one of the forum's everyday words


def describe(search: Search, evidence: CandidateFeatures) -> None:
    words, statistics = search.words, search.index.statistics
    if not words.weights:
        return
    frequencies = statistics.frequencies(words.weighted().terms)
    held = evidence.held[:, None] >> np.arange(len(frequencies)) & 1
    spans = [words.spans.get(term, (0, 0)) for term in words.weights]
    rarities = np.maximum(1 - np.log(frequencies) / np.log(statistics.posts + 100), 0)
    evidence.of_threads[RAREST_MISSING] = ((1 - held) * rarities * [end > 0 for _, end in spans]).max(1)
    if words.text.isupper() and len(spans) > 1:  # shouting
        return
    rare = np.flatnonzero(frequencies <= max(FEW_POSTS, SMALL_SHARE * statistics.posts)).tolist()
    rare = [bit for bit in rare if spans[bit][1] - spans[bit][0] > 2]
    if codes := [bit for bit in rare if CODE.match(words.text, *spans[bit])]:
        evidence.of_threads[CODES_HELD] = shares = held[:, codes].mean(1)
        evidence.close &= shares[evidence.thread_of_posts()] > 0
    # German nouns all have capitals, and a long text names much in passing.
    if (
        search.index.manifest.language != "german"
        and evidence.longness < 0.5
        and (names := [bit for bit in rare if NAME.match(words.text, spans[bit][0])])
    ):
        evidence.of_threads[NAMES_MISSING] = 1 - held[:, names].mean(1)


BLOCK = Block((CODES_HELD, NAMES_MISSING, RAREST_MISSING), (), describe)
