"""Find the replies that say whom they answer: pairs to learn from, in a forum that records none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, find_slot, table_size
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.forum.post import Post
from threadseek.forum.text.line_kinds import ATTRIBUTION, FOREIGN_QUOTE, OWN
from threadseek.forum.text.terms import COMMON_BIT, fold
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.forum.thread import NO_POST
from threadseek.recon.cpmi.bags import marked_lines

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
    for root, end in zip(batch.thread_posts[:-1].tolist(), batch.thread_posts[1:].tolist(), strict=True):
        audience = _Audience(batch, root)
        for post in range(root + 1, end):
            audience.add(post - 1)
            if cue := next(_cues(batch.posts[post].body, openings[post], audience, post), None):
                found.append(cue)
    earlier, later, kinds, starts, ends = np.array(found, np.int32).reshape(-1, 5).T.copy()
    return MinedPairs(earlier, later, kinds.astype(np.uint8), starts, ends)


def revealing_tokens(batch: Batch, mined: MinedPairs) -> Bools:
    """[tokens] the cues, and the names of the thread's members: a signature gives away a greeting's pair."""
    tokens = batch.bodies
    revealing = _member_names(batch)
    offsets = tokens.text_starts[mined.later]
    firsts, lasts = (tokens.starts.searchsorted(offsets + at) for at in (mined.cue_starts, mined.cue_ends))
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        revealing[first:last] = True
    return revealing


class _Audience:
    """Whom and what a post can address: the thread so far."""

    def __init__(self, batch: Batch, root: int) -> None:
        self._batch, self._root = batch, root
        self._latest: dict[int, int] = {}
        self._bearers: dict[str, set[int]] = {}
        self._numbered: dict[int, int] = {}

    def add(self, post: int) -> None:
        if number := re.search(r"(?:^|[-:_#/])(\d{1,12})$", self._batch.posts[post].post_id):
            self._numbered[int(number[1])] = post
        author = int(self._batch.authors[post])
        if author != ANONYMOUS:
            self._latest[author] = post
            words = _words(_name_of(self._batch.posts[post]))
            for alias in (" ".join(words), *(word for word in words if len(word) > 1)):
                self._bearers.setdefault(alias, set()).add(author)

    def numbered(self, number: int, writer: int) -> int:
        """Boards number their posts either through the site, as the ids do, or from 1 in each thread."""
        in_thread = self._root + number - 1
        return self._numbered.get(number, in_thread if self._root <= in_thread < writer else NO_POST)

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
                parent = audience.numbered(int(match["name"]), post)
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
    marked = marked_lines(batch)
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
    found: Bools = _among(tokens.terms ^ body_threads, keys)
    paired = np.flatnonzero(_among(tokens.pairs ^ body_threads, keys))
    found[paired] = found[paired + 1] = True
    return found


@compiled
def _among(keys: Ints, wanted: Ints) -> Bools:
    table = np.zeros(table_size(4 * len(wanted)), np.int64)
    for key in wanted:
        table[find_slot(table, key)] = key
    found = np.empty(len(keys), np.bool_)
    for at in range(len(keys)):
        found[at] = table[find_slot(table, keys[at])] != 0
    return found
