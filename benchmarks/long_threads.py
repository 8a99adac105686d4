"""What a very long thread costs: one reply to it, and the memory to import it. No encoder is used."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from benchmarks import scratch_cluster
from benchmarks.quality.markdown import markdown_table
from benchmarks.speed import ours
from benchmarks.speed.corpora import save
from benchmarks.speed.timing import RUNS, median_of
from tests import servers
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post
from threadseek.writing import import_and_index

LONG, LONGEST, OTHER_POSTS = 5_000, 50_000, 5_000
START = datetime(2020, 1, 1, tzinfo=UTC)


def as_one_thread(name: str, posts: Iterable[Post]) -> Iterator[Post]:
    """The posts' own words and authors, half an hour apart."""
    for number, post in enumerate(posts):
        yield Post(
            thread_id=name,
            post_id=f"{name}{number}",
            title=None if number else "Everything about 3D Slicer",
            body=post.body,
            author_id=post.author_id,
            author_name=post.author_name,
            created_at=(START + timedelta(minutes=30 * number)).isoformat(),
        )


def reply_rows(posts: Sequence[Post], folder: Path, nodes: Sequence[servers.Node]) -> list[list[str]]:
    spare = 2 * (RUNS + 1)
    long, short = (
        list(as_one_thread(name, posts[: size + spare])) for name, size in (("long", LONG), ("short", 3))
    )
    first = save([*posts[-OTHER_POSTS:], *long[:LONG], *short[:3]], folder / "first.jsonl.zst")
    replies = iter(short[3:]), iter(long[LONG:])

    def seconds(add: Callable[[Path], object], thread: Iterator[Post]) -> str:
        def measure() -> float:
            file, started = save([next(thread)], folder / "reply.jsonl.zst"), time.perf_counter()
            add(file)
            return time.perf_counter() - started

        measure()  # the first loads the compiled code
        return f"{median_of(measure):.2f}"

    with scratch_cluster.imported(first, nodes, meaning=ours.NO_ENCODER) as settings:
        ways: dict[str, Callable[[Path], object]] = {
            "a running process": lambda file: import_and_index(settings, [str(file)])
        }
        if not nodes:
            ways["`import`"] = lambda file: ours.timed(settings.data_folder, "import", file)
        return [[f"By {way}, s", *(seconds(add, thread) for thread in replies)] for way, add in ways.items()]


def import_cost(posts: Sequence[Post], folder: Path) -> str:
    file = save(as_one_thread("long", posts[:LONGEST]), folder / "longest.jsonl.zst")
    costs = [ours.timed(folder / f"data{run}", "import", file) for run in range(RUNS)]
    seconds = statistics.median(cost.seconds for cost in costs)
    peak = statistics.median(cost.peak_bytes for cost in costs) / 2**20
    return (
        f"Importing a thread of {LONGEST:,} posts: {seconds:.0f} s, and {peak:,.0f} MiB over all processes."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--server", choices=servers.VERSIONS, help="time only the replies, on a test server")
    arguments = parser.parse_args()
    posts = list(islice(read_posts(arguments.data / "search/slicer/posts.jsonl.zst"), LONGEST))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        nodes = stack.enter_context(servers.running(arguments.server)) if arguments.server else ()
        header = ["One reply", "To 3 posts", f"To {LONG:,} posts"]
        print(markdown_table(header, reply_rows(posts, folder, nodes)), flush=True)
        if not nodes:
            print(f"\n{import_cost(posts, folder)}")


if __name__ == "__main__":
    main()
