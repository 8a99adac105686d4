"""The Python API's archive and its two stages. The command line calls these too.

Each function imports its own stages, so that a search does not wait for the models.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

import msgspec
from msgspec.structs import asdict, replace

from threadseek.forum.errors import IndexUnusableError, InputError
from threadseek.forum.post import Post
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings, load_settings
from threadseek.forum.thread import NO_POST
from threadseek.indexer.schema.documents import PostDocument, ThreadDocument
from threadseek.search.methods import Unit, check_choices
from threadseek.search.results import Answers, Results
from threadseek.writing import import_and_index

if TYPE_CHECKING:
    from threadseek.evaluation.outside import File, GivenQueries, GivenRun
    from threadseek.forum.archive.summary import ImportSummary
    from threadseek.forum.importers.given_posts import Posts
    from threadseek.search.searcher import Searcher


class LinkedPost(Post, omit_defaults=True, gc=False):
    """A post with its `parent_id` filled in. A thread's first post has none."""

    confidence: float | None = None
    link: str | None = None  # "stored", "cited" or "inferred"
    link_reason: str = ""


class RankedThread(ThreadDocument, kw_only=True, gc=False):
    replies: list[PostDocument]  # the likeliest answer first
    scores: dict[str, float]  # the method's, by post id and in that order


class ImportOptions(TypedDict, total=False):
    """Those of `threadseek import`."""

    site: str | None
    format: str | None
    complete: bool
    allow_deletions: bool
    base_url: str | None
    public_forums: Sequence[str]
    read_as: Literal["guest", "member"] | None
    date_order: Literal["dmy", "mdy"] | None
    encoding: str | None


class Forum:
    """An archive and its index. Safe to share between threads; each call sees the latest state."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def __repr__(self) -> str:
        return f"threadseek.open({self.settings.data!r})"

    def add(self, posts: "Posts | Sequence[File]", **options: Unpack[ImportOptions]) -> "ImportSummary":
        """Store and index posts, or what `threadseek import` reads: paths and addresses.

        A post whose id is stored is replaced.
        """
        from threadseek.forum.importers.given_posts import as_sources

        # A misspelt `read_as` must not publish a members' forum.
        if unknown := options.keys() - ImportOptions.__optional_keys__:
            raise TypeError(f"add() got an unexpected keyword argument {min(unknown)!r}")
        try:
            msgspec.convert(options, ImportOptions)
        except msgspec.ValidationError as error:
            raise InputError("add", str(error).replace("`$.", "`")) from error
        order = options.get("date_order") or self.settings.importing.date_order
        reading = replace(self.settings.importing, date_order=order)
        return import_and_index(self.settings, as_sources(posts, reading), **options)

    def search(
        self,
        query: str,
        *,
        posts: bool = False,
        sort: Literal["relevance", "newest", "oldest"] = "relevance",
        limit: int = 10,
        offset: int = 0,
        ranker: str = "default",
        explain: bool = False,
        literal: bool = False,
    ) -> Results:
        """Threads, each with its best post; or posts. The query may use the whole query language."""
        check_choices(ranker)
        return self.searcher.search(
            query,
            posts=posts,
            sort=sort,
            limit=limit,
            offset=offset,
            ranker=ranker,
            explain=explain,
            literal=literal,
        )

    def ask(self, question: str, limit: int = 5, *, literal: bool = False) -> Answers:
        """The posts that answer a question, if any do."""
        return self.searcher.ask(question, limit, literal=literal)

    def thread(self, thread_id: str | int) -> ThreadDocument:
        return self.searcher.thread(str(thread_id))

    def run(
        self,
        queries: "GivenQueries",
        unit: Unit = "threads",
        *,
        ranker: str = "default",
        depth: int = 1000,
        rerank: "GivenRun | None" = None,
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Yields each query's id, and its results' scores from the best. Queries are read as plain words."""
        from threadseek.evaluation.outside import as_queries, as_run
        from threadseek.search import runs

        check_choices(ranker, unit, depth)
        texts, snapshot = as_queries(queries), self.searcher.snapshot()
        if rerank is None:
            return runs.run(snapshot, texts, unit, ranker, depth)
        return runs.rerank(snapshot, texts, as_run(rerank, "rerank"), unit, ranker)

    @cached_property
    def searcher(self) -> "Searcher":
        """Internal. Finishes the index first, if the import that should have built it was interrupted."""
        from threadseek.search.searcher import Searcher

        searcher = Searcher(self.settings)
        try:
            searcher.snapshot()
        except IndexUnusableError:
            from threadseek.pipeline import refresh_words

            refresh_words(self.settings)
        return searcher


def open(folder: str | os.PathLike[str] | None = None, *, settings: Settings | None = None) -> Forum:
    """The forum in a data folder, which the first `add` makes. Settings are by default the command line's."""
    settings = settings or load_settings()
    data = Path(settings.data if folder is None else folder).expanduser().absolute()
    # A worker process imports the main script again, which only a program that expects it survives.
    return Forum(replace(settings, data=str(data), workers=settings.workers or 1))


def reconstruct(
    posts: "Posts", method: str = "default", *, settings: Settings | None = None
) -> list[LinkedPost]:
    """The posts in the order given, each with its parent. A recorded parent is kept. Needs no archive."""
    from threadseek.forum.batch import batches
    from threadseek.forum.importers.given_posts import read_threads
    from threadseek.recon import reconstruct as stage
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.trees import LINK_NAMES

    settings = settings or load_settings()
    given, threads = read_threads(posts, settings.importing)
    model, linked = load_reply_model(settings.models_folder), {}
    with progress("Reconstructing", len(given)) as advance:
        for batch in batches(threads, settings.language):
            trees = stage.reconstruct(batch, model, method)
            columns = trees.parents.tolist(), trees.confidences.tolist(), trees.links.tolist(), trees.reasons
            for post, parent, confidence, link, reason in zip(batch.posts, *columns, strict=True):
                found = linked[post.thread_id, post.post_id] = LinkedPost(**asdict(post))
                found.parent_id = None
                if parent != NO_POST:
                    found.parent_id, found.confidence = batch.posts[parent].post_id, round(confidence, 4)
                    found.link, found.link_reason = LINK_NAMES[link], reason
            advance(len(batch.posts))
    return [linked[post.thread_id, post.post_id] for post in given]


def rank_answers(
    posts: "Posts", method: str = "default", *, settings: Settings | None = None
) -> list[RankedThread]:
    """Each thread, with its replies ranked as answers. An accepted post comes first. Needs no archive."""
    from threadseek.forum.batch import batches
    from threadseek.forum.importers.given_posts import read_threads
    from threadseek.indexer.build.assembly import make_documents
    from threadseek.qa import rank as stage
    from threadseek.qa.features.authors import AuthorRecords
    from threadseek.qa.model import load_answer_model
    from threadseek.recon.model import load_reply_model
    from threadseek.recon.reconstruct import reconstruct as trees_of
    from threadseek.search.ties import untied

    settings = settings or load_settings()
    given, threads = read_threads(posts, settings.importing)
    reply_model, model = load_reply_model(settings.models_folder), load_answer_model(settings.models_folder)
    authors, ranked = AuthorRecords.of_threads(threads), []
    with progress("Ranking answers", len(given)) as advance:
        for batch in batches(threads, settings.language):
            trees = trees_of(batch, reply_model)
            verdicts = stage.rank_answers(batch, trees, authors, model, method)
            all_scores = iter(verdicts.scores.tolist())
            for thread in make_documents(batch, trees, verdicts, ()):
                scores = {post.post_id: next(all_scores) for post in thread.posts}
                replies = sorted(thread.posts[1:], key=lambda post: post.answer_rank or 0)
                ids = [post.post_id for post in replies]
                in_order = untied(ids, [scores[name] for name in ids])
                ranked.append(RankedThread(**asdict(thread), replies=replies, scores=in_order))
            advance(len(batch.posts))
    return ranked
