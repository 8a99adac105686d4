"""What everyday words say of a post: how rare each is, and what place in a dialogue it suggests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import (
    Bools,
    Float32s,
    Int32s,
    Ints,
    compiled,
    find_slot,
    offsets,
    table_size,
)
from threadseek.forum.batch import Batch
from threadseek.forum.text.tokens import tokenizer
from threadseek.recon.features.overlap import OwnText, own_text
from threadseek.recon.features.turns import Turns

MIN_AUTHORS = 20
MAX_NAME_SHARE = 0.15  # a word is a name if more of its uses are in threads where someone bears it
RAREST_RATE = 1e-4  # of posts
READ_TOKENS, OPENING_TOKENS = 120, 3
SHRINKAGE = 25.0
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
    words: Ints  # [words] terms
    rarities: Float32s  # [words + 1] the last is for every other word
    habits: Float32s  # [2 (words + 1), HABITS] a word's weights inside a post, then at its opening
    _slots: tuple[Ints, Int32s] | None = field(default=None, repr=False)

    @classmethod
    def count(cls, forums: Iterable[Iterable[Batch]]) -> "Lexicon":
        """The words that many authors use, names aside. Each has the rate of the forum that uses it most."""
        uses = [[np.concatenate(part) for part in zip(*map(_uses, forum), strict=True)] for forum in forums]
        words, authors, as_name = (np.concatenate([forum[part] for forum in uses]) for part in range(3))
        distinct, numbers = np.unique(words, return_inverse=True)
        users = np.bincount(
            numbers[np.unique(words * 31 + authors, return_index=True)[1]], None, len(distinct)
        )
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
        return cls(distinct[kept], rarities.astype(np.float32), habits)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        return cls(
            arrays["lexicon.words"], arrays["lexicon.rarities"], arrays["lexicon.habits"].astype(np.float32)
        )

    def to_arrays(self) -> Arrays:
        habits = self.habits.astype(np.float16)
        return {"lexicon.words": self.words, "lexicon.rarities": self.rarities, "lexicon.habits": habits}

    def look_up(self, words: Ints) -> Int32s:
        """Each word's number, or len(self.words)."""
        self._slots = self._slots or _hash_words(self.words)
        return _look_up(words, *self._slots)

    def usage(self, text: OwnText, numbers: Int32s) -> Any:
        """A sparse matrix of posts by the rows of `habits`."""
        from scipy.sparse import csr_array

        lengths = np.minimum(np.diff(text.post_tokens), READ_TOKENS)
        starts = offsets(lengths)
        places = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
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


def fit_habits(usage: Any, targets: Float32s, folds: Ints) -> tuple[Float32s, Float32s]:
    """Ridge regression of each habit on the words.

    Returns the weights, and each post's habits by weights that were fitted without its fold. The trees learn
    from the latter, or they would trust the words too much.
    """
    weights, unseen = [], np.zeros_like(targets)
    for fold in np.unique(folds):
        seen = folds != fold
        weights.append(_ridge(usage[seen], targets[seen]))
        unseen[~seen] = usage[~seen] @ weights[-1]
    return np.mean(weights, axis=0), unseen


def _ridge(usage: Any, targets: Float32s, steps: int = 15) -> Float32s:
    """Conjugate gradients on the normal equations, for all targets at once."""
    diagonal = (usage.multiply(usage).sum(axis=0) + SHRINKAGE)[:, None]
    residual = usage.T @ targets
    weights, direction, previous = np.zeros_like(residual), np.zeros_like(residual), np.ones(targets.shape[1])
    for _ in range(steps):
        current = (residual**2 / diagonal).sum(axis=0) + 1e-12
        direction = (residual / diagonal + current / previous * direction).astype(np.float32)
        image = usage.T @ (usage @ direction) + SHRINKAGE * direction
        step = current / ((direction * image).sum(axis=0) + 1e-12)
        weights, residual, previous = weights + step * direction, residual - step * image, current
    return np.asarray(weights, np.float32)


def _uses(batch: Batch) -> Sequence[Any]:
    """For each word of each post: the word, its author, and whether someone in the thread is so named."""
    turns = Turns.of(batch)
    text = own_text(batch, turns)
    posts = np.repeat(np.arange(len(turns)), np.diff(text.post_tokens))
    firsts = np.unique(text.words * 31 + posts, return_index=True)[1]
    firsts = firsts[text.words[firsts] != 0]
    words, posts = text.words[firsts], posts[firsts]
    names = tokenizer(batch.language).tokenize([post.author_name or "" for post in batch.posts])
    name_roots = np.repeat(turns.roots, np.diff(names.text_tokens))
    borne = np.concatenate((names.terms * 31 + name_roots, names.pairs * 31 + name_roots))
    as_name: Bools = np.isin(words * 31 + turns.roots[posts], borne)
    return words, batch.authors[posts], as_name, np.array([len(turns)])


@compiled
def _hash_words(words: Ints) -> tuple[Ints, Int32s]:
    keys = np.zeros(table_size(2 * len(words)), np.int64)
    numbers = np.full(len(keys), len(words), np.int32)
    for number in range(len(words)):
        slot = find_slot(keys, words[number])
        keys[slot], numbers[slot] = words[number], number
    return keys, numbers


@compiled
def _look_up(words: Ints, keys: Ints, numbers: Int32s) -> Int32s:
    found = np.empty(len(words), np.int32)
    for token in range(len(words)):
        found[token] = numbers[find_slot(keys, words[token])]
    return found
