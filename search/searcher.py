"""Everything that the site and the command line ask of an index."""

from collections.abc import Sequence

import msgspec

from threadseek.forum.errors import NotFoundError, QueryError
from threadseek.forum.limits import MAX_QUERY_CHARACTERS, MAX_QUESTION_CHARACTERS, MAX_RESULTS
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.engine import NO_TERMS, Engine
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.documents import ThreadDocument, own_text
from threadseek.indexer.schema.records import name_hash
from threadseek.qa.verdicts import PROBABLY_SOLVED, SOLVED, UNANSWERED
from threadseek.search import asking
from threadseek.search.finding import Request, facets_of, find
from threadseek.search.pins import pinned_threads
from threadseek.search.present.snippets import highlights, opening
from threadseek.search.query.syntax import parse
from threadseek.search.query.terms import Words
from threadseek.search.reading import read_question, words_of
from threadseek.search.results import (
    Answers,
    OpenQuestion,
    OpenQuestions,
    Overview,
    Results,
    Span,
    ThreadSummary,
)
from threadseek.search.snapshot import Snapshot, summarise
from threadseek.search.suggesting import suggest

SORTS = ("relevance", "newest", "oldest")
RECENTLY_SOLVED = 8
LIKELY_ANSWERS = 2
THREAD_QUERY_CHARACTERS = 1_000


class Searcher:
    """Safe to share between threads. Each call sees one state of the index, the latest."""

    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self.engine = engine or open_engine(settings)
        self._meaning = settings.meaning
        self.last_snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        index, snapshot = self.engine.open(), self.last_snapshot
        if snapshot is None or snapshot.index is not index:
            snapshot = self.last_snapshot = Snapshot(index, meaning=self._meaning)
        return snapshot

    def check(self) -> None:
        """Raises EngineError unless a search can be served."""
        self.search("health", limit=1, literal=True)

    def search(
        self,
        query: str,
        *,
        posts: bool = False,
        sort: str = "relevance",
        limit: int = 10,
        offset: int = 0,
        ranker: str = "default",
        explain: bool = False,
        literal: bool = False,
        always_looser: bool = False,
    ) -> Results:
        _check_length(query, MAX_QUERY_CHARACTERS, "query")
        _check_page(limit, offset)
        if sort not in SORTS:
            raise QueryError(f"Results can be sorted by {', '.join(SORTS)}.")
        request = Request(posts, sort, limit, offset, ranker, explain, literal, always_looser)
        return find(self.snapshot(), query, request)

    def ask(self, question: str, limit: int = 5, *, literal: bool = False) -> Answers:
        _check_length(question, MAX_QUESTION_CHARACTERS, "question")
        _check_page(limit, 0)
        if not question.strip():
            raise QueryError("The question is empty. Over HTTP, send it as “q”.")
        snapshot = self.snapshot()
        pins = pinned_threads(snapshot.index.manifest, question)
        words, corrected = read_question(snapshot, question, literal or bool(pins))
        pinned = list(map(stable_hash, pins or pinned_threads(snapshot.index.manifest, corrected or "")))
        answers = msgspec.structs.replace(asking.ask(snapshot, words, limit, pinned), corrected=corrected)
        # A pinned thread that has no answer to show, such as the forum's rules, is offered as a thread.
        shown = {hit.thread_id for hit in answers.hits}
        threads = snapshot.documents_by_key(pinned).values()
        answers.pinned_threads = summarise([thread for thread in threads if thread.thread_id not in shown])
        return answers

    def thread(self, thread_id: str) -> ThreadDocument:
        thread = self.snapshot().thread(thread_id)
        if thread is None:
            raise NotFoundError(f"There is no thread {thread_id!r}.")
        return thread

    def similar(self, thread_id: str, limit: int = 5) -> list[ThreadSummary]:
        snapshot = self.snapshot()
        return asking.similar(snapshot, _question_of(snapshot, self.thread(thread_id)), limit)

    def suggest(self, prefix: str, limit: int = 8) -> list[ThreadSummary]:
        """Threads for the words typed so far, the last of them perhaps unfinished."""
        _check_length(prefix, MAX_QUERY_CHARACTERS, "query")
        return suggest(self.snapshot(), prefix, limit)

    def unanswered(self, limit: int = 10, offset: int = 0, forum: str | None = None) -> OpenQuestions:
        """Open questions, the newest first, each with likely answers from other threads."""
        _check_page(limit, min(offset, 0))  # a list by date goes to any depth
        snapshot = self.snapshot()
        conditions = Conditions(states=(UNANSWERED,), forums=(name_hash(forum),) if forum else ())
        total = snapshot.index.count(NO_TERMS, conditions).total
        newest = snapshot.index.by_date(NO_TERMS, conditions, True, min(offset + limit, total) + 1)
        threads = [
            thread for thread in snapshot.documents(newest.take(slice(offset, offset + limit))) if thread
        ]
        questions = [
            OpenQuestion(
                **msgspec.structs.asdict(summary),
                text=opening(own_text(thread.posts[0])),
                likely_answers=asking.ask(snapshot, _question_of(snapshot, thread), LIKELY_ANSWERS).hits,
            )
            for thread, summary in zip(threads, summarise(threads), strict=True)
        ]
        return OpenQuestions(total=total, questions=questions, more=len(newest) > offset + limit)

    def overview(self) -> Overview:
        snapshot = self.snapshot()
        index = snapshot.index
        solved = index.by_date(NO_TERMS, Conditions(states=(PROBABLY_SOLVED, SOLVED)), True, RECENTLY_SOLVED)
        return Overview(
            threads=index.manifest.threads,
            posts=index.manifest.posts,
            engine=self.engine.name,
            facets=facets_of(index.count(NO_TERMS, UNCONDITIONAL)),
            recently_solved=snapshot.summaries(solved),
        )

    def highlights(self, query: str, texts: Sequence[str]) -> list[list[Span]]:
        """Where each text has the query's words."""
        _check_length(query, MAX_QUESTION_CHARACTERS, "query")
        snapshot = self.snapshot()
        return highlights(texts, words_of(snapshot, parse(query)), snapshot.language)


def _question_of(snapshot: Snapshot, thread: ThreadDocument) -> Words:
    words = snapshot.words(f"{thread.title}\n{own_text(thread.posts[0])[:THREAD_QUERY_CHARACTERS]}")
    words.thread = stable_hash(thread.thread_id)
    return words


def _check_length(text: str, most: int, what: str) -> None:
    if len(text) > most:
        raise QueryError(f"The {what} has {len(text):,} characters; the limit is {most:,}.")


def _check_page(limit: int, offset: int) -> None:
    if limit < 1 or offset < 0 or offset + limit > MAX_RESULTS:
        raise QueryError(
            f"Results go from 1 to the limit of {MAX_RESULTS:,}. Narrow the search to see others."
        )
