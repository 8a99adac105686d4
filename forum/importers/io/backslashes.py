r"""CSV as MySQL and PostgreSQL's COPY write it, where \" is a quotation mark and \\ a backslash."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

ESCAPE = re.compile(r"\\(\r\n|.)", re.DOTALL)
MEANINGS = {"n": "\n", "r": "\r", "t": "\t", "0": "", "Z": "", "b": "", "N": "\\N", "\r\n": "\n"}
SPECIAL = "\\\"'\n\r\t,;|"
# While the csv module splits the row, an escaped character is half of a surrogate pair, which no text holds.
HIDE = {ord(character): 0xD800 + ord(character) for character in SPECIAL}
SHOW = {hidden: character for character, hidden in HIDE.items()}


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    padded: bool  # a space follows each separator
    escaped: bool = False
    quoted: bool = True

    def records(self, lines: Iterable[str]) -> Iterator[list[str]]:
        reader = csv.reader(
            _hide_escapes(lines) if self.escaped else lines,
            delimiter=self.separator,
            strict=True,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )
        return ([cell.translate(SHOW) for cell in cells] for cells in reader) if self.escaped else reader


def choose_dialect(standard: Dialect, lines: Callable[[], Iterator[str]]) -> Dialect:
    """Escapes are read only where every backslash of the file makes one, and the file shows them otherwise.

    That is, standard CSV cannot be what it holds, or it has a database's \\N for an empty cell.
    """
    escapes: set[str] = set()
    for line in lines():
        if "\\" in line:
            escapes.update(ESCAPE.findall(line))
            if not escapes <= {*MEANINGS, *SPECIAL}:
                return standard
    if escapes <= {"N"}:
        return standard
    # Only between tabs do databases write a line break as \n.
    is_dump = "N" in escapes and (standard.separator == "\t" or not escapes & {*"nrtbZ"})
    if not is_dump and _is_regular(standard, lines()):
        return standard
    escaped = (Dialect(standard.separator, standard.padded, True, quoted) for quoted in (True, False))
    return next((dialect for dialect in escaped if _is_regular(dialect, lines())), standard)


def _is_regular(dialect: Dialect, lines: Iterator[str]) -> bool:
    try:
        records = filter(None, dialect.records(lines))
        header = next(records)
        if any('"' in name for name in header):
            return False
        return all(len(cells) == len(header) for cells in records)
    except csv.Error:
        return False


def _hide_escapes(lines: Iterable[str]) -> Iterator[str]:
    pieces: list[str] = []
    ends_in_cr = None
    for line in lines:
        ends_in_cr = line.endswith("\r") if ends_in_cr is None else ends_in_cr
        hidden = ESCAPE.sub(lambda escape: MEANINGS.get(escape[1], escape[1]).translate(HIDE), line)
        if hidden.endswith("\r") and not ends_in_cr:  # MySQL escapes only the second half of CR LF
            hidden = hidden[:-1] + "\r".translate(HIDE)
        pieces.append(hidden)
        if hidden.endswith(("\n", "\r")):
            yield "".join(pieces)
            pieces.clear()
    if pieces:
        yield "".join(pieces)
