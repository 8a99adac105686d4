"""The one text form that every markup becomes, and the writer that lays it out."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from threadseek.forum.editing import edited, shifted
from threadseek.forum.errors import InputError
from threadseek.forum.formatting import Formatting, Kind, Mark
from threadseek.forum.importers.markup.marks import MarkRecorder
from threadseek.forum.limits import MAX_POST_CHARACTERS, MAX_QUOTE_NESTING

NUMBERINGS = ("1", "a", "A", "i", "I")
MAX_LIST_INDENT = 8
_FENCE = "```"
_LANGUAGE = re.compile(r"[\w+#-]{1,20}")
_SCHEME = re.compile(r"(?:https?://|mailto:)?(?:www\.)?", re.IGNORECASE)
_PICTURE_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp)\Z", re.IGNORECASE)
_ELLIPSIS = re.compile(r" ?(?:\.\.\.|…)")


class Text(NamedTuple):
    body: str
    cites: tuple[str, ...] = ()  # what the outermost quotations cite; a nested one was someone else's reply
    formatting: Formatting = ()

    def edited(self, edit: Callable[[str], str]) -> "Text":
        body, marks = edited(self.body, self.formatting, edit)
        return Text(body, self.cites, marks)


class Attachment(NamedTuple):
    name: str
    address: str = ""
    comment: str = ""


class LimitError(InputError):
    """One post is past a limit. An importer may leave it out, and count it under `reason`."""

    def __init__(self, reason: str) -> None:
        super().__init__("a post", reason)
        self.reason = reason


def check_size(characters: int) -> None:
    if characters > MAX_POST_CHARACTERS:
        raise LimitError(f"longer than {MAX_POST_CHARACTERS:,} characters")


def joined(texts: Iterable[Text]) -> Text:
    """One below the other, with a blank line between."""
    bodies: list[str] = []
    cites: list[str] = []
    marks: list[Mark] = []
    size = 0
    for text in texts:
        size += 2 * bool(text.body and bodies)
        marks += shifted(text.formatting, size)
        cites += text.cites
        bodies += [text.body] if text.body else []
        size += len(text.body)
    return Text("\n\n".join(bodies), tuple(dict.fromkeys(cites)), tuple(marks))


class TextWriter:
    """Collects running text, and sets it as a block whenever a quotation or code begins or ends."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._size = 0  # of the blocks, each with the line break that follows it
        self._running: list[str] = []
        self._depth = 0
        self._gap_depth: int | None = None  # the depth of the blank line due before the next block
        self._cites: dict[str, None] = {}
        self._link: tuple[int, str, Kind] | None = None  # where its words start, and its address
        self._lists: list[int | None] = []  # the next number of each open list that has numbers
        self.marks = MarkRecorder(self._running)

    def write(self, text: str) -> None:
        if text:
            self._running.append(text)

    def write_as(self, kind: Kind, text: str, label: str = "", address: str = "") -> None:
        self.marks.open(kind, label, address)
        self.write(text)
        self.marks.close(kind)

    def end_line(self) -> None:
        if not self.at_line_start:
            self._running.append("\n")

    @property
    def at_line_start(self) -> bool:
        return not self._running or self._running[-1].endswith("\n")

    def open_block(self, kind: Kind, label: str = "") -> None:
        self.end_line()
        self.marks.open(kind, label)

    def close_block(self, kind: Kind) -> None:
        self.marks.close(kind)
        self.end_line()

    def open_quote(self, author: str | None = None, cite: str | None = None) -> None:
        if self._depth == MAX_QUOTE_NESTING:
            raise LimitError(f"quotations nested more than {MAX_QUOTE_NESTING} deep")
        self._flush()
        if cite and not self._depth:
            self._cites[cite] = None
        self.marks.open("quote")
        if author and not author.isspace():
            self._set_as("attribution", [" ".join(author.split()) + " wrote:"])
            self._gap_depth = None
        self._depth += 1

    def close_quote(self) -> None:
        self._flush()
        self.marks.close("quote")
        self._depth = max(self._depth - 1, 0)
        if self._blocks:
            self._gap_depth = self._depth

    def code(self, code: str, language: str = "") -> None:
        self._flush()
        # A fence inside the code would end it early.
        if lines := _lines(code.replace(_FENCE, "'''")):
            name = language.lower() if _LANGUAGE.fullmatch(language) else ""
            self._set_as("code", [_FENCE, *lines, _FENCE], name)

    def open_list(self, numbering: str = "", first: int = 1) -> None:
        """`numbering` is one of NUMBERINGS, or empty for bullets."""
        self.open_block("list", numbering)
        self._lists.append(first if numbering else None)

    def close_list(self) -> None:
        self.close_block("list")
        del self._lists[-1:]

    def open_item(self) -> None:
        self.close_item()
        self.open_block("item")
        number = self._lists[-1] if self._lists else None
        if number is not None:
            self._lists[-1] = number + 1
        indent = "  " * min(len(self._lists) - 1, MAX_LIST_INDENT)
        self.write(f"{indent}- " if number is None else f"{indent}{number}. ")

    def close_item(self) -> None:
        if self.marks.innermost("item", "list", "quote") == "item":
            self.close_block("item")

    def open_cell(self, is_head: bool) -> None:
        if self.marks.innermost("cell", "row") == "cell":
            self.marks.close("cell")
        if not self.at_line_start:
            self.write(" | ")
        self.marks.open("cell", "head" if is_head else "")

    def rule(self) -> None:
        self.end_line()
        self.marks.point("rule")

    def picture(self, address: str, label: str = "") -> None:
        """It leaves nothing in the text. Nor does a link from it to itself, or to a larger copy."""
        if self._link and (self._link[1] == address or _PICTURE_FILE.search(self._link[1])):
            address, self._link = self._link[1], (self._link[0], "", self._link[2])
        last_piece = self._running[-1] if self._running else "\n"
        after_break = last_piece.isspace() and "".join(self._running[-2:-1]).endswith("\n")
        kind: Kind = "figure" if after_break or last_piece.rstrip(" \t").endswith("\n") else "picture"
        self.marks.point(kind, " ".join(label.split()), address.strip().replace(" ", "%20"))

    def attachment(self, attachment: Attachment) -> None:
        self.end_line()
        self.write_as("attachment", " ".join(attachment.name.split()), address=attachment.address)
        if comment := " ".join(attachment.comment.split()):
            self.write(f" – {comment}" if attachment.name else comment)
        self.end_line()

    def open_link(self, address: str, kind: Kind = "link") -> None:
        self.close_link()
        self._link = len(self._running), " ".join(address.split()), kind
        self.marks.open(kind)

    def close_link(self) -> None:
        if self._link is None:
            return
        (start, address, kind), self._link = self._link, None
        if address and _stands_for("".join(self._running[start:]).strip(), address):
            # Marks count the pieces, so they are emptied rather than taken out.
            self._running[start:] = [""] * (len(self._running) - start)
            self._running.append(address.removeprefix("mailto:"))
        elif address:
            self._running.append(f" ({address.replace(' ', '%20')})")
        self.marks.close(kind)

    def finish(self) -> Text:
        self._flush()
        return Text("\n".join(self._blocks), tuple(self._cites), self.marks.finish())

    def _flush(self) -> None:
        self.close_link()
        lines = _lines("".join(self._running).strip())
        lines = [line for at, line in enumerate(lines) if line or lines[at - 1]]
        start = self._set(lines) if lines else 0
        self.marks.place_running_text(_line_ends(lines, start, 2 * self._depth), max(self._size - 1, 0))
        self._running.clear()

    def _set_as(self, kind: Kind, lines: list[str], label: str = "") -> None:
        self.marks.open(kind, label)
        self.marks.place_block(self._set(lines) + 2 * self._depth, self._size - 1)
        self.marks.close(kind)

    def _set(self, lines: list[str]) -> int:
        """Returns where the first line starts."""
        check_size(self._size + sum(map(len, lines)) + (2 * self._depth + 1) * len(lines) - 1)
        if self._gap_depth is not None:
            self._blocks.append(("> " * self._gap_depth).rstrip())
            self._size += len(self._blocks[-1]) + 1
        if prefix := "> " * self._depth:
            lines = [(prefix + line).rstrip() for line in lines]
        start = self._size
        self._blocks.append("\n".join(lines))
        self._size += len(self._blocks[-1]) + 1
        self._gap_depth = self._depth
        return start


def _line_ends(lines: list[str], offset: int, margin: int) -> Iterator[int]:
    """Of the lines that are not blank, when they are set from `offset` behind this many quotation marks."""
    for line in lines:
        offset += margin + len(line) if line else max(margin - 1, 0)
        if line:
            yield offset
        offset += 1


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
