"""What everyday words say of a post: how rare each is, and what place in a dialogue it suggests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import (
    Bools,
    Float32s,
    Int32s,
    offsets,
)
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.own_text import OwnText, own_text
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.text.vocabulary import count_authors

MIN_AUTHORS = 20
MAX_NAME_SHARE = 0.15  # a word is a name if more of its uses are in threads where someone bears it
RAREST_RATE = 1e-4  # of posts
READ_TOKENS, OPENING_TOKENS = 120, 3
HABITS = (
    "answers the root",
    "answers the previous post",
    "answers oneself",
    "answers the starter",
    "answers a reply to oneself",
    "is answered",
    "is continued",
    "is answered twice",
)


@dataclass(slots=True)
class Lexicon:
    words: KeyTable
    rarities: Float32s  # [words + 1] the last is for every other word
    habits: Float32s  # [2 (words + 1), HABITS] a word's weights inside a post, then at its opening

    @classmethod
    def count(cls, forums: Iterable[Iterable[Batch]]) -> "Lexicon":
        """The words that many authors use, names aside. Each has the rate of the forum that uses it most."""
        uses = [[np.concatenate(part) for part in zip(*map(_uses, forum), strict=True)] for forum in forums]
        words, authors, as_name = (np.concatenate([forum[part] for forum in uses]) for part in range(3))
        distinct, users = count_authors([(words, authors)])
        numbers = distinct.searchsorted(words)
        kept = (users >= MIN_AUTHORS) & (
            np.bincount(numbers, as_name) <= MAX_NAME_SHARE * np.bincount(numbers)
        )
        rates, bounds = np.zeros(len(distinct)), offsets([len(forum[0]) for forum in uses])
        for forum, start, end in zip(uses, bounds, bounds[1:], strict=False):
            rates = np.maximum(
                rates, np.bincount(numbers[start:end], None, len(rates)) / (forum[3].sum() + 1000)
            )
        rarities = np.append(np.log(np.maximum(rates[kept], RAREST_RATE)) / np.log(RAREST_RATE), 1)
        habits = np.zeros((2 * len(rarities), len(HABITS)), np.float32)
        return cls(KeyTable(distinct[kept]), rarities.astype(np.float32), habits)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        return cls(
            KeyTable(arrays["lexicon.words"]),
            arrays["lexicon.rarities"],
            arrays["lexicon.habits"].astype(np.float32),
        )

    def to_arrays(self) -> Arrays:
        habits = self.habits.astype(np.float16)
        return {"lexicon.words": self.words.keys, "lexicon.rarities": self.rarities, "lexicon.habits": habits}

    def usage(self, text: OwnText, numbers: Int32s) -> Any:
        """A sparse matrix of posts by the rows of `habits`."""
        from scipy.sparse import csr_array

        lengths = np.minimum(np.diff(text.post_tokens), READ_TOKENS)
        starts = offsets(lengths)
        places = ragged.places(starts)
        columns = numbers[places + np.repeat(text.post_tokens[:-1], lengths)]
        opening = places < OPENING_TOKENS
        values = np.where(opening, 0.5, np.repeat(1 / np.sqrt(lengths + 2), lengths)).astype(np.float32)
        shape = (len(lengths), len(self.habits))
        return csr_array((values, columns + opening * len(self.rarities), starts), shape)


def observed_habits(turns: Turns, truth: Int32s) -> Float32s:
    """[posts, HABITS] from the known parents, less the mean for posts in the same position; 0 if unknown."""
    posts, people = np.arange(len(turns)), turns.people
    known = truth >= 0
    parents = np.where(known, truth, posts)
    own = known & (people[parents] == people)
    answers, continued = (np.bincount(parents, chosen, len(posts)) for chosen in (known & ~own, own))
    habits = np.stack(
        (
            parents == turns.roots,
            parents == posts - 1,
            own,
            (people[parents] == turns.roots) & ~own,
            (people[parents[parents]] == people) & ~own,
            answers > 0,
            continued > 0,
            answers > 1,
        ),
        axis=1,
        dtype=np.float32,
    )
    positions = 8 * np.minimum(posts - turns.roots, 4) + 4 * (people == turns.roots)
    positions += 2 * (turns.ordinals > 0) + (posts + 1 == turns.ends)
    for habit in habits.T:
        habit -= (np.bincount(positions, habit * known) / np.maximum(np.bincount(positions, known), 1))[
            positions
        ]
    return np.asarray(habits * known[:, None])


def _uses(batch: Batch) -> Sequence[Any]:
    """For each word of each post: the word, its author, and whether someone in the thread is so named."""
    turns = Turns.of(batch)
    text = own_text(batch)
    posts = ragged.owners(text.post_tokens)
    firsts = np.unique(text.words * 31 + posts, return_index=True)[1]
    firsts = firsts[text.words[firsts] != 0]
    words, posts = text.words[firsts], posts[firsts]
    names = tokenizer(batch.language).tokenize([post.author_name or "" for post in batch.posts])
    name_roots = np.repeat(turns.roots, np.diff(names.text_tokens))
    borne = np.concatenate((names.terms * 31 + name_roots, names.pairs * 31 + name_roots))
    as_name: Bools = np.isin(words * 31 + turns.roots[posts], borne)
    return words, batch.authors[posts], as_name, np.array([len(turns)])
