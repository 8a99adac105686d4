"""Whether the embedded engine, one shard and three shards give the same results for real queries.

    python -m benchmarks.agreement POSTS QUERIES.tsv [--server opensearch]

Whole result documents are compared: the top 10 in order, with scores, snippets, totals and facets.
It fails if, for any kind of query, less than 97% of the top 10 are shared.
"""

import itertools
import re
import sys
from collections.abc import Sequence
from typing import Any

from benchmarks.quality.markdown import markdown_table
from benchmarks.scratch_cluster import imported, read_arguments
from tests.servers import running
from threadseek.search.runs import run
from threadseek.search.searcher import Searcher

SHARDS = (1, 3)
LEAST_SHARED = 0.97


def variations(searcher: Searcher, queries: Sequence[str]) -> dict[str, list[str]]:
    """Each query as it is, and with a phrase, an operator or a filter made from it and its best hit."""
    varied: dict[str, list[str]] = {"Plain words": list(queries), "Phrases": [], "+ and -": [], "Filters": []}
    for number, query in enumerate(queries):
        hit = next(iter(searcher.search(query, limit=1).hits), None)
        first, second, third, *_ = [*re.findall(r"\w[\w.]*\w", hit.title if hit else query), "the", "a", "to"]
        year = ((hit and hit.created_at) or "2020")[:4]
        filters = [f"year:{year}", f"after:{year}-06-01", f"before:{year}", "is:solved", f"title:{second}"]
        filters.append(f'author:"{hit and hit.author}"')
        varied["Phrases"].append(
            f'"{first} {second}" {third}' if number % 2 else f'"{first} {second} {third}"'
        )
        varied["+ and -"].append(f"+{first} {second} -{third}" if number % 2 else f"+{first} +{third}")
        varied["Filters"].append(f"{first} {third} {filters[number % len(filters)]}")
    return varied


def results(searcher: Searcher, varied: dict[str, list[str]]) -> dict[str, list[object]]:
    plain, orders = varied["Plain words"], itertools.cycle(["newest", "oldest"])
    numbered = {str(number): query for number, query in enumerate(plain)}
    return {kind: [searcher.search(query) for query in queries] for kind, queries in varied.items()} | {
        "By date": [searcher.search(query, sort=next(orders)) for query in varied["Filters"]],
        "Posts": [searcher.search(query, posts=True) for query in plain],
        "Posts, by the engine's score alone": list(
            run(searcher.snapshot(), numbered, "posts", "dialogue", 10)
        ),
        "Answers": [searcher.ask(query, 10) for query in plain],
    }


def top_ten(result: Any) -> set[str]:
    if isinstance(result, tuple):
        return set(result[1])
    return {hit.post_id for hit in result.hits}


def shared(found: Sequence[object], expected: Sequence[object]) -> float:
    pairs = [(top_ten(a), top_ten(b)) for a, b in zip(found, expected, strict=True)]
    listed = sum(max(len(a), len(b)) for a, b in pairs)
    return sum(len(a & b) for a, b in pairs) / listed if listed else 1.0


def main() -> int:
    posts, queries, server, encoded = read_arguments(__doc__)
    with imported(posts, encoded=encoded) as settings:
        searcher = Searcher(settings)
        varied = variations(searcher, queries)
        expected = results(searcher, varied)
    columns, shares = [server, "Queries", "With hits"], []
    rows = {
        kind: [kind, len(found), sum(bool(top_ten(each)) for each in found)]
        for kind, found in expected.items()
    }
    with running(server, heap="2g") as nodes:
        for shards in SHARDS:
            columns += [f"Same on {shards} shard{'s' * (shards > 1)}", "Top 10 shared"]
            with imported(posts, nodes, shards, encoded=encoded) as settings:
                for kind, found in results(Searcher(settings), varied).items():
                    shares.append(shared(found, expected[kind]))
                    same = sum(a == b for a, b in zip(found, expected[kind], strict=True))
                    rows[kind] += [same, f"{shares[-1]:.1%}"]
    print(markdown_table(columns, [list(map(str, row)) for row in rows.values()]))
    return int(min(shares) < LEAST_SHARED)


if __name__ == "__main__":
    sys.exit(main())
