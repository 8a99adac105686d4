"""The documents that pages, the API and --json are all made from."""

import msgspec

Span = tuple[int, int]  # character offsets, the end excluded


class Excerpt(msgspec.Struct, kw_only=True):
    post_id: str
    author: str | None
    text: str


class ThreadAnswer(Excerpt, kw_only=True):
    """How a thread's own answer begins."""

    accepted: bool
    chosen_by_owner: bool = False
    probability: float


class Hit(msgspec.Struct, kw_only=True):
    """A thread with its best post, or a post. Author, date and url are the post's."""

    thread_id: str
    post_id: str
    title: str
    author: str | None
    created_at: str | None
    url: str | None
    snippet: str  # plain text, the post's own words
    score: float
    highlights: list[Span] = []  # in `snippet`
    title_highlights: list[Span] = []
    forum: str | None = None
    state: str = "discussion"  # one of qa.verdicts.STATE_NAMES
    posts: int = 1  # the thread's size
    missing: list[str] = []  # query words that the thread lacks, which make it a partial match
    looser: bool = False  # not one of the matches that `total` counts; these come after all that are
    by_meaning: bool = False  # it is here for its meaning alone: the thread has none of the query's words
    started_at: str | None = None  # the thread's date
    opens_thread: bool = False  # the post is the thread's first
    thread_answer: ThreadAnswer | None = None  # when threads are listed
    pinned: bool = False  # put here by the forum's owner
    explanation: dict[str, float] | None = None  # each feature's share of the score, on request


class ThreadSummary(msgspec.Struct, kw_only=True):
    thread_id: str
    title: str
    author: str | None
    created_at: str | None
    forum: str | None
    state: str
    posts: int
    url: str | None = None  # of its first post on the forum
    confidence: float | None = None  # in a list for a question: that its best reply answers it


class Answer(Hit, kw_only=True):
    """A reply, offered as the answer to the visitor's question. Its snippet is the passage that answers."""

    confidence: float = 0.0  # the chance that it answers the visitor's question
    accepted: bool  # marked by the source or the forum's owner, rather than our guess
    chosen_by_owner: bool = False
    probability: float  # that it answers its own thread
    reason: str
    passage_line: int = 0  # the line of the post's body at which the snippet begins, from 0
    agreeing: list[ThreadSummary] = []  # other threads whose answer says the same
    question: Excerpt  # the post that it replies to: the thread's first, or a later member's question
    path: list[Excerpt] = []  # the replies that lead from the question to the answer, both excluded
    replies_between: int = 0  # `path` has only the last six of them
    confirmed_by: Excerpt | None = None
    linked_from: str | None = None  # the thread whose best reply pointed here


class Facets(msgspec.Struct, kw_only=True):
    """Counts of the matches. They count threads if `total` is not exact."""

    forums: dict[str, int] = {}
    years: dict[str, int] = {}
    states: dict[str, int] = {}


class Results(msgspec.Struct, kw_only=True):
    total: int  # matches: they hold all the plain words, or are among the best for a longer query
    total_is_exact: bool = True  # posts are counted in 1,000 threads at most
    hits: list[Hit]
    more: bool = False  # whether a further page exists
    partial: bool = False  # whether some of these hits lack a word
    facets: Facets = msgspec.field(default_factory=Facets)
    answer: Answer | None = None  # only when we are confident
    did_you_mean: str | None = None  # the whole query, respelt
    corrected: str | None = None  # the query that was searched instead, because its slips were plain
    query: str = ""  # as it was searched: corrected, or a long paste shortened
    other_choices: Facets = msgspec.field(default_factory=Facets)  # what a further forum: or year: would add
    dated_by: list[str] = []  # whose date the filters and the sort go by: "thread", "post" or both
    notes: list[str] = []  # such as a filter that was not understood and was searched as words


class Answers(msgspec.Struct, kw_only=True):
    total: int
    hits: list[Answer]
    message: str | None = None  # set when nothing good was found
    pinned_threads: list[ThreadSummary] = []  # those that the owner pinned and that have no answer to show
    nearest: list[ThreadSummary] = []  # then, the threads that come nearest
    corrected: str | None = None  # the question that was asked instead, because its slips were plain


class OpenQuestion(ThreadSummary, kw_only=True):
    text: str  # how the question begins
    likely_answers: list[Answer]


class OpenQuestions(msgspec.Struct, kw_only=True):
    total: int
    questions: list[OpenQuestion]
    more: bool


class Overview(msgspec.Struct, kw_only=True):
    threads: int
    posts: int
    engine: str
    facets: Facets
    recently_solved: list[ThreadSummary]
