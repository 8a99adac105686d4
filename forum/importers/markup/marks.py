"""Record a post's marks while its text is written. Markup may be unbalanced; the marks always nest."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from threadseek.forum.formatting import INLINE, MAX_DEPTH, WORDLESS, Formatting, Kind, Mark

MAX_MARKS = 20_000  # in one post; the rest of it keeps its plain form
MAX_LABEL_CHARACTERS, MAX_ADDRESS_CHARACTERS = 200, 2_000


@dataclass(slots=True)
class _Node:
    kind: Kind
    label: str = ""
    address: str = ""
    start: int | None = None  # its first character that is not white space, if it has any
    end: int = 0  # after its last; for a node without text, where the text before it ends
    inside: list["_Node"] = field(default_factory=list)


class MarkRecorder:
    """Marks are noted at pieces of the writer's running text, and get their offsets when that is set."""

    def __init__(self, running: list[str]) -> None:
        self._running = running
        self._root = _Node("quote")
        self._open = [self._root]  # blocks, then the inline marks within the innermost
        self._unrecorded: list[Kind] = []  # open blocks past the limits
        self._unrecorded_kinds: Counter[Kind] = Counter()
        self._styles: dict[Kind, int] = {}  # inline kinds in force, and how often each was opened
        self._events: list[tuple[int, _Node, bool]] = []  # before which piece a node opens or closes
        self._unstarted: list[_Node] = []
        self._text_end = 0
        self._count = 0

    def open(self, kind: Kind, label: str = "", address: str = "") -> None:
        if kind in INLINE:
            self._styles[kind] = self._styles.get(kind, 0) + 1
            if self._styles[kind] == 1:
                self._push(kind, label, address)
            return
        self._end_styles()
        if self._unrecorded or not self._push(kind, label, address):
            self._unrecorded.append(kind)
            self._unrecorded_kinds[kind] += 1
        self._resume_styles()

    def close(self, kind: Kind) -> None:
        """Closing a block closes the blocks within it. Inline marks go on, as in a browser."""
        if kind in INLINE:
            if self._styles.get(kind, 0) > 1:
                self._styles[kind] -= 1
            elif self._styles.pop(kind, 0):
                for node in reversed(self._pop_through(kind)[:-1]):
                    self._push(node.kind)
        elif self._unrecorded_kinds[kind]:
            while (closed := self._unrecorded.pop()) != kind:
                self._unrecorded_kinds[closed] -= 1
            self._unrecorded_kinds[kind] -= 1
        elif self._pop_through(kind):
            self._unrecorded.clear()
            self._unrecorded_kinds.clear()
            self._resume_styles()

    def innermost(self, *kinds: Kind) -> Kind | None:
        """Which of these kinds was opened last, of those that are open."""
        return next((node.kind for node in reversed(self._open[1:]) if node.kind in kinds), None)

    def point(self, kind: Kind, label: str = "", address: str = "") -> None:
        """A mark on no text, such as a picture."""
        self._end_styles()
        if self._push(kind, label, address):
            self._pop_through(kind)
        self._resume_styles()

    def place_running_text(self, line_ends: Iterable[int], text_end: int) -> None:
        """The running text was set, and its lines that are not blank end at these offsets."""
        if not self._events and not self._unstarted:
            self._text_end = text_end
            return
        locate = _locator("".join(self._running), line_ends)
        events, size, last_end = iter(self._events), 0, 0
        event = next(events, None)
        for at, piece in enumerate((*self._running, "")):
            while event and event[0] <= at:
                if event[2]:
                    self._unstarted.append(event[1])
                else:
                    self._end(event[1], locate(last_end) if last_end else self._text_end)
                event = next(events, None)
            if piece and not piece.isspace():
                if self._unstarted:
                    self._start(locate(size + len(piece) - len(piece.lstrip())))
                last_end = size + len(piece.rstrip())
            size += len(piece)
        self._events.clear()
        self._text_end = text_end

    def place_block(self, start: int, end: int) -> None:
        """Text that did not run through the writer's pieces, such as code, was set here."""
        self.place_running_text((), self._text_end)
        self._start(start)
        self._text_end = end

    def finish(self) -> Formatting:
        if not self._count:
            return ()
        while len(self._open) > 1:
            self._pop_through(self._open[-1].kind)
        self.place_running_text((), self._text_end)
        return tuple(_marks(self._root.inside, 0, self._text_end))

    def _start(self, offset: int) -> None:
        for node in self._unstarted:
            node.start = offset
        self._unstarted.clear()

    def _end(self, node: _Node, offset: int) -> None:
        node.end = offset
        if self._unstarted:  # then this node is the last of them
            self._unstarted.pop()

    def _push(self, kind: Kind, label: str = "", address: str = "") -> bool:
        if len(self._open) > MAX_DEPTH or self._count >= MAX_MARKS:
            return False
        fitting = address if len(address) <= MAX_ADDRESS_CHARACTERS else ""
        node = _Node(kind, label[:MAX_LABEL_CHARACTERS], fitting)
        self._open[-1].inside.append(node)
        self._open.append(node)
        self._events.append((len(self._running), node, True))
        self._count += 1
        return True

    def _pop_through(self, kind: Kind) -> list[_Node]:
        """Close the innermost node of this kind. Returns it last, after those that were open within it."""
        for at in range(len(self._open) - 1, 0, -1):
            if self._open[at].kind == kind:
                closed = self._open[at:][::-1]
                del self._open[at:]
                self._events += [(len(self._running), node, False) for node in closed]
                return closed
        return []

    def _end_styles(self) -> None:
        while self._open[-1].kind in INLINE:
            self._events.append((len(self._running), self._open.pop(), False))

    def _resume_styles(self) -> None:
        for kind in self._styles:
            self._push(kind)


def _locator(running: str, line_ends: Iterable[int]) -> Callable[[int], int]:
    """Where a character of the running text is in the body. Lines are matched by their right ends."""
    ends, size = [], 0
    for line in running.replace("\r", "\n").split("\n"):
        if length := len(line.rstrip()):
            ends.append(size + length)
        size += len(line) + 1
    shifts = [now - end for end, now in zip(ends, line_ends, strict=True)]
    return lambda position: position + shifts[bisect_left(ends, position)]


def _marks(nodes: list[_Node], low: int, high: int) -> Iterator[Mark]:
    for node in nodes:
        end = min(max(node.end, low), high)
        start = end if node.start is None else min(max(node.start, low), end)
        inside = tuple(_marks(node.inside, start, end)) if node.inside else ()
        if start < end or inside or node.kind in WORDLESS:
            yield Mark(node.kind, start, end, inside, node.label, node.address)
            low = end
