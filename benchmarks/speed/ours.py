"""Threadseek, without the encoder, timed through its command line."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from benchmarks.speed.peers import Peer, Rankings
from benchmarks.speed.timing import median_of
from threadseek.forum.settings import ENVIRONMENT_PREFIX, MeaningSettings, Settings
from threadseek.search.query.filters import conditions_of
from threadseek.search.query.syntax import parse
from threadseek.search.searcher import Searcher

COMMAND = [sys.executable, "-m", "threadseek"]
SAMPLE_SECONDS = 0.2
RUN_SECONDS, START_UPS = 15, 5  # a run searches for at least so long, and so many times its start-up
NO_ENCODER = MeaningSettings(model="none")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # resident, summed over the process and its workers


def settings(data: Path) -> Settings:
    return Settings(data=str(data), meaning=NO_ENCODER)


def environment(data: Path) -> dict[str, str]:
    """Without the caller's settings. An installed package has its bytecode, so Python may write it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ENVIRONMENT_PREFIX)}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    return inherited | {
        f"{ENVIRONMENT_PREFIX}DATA": str(data),
        f"{ENVIRONMENT_PREFIX}MEANING_MODEL": NO_ENCODER.model,
    }


def timed(data: Path, *arguments: object, one_core: bool = False) -> Cost:
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core else []
    start, peak = time.perf_counter(), 0
    command = [*pinned, *COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, env=environment(data), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _resident_bytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS if time.perf_counter() - start > 3 else 0.01)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return Cost(time.perf_counter() - start, peak)


def run_rate(data: Path, queries: Sequence[str], ranker: str) -> float:
    """Queries a second through `run`, start-up included. Nothing is cached, so the queries may repeat."""
    file = data.with_suffix(".tsv")

    def seconds(count: int) -> float:
        file.write_text(
            "".join(f"{number}\t{text}\n" for number, text in enumerate(islice(cycle(queries), count))),
            "utf-8",
        )
        arguments = ("run", file, "--posts", "--depth", 10, "--ranker", ranker)
        return timed(data, *arguments, one_core=True).seconds

    seconds(1)  # compiles
    start_up, count = seconds(1), 500
    while (searching := seconds(count) - start_up) < max(1, start_up / 2):
        count *= 4
    count = int(count * max(RUN_SECONDS, START_UPS * start_up) / searching)
    return count / median_of(lambda: seconds(count))


class Syntax(Peer):
    """`run` reads plain words, so phrases and filters are timed in this process, with the `words` ranker."""

    def __init__(self, data: Path) -> None:
        self._snapshot = Searcher(settings(data)).snapshot()

    def phrase(self, queries: Sequence[str], depth: int) -> Rankings:
        return [self._search(f'"{text}"', depth) for text in queries]

    def filtered(self, queries: Sequence[tuple[str, str]], depth: int) -> Rankings:
        return [self._search(f'{text} forum:"{forum}"', depth) for text, forum in queries]

    def _search(self, text: str, depth: int) -> list[str]:
        query = parse(text)
        words = self._snapshot.words(query.words())
        ranking = self._snapshot.rankers["words"].posts(
            words, conditions_of(query, words, self._snapshot.language, {}, posts=True), depth
        )
        return ranking.found.ids()


def _resident_bytes(process: int) -> int:
    with suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        children = (
            child
            for file in Path(f"/proc/{process}/task").glob("*/children")
            for child in file.read_text().split()
        )
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(_resident_bytes(int(child)) for child in children)
    return 0
