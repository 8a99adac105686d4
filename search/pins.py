"""Which threads the owner pinned to a query."""

from functools import lru_cache

from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Manifest
from threadseek.search.query.syntax import parse


def pinned_threads(manifest: Manifest, words: str) -> list[str]:
    """Their ids, in the order of pinning. `words` is a query without its filters. One may have gone since."""
    if not manifest.curation.pins:
        return []
    return list(
        _by_terms(manifest.curation.pins, manifest.language).get(_terms(words, manifest.language), ())
    )


@lru_cache(maxsize=2)
def _by_terms(pins: tuple[tuple[str, str], ...], language: str) -> dict[frozenset[int], dict[str, None]]:
    threads: dict[frozenset[int], dict[str, None]] = {}
    for query, thread_id in pins:
        for words in (query, parse(query).words()):  # as a question, and as a search
            if terms := _terms(words, language):
                threads.setdefault(terms, {})[thread_id] = None
    return threads


def _terms(words: str, language: str) -> frozenset[int]:
    """Stems in any order, without function words unless there are no others."""
    terms = tokenizer(language).terms(words)
    return frozenset(term for term in terms if not term & COMMON_BIT) or frozenset(terms)
