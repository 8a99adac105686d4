"""Threads for what is being typed, be it a search's first letters or a new topic's whole title."""

import math
from collections import defaultdict

import numpy as np

from threadseek.forum.text.terms import COMMON_BIT, stable_hash
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import NO_TERMS
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.search.asking import Replies
from threadseek.search.matching import Matching, Row
from threadseek.search.pins import pinned_threads
from threadseek.search.query.terms import Words
from threadseek.search.reading import read_question
from threadseek.search.results import ThreadSummary
from threadseek.search.snapshot import Snapshot, summarise

LONGEST_TITLE = 300  # characters; more than this is a paste
SPELLINGS, COMPLETIONS, COMPLETIONS_ALONE = 300, 30, 2
FEW_WORDS = 2  # up to here, titles that hold the words come before the ranker's threads
WEIGHED = 20
LEAST_CONFIDENCE = 0.03
LINKED_ODDS = math.e
PASSED_ON = 0.5  # of a thread's chance, to the threads that its answer links to


def suggest(snapshot: Snapshot, prefix: str, limit: int) -> list[ThreadSummary]:
    """Pinned threads, then titles that complete the text and the best matches of a search for it."""
    if len(prefix) > LONGEST_TITLE:
        return []
    completed, titled = _by_title(snapshot, prefix, limit)
    manifest = snapshot.index.manifest
    pins = pinned_threads(manifest, prefix) or pinned_threads(manifest, completed)
    is_short = len(snapshot.words(completed).spans) <= FEW_WORDS
    ranked = [] if is_short and len(titled) >= limit else _by_search(snapshot, completed, limit)
    keys = [*map(stable_hash, pins), *(titled + ranked if is_short else titled[:1] + ranked + titled)]
    return summarise(list(snapshot.documents_by_key(keys).values())[:limit])


def _by_title(snapshot: Snapshot, prefix: str, limit: int) -> tuple[str, list[int]]:
    """The text with its last word finished, and the keys of the threads whose titles hold it.

    The word that titles use most is tried first, then the next, and then all the others together.
    """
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
    found: dict[int, None] = {}
    for group in [*filter(None, groups), []]:
        words = snapshot.words(prefix[:start] + spelt[group[0]] if group else prefix)
        if len(group) > 1 and group[0] in words.spans:
            words.variants, words.leads = {group[0]: tuple((term,) for term in group[1:])}, tuple(group[1:])
        if len(found) < limit and words.spans:
            # The wording adds nothing, but an engine tests it first and far more quickly.
            in_title = Conditions(wording=words.wording(), forms_in_title=words.wording())
            threads = snapshot.index.top_threads(words.sought(1), in_title, limit)
            found |= dict.fromkeys(threads.column("key").tolist())
    is_finished = not terms or int(tokens.terms[-1]) in spelt
    return prefix if is_finished else prefix[:start] + spelt[terms[0]], list(found)[:limit]


def _by_search(snapshot: Snapshot, text: str, limit: int) -> list[int]:
    words, _ = read_question(snapshot, text)  # a title's dashes and quotes are no operators
    if not words.weights:
        return []
    matching = Matching(snapshot, words, UNCONDITIONAL, posts=False, ranker="default")
    rows = matching.rows("relevance", max(limit, WEIGHED), looser=True)
    if not matching.counts.total or _is_off_topic(snapshot, words, matching):
        return []
    return _most_recommended(snapshot, rows)[: 2 * limit]  # a linked thread may be hidden or gone


def _is_off_topic(snapshot: Snapshot, words: Words, matching: Matching) -> bool:
    """A large forum has some thread with half the words of any title."""
    assert matching.head.evidence is not None
    confidences = Replies.of(snapshot.ranker, matching.head.evidence).confidences
    is_unlikely = len(confidences) > 0 and confidences.max() < LEAST_CONFIDENCE
    return is_unlikely and not snapshot.index.count(NO_TERMS, Conditions(wording=words.wording())).total


def _most_recommended(snapshot: Snapshot, rows: list[Row]) -> list[int]:
    """A question that comes again is mostly answered with a link to a thread that was linked to before."""
    best = max((row.score for row in rows), default=0)
    merits: defaultdict[int, float] = defaultdict(float)
    pointing = {}
    for row in rows:
        thread, chance = row.found.take(slice(row.at, row.at + 1)), math.exp(row.score - best)
        if thread.column("links_in")[0]:
            merits[row.key] = chance * LINKED_ODDS
        elif not row.looser:
            merits[row.key] = chance
        if thread.column("links_out")[0] and not row.looser:
            pointing[row.key] = chance
    for key, document in snapshot.documents_by_key(list(pointing)).items():
        answers = (post for post in document.posts if post.post_id == document.answer_id)
        targets = [target for post in answers for target in post.linked_threads]
        for target in targets:
            merits[stable_hash(target)] += PASSED_ON * pointing[key] / math.sqrt(len(targets))
    return sorted(merits, key=lambda key: -merits[key])
