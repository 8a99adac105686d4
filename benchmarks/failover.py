"""Kill the master of a three-node cluster while clients search it, and count the searches that fail.

    python -m benchmarks.failover POSTS QUERIES.tsv [--server opensearch]

The index has three shards and one replica. A search counts as wrong unless it equals its result before.
"""

import itertools
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.quality.markdown import markdown_table
from benchmarks.scratch_cluster import imported, read_arguments
from tests.servers import running
from threadseek.forum.errors import EngineError
from threadseek.indexer.engines.cluster.connection import Connection
from threadseek.search.searcher import Searcher

CLIENTS = 4
QUERIES = 100
SECONDS_BEFORE, SECONDS_AFTER = 5, 20


class Search(NamedTuple):
    ended: float
    seconds: float
    outcome: str  # "right", "wrong" or "failed"


def main() -> int:
    posts, queries, server, encoded = read_arguments(__doc__)
    with (
        running(server, nodes=3) as nodes,
        imported(posts, nodes, shards=3, replicas=1, encoded=encoded) as settings,
    ):
        cluster, searcher, finished = (
            Connection(settings.elasticsearch),
            Searcher(settings),
            threading.Event(),
        )
        cluster.request("GET", "/_cluster/health?wait_for_status=green")
        state = cluster.request("GET", "/_cluster/state?filter_path=master_node,nodes")
        master = nodes[int(state["nodes"][state["master_node"]]["name"].removeprefix("node-"))]
        expected = {query: searcher.search(query) for query in queries[:QUERIES]}

        def client(number: int) -> list[Search]:
            searches = []
            for query in itertools.islice(itertools.cycle(expected), number * QUERIES // CLIENTS, None):
                if finished.is_set():
                    break
                start = time.monotonic()
                try:
                    outcome = "right" if searcher.search(query) == expected[query] else "wrong"
                except EngineError as error:
                    print(error, file=sys.stderr)
                    outcome = "failed"
                searches.append(Search(time.monotonic(), time.monotonic() - start, outcome))
            return searches

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(client, number) for number in range(CLIENTS)]
            try:
                time.sleep(SECONDS_BEFORE)
                killed_at = time.monotonic()
                master.kill()
                time.sleep(SECONDS_AFTER)
            finally:
                finished.set()
        searches = [search for each in clients for search in each.result()]
    rows = [
        _summary("Three nodes", [search for search in searches if search.ended < killed_at]),
        _summary("Master killed", [search for search in searches if search.ended >= killed_at]),
    ]
    print(markdown_table([server, "Searches", "Failed", "Wrong", "Median, ms", "Slowest, ms"], rows))
    return int(any(search.outcome != "right" for search in searches))


def _summary(name: str, searches: list[Search]) -> list[str]:
    outcomes, times = [search.outcome for search in searches], [1000 * search.seconds for search in searches]
    figures = (
        len(searches),
        outcomes.count("failed"),
        outcomes.count("wrong"),
        statistics.median(times),
        max(times),
    )
    return [name, *(f"{figure:,.0f}" for figure in figures)]


if __name__ == "__main__":
    sys.exit(main())
