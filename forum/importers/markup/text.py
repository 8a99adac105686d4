"""The one text form that every markup becomes, and the writer that lays it out."""

import re
from typing import NamedTuple

from threadseek.forum.errors import InputError
from threadseek.forum.limits import MAX_POST_CHARACTERS, MAX_QUOTE_NESTING

_FENCE = "```"
_SCHEME = re.compile(r"(?:https?://|mailto:)?(?:www\.)?", re.IGNORECASE)
_ELLIPSIS = re.compile(r" ?(?:\.\.\.|…)")


class Text(NamedTuple):
    body: str
    cites: tuple[str, ...] = ()  # what the outermost quotations cite; a nested one was someone else's reply


class LimitError(InputError):
    """One post is past a limit. An importer may leave it out, and count it under `reason`."""

    def __init__(self, reason: str) -> None:
        super().__init__("a post", reason)
        self.reason = reason


def check_size(characters: int) -> None:
    if characters > MAX_POST_CHARACTERS:
        raise LimitError(f"longer than {MAX_POST_CHARACTERS:,} characters")


class TextWriter:
    """Collects running text, and sets it as a block whenever a quotation or code begins or ends."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._size = 0
        self._running: list[str] = []
        self._depth = 0
        self._gap_depth: int | None = None  # the depth of the blank line due before the next block
        self._cites: dict[str, None] = {}
        self._link: tuple[int, str] | None = None  # where its words start, and its address

    def write(self, text: str) -> None:
        if text:
            self._running.append(text)

    def end_line(self) -> None:
        if not self.at_line_start:
            self._running.append("\n")

    @property
    def at_line_start(self) -> bool:
        return not self._running or self._running[-1].endswith("\n")

    def open_quote(self, author: str | None = None, cite: str | None = None) -> None:
        if self._depth == MAX_QUOTE_NESTING:
            raise LimitError(f"quotations nested more than {MAX_QUOTE_NESTING} deep")
        self._flush()
        if cite and not self._depth:
            self._cites[cite] = None
        if author and not author.isspace():
            self._set([" ".join(author.split()) + " wrote:"])
            self._gap_depth = None
        self._depth += 1

    def close_quote(self) -> None:
        self._flush()
        self._depth = max(self._depth - 1, 0)
        if self._blocks:
            self._gap_depth = self._depth

    def code(self, code: str) -> None:
        self._flush()
        # A fence inside the code would end it early.
        if lines := _lines(code.replace(_FENCE, "'''")):
            self._set([_FENCE, *lines, _FENCE])

    def open_link(self, address: str) -> None:
        self.close_link()
        self._link = len(self._running), " ".join(address.split())

    def close_link(self) -> None:
        if self._link is None:
            return
        (start, address), self._link = self._link, None
        if not address:
            return
        if _stands_for("".join(self._running[start:]).strip(), address):
            self._running[start:] = [address.removeprefix("mailto:")]
        else:
            self._running.append(f" ({address.replace(' ', '%20')})")

    def finish(self) -> Text:
        self._flush()
        return Text("\n".join(self._blocks), tuple(self._cites))

    def _flush(self) -> None:
        self.close_link()
        lines = _lines("".join(self._running).strip())
        self._running.clear()
        if lines:
            self._set([line for at, line in enumerate(lines) if line or lines[at - 1]])

    def _set(self, lines: list[str]) -> None:
        self._size += sum(map(len, lines)) + (2 * self._depth + 1) * len(lines)
        check_size(self._size - 1)
        if self._gap_depth is not None:
            self._blocks.append(("> " * self._gap_depth).rstrip())
        if prefix := "> " * self._depth:
            lines = [(prefix + line).rstrip() for line in lines]
        self._blocks.append("\n".join(lines))
        self._gap_depth = self._depth


def _lines(text: str) -> list[str]:
    """Without blank lines at either end, or space at the end of a line."""
    plain = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").rstrip()
    lines = [line.rstrip() for line in plain.split("\n")]
    return lines[next((at for at, line in enumerate(lines) if line), len(lines)) :]


def _stands_for(words: str, address: str) -> bool:
    """Whether a link's words only repeat its address, in full or shortened with an ellipsis."""
    shown, target = (_SCHEME.sub("", text, count=1).rstrip("/") for text in (words, address))
    start, *rest = _ELLIPSIS.split(shown, maxsplit=1)
    return shown in ("", target) or bool(rest and start and target.startswith(start))
