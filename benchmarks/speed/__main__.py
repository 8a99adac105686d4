"""python -m benchmarks.speed DATA [PART...]. Needs Linux, wrk, and the `bench` and `test` extras."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from urllib.parse import quote, urlsplit

import click

from benchmarks import server_peer
from benchmarks.quality.markdown import markdown_table, place_figures
from benchmarks.scratch_cluster import imported
from benchmarks.speed import corpora, ours, peers, serving
from benchmarks.speed.timing import RUNS, median_of
from tests.servers import running
from threadseek.forum.importers.post_file import read_posts
from threadseek.writing import import_and_index

DOCS = Path(__file__).parents[2] / "docs"
TOP, PEER_SECONDS, NEW_POSTS = 10, 4, 100
QUERY_COLUMNS = ["Index, s", "Short", "Long", "Phrase", "Filtered"]


@dataclass
class Bench:
    data: Path
    folder: Path
    imports: dict[str, ours.Cost] = field(default_factory=dict)

    @cached_property
    def queries(self) -> corpora.Queries:
        return corpora.read_queries(self.data)

    def corpus(self, name: str) -> Path:
        file = self.folder / f"{name}.jsonl.zst"
        return file if file.exists() else corpora.save(getattr(corpora, f"{name}_posts")(self.data), file)

    def archive(self, name: str) -> Path:
        if not self.imports:  # compile the loops, once for all
            ours.timed(self.folder / "first", "import", self.corpus("small"))
        if name not in self.imports:
            costs = []
            for _ in range(_builds(name)):
                shutil.rmtree(self.folder / name, ignore_errors=True)
                costs.append(ours.timed(self.folder / name, "import", self.corpus(name)))
            self.imports[name] = sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]
        return self.folder / name


def _builds(corpus: str) -> int:
    """How often each tool indexes it. The tenfold one takes a quarter of an hour."""
    return 1 if corpus == "tenfold" else RUNS


def rate(search: Callable[[Sequence, int], object] | None, queries: Sequence) -> float | None:
    """Queries a second, once warm, in ever larger batches until they take long enough."""
    if search is None:
        return None
    search(queries[:2], TOP)
    count = 4

    def seconds() -> float:
        start = time.perf_counter()
        search(queries[:count], TOP)
        return time.perf_counter() - start

    while seconds() <= PEER_SECONDS / 2 and count < len(queries):
        count *= 4
    return min(count, len(queries)) / median_of(seconds)


def side_by_side(bench: Bench, name: str, kinds: Sequence[type[peers.Peer]]) -> str:
    data, queries = bench.archive(name), bench.queries
    syntax, rows = ours.Syntax(data), []
    for ranker in ("dialogue", "words"):
        plain = [ours.run_rate(data, texts, ranker) for texts in (queries.short, queries.long)]
        special = (
            [rate(syntax.phrase, queries.phrase), rate(syntax.filtered, queries.filtered)]
            if ranker == "words"
            else [None, None]
        )
        rows.append([f"**Threadseek**, `{ranker}`", bench.imports[name].seconds, *plain, *special])
    held = None if len(kinds) == 1 else list(read_posts(bench.corpus(name)))
    for kind in kinds:
        seconds = []
        for _ in range(_builds(name)):
            peer = None  # frees the one before
            peer = kind(held or read_posts(bench.corpus(name)))
            seconds.append(peer.index_seconds)
        searches = (peer.plain, peer.plain, peer.phrase, peer.filtered)
        rows.append([peer.name, statistics.median(seconds), *map(rate, searches, vars(queries).values())])
        del peer, searches
    shown = [
        [label, *(value and f"{value:,.{int(value < 100)}f}" for value in values)] for label, *values in rows
    ]
    return markdown_table(["", *QUERY_COLUMNS], shown)


def small(bench: Bench) -> str:
    return side_by_side(bench, "small", [peers.Bm25s, peers.Tantivy, peers.Fts5, peers.RankBm25])


def large(bench: Bench) -> str:
    return side_by_side(bench, "large", [peers.Bm25s, peers.Tantivy, peers.Fts5])


def tenfold(bench: Bench) -> str:
    bench.archive("large")
    table, once, ten = (
        side_by_side(bench, "tenfold", [peers.Tantivy]),
        bench.imports["large"],
        bench.imports["tenfold"],
    )
    peaks = f"{ten.peak_bytes / 2**30:.2f} GiB of peak memory against {once.peak_bytes / 2**30:.2f}"
    ratio = ten.seconds / once.seconds
    return f"{table}\n\nThat is {ratio:.1f} times the large corpus's import time, with {peaks}."


def server(bench: Bench) -> str:
    texts = bench.queries.short
    with serving.site(bench.archive("large")) as url:
        requests = [(f"/api/search?q={quote(text)}", None) for text in texts]
        our_rate = serving.requests_a_second(url, requests, bench.folder)
    with (
        running("elasticsearch", heap="2g", quick=False) as nodes,
        imported(bench.corpus("large"), nodes, meaning=ours.NO_ENCODER) as settings,
        server_peer.plain_index(settings, read_posts(bench.corpus("large"))) as plain,
    ):
        requests = [(urlsplit(plain.search_url).path, plain.snippet_request(text)) for text in texts]
        their_rate = serving.requests_a_second(nodes[0].url, requests, bench.folder, warm_ups=3)
        medians = server_peer.median_milliseconds(settings, plain, texts[:300])
    rates = [
        ["`/api/search`, embedded engine", f"{our_rate:,.0f}", f"{our_rate / their_rate:.2f}"],
        ["Elasticsearch: `match`, `collapse`, `highlight`", f"{their_rate:,.0f}", "1"],
    ]
    times = [
        [kind, f"{median:.2f}", f"{median / medians[server_peer.PLAIN]:.2f}"]
        for kind, median in medians.items()
    ]
    tables = (
        markdown_table(["With 8 clients", "Requests a second", "Ratio"], rates),
        markdown_table(["On Elasticsearch", "Median, ms", "Ratio"], times),
    )
    return "\n\n".join(tables)


def commands(bench: Bench) -> str:
    data, queries, unseen = bench.archive("large"), bench.queries, corpora.unseen_posts(bench.data)
    slicer, rows = bench.data / "search/slicer", []
    thread_ids = list(
        dict.fromkeys(post.thread_id for post in islice(read_posts(bench.corpus("large")), 0, None, 3000))
    )
    for label, arguments in {
        "`--help`": ["--help"],
        "`search`, from a cold shell": ["search", queries.short[0]],
        "`ask`, from a cold shell": ["ask", queries.long[0]],
        "`evaluate search`, 473 queries, `words`": [
            "evaluate",
            "search",
            "--ranker",
            "words",
            "--queries",
            slicer / "queries.tsv",
            "--qrels",
            slicer / "threads.qrels",
        ],
    }.items():
        seconds = statistics.median(ours.timed(data, *arguments).seconds for _ in range(RUNS))
        rows.append([label, f"{seconds:.2f} s"])
    with serving.site(data) as url:
        for label, paths in {
            "Results page, median": [f"/search?q={quote(text)}" for text in queries.short[:200]],
            "Ask page, median": [f"/ask?q={quote(text)}" for text in queries.long[:200]],
            "Thread page, median": [f"/t/{quote(name)}" for name in thread_ids],
        }.items():
            rows.append([label, f"{serving.median_milliseconds(url, paths):.1f} ms"])
    parts = (
        corpora.save(unseen[first:][:NEW_POSTS], bench.folder / "new.jsonl.zst")
        for first in range(0, 2 * RUNS * 1000, 1000)
    )

    def in_this_process(part: Path) -> float:
        start = time.perf_counter()
        import_and_index(ours.settings(data), [str(part)])
        return time.perf_counter() - start

    for label, seconds in (
        ("`import`", median_of(lambda: ours.timed(data, "import", next(parts)).seconds)),
        ("a running process, as `serve --refresh` does", median_of(lambda: in_this_process(next(parts)))),
    ):
        share = seconds / bench.imports["large"].seconds
        rows.append(
            [f"Adding {NEW_POSTS} posts by {label}", f"{seconds:.2f} s, {share:.1%} of the whole import"]
        )
    return markdown_table(["On the large corpus", ""], rows)


PARTS = {
    part.__name__: part for part in (small, large, server, tenfold, commands)
}  # `commands` adds posts, so it is last


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data: Path, parts: tuple[str, ...]) -> None:
    """Measure these parts, or all, and write the figures into docs/performance.md."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(data, Path(folder))
        for name, part in PARTS.items():
            if name in parts or not parts:
                table = part(bench)
                click.echo(f"{name}\n\n{table}\n")
                place_figures({f"speed-{name}": table}, DOCS)


if __name__ == "__main__":
    main()
