"""Find the replies that say whom they answer: pairs to learn from, in a forum that records none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, offsets
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.forum.post import Post
from threadseek.forum.text.line_kinds import ATTRIBUTION, FOREIGN_QUOTE, OWN
from threadseek.forum.text.post_numbers import PostNumbers
from threadseek.forum.text.terms import COMMON_BIT, fold
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.forum.thread import NO_POST, Thread

GREETING, MENTION, ADDRESS, NUMBER, HONORIFIC, WROTE = range(6)
CUE_EXAMPLES = ("Hi Ann,", "@ann", "Ann> or Ann:", ">>119", "Annさん", "Ann wrote:")

LINES_READ = 3  # further down, a name is more often spoken of than spoken to
CHARACTERS_READ = 200

_NAME = r"[^\s,:;!?>、，：＞]{1,30}"
_NAMES = rf"(?P<name>{_NAME}(?: {_NAME}){{0,3}})"
_GREETINGS = "hi|hello|hey|dear|thanks|thank you|hallo|hola|bonjour|salut|ciao|merci|danke"
_HONORIFICS = "さん|さま|様|氏|殿|くん|ちゃん"
# Each is matched at the start of a line, and the first that names a post or a person decides.
_CUES = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in [
        (NUMBER, r"(?:.*?\s)??(?P<cue>(?:>>|＞＞|≫)(?P<name>\d{1,12}))(?![0-9a-z.．)）]|,\d)"),
        (NUMBER, r"\s*(?P<cue>(?P<name>\d{2,12}) ?[>＞])"),
        (GREETING, rf"\s*(?P<cue>(?:{_GREETINGS})[, ]+(?:(?:dr|prof|professor|mr|ms)\.? )?{_NAMES}[,:!]?)"),
        (MENTION, rf"(?:.*?\s)??(?P<cue>@{_NAMES})"),
        (HONORIFIC, rf"\s*(?P<cue>(?:[▼▽■◆●]|to )?\s*(?P<name>[^>＞]{{1,30}}?) ?(?:{_HONORIFICS}))"),
        (HONORIFIC, rf".*[^\s>＞]\s*(?P<cue>[>＞] ?(?P<name>{_NAME}?)(?:{_HONORIFICS}))\s*$"),
        (WROTE, r"(?P<cue>(?P<name>[^>].*) (?:wrote|writes|schrieb|a écrit|escribió) ?:)\s*$"),
        (ADDRESS, rf"\s*(?P<cue>{_NAMES} ?[,:>、，：＞])"),
    ]
]
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class MinedPairs:
    """At most one pair for each later post, in the order of those posts."""

    earlier: Int32s  # [pairs] posts of the batch
    later: Int32s
    kinds: Bytes  # [pairs] GREETING, MENTION, ...
    cue_starts: Int32s  # [pairs] the cue is batch.posts[later].body[start:end]
    cue_ends: Int32s


def mine_pairs(batch: Batch) -> MinedPairs:
    """A post that addresses someone answers that person's latest post, and one with a number, that post."""
    found = []
    openings = _opening_lines(batch)
    for thread, (root, end) in zip(batch.threads, pairwise(batch.thread_posts.tolist()), strict=True):
        audience = _Audience(batch, thread, root)
        for post in range(root + 1, end):
            audience.add(post - 1)
            if cue := next(_cues(batch.posts[post].body, openings[post], audience, post), None):
                found.append(cue)
    earlier, later, kinds, starts, ends = np.array(found, np.int32).reshape(-1, 5).T.copy()
    return MinedPairs(earlier, later, kinds.astype(np.uint8), starts, ends)


def comments(batch: Batch, mined: MinedPairs) -> list[str]:
    """Each post's own prose, without its cue or members' names: a signature would give the pair away."""
    tokens, layout = batch.bodies, batch.layout
    named, cued = _member_names(batch), tokens.text_starts[mined.later]
    edges = np.zeros(len(tokens.characters) + 1, np.int8)
    for starts, ends in (
        (tokens.starts[named], tokens.ends[named]),
        (cued + mined.cue_starts, cued + mined.cue_ends),
    ):
        edges[starts] += 1
        edges[ends] -= 1
    written = np.frombuffer(tokens.text.encode("utf-32-le", "surrogatepass"), np.int32)
    masked = np.where(np.cumsum(edges[:-1]) > 0, np.int32(ord(" ")), written)
    kept = np.repeat((layout.kinds == OWN) & ~_marked_lines(batch), np.diff(layout.line_starts))
    text = masked[kept].tobytes().decode("utf-32-le", "surrogatepass")
    return [
        " ".join(text[start:end].split())
        for start, end in pairwise(offsets(kept)[tokens.text_starts].tolist())
    ]


class _Audience:
    """Whom and what a post can address: the thread so far."""

    def __init__(self, batch: Batch, thread: Thread, root: int) -> None:
        self._batch, self.numbers = batch, PostNumbers(thread, root)
        self._latest: dict[int, int] = {}
        self._bearers: dict[str, set[int]] = {}

    def add(self, post: int) -> None:
        author = int(self._batch.authors[post])
        if author != ANONYMOUS:
            self._latest[author] = post
            words = _words(_name_of(self._batch.posts[post]))
            for alias in (" ".join(words), *(word for word in words if len(word) > 1)):
                self._bearers.setdefault(alias, set()).add(author)

    def named(self, aliases: list[str], writer: int) -> tuple[int, str]:
        """The latest post of the one other person whom the first known alias fits; and that alias."""
        for alias in aliases:
            if bearers := self._bearers.get(alias):
                others = bearers - {int(self._batch.authors[writer])} if len(bearers) <= 2 else bearers
                return self._latest[next(iter(others))] if alias and len(others) == 1 else NO_POST, alias
        return NO_POST, ""


def _cues(
    body: str, lines: list[tuple[int, int, bool]], audience: _Audience, post: int
) -> Iterator[tuple[int, int, int, int, int]]:
    for start, end, marked in lines:
        for kind, pattern in _CUES[:1] if marked else _CUES:  # >>119 looks like a quotation
            match = pattern.match(body, start, end)
            if not match or (marked and match.start("cue") != start):
                continue
            cue_start, cue_end = match.span("cue")
            if kind == NUMBER:
                parent = audience.numbers.resolve(int(match["name"]), post)
            else:
                parent, alias = audience.named(_aliases(kind, _words(match["name"])), post)
                ends = [word.end() for word in _WORD.finditer(body, *match.span("name"))]
                if kind in (GREETING, MENTION) and len(alias.split()) < len(ends):  # "Thanks Ann that works"
                    cue_end = ends[len(alias.split()) - 1]
            if parent != NO_POST:
                yield parent, post, kind, cue_start, cue_end


def _aliases(kind: int, words: list[str]) -> list[str]:
    """The ways to read these words as a name, the most specific first."""
    if kind == WROTE:  # the name stands among dates and addresses
        spans = [(at, size) for size in (4, 3, 2) for at in range(len(words) - size + 1)]
        return [" ".join(words[at : at + size]) for at, size in spans] + words[-1:]
    shortest = len(words) if kind in (ADDRESS, HONORIFIC) else 1  # other cues do not show where names end
    return [" ".join(words[:size]) for size in range(len(words), shortest - 1, -1)]


def _words(name: str) -> list[str]:
    return _WORD.findall(fold(name))


def _name_of(post: Post) -> str:
    return (post.author_name or post.author_id or "")[:CHARACTERS_READ]


def _opening_lines(batch: Batch) -> list[list[tuple[int, int, bool]]]:
    """For each post, where in its body a cue may stand, and whether that line begins with >."""
    layout, tokens = batch.layout, batch.bodies
    marked = _marked_lines(batch)
    spoken = ~marked & np.isin(layout.kinds, (OWN, ATTRIBUTION))
    anchors = marked & np.isin(layout.kinds, (OWN, FOREIGN_QUOTE))
    anchors[anchors] = layout.depths[anchors] == 2
    lines = np.flatnonzero((spoken | anchors) & (np.diff(layout.line_tokens) > 0))
    posts = layout.post_lines.searchsorted(lines, "right") - 1
    early = np.arange(len(lines)) - posts.searchsorted(posts) < LINES_READ
    lines, posts = lines[early], posts[early]
    starts = layout.line_starts[lines] - tokens.text_starts[posts]
    ends = starts + np.minimum(np.diff(layout.line_starts)[lines] - 1, CHARACTERS_READ)
    openings: list[list[tuple[int, int, bool]]] = [[] for _ in batch.posts]
    for post, start, end, quoted in np.column_stack((posts, starts, ends, marked[lines])).tolist():
        openings[post].append((start, end, bool(quoted)))
    return openings


def _member_names(batch: Batch) -> Bools:
    """[tokens] the words of the names in this token's thread; for unspaced scripts, their character pairs."""
    tokens = batch.bodies
    names = tokenizer(batch.language).tokenize([_name_of(post) for post in batch.posts])

    def threads_of(texts: Tokens) -> Ints:
        return np.repeat(np.arange(len(batch.threads)), np.diff(texts.text_tokens[batch.thread_posts]))

    name_threads, body_threads = threads_of(names), threads_of(tokens)
    whole = (names.ends - names.starts > 1) & (names.terms & COMMON_BIT == 0)
    keys = np.concatenate(
        ((names.terms ^ name_threads)[whole], (names.pairs ^ name_threads)[names.pairs != 0])
    )
    table = KeyTable(keys)
    found = table.look_up(tokens.terms ^ body_threads) < len(table)
    paired = np.flatnonzero(table.look_up(tokens.pairs ^ body_threads) < len(table))
    found[paired] = found[paired + 1] = True
    return found


def _marked_lines(batch: Batch) -> Bools:
    """[lines] which begin with a quotation mark. "Ann> yes" does not: it may address Ann, not quote her."""
    layout = batch.layout
    marked: Bools = layout.depths > 0
    doubtful = np.flatnonzero((layout.depths == 1) & (layout.kinds == OWN))
    doubtful = doubtful[layout.line_tokens[doubtful] < layout.line_tokens[doubtful + 1]]
    marked[doubtful] = batch.bodies.starts[layout.line_tokens[doubtful]] > layout.line_starts[doubtful]
    return marked
