"""Everything that the models read from a batch's posts, and the candidate parents it suggests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Int32s, offsets
from threadseek.forum.arrays.ragged import places
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.mentions import LATEST_POST, find_mentions
from threadseek.forum.text.own_text import MAX_TOKENS, own_text
from threadseek.forum.text.post_numbers import find_numbers
from threadseek.forum.thread import NO_POST
from threadseek.recon.features.lexicon import Lexicon
from threadseek.recon.features.overlap import OPENING_WORDS, Bags, fill_bags, phrases
from threadseek.recon.features.quoting import MARGIN, Quoting
from threadseek.recon.features.style import style_features
from threadseek.recon.tables import Pairs, Table

WINDOW = 12  # the latest posts, which are always candidates, as the root is
MAX_CANDIDATES = 24


@dataclass(slots=True)
class ReplyEvidence:
    turns: Turns
    words: Bags
    phrases: Bags
    mentions: Table  # over (post, person)
    quoting: Quoting
    style_features: dict[str, Float32s]  # [posts] each
    usage: Any  # see Lexicon.usage
    habits: Float32s  # [posts, HABITS]
    cited: Int32s  # [posts] or NO_POST
    hinted: Int32s  # [posts] or NO_POST

    @classmethod
    def of(cls, batch: Batch, lexicon: Lexicon) -> "ReplyEvidence":
        turns = Turns.of(batch)
        # A thread of two posts leaves no choice of parent.
        text = own_text(batch, np.where(turns.ends - turns.roots > 2, MAX_TOKENS, OPENING_WORDS))
        numbers = lexicon.words.look_up(text.words)
        rarities = lexicon.rarities[numbers]
        usage = lexicon.usage(text, numbers)
        spans = (text.post_tokens, turns.thread_posts, turns.people)
        naming, named, mentions = find_mentions(batch, turns, text, numbers == len(lexicon.words))
        return cls(
            turns,
            fill_bags(text.content_words, *spans, rarities),
            fill_bags(phrases(text), *spans, (rarities + np.roll(rarities, -1)) / 2),
            Table(Pairs.ordered(naming, named, len(turns)), mentions),
            Quoting.of(batch),
            style_features(batch, text),
            usage,
            usage @ lexicon.habits,
            *find_numbers(batch, turns, text),
        )

    def nearby(self, clamped: Int32s | None = None) -> Pairs:
        """The root and the latest posts; only the given parent, for a post that has one."""
        return self._candidates(clamped, [])

    def suggested(self, clamped: Int32s | None = None) -> Pairs:
        """Those, and older posts that the post quotes or numbers, or that its turn points to."""
        turns, mentions, quotes = self.turns, self.mentions, self.quoting.table
        posts = np.arange(len(turns))
        named = mentions.values[:, LATEST_POST].astype(np.int32)
        quoted = quotes.values[:, MARGIN] > 0
        after_own = np.where(turns.previous_own == NO_POST, NO_POST, turns.previous_own + 1)
        return self._candidates(
            clamped,
            [
                (quotes.pairs.later[quoted], quotes.pairs.earlier[quoted]),
                (mentions.pairs.later, named),
                (mentions.pairs.later, turns.previous_own[named]),
                (posts, self.hinted),
                (posts, turns.previous_own),
                (posts, after_own),
            ],
        )

    def _candidates(self, clamped: Int32s | None, extras: list[tuple[Any, Any]]) -> Pairs:
        roots, posts = self.turns.roots, np.arange(len(self.turns))
        clamped = np.full(len(posts), NO_POST, np.int32) if clamped is None else clamped
        free = clamped == NO_POST
        counts = np.minimum(posts - roots, WINDOW) * free
        windows = np.repeat(posts, counts)
        recent = windows - 1 - places(offsets(counts))
        parts = [(windows, recent), (posts, roots), *extras]
        later, earlier = (np.concatenate(side) for side in zip(*parts, strict=True))
        valid = free[later] & (earlier >= 0) & (earlier < later)
        pairs, _ = Pairs.collect(
            np.append(later[valid], posts[~free]), np.append(earlier[valid], clamped[~free]), len(posts)
        )
        later_rows = pairs.post_rows[pairs.later + 1] - np.arange(len(pairs))
        return pairs.where((later_rows < MAX_CANDIDATES) | (pairs.earlier == roots[pairs.later]))
