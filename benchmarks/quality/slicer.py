"""The judged forums that the figures of search and `ask` are measured on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.scratch_cluster import imported
from threadseek.evaluation.measures import means
from threadseek.evaluation.search.judged import Judged
from threadseek.evaluation.trec import read_qrels, read_queries, read_run
from threadseek.indexer.engine import Index
from threadseek.indexer.engines.choice import open_engine

TASKS = ("titles → threads", "questions → threads", "titles → posts")
SEMEVAL_GOOD = 2


@dataclass(frozen=True)
class Slicer:
    data: Path

    @property
    def posts(self) -> Path:
        return self.data / "search/slicer/posts.jsonl.zst"

    def judged(self, index: Index, queries: str, qrels: str, unit: str) -> Judged:
        folder = self.posts.parent
        return Judged.of(
            index, read_queries(folder / f"{queries}.tsv"), read_qrels(folder / f"{qrels}.qrels"), unit
        )

    def tasks(self, index: Index) -> list[Judged]:
        """In the order of TASKS."""
        forms = [("queries", "threads"), ("questions", "threads"), ("queries", "posts")]
        return [self.judged(index, queries, unit, unit) for queries, unit in forms]


@contextmanager
def semeval(data: Path, name: str) -> Iterator[Judged]:
    """Subtask C: rerank the given hundred comments for each new question."""
    folder = data / "semeval" / name
    with imported(folder / "posts.jsonl.zst") as settings:
        queries, qrels = read_queries(folder / "queries.tsv"), read_qrels(folder / "posts.qrels")
        judged = Judged.of(open_engine(settings).open(), queries, qrels, "answers", SEMEVAL_GOOD)
        yield replace(judged, given=read_run(folder / "posts.ir.run"))


def score(run: dict[str, list[str]], judged: Judged, measure: str = "MAP") -> float:
    return means(run, judged.qrels, [measure], judged.level)[measure]
