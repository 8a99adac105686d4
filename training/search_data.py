"""The judged forums that the shipped search model is fitted and measured on."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from threadseek.evaluation.search.fitting import ANSWERS
from threadseek.evaluation.search.judged import Judged, Qrels
from threadseek.evaluation.trec import read_qrels, read_queries, read_run
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.settings import Settings
from threadseek.indexer.engine import Index
from threadseek.indexer.engines.choice import open_engine
from threadseek.pipeline import refresh_index
from threadseek.search.runs import Unit

NEEDS = Path(__file__).with_name("needs")
# Encoding the forums takes about twenty minutes on two cores, so their data folders are kept.
KEPT = Path.home() / ".cache" / "threadseek-training"
FOLDERS = {
    "slicer": "search/slicer",
    "travel": "search/travel",
    "yahoo": "search/yahoo",
    "urho3d": "answers/urho3d",
    "redash": "answers/redash",
    "train2016-part2": "semeval/train2016-part2",
    "dev2016": "semeval/dev2016",
}


@dataclass(frozen=True)
class Needs:
    """Things that members want to know, each as a short query and as a question, with graded results."""

    short: Judged  # of threads
    questions: Judged  # of replies
    uncovered: dict[str, str]  # questions that the forum has no answer to

    def forms(self, unit: Unit) -> list[Judged]:
        qrels = self.short.qrels if unit == "threads" else self.questions.qrels
        return [replace(form, qrels=qrels, unit=unit) for form in (self.short, self.questions)]


@dataclass(frozen=True)
class Forums:
    data: Path

    def folder(self, forum: str) -> Path:
        return self.data / FOLDERS[forum]

    def settings(self, forum: str) -> Settings:
        return _imported(self.folder(forum) / "posts.jsonl.zst", KEPT / forum)

    def index(self, forum: str) -> Index:
        return _index(self.settings(forum))

    def judged(
        self, forum: str, queries: str, qrels: str, unit: Unit, given: str = "", level: int = 1
    ) -> Judged:
        """By the names of the files in the forum's folder."""
        folder = self.folder(forum)
        texts, grades = read_queries(folder / f"{queries}.tsv"), read_qrels(folder / f"{qrels}.qrels")
        judged = Judged.of(self.index(forum), texts, grades, unit, level)
        return replace(judged, given=read_run(folder / given)) if given else judged

    def links(self, index: Index | None = None) -> list[Judged]:
        """Topics that a member answered with a link: titles and questions to threads, and titles to posts."""
        forms: list[tuple[str, Unit]] = [
            ("queries", "threads"),
            ("questions", "threads"),
            ("queries", "posts"),
        ]
        sets = [self.judged("slicer", queries, unit, unit) for queries, unit in forms]
        return [replace(judged, index=index or judged.index) for judged in sets]

    def travel(self) -> Judged:
        return self.judged("travel", "queries", "threads", "threads")

    def yahoo(self) -> Judged:
        return self.judged("yahoo", "queries", "threads", "threads", "given.run")

    def semeval(self, name: str) -> Judged:
        """Subtask C: rerank the given hundred comments for each new question."""
        return self.judged(name, "queries", "posts", "answers", "posts.ir.run", ANSWERS)

    def everyday(self, more_labels: bool = True) -> Needs:
        """With `more_labels`, our own grades stand in for those that the data set lacks."""
        folder, index = self.data / "search/everyday", self.index("slicer")
        threads, posts = read_qrels(folder / "threads.qrels"), read_qrels(folder / "posts.qrels")
        if more_labels:
            ours = read_qrels(NEEDS / "everyday/posts.qrels")
            threads, posts = _filled(threads, _by_thread(index, ours)), _filled(posts, ours)
        return _needs(folder, index, threads, posts)

    def needs(self, forum: str) -> Needs:
        """Our own. A thread has the grade of its best judged reply."""
        index, posts = self.index(forum), read_qrels(NEEDS / forum / "posts.qrels")
        return _needs(NEEDS / forum, index, _by_thread(index, posts), posts)

    def whole_questions(self) -> Judged:
        """Members' own long questions, with our grades for the replies that `ask` brought up."""
        texts = read_queries(self.folder("slicer") / "questions.tsv")
        return Judged.of(self.index("slicer"), texts, read_qrels(NEEDS / "questions/posts.qrels"), "answers")


@cache
def _imported(posts: Path, folder: Path) -> Settings:
    settings = Settings(data=str(folder))
    ingest(settings, [str(posts)])
    refresh_index(settings)
    return settings


@cache
def _index(settings: Settings) -> Index:
    return open_engine(settings).open()


def _needs(folder: Path, index: Index, threads: Qrels, posts: Qrels) -> Needs:
    short, questions, uncovered = (
        read_queries(folder / f"{name}.tsv") for name in ("queries", "questions", "uncovered")
    )
    return Needs(
        Judged.of(index, short, threads, "threads"), Judged.of(index, questions, posts, "answers"), uncovered
    )


def _by_thread(index: Index, posts: Qrels) -> Qrels:
    return Judged(index, {}, posts, "posts").by_thread(graded=True).qrels


def _filled(given: Qrels, ours: Qrels) -> Qrels:
    return {query: ours.get(query, {}) | grades for query, grades in given.items()}
