"""/metrics, for Prometheus. Every figure is read afresh, so any worker process gives the same."""

from contextlib import suppress

from flask import Blueprint, Response

from threadseek.forum.errors import EngineError
from threadseek.forum.post import to_timestamp
from threadseek.indexer.freshness import read_freshness
from threadseek.search.web.site import current_site, searcher

metrics = Blueprint("metrics", __name__)

MEANINGS = {
    "up": "1 if searches can be served.",
    "threads": "Threads in the index.",
    "posts": "Posts in the index.",
    "stale": "1 if the last import failed, or none has succeeded for too long.",
    "last_import_timestamp_seconds": "When an import last succeeded.",
    "last_import_error_timestamp_seconds": "When an import last failed.",
}


@metrics.get("/metrics")
def scrape() -> Response:
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()
    for name, value in _values().items():
        Gauge(name, MEANINGS[name], namespace="threadseek", registry=registry).set(value)
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


def _values() -> dict[str, float]:
    freshness = read_freshness(current_site().settings, searcher().engine)
    values: dict[str, float] = {"up": 0, "stale": bool(freshness.stale)}
    with suppress(EngineError):
        searcher().check()
        manifest = searcher().snapshot().index.manifest
        values |= {"up": 1, "threads": manifest.threads, "posts": manifest.posts}
    if freshness.last_import_at:
        values["last_import_timestamp_seconds"] = to_timestamp(freshness.last_import_at)
    if freshness.last_error_at:
        values["last_import_error_timestamp_seconds"] = to_timestamp(freshness.last_error_at)
    return values
