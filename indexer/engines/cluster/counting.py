"""Count what the cluster holds of one state. The server has checksums, so only counts need checking."""

from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engines.cluster.connection import Connection
from threadseek.indexer.engines.cluster.layout import POSTS, THREADS, VECTORS, Json, Names, State
from threadseek.indexer.engines.cluster.queries import IS_PIECE, IS_POST, visible

MOST_BLOCKS = 20_000  # any more are written again; the servers allow 65,535 buckets and terms


class Contents:
    def __init__(self, connection: Connection, names: Names, state: State) -> None:
        self._connection, self._names, self._state = connection, names, state

    def check(self) -> None:
        state = self._state
        for kind, what, found, expected in (
            (THREADS, "threads", self._count(THREADS, visible(state, IS_POST)), state.manifest.threads),
            (THREADS, "pieces of long threads", self.pieces(), state.pieces),
            (POSTS, "posts", self._count(POSTS, visible(state, IS_POST)), state.manifest.posts),
            (VECTORS, "documents", self.vectors(), state.vectors),
        ):
            if found != expected:
                raise IndexUnusableError(
                    f"The index {self._index(kind)} holds {found:,} {what} instead of {expected:,}."
                )

    def pieces(self, *filters: Json) -> int:
        return self._count(THREADS, visible(self._state, IS_PIECE, *filters, pieces=True))

    def vectors(self, *filters: Json) -> int:
        stale = {"terms": {"thread": self._state.without_vectors}}
        query = {"bool": {"filter": filters, "must_not": stale}}
        return self._count(VECTORS, query) if self._state.manifest.space else 0

    def blocks(self, *filters: Json) -> set[str]:
        request = {
            "query": visible(self._state, *filters, pieces=True),
            "size": 0,
            "aggs": {"blocks": {"terms": {"field": "block", "size": MOST_BLOCKS}}},
        }
        replies = (self._connection.search(self._index(kind), request) for kind in (THREADS, POSTS))
        return {bucket["key"] for reply in replies for bucket in reply["aggregations"]["blocks"]["buckets"]}

    def _count(self, kind: str, query: Json) -> int:
        request = {"query": query, "size": 0, "track_total_hits": True}
        return int(self._connection.search(self._index(kind), request)["hits"]["total"]["value"])

    def _index(self, kind: str) -> str:
        return self._names.index(self._state.manifest.generation, kind)
