"""Words for which a near miss will not do: codes such as E-4012, DNS or vtkImageData, and rare names."""

import math
import re

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, compiled
from threadseek.search.rank.evidence import Block, CandidateFeatures, Search

FEATURES = ("codes and identifiers held", "names missing", "rarest word missing")
CODES_HELD, NAMES_MISSING, RAREST_MISSING = FEATURES
CODE = re.compile(r".*\d|.+[A-Z]|\w+[._]\w")
NAME = re.compile(r"(?<=[a-z] )[A-Z]")  # a capital in mid-sentence
FEW_POSTS, SMALL_SHARE = 20, 0.001  # a word in more posts than these is one of the forum's everyday words


def describe(search: Search, evidence: CandidateFeatures) -> None:
    words, posts = search.words, search.index.statistics.posts
    is_shouted = words.text.isupper() and len(words.weights) > 1
    most_posts = 0 if is_shouted else max(FEW_POSTS, SMALL_SHARE * posts)
    # German nouns all have capitals, and a long text names much in passing.
    has_names = search.index.manifest.language != "german" and evidence.longness < 0.5
    typed = codes = names = 0
    for bit, (term, frequency) in enumerate(zip(words.weights, search.frequencies.tolist(), strict=True)):
        start, end = words.spans.get(term, (0, 0))
        typed |= (end > 0) << bit
        if frequency <= most_posts and end - start > 2:
            codes |= bool(CODE.match(words.text, start, end)) << bit
            names |= bool(has_names and NAME.match(words.text, start)) << bit
    table = _describe(evidence.held, search.frequencies, posts, typed, codes, names)
    evidence.of_threads.add(FEATURES, table)
    if codes:
        evidence.close &= evidence.for_each_post(evidence.of_threads[CODES_HELD] > 0)


BLOCK = Block(FEATURES, (), describe)


@compiled
def _describe(held: Ints, frequencies: Int32s, posts: int, typed: int, codes: int, names: int) -> Floats:
    """The last three have a bit for each term that is of their kind."""
    table = np.zeros((len(FEATURES), len(held)))
    codes_held, names_missing, rarest_missing = table[0], table[1], table[2]
    code_count = name_count = 0
    for bit in range(len(frequencies)):
        rarity = (typed >> bit & 1) * (1 - math.log(frequencies[bit]) / math.log(posts + 100))
        is_code, is_name = codes >> bit & 1, names >> bit & 1
        code_count, name_count = code_count + is_code, name_count + is_name
        for place in range(len(held)):
            lacks = ~held[place] >> bit & 1
            codes_held[place] += is_code * (1 - lacks)
            names_missing[place] += is_name * lacks
            rarest_missing[place] = max(rarest_missing[place], rarity * lacks)
    for place in range(len(held)):
        codes_held[place] /= max(code_count, 1)
        names_missing[place] /= max(name_count, 1)
    return table
