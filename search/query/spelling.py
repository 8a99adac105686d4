"""Which word was meant: a noisy channel, whose language model is the threads that match the other words."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, compiled
from threadseek.forum.text.terms import COMMON_BIT, fold_case
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Index, WeightedTerms
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.indexer.schema.records import Records, locate
from threadseek.search.query import slips
from threadseek.search.query.dictionary import is_word
from threadseek.search.query.lexicon import Lexicon
from threadseek.search.query.syntax import Query

MOST_WORDS, MOST_DOUBTS = 12, 4  # of a query: the rarest are looked at, and so many cost a search
CHOICES, SPELLINGS, CONTEXT_WORDS, CONTEXT_THREADS = 8, 30, 2, 60
TWO_SLIPS_FROM, UNAIDED_FROM = 7, 4  # letters; a shorter word needs the other words' support
COMMON_POSTS, COMMON_SHARE = 10, 0.01  # a word in more posts than both is taken as meant
RARER_BY = 10  # a word that the forum has may stand only for one that is this much more common
# Each letter makes it this much less likely that a word's neighbour is another real word, up to a point.
ODDS_A_LETTER, EVEN_LENGTH, LONGEST = 3.0, 5, 7
ODDS_TO_OFFER, ODDS_TO_CORRECT = 5, 15
REAL_WORD_RARER_BY = 100
SOME_SUPPORT, STRONG_SUPPORT = 20, 60  # see _meetings
IN_TITLE, ADJACENT, UNSEEN, POPULARITY, FUNCTION_WORD = 4.0, 4.0, 0.3, 0.4, 0.2

_WORD = re.compile(r"[(\"“]?([^\W\d_]{2,40})[)\"”]?[,.;!?]*")
_CODE = re.compile(r"[\[\]{}=<>\\`]|\w\(|^--\w|\w(?:Error|Exception|error|ERROR):")


class Respelling(NamedTuple):
    """Whole queries; None where there is nothing to say."""

    corrected: str | None  # with the plain slips mended
    offered: str | None  # with the doubtful ones too


class Choice(NamedTuple):
    spelling: str
    sure: bool


class Speller:
    def __init__(self, index: Index, lexicon: Lexicon) -> None:
        self._index = index
        self._lexicon = lexicon
        self._tokenizer = tokenizer(index.manifest.language)
        self._choices = lru_cache(maxsize=4096)(self._find_choices)
        self._chosen = lru_cache(maxsize=4096)(self._choose)

    def respell(self, query: Query) -> Respelling:
        """Codes, identifiers and pasted code are left alone. A quoted word gets at most an offer."""
        text, is_code = str(query), bool(_CODE.search(str(query)))
        found, origin = [], 0
        for clause in query.clauses:
            start = origin + clause.text.rfind(clause.value)
            for piece in re.finditer(r"\S+", clause.value) if clause.is_searched else ():
                if word := _WORD.fullmatch(piece[0]):
                    is_bare = clause.is_plain and '"' not in piece[0]
                    is_plain = is_bare and not is_code and word[1][1:].islower()
                    found.append((start + piece.start() + word.start(1), word[1], is_plain))
            origin += len(clause.text) + 1
        choices = self._respelt([fold_case(word) for _, word, _ in found], [plain for *_, plain in found])
        corrected = offered = text
        for start, word, is_plain in reversed(found):
            if choice := choices.get(fold_case(word)):
                spelling = choice.spelling.capitalize() if word.istitle() else choice.spelling
                if choice.sure and is_plain:
                    corrected = corrected[:start] + spelling + corrected[start + len(word) :]
                if is_plain or (choice.sure and word[1:].islower() and not is_code):
                    offered = offered[:start] + spelling + offered[start + len(word) :]
        return Respelling(corrected if corrected != text else None, offered if offered != text else None)

    def _respelt(self, words: list[str], plain: list[bool]) -> dict[str, Choice | None]:
        """The choice for each word that is in doubt."""
        if not words:
            return {}
        statistics, terms = self._index.statistics, self._lexicon.terms_of(words)
        posts = statistics.frequencies(terms)
        rare = (posts <= max(COMMON_POSTS, COMMON_SHARE * statistics.posts)) & (terms & COMMON_BIT == 0)
        places: dict[str, int] = {}
        for place in np.flatnonzero(rare)[np.lexsort((posts[rare], ~np.array(plain)[rare]))].tolist():
            if len(places) < MOST_WORDS:
                places.setdefault(words[place], place)
        doubts = [(word, place) for word, place in places.items() if self._choices(word)][:MOST_DOUBTS]
        settled = terms & COMMON_BIT == 0
        settled[[place for _, place in doubts if posts[place] == 1]] = False  # likely a slip itself
        choices = {}
        for word, place in sorted(doubts, key=lambda doubt: -len(doubt[0])):  # a long word helps a short one
            telling = np.flatnonzero(settled)
            before = telling[telling < place][-CONTEXT_WORDS:]
            after = telling[telling > place][:CONTEXT_WORDS]
            choices[word] = self._chosen(word, tuple(terms[before].tolist()), tuple(terms[after].tolist()))
            if (choice := choices[word]) and choice.sure:
                terms[place] = self._tokenizer.terms(choice.spelling)[0]
            settled[place] = terms[place] & COMMON_BIT == 0
        return choices

    def _find_choices(self, word: str) -> dict[int, tuple[str, float]]:
        """By term, the likeliest spellings whatever the other words, each with its weight."""
        own, *further = self._tokenizer.terms(word) or [0, 0]
        if further:  # a script without spaces
            return {}
        frequencies = self._index.statistics.frequencies
        own_posts = int(frequencies(np.array([own]))[0])
        most_slips = 2 if len(word) >= TWO_SLIPS_FROM and own_posts < 3 else 1
        near = self._lexicon.near(word, most_slips, SPELLINGS, commoner=own_posts > 1)
        if not near:
            return {}
        near.sort(key=lambda spelling: -slips.likelihood(word, spelling))
        spelt = self._lexicon.distinct(near)
        weighed = {}
        for term, posts in zip(spelt, frequencies(np.array(list(spelt))).tolist(), strict=True):
            if term != own and (own_posts == 1 or posts >= RARER_BY * own_posts):
                popularity = posts**POPULARITY * (FUNCTION_WORD if term & COMMON_BIT else 1)
                weighed[term] = spelt[term], slips.likelihood(word, spelt[term]) * popularity
        return dict(sorted(weighed.items(), key=lambda entry: -entry[1][1])[:CHOICES])

    def _choose(self, word: str, before: tuple[int, ...], after: tuple[int, ...]) -> Choice | None:
        choices = self._choices(word)
        (own,) = self._tokenizer.terms(word)
        support = self._support(list(choices), before, after)
        merits = (support + UNSEEN) * [weight for _, weight in choices.values()]
        best = int(merits.argmax())
        term, (spelling, _) = list(choices.items())[best]
        context = [each for each in dict.fromkeys(before + after) if each != own]
        sure = self._is_slip(word, own, spelling, term, context, float(support[best]))
        return None if sure is None else Choice(spelling, sure)

    def _is_slip(
        self, word: str, own: int, spelling: str, term: int, context: list[int], support: float
    ) -> bool | None:
        """True if it plainly is, False if it may be, and None if it is not."""
        likelihood = slips.likelihood(word, spelling)
        threads, own_threads = self._threads([term]), self._threads([own])
        if not threads or (not support and len(word) < UNAIDED_FROM):
            return None
        odds = together = np.inf  # how much more the other spelling is used: at all, and with the other words
        if own_threads:
            by_length = ODDS_A_LETTER ** (min(len(word), LONGEST) - EVEN_LENGTH)
            odds = likelihood * by_length * threads / own_threads
            if odds < ODDS_TO_OFFER:
                return None
            if own_together := self._threads([own, *context]):
                together = self._threads([term, *context]) / own_together
            if together < RARER_BY:
                return None
        if is_word(word, self._index.manifest.language):
            if support < STRONG_SUPPORT or together < REAL_WORD_RARER_BY:
                return None if own_threads or (context and support < SOME_SUPPORT) else False
            return odds >= ODDS_TO_CORRECT and likelihood >= slips.CLOSE and not term & COMMON_BIT
        if own_threads and len(word) < EVEN_LENGTH and support < STRONG_SUPPORT:  # perhaps an abbreviation
            return False
        one_slip = likelihood > slips.SECOND_SLIP * slips.ANY_LETTER
        speaks_for_itself = one_slip and len(word) >= (LONGEST if context else EVEN_LENGTH)
        return odds >= ODDS_TO_CORRECT and (support > 0 or speaks_for_itself)

    def _support(self, terms: Sequence[int], before: tuple[int, ...], after: tuple[int, ...]) -> Floats:
        """[terms] how much the best threads for the other words use each term with them."""
        support = np.zeros(len(terms))
        context = np.array(list(dict.fromkeys(before + after)), np.int64)
        if len(context):
            weights = dict.fromkeys(terms, 1) | dict.fromkeys(context.tolist(), 2)
            sought = WeightedTerms(np.array(list(weights)), np.array(list(weights.values())))
            threads = self._index.top_threads(sought, UNCONDITIONAL, CONTEXT_THREADS)
            for records, places in threads.by_part():
                support += _meetings(records, threads.rows[places], np.array(terms), context)
        return support

    def _threads(self, terms: Sequence[int]) -> int:
        return self._index.count(np.array(terms, np.int64), UNCONDITIONAL).total


@compiled
def _meetings(records: Records, rows: Int32s, terms: Ints, context: Ints) -> Floats:
    """[terms] over threads, the share of the context that is there too, more for in the title or close by."""
    ranges, others, positions = (
        locate(records, rows, terms),
        locate(records, rows, context),
        records.positions,
    )
    meetings = np.zeros(len(terms))
    for place in range(len(rows)):
        title_end = records.threads[rows[place]]["link_words_start"]
        for term in range(len(terms)):
            held = titled = adjacent = 0
            for other in range(len(context)):
                at, end = ranges[place, term, 0], ranges[place, term, 1]
                beside, beside_end = others[place, other, 0], others[place, other, 1]
                if at == end or beside == beside_end:
                    continue
                held += 1
                titled += positions[at] < title_end and positions[beside] < title_end
                while at < end and beside < beside_end and abs(positions[at] - positions[beside]) > 2:
                    at, beside = (at + 1, beside) if positions[at] < positions[beside] else (at, beside + 1)
                adjacent += at < end and beside < beside_end
            meetings[term] += held * (held + IN_TITLE * titled + ADJACENT * adjacent) / len(context) ** 2
    return meetings
