"""Titles that complete what is being typed."""

import numpy as np

from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.schema.conditions import Conditions
from threadseek.search.results import ThreadSummary
from threadseek.search.snapshot import Snapshot

LONGEST_TITLE = 300  # characters; more than this is a paste
SPELLINGS, COMPLETIONS, COMPLETIONS_ALONE = 300, 30, 2


def suggest(snapshot: Snapshot, prefix: str, limit: int) -> list[ThreadSummary]:
    """The word that titles use most is tried first, then the next, and then all the others together."""
    if len(prefix) > LONGEST_TITLE:
        return []
    tokens = tokenizer(snapshot.language).tokenize([prefix])
    start = int(tokens.starts[-1]) if len(tokens.terms) and tokens.ends[-1] == len(prefix) else len(prefix)
    spelt = (
        snapshot.lexicon.distinct(snapshot.lexicon.beginning_with(prefix[start:], SPELLINGS))
        if prefix[start:]
        else {}
    )
    titles = snapshot.index.statistics.title_frequencies.of(np.array(list(spelt), np.int64)).tolist()
    # A word that is new since the statistics were counted may be in a title too.
    new = set(snapshot.index.manifest.new_spellings)
    merits = {term: max(count, spelt[term] in new) for term, count in zip(spelt, titles, strict=True)}
    terms = sorted(merits, key=lambda term: (term & COMMON_BIT, -merits[term]))[:COMPLETIONS]
    groups = [[term] for term in terms[:COMPLETIONS_ALONE]] + [terms[COMPLETIONS_ALONE:]]
    found: dict[str, ThreadSummary] = {}
    for group in [*filter(None, groups), []]:
        words = snapshot.words(prefix[:start] + spelt[group[0]] if group else prefix)
        if len(group) > 1 and group[0] in words.spans:
            words.variants, words.leads = {group[0]: tuple((term,) for term in group[1:])}, tuple(group[1:])
        if len(found) < limit and words.spans:
            # The wording adds nothing, but an engine tests it first and far more quickly.
            in_title = Conditions(wording=words.wording(), forms_in_title=words.wording())
            threads = snapshot.index.top_threads(words.sought(1), in_title, limit)
            found |= {thread.thread_id: thread for thread in snapshot.summaries(threads)}
    return list(found.values())[:limit]
