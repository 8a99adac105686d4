"""The pair tables hold only hashes. This finds their words again in the forum, for a reader."""

from collections.abc import Iterable

import numpy as np

from threadseek.evaluation.report import Cell, Table
from threadseek.forum.text import prose
from threadseek.forum.text.line_shapes import FIRST_UNSPACED
from threadseek.forum.text.ngrams import LONGEST
from threadseek.forum.text.tokens import Tokens
from threadseek.recon.cpmi.associations import Associations
from threadseek.recon.cpmi.relevance import phrases_of

SHOWN_PAIRS = 20
LEADING_PHRASES = 2_000  # the most widely used; rarer ones are mostly a subject's jargon
MARKS = {
    prose.START: "^",
    prose.END: "$",
    prose.STOP: ".",
    prose.ASK: "?",
    prose.EXCLAIM: "!",
    prose.INTRODUCE: ":",
    prose.PLUS: "+",
    prose.MENTION: "@",
    prose.LINK: "<link>",
    prose.NUMBER: "<number>",
}


def strongest_phrases(table: Associations, comments: Iterable[Tokens]) -> Table:
    """The one-way pairs with the highest CPMI, without echoes and without two variants of one pair."""
    keys = table.keys.keys[:LEADING_PHRASES]
    cpmi = table.pmi[: len(keys), : len(keys)].toarray()
    # A pair that holds in both directions is a shared subject, not a move and its answer.
    later, earlier = np.nonzero((cpmi > 0) & (cpmi.T == 0))
    spellings = _spell(set(keys[np.union1d(earlier, later)].tolist()), comments)
    rows: list[list[Cell]] = []
    shown: set[str] = set()
    for pair in np.argsort(-cpmi[later, earlier], kind="stable").tolist():
        phrases = spellings[keys[earlier[pair]]], spellings[keys[later[pair]]]
        asking, answering = (set(phrase) - set(MARKS.values()) for phrase in phrases)
        if asking and answering and not asking & answering and not (asking | answering) & shown:
            joined = (
                ("" if ord(max(phrase)[0]) >= FIRST_UNSPACED else " ").join(phrase) for phrase in phrases
            )
            rows.append([*joined, float(cpmi[later[pair], earlier[pair]])])
            shown |= asking | answering
    note = (
        f"One-way pairs of the {LEADING_PHRASES:,} commonest phrases. ^ and $ are a comment's start and end."
    )
    return Table("Strongest phrase pairs", ["In a post", "In its reply", "CPMI"], rows[:SHOWN_PAIRS], note)


def _spell(wanted: set[int], comments: Iterable[Tokens]) -> dict[int, list[str]]:
    """Each phrase's words, in a form in which they were written."""
    found: dict[int, list[str]] = {}
    for tokens in comments:
        keys, _ = phrases_of(tokens)
        terms, firsts = np.unique(tokens.terms, return_index=True)
        spans = zip(terms.tolist(), tokens.starts[firsts].tolist(), tokens.ends[firsts].tolist(), strict=True)
        words = {term: tokens.text[start:end].lower() for term, start, end in spans} | MARKS
        distinct, places = np.unique(keys, return_index=True)
        for at in places[np.isin(distinct, list(wanted - found.keys()))].tolist():
            last, back = divmod(at, LONGEST)
            found[int(keys[last, back])] = [
                words.get(term, "…") for term in keys[last - back : last + 1, 0].tolist()
            ]
        if len(found) == len(wanted):
            break
    return found
