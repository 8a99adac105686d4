"""The Python API's `evaluate`, which the command of that name calls too."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from threadseek.api import Forum
from threadseek.evaluation.report import Report
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings, load_settings
from threadseek.search.methods import Unit

if TYPE_CHECKING:
    from threadseek.evaluation.answers.experiment import AnswerMethod
    from threadseek.evaluation.outside import File, GivenQrels, GivenQueries, GivenRun
    from threadseek.evaluation.replies.experiment import ReplyMethod
    from threadseek.evaluation.search.comparison import SearchMethod
    from threadseek.forum.importers.given_posts import Posts


@overload
def evaluate(
    task: Literal["replies"],
    data: "Posts | Mapping[str, Posts]",
    *,
    methods: Sequence[str] = (),
    own: "Mapping[str, ReplyMethod]" = ...,
    baseline: str | None = None,
    long: bool = False,
    learning_curve: bool = False,
    cross: bool = False,
    weights: bool = False,
    keep_seen: bool = False,
    settings: Settings | None = None,
) -> Report: ...


@overload
def evaluate(
    task: Literal["answers"],
    data: "Posts | Forum",
    *,
    qrels: "GivenQrels | None" = None,
    methods: Sequence[str] = (),
    own: "Mapping[str, AnswerMethod]" = ...,
    baseline: str | None = None,
    relevance_level: int | None = None,
    trees: bool = False,
    keep_seen: bool = False,
    settings: Settings | None = None,
) -> Report: ...


@overload
def evaluate(
    task: Literal["search"],
    data: Forum,
    *,
    queries: "GivenQueries | None" = None,
    qrels: "GivenQrels | None" = None,
    unit: Unit | None = None,
    methods: Sequence[str] = (),
    own: "Mapping[str, SearchMethod]" = ...,
    baseline: str | None = None,
    measures: Sequence[str] = (),
    relevance_level: int = 1,
    rerank: "GivenRun | None" = None,
    trees: bool = False,
    keep_seen: bool = False,
    whole_questions: bool = False,
    write_to: "File | None" = None,
) -> Report: ...


def evaluate(task: str, data: Any, *, settings: Settings | None = None, **options: Any) -> Report:
    """Compare built-in `methods` and your `own`, each a function or its output, against labels.

    "replies" hides the parent_id of posts, or of several forums' posts by name. "answers" hides the accepted
    marks of posts or of a forum. "search" runs queries on a forum.
    """
    forum = data if isinstance(data, Forum) else None
    settings = forum.settings if forum else settings or load_settings()
    if task == "replies" and not forum:
        from threadseek.evaluation.replies import experiment as replies

        return replies.evaluate(settings, data if isinstance(data, Mapping) else {"posts": data}, **options)
    if task == "answers":
        from threadseek.evaluation.answers import experiment as answers

        return answers.evaluate(settings, None if forum else data, **options)
    if task == "search" and forum:
        from threadseek.evaluation.search import comparison as search

        return search.evaluate(settings, forum.searcher.engine, **options)
    raise ThreadseekError(
        'Evaluate "replies" on posts, "answers" on posts or a forum, or "search" on a forum that `open` gave.'
    )
