"""After `remove`, the log must not keep what the forum has forgotten."""

import json
import re
from collections.abc import Sequence

from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.search.snapshot import Snapshot
from threadseek.search.usage.log import SearchLog, as_logged


def erase_removed(log: SearchLog, snapshot: Snapshot, authors: Sequence[str]) -> None:
    """Delete clicks and votes on what is gone, and searches for a word now gone or for an author."""
    names = [re.compile(rf"(?<!\w){re.escape(name)}(?!\w)") for name in map(as_logged, authors) if name]
    with log.opened() as database:
        queries = database.execute(
            "SELECT query, max(kind != 'nothing') FROM events GROUP BY query"
        ).fetchall()
        results = database.execute(
            "SELECT DISTINCT thread_id, post_id FROM events WHERE thread_id != ''"
        ).fetchall()
        forgotten = [
            query
            for query, found in queries
            if any(name.search(query) for name in names) or (found and _has_a_lost_word(snapshot, query))
        ]
        gone = [result for result in results if not _exists(snapshot, *result)]
        with database:
            database.execute(
                """DELETE FROM events WHERE query IN (SELECT value FROM json_each(?))
                OR json_array(thread_id, post_id) IN (SELECT value FROM json_each(?))""",
                [json.dumps(listed, ensure_ascii=False) for listed in (forgotten, gone)],
            )
        database.execute("VACUUM")


def _has_a_lost_word(snapshot: Snapshot, query: str) -> bool:
    terms = snapshot.words(query).held()
    rare = terms[snapshot.index.statistics.frequencies(terms) == 1]  # which an absent word counts as
    return any(not snapshot.index.count(term, UNCONDITIONAL).total for term in rare.reshape(-1, 1))


def _exists(snapshot: Snapshot, thread_id: str, post_id: str) -> bool:
    thread = snapshot.thread(thread_id)
    return thread is not None and post_id in ("", *(post.post_id for post in thread.posts))
