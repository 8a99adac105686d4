"""The engine's questions in the servers' query language. No script runs, and no shard statistic counts."""

from collections.abc import Sequence

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.indexer.engine import WeightedTerms
from threadseek.indexer.engines.cluster.layout import PRIOR, Json, State, term_names
from threadseek.indexer.schema.conditions import Conditions, Forms, Phrase

BY_TIE = {"tie": "desc"}
BEST_FIRST = [{"_score": "desc"}, BY_TIE]
IS_POST = {"exists": {"field": "thread"}}


def unpublished(state: State) -> Json:
    return {"term": {"edition": state.edition + 1}}


def invisible(state: State) -> list[Json]:
    """What an unfinished update has written, and what the last one has replaced but not yet deleted."""
    if not state.replaced:
        return [unpublished(state)]
    replaced = {
        "filter": {"terms": {"thread": state.replaced}},
        "must_not": {"term": {"edition": state.edition}},
    }
    return [unpublished(state), {"bool": replaced}]


class Queries:
    """Queries that see exactly one state."""

    def __init__(self, product: str, state: State) -> None:
        self._product = product
        self._invisible = invisible(state)

    def visible(self, *filters: Json) -> Json:
        return {"bool": {"filter": filters, "must_not": self._invisible}}

    def ranking(self, query: WeightedTerms, conditions: Conditions) -> Json:
        query.check()
        weighted = zip(_names(query.terms), query.weights.tolist(), strict=True)
        summands: list[Json] = [
            {"bool": {"should": [self._feature(name, weight) for name, weight in weighted if weight]}}
        ]
        if (
            query.prior_weight
        ):  # every thread has a prior, and a required clause is faster than an optional one
            summands.append(self._feature(PRIOR, query.prior_weight))
        return {"bool": {"must": summands, "filter": _filters(conditions), "must_not": self._invisible}}

    def matching(self, held: Ints, conditions: Conditions) -> Json:
        """A thread holds the terms that it has a weight for, except those it lists as unheld."""
        names = _names(held)
        filters = [*(self._feature(name, 1) for name in names), *_filters(conditions)]
        return {"bool": {"filter": filters, "must_not": [*self._invisible, {"terms": {"unheld": names}}]}}

    def _feature(self, name: str, weight: int) -> Json:
        """Scores `weight` times the stored value. Lucene keeps 9 bits of that, so 255 is exact."""
        if self._product == "elasticsearch":
            return {"term": {"weights": {"value": name, "boost": weight}}}
        return {"rank_feature": {"field": f"weights.{name}", "linear": {}, "boost": weight}}


def _filters(conditions: Conditions) -> list[Json]:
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
    if conditions.wording:
        worded = {"bool": {"filter": [_in_post(_any_form("posts.words", f)) for f in conditions.wording]}}
        filters.append({"bool": {"should": [worded, {"terms": {"thread": conditions.spared}}]}})

    demanded = [_phrase("posts.words", phrase) for phrase in conditions.required]
    demanded += [_any_form("posts.words", forms) for forms in conditions.forms_in_post]
    if conditions.authors:
        demanded.append({"terms": {"posts.authors": conditions.authors}})
    if days := conditions.day_ranges():
        ranges = [{"range": {"posts.day": {"gte": first, "lte": last}}} for first, last in days]
        demanded.append({"bool": {"should": ranges}})
    refused = [_phrase("posts.words", phrase) for phrase in conditions.excluded]
    if demanded or refused:
        filters.append(_in_post({"bool": {"filter": demanded, "must_not": refused}}))
    return filters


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
