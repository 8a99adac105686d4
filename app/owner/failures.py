"""The searches that found nothing, in groups that mean the same, each with what might mend it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Float32s
from threadseek.indexer.engine import NO_TERMS
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.meaning.forum_vectors import DIMENSIONS
from threadseek.meaning.quantised import restore
from threadseek.search.pins import pinned_threads
from threadseek.search.query.syntax import parse
from threadseek.search.query.terms import Words
from threadseek.search.results import ThreadSummary
from threadseek.search.searcher import Searcher
from threadseek.search.snapshot import Snapshot
from threadseek.search.usage.tallies import Tally

CANDIDATES = 3
MOST_WORDINGS = 6  # of a group, that one click pins
SAME_MEANING, NEAR_WORD = 0.55, 0.5  # the encoder's cosines
SAME_WORDS = 0.6  # the share of two queries' stems that both have


@dataclass(slots=True)
class Failure:
    queries: list[str]  # the most asked first
    count: int
    open: list[str]  # those of the first few that no correction has mended
    candidates: list[ThreadSummary]  # the nearest threads
    synonyms: str  # a group to propose, separated by commas


def failures(searcher: Searcher, tallies: dict[str, Tally], limit: int) -> list[Failure]:
    """`tallies` has the commonest query first."""
    snapshot = searcher.snapshot()
    counted = [
        (sum(tallies[query].nothing for query in group), group) for group in grouped(snapshot, list(tallies))
    ]
    counted.sort(key=lambda entry: -entry[0])
    return [_failure(snapshot, group, count) for count, group in counted[:limit]]


def grouped(snapshot: Snapshot, queries: Sequence[str]) -> list[list[str]]:
    """Each query joins the first group whose leader it is like, so no group drifts from its heading."""
    stems = [set(_words(snapshot, query).spans) for query in queries]
    vectors = _encoded(snapshot, queries)
    alike = vectors @ vectors.T >= SAME_MEANING
    groups: dict[int, list[str]] = {}
    for at, query in enumerate(queries):
        leaders = (
            leader
            for leader in groups
            if alike[leader, at]
            or len(stems[leader] & stems[at]) > SAME_WORDS * len(stems[leader] | stems[at])
        )
        groups.setdefault(next(leaders, at), []).append(query)
    return list(groups.values())


def _failure(snapshot: Snapshot, queries: list[str], count: int) -> Failure:
    still_open = [query for query in queries[:MOST_WORDINGS] if not _is_mended(snapshot, query)]
    if not still_open:
        return Failure(queries, count, [], [], "")
    words = _words(snapshot, still_open[0])
    candidates = []
    if words.weights:
        evidence = snapshot.ranker.candidates(words, UNCONDITIONAL)
        best = np.argsort(-snapshot.ranker.thread_scores(evidence), kind="stable")[:CANDIDATES]
        candidates = snapshot.summaries(evidence.threads.take(best))
    return Failure(queries, count, still_open, candidates, _proposed_synonyms(snapshot, words, candidates))


def _is_mended(snapshot: Snapshot, query: str) -> bool:
    manifest = snapshot.index.manifest
    if any(map(snapshot.thread, pinned_threads(manifest, parse(query).words()))):
        return True
    words = snapshot.variants.add(_words(snapshot, query))
    asked = set(words.sequence)
    has_synonym = any(
        set(snapshot.words(phrase).sequence) <= asked
        for group in manifest.curation.synonyms
        for phrase in group
    )
    return has_synonym and snapshot.index.count(NO_TERMS, Conditions(wording=words.wording())).total > 0


def _proposed_synonyms(snapshot: Snapshot, words: Words, candidates: Sequence[ThreadSummary]) -> str:
    """The query's rarest word, and the nearest to it in the candidates' titles, if one is near."""
    if not words.spans:
        return ""
    rarest = _spelt(words)[int(snapshot.index.statistics.frequencies(words.held()).argmin())]
    titles = snapshot.words(" ".join(thread.title for thread in candidates).lower())
    others = [
        word for term, word in zip(titles.spans, _spelt(titles), strict=True) if term not in words.spans
    ]
    vectors = _encoded(snapshot, [rarest, *others])
    cosines = vectors[1:] @ vectors[0]
    return f"{rarest}, {others[cosines.argmax()] if cosines.max(initial=0) >= NEAR_WORD else ''}"


def _words(snapshot: Snapshot, query: str) -> Words:
    return snapshot.words(parse(query).words())


def _spelt(words: Words) -> list[str]:
    return [words.text[start:end] for start, end in words.spans.values()]


def _encoded(snapshot: Snapshot, texts: Sequence[str]) -> Float32s:
    """By the encoder alone, since the forum's own vectors know nothing of words that it lacks."""
    vectors = snapshot.ranker.vectors
    if not (vectors and vectors.has_encoder and texts):
        return np.zeros((len(texts), 1), np.float32)
    return restore(vectors.encode(texts)[:, DIMENSIONS:])
