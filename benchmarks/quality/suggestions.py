"""How often the widget shows, under a real topic's title, the thread that members answered it with."""

from pathlib import Path

from benchmarks.quality.held_out import held_out
from threadseek.indexer.schema.search_model import BOTH
from threadseek.search.suggesting import suggest

SHOWN = 5


def figures(data: Path) -> dict[str, str]:
    models = held_out(data)
    titles = models.forums.links()[0]
    found = sum(
        any(part.qrels[query].get(thread.thread_id) for thread in suggest(snapshot, title, SHOWN))
        for snapshot, part in models.parts("links", titles, BOTH)
        for query, title in part.queries.items()
    )
    return {
        "suggestions": f"{found} of {len(titles.queries)}, with the ranker cross-validated by target thread."
    }
