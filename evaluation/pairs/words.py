"""The pair tables hold only hashes. This finds their words again in the forum, for a reader."""

from collections.abc import Callable, Iterable

import numpy as np

from threadseek.evaluation.report import Cell, Table
from threadseek.forum.batch import analyse, batches
from threadseek.forum.thread import Thread
from threadseek.recon.cpmi.associations import STEPS, Associations
from threadseek.recon.cpmi.bags import FLAGS, LONGEST_PHRASE, MARK_SPELLINGS, excerpts, prose_lines

Threads = Callable[[], Iterable[Thread]]

SHOWN_PAIRS = 20
CANDIDATES = 3_000
LEADING_PHRASES = 2_000  # the most widely used; rarer ones are mostly a subject's jargon


def strongest_phrases(table: Associations, threads: Threads, language: str) -> Table:
    """The one-way pairs with the highest CPMI, without echoes and without two variants of one pair."""
    strengths = np.where(table.partners < LEADING_PHRASES, table.strengths, 0)[:LEADING_PHRASES]
    phrases = np.arange(len(strengths))[:, None, None]
    partners = table.partners[:LEADING_PHRASES]
    # A pair that holds in both directions is a shared subject, not a move and its answer.
    strengths[((table.partners[partners] == phrases) & (table.strengths[partners] > 0)).any(axis=2)] = 0
    order = np.argsort(-strengths.astype(int), axis=None, kind="stable")[
        : min(CANDIDATES, np.count_nonzero(strengths))
    ]
    later, places = np.unravel_index(order, strengths.shape)
    keys = table.keys[np.column_stack((table.partners[later, places], later))]
    spellings = _spell(set(keys.ravel().tolist()), threads, language)
    rows: list[list[Cell]] = []
    shown: set[int] = set()
    for (first, second), steps in zip(keys.tolist(), strengths[later, places].tolist(), strict=True):
        (asking, its_terms), (answering, other_terms) = spellings[first], spellings[second]
        if (
            its_terms
            and other_terms
            and not its_terms & other_terms
            and not (its_terms | other_terms) & shown
        ):
            rows.append([asking, answering, steps / STEPS])
            shown |= its_terms | other_terms
    note = f"One-way pairs of the {LEADING_PHRASES:,} commonest phrases. A comma is a pause or a start."
    return Table("Strongest phrase pairs", ["In a post", "In its reply", "CPMI"], rows[:SHOWN_PAIRS], note)


def own_words(thread: Thread, language: str) -> list[str]:
    """Each post's text without quotations, code or signature."""
    own = iter(prose_lines(analyse([thread], language)).tolist())
    return [" ".join([line for line in post.body.split("\n") if next(own)]).strip() for post in thread.posts]


def _spell(wanted: set[int], threads: Threads, language: str) -> dict[int, tuple[str, set[int]]]:
    """Each phrase as it was first written, and its words' terms."""
    found: dict[int, tuple[str, set[int]]] = {}
    for batch in batches(threads() if wanted else (), language):
        tokens, excerpt = batch.bodies, excerpts(batch)
        keys = excerpt.phrases(np.zeros(len(tokens.terms), np.uint8)).items | FLAGS
        matches = np.flatnonzero(np.isin(keys, list(wanted - found.keys())))
        for at in matches[np.unique(keys[matches], return_index=True)[1]].tolist():
            last, back = divmod(at, LONGEST_PHRASE)
            terms, text = excerpt.terms[last - back : last + 1].tolist(), ""
            for term, token in zip(terms, excerpt.tokens[last - back : last + 1], strict=True):
                word = tokens.text[tokens.starts[token] : tokens.ends[token]].lower()
                touches = tokens.ends[token - 1] == tokens.starts[token]
                text += MARK_SPELLINGS.get(term) or ("" if touches else " ") + word
            found[int(keys[at])] = (text.strip(), set(terms) - MARK_SPELLINGS.keys())
        if len(found) == len(wanted):
            break
    return found
