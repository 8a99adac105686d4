"""The engine's questions in the servers' query language. No script runs, and no shard statistic counts."""

from collections.abc import Callable, Sequence

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.indexer.engine import WeightedTerms
from threadseek.indexer.engines.cluster.layout import BY_HASH, BY_WORD, PRIOR, Json, State, term_names
from threadseek.indexer.engines.cluster.words import Words
from threadseek.indexer.schema.conditions import Conditions, Forms, Phrase

BY_SCORE, BY_TIE = {"_score": "desc"}, {"tie": "desc"}
BEST_FIRST = [BY_SCORE, BY_TIE]
IS_POST = {"exists": {"field": "thread"}}
IS_PIECE = {"exists": {"field": "piece"}}  # a thread's first document has no number
HAS_CONTENT = {"bool": {"must_not": {"range": {"piece": {"lt": 0}}}}}  # the others hold nested posts alone

# For each query, the keys of the threads that have a piece, after their first, that it matches.
PieceFinder = Callable[[list[Json]], list[list[int]]]


def unpublished(state: State) -> Json:
    return {"term": {"edition": state.edition + 1}}


def invisible(state: State) -> list[Json]:
    """What an unfinished update has written, and what the last one has replaced but not yet deleted."""
    if not state.replaced:
        return [unpublished(state)]
    replaced = {
        "filter": {"terms": {"thread": state.replaced}},
        "must_not": [{"term": {"edition": state.edition}}, {"terms": {"block": state.kept}}],
    }
    return [unpublished(state), {"bool": replaced}]


def visible(state: State, *filters: Json, pieces: bool = False) -> Json:
    return {"bool": {"filter": filters, "must_not": invisible(state) + [IS_PIECE] * (not pieces)}}


class Queries:
    """Queries that see exactly one state."""

    def __init__(self, product: str, state: State, words: Words, in_pieces: PieceFinder) -> None:
        self._product, self._words, self._in_pieces = product, words, in_pieces
        self._invisible = invisible(state)

    def ranking(self, query: WeightedTerms, conditions: Conditions) -> Json:
        query.check()
        weighted = zip(self._keys(query.terms), query.weights.tolist(), strict=True)
        summands: list[Json] = [
            {"bool": {"should": [self._feature(*key, weight) for key, weight in weighted if weight]}}
        ]
        # Every thread has a prior, and a required clause is faster than an optional one.
        if query.prior_weight:
            summands.append(self._feature(BY_HASH, PRIOR, query.prior_weight))
        return {"bool": {"must": summands, "filter": self._filters(conditions), "must_not": self._invisible}}

    def matching(self, held: Ints, conditions: Conditions) -> Json:
        """A thread holds the terms that it has a weight for, except those it lists as unheld."""
        filters = [*(self._feature(*key, 1) for key in self._keys(held)), *self._filters(conditions)]
        refused = [*self._invisible, IS_PIECE, {"terms": {"unheld": _names(held)}}]
        return {"bool": {"filter": filters, "must_not": refused}}

    def _keys(self, terms: Ints) -> list[tuple[str, str]]:
        named = zip(self._words.naming(terms), _names(terms), strict=True)
        return [(BY_WORD, word) if word else (BY_HASH, name) for word, name in named]

    def _feature(self, field: str, name: str, weight: int) -> Json:
        """Scores `weight` times the stored value. Lucene keeps 9 bits of that, so 255 is exact."""
        if self._product == "elasticsearch":
            return {"term": {field: {"value": name, "boost": weight}}}
        return {"rank_feature": {"field": f"{field}.{name}", "linear": {}, "boost": weight}}

    def _filters(self, conditions: Conditions) -> list[Json]:
        filters = _of_threads(conditions)
        if not (nested := [_in_post(query) for query in _of_posts(conditions)]):
            return filters
        anywhere = [
            {"bool": {"should": [query, {"terms": {"thread": keys}}]}} if keys else query
            for query, keys in zip(nested, self._in_pieces(nested), strict=True)
        ]
        if worded := len(conditions.wording):
            wording = {"bool": {"filter": anywhere[:worded]}}
            filters.append({"bool": {"should": [wording, {"terms": {"thread": conditions.spared}}]}})
        return filters + anywhere[worded:]


def _of_threads(conditions: Conditions) -> list[Json]:
    wanted = {
        "thread": conditions.threads,
        "forum": conditions.forums,
        "site": conditions.sites,
        "year": conditions.years,
        "state": conditions.states,
    }
    filters: list[Json] = [{"terms": {field: values}} for field, values in wanted.items() if values]
    filters += [_phrase("title", phrase) for phrase in conditions.in_title]
    filters += [{"bool": {"must_not": _phrase("title", phrase)}} for phrase in conditions.not_in_title]
    filters += [_any_form("title", forms) for forms in conditions.forms_in_title]
    return filters


def _of_posts(conditions: Conditions) -> list[Json]:
    """Each must match some post: one query for each word of the wording, and then one for all the rest."""
    queries = [_any_form("posts.words", forms) for forms in conditions.wording]
    demanded = [_phrase("posts.words", phrase) for phrase in conditions.required]
    demanded += [_any_form("posts.words", forms) for forms in conditions.forms_in_post]
    if conditions.authors:
        demanded.append({"terms": {"posts.authors": conditions.authors}})
    if days := conditions.day_ranges():
        ranges = [{"range": {"posts.day": {"gte": first, "lte": last}}} for first, last in days]
        demanded.append({"bool": {"should": ranges}})
    refused = [_phrase("posts.words", phrase) for phrase in conditions.excluded]
    if demanded or refused:
        queries.append({"bool": {"filter": demanded, "must_not": refused}})
    return queries


def _in_post(query: Json) -> Json:
    return {"nested": {"path": "posts", "query": query}}


def _any_form(field: str, forms: Forms) -> Json:
    words = _any_term(field, _names([form[0] for form in forms if len(form) == 1]))
    return {"bool": {"should": [words, *(_phrase(field, form) for form in forms if len(form) > 1)]}}


def _any_term(field: str, names: list[str]) -> Json:
    return {"bool": {"should": [{"terms": {field: names}}, {"terms": {f"{field}_too": names}}]}}


def _phrase(field: str, phrase: Phrase) -> Json:
    names = _names(phrase)
    if len(names) == 1:
        return _any_term(field, names)
    positions = []
    for name in names:
        beside = {"query": {"span_term": {f"{field}_too": name}}, "field": field}
        positions.append(
            {"span_or": {"clauses": [{"span_term": {field: name}}, {"span_field_masking": beside}]}}
        )
    return {"span_near": {"clauses": positions, "slop": 0, "in_order": True}}


def _names(terms: Ints | Sequence[int]) -> list[str]:
    return [name.decode() for name in term_names(np.array(terms, np.int64)).tolist()]
