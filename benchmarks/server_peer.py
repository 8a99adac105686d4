"""A plain BM25 index on the search server, and our ranking requests timed beside its match query.

python -m benchmarks.server_peer POSTS QUERIES.tsv [--server opensearch]
"""

import math
import random
import secrets
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from benchmarks.quality.markdown import markdown_table
from benchmarks.scratch_cluster import imported, read_arguments
from tests.servers import running
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings
from threadseek.indexer.engines.cluster.connection import Connection
from threadseek.indexer.engines.cluster.encoding import index_action
from threadseek.indexer.engines.cluster.layout import Json, inlet
from threadseek.indexer.engines.cluster.record_cache import RecordCache
from threadseek.indexer.engines.cluster.writer import send_in_parallel
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.search.query.terms import Words
from threadseek.search.searcher import Searcher

TOP = 10
FEWEST_REQUESTS = 3_000  # of each kind, so that Java has compiled its loops
ROUNDS = 3
PLAIN = f"plain match query, top {TOP} posts"
OURS = "our ranking request, for all the threads that are reranked"


class PlainIndex:
    """One document a post, with the server's default analyzer and similarity."""

    def __init__(self, settings: Settings) -> None:
        cluster = settings.elasticsearch
        self.connection = Connection(cluster, patience_seconds=cluster.timeout_seconds)
        self.name = f"plain-bm25-{secrets.token_hex(4)}"
        self.search_url = f"{cluster.url.split(',')[0].rstrip('/')}/{self.name}/_search"
        self.index_seconds = 0.0

    def match_request(self, query: str) -> Json:
        """As cheap as it can be asked: ids only, and no count of the matches."""
        return {"query": {"match": {"text": query}}, "size": TOP, "_source": False, "track_total_hits": False}

    def snippet_request(self, query: str) -> Json:
        """What a results page needs. A load generator posts it, as JSON, to `search_url`."""
        return {
            "query": {"match": {"text": query}},
            "size": TOP,
            "_source": ["thread_id", "title", "author", "created_at", "url"],
            "collapse": {"field": "thread_id"},
            "highlight": {"fields": {"text": {"number_of_fragments": 1, "fragment_size": 240}}},
        }


@contextmanager
def plain_index(settings: Settings, posts: Iterable[Post]) -> Iterator[PlainIndex]:
    """Index the posts on the cluster that the settings name, and drop the index afterwards."""
    plain = PlainIndex(settings)
    fields = {"text": {"type": "text"}, "thread_id": {"type": "keyword"}}
    definition = {
        "aliases": {inlet(plain.name): {}},
        "settings": {
            "number_of_shards": settings.elasticsearch.shards,
            "number_of_replicas": 0,
            "refresh_interval": -1,
        },
        "mappings": {"dynamic": False, "properties": fields},
    }
    plain.connection.request("PUT", f"/{plain.name}", definition)
    try:
        start = time.perf_counter()
        send_in_parallel(
            plain.connection, (index_action(plain.name, post.post_id, _fields(post)) for post in posts)
        )
        plain.connection.request("POST", f"/{plain.name}/_refresh")
        plain.index_seconds = time.perf_counter() - start
        yield plain
    finally:
        plain.connection.request("DELETE", f"/{plain.name}")


def _fields(post: Post) -> Json:
    # The server refuses to highlight a longer text.
    text = f"{post.title or ''}\n{post.body}"[:1_000_000]
    shown = {"title": post.title, "author": post.author_name, "created_at": post.created_at, "url": post.url}
    return {"text": text, "thread_id": post.thread_id} | shown


def median_milliseconds(settings: Settings, plain: PlainIndex, queries: Sequence[str]) -> dict[str, float]:
    """The medians of PLAIN, OURS and three more. The archive must be indexed on the same cluster."""
    searcher = Searcher(settings)
    snapshot, forgetful = searcher.snapshot(), Searcher(settings).snapshot()
    index, search = snapshot.index, plain.connection.search
    words = [each for each in map(snapshot.words, queries) if each.weights]

    def first_request(each: Words) -> Json:
        with searcher.engine.recording() as requests:
            snapshot.rankers["words"].candidates(each, UNCONDITIONAL, TOP)
        return requests[0][1]

    def sent(name: str, requests: Iterable[Json]) -> list[Callable[[], object]]:
        return [partial(search, name, request) for request in requests]

    def uncached(each: Words) -> None:
        forgetful.index.cache = RecordCache()
        forgetful.rankers["words"].candidates(each, UNCONDITIONAL, TOP)

    return _medians(
        {
            PLAIN: sent(plain.name, (plain.match_request(each.text) for each in words)),
            OURS: sent(index.threads_index, map(first_request, words)),
            "ours with the threads' records, cached": [
                partial(snapshot.rankers["words"].candidates, each, UNCONDITIONAL, TOP) for each in words
            ],
            "ours with the threads' records, none cached": [partial(uncached, each) for each in words],
            f"our dialogue ranker's request, top {TOP} posts": sent(
                index.posts_index, (index.post_request(each.weighted(), TOP) for each in words)
            ),
        }
    )


def _medians(calls: Mapping[str, Sequence[Callable[[], object]]]) -> dict[str, float]:
    """The kinds take turns, in a random order. All but the last round only warm the server up."""
    queries, shuffler = len(calls[PLAIN]), random.Random(0)
    times = {kind: [0.0] * queries for kind in calls}
    for _ in range(max(ROUNDS, math.ceil(FEWEST_REQUESTS / queries))):
        for query in range(queries):
            for kind in shuffler.sample(list(calls), len(calls)):
                start = time.perf_counter()
                calls[kind][query]()
                times[kind][query] = time.perf_counter() - start
    return {kind: 1000 * statistics.median(taken) for kind, taken in times.items()}


def main() -> None:
    posts, queries, server, encoded = read_arguments(__doc__)
    with (
        running(server, heap="2g", quick=False) as nodes,
        imported(posts, nodes, encoded=encoded) as settings,
        plain_index(settings, read_posts(posts)) as plain,
    ):
        medians = median_milliseconds(settings, plain, queries)
    rows = [(kind, f"{median:.2f}", f"{median / medians[PLAIN]:.2f}") for kind, median in medians.items()]
    print(markdown_table([server, "Median, ms", "Times the plain query"], rows))


if __name__ == "__main__":
    main()
