"""The BBCodes that only style or arrange text. They have the same names in phpBB's XML."""

from threadseek.forum.formatting import Kind
from threadseek.forum.importers.markup.text import NUMBERINGS, TextWriter

_STYLES: dict[str, Kind] = {
    "b": "strong", "strong": "strong", "i": "emphasis", "em": "emphasis", "u": "underline",
    "s": "strike", "strike": "strike", "del": "strike", "sub": "subscript", "sup": "superscript",
    "tt": "literal", "c": "literal", "icode": "literal", "kbd": "key",
}  # fmt: skip
_BLOCKS: dict[str, Kind] = {"table": "table", "tr": "row", "spoiler": "details", "details": "details"}
_HEADINGS = frozenset({"heading", "h", "h1", "h2", "h3", "h4", "h5", "h6"})
_LINES = frozenset({"center", "left", "right", "align", "br"})
_NUMBERINGS = {
    "decimal": "1", "lower-alpha": "a", "upper-alpha": "A", "lower-roman": "i", "upper-roman": "I",
    **{numbering: numbering for numbering in NUMBERINGS},
}  # fmt: skip


def write_layout_tag(writer: TextWriter, name: str, closing: bool, value: str) -> None:
    """`value` is that of [list=value]. An unknown tag, such as [color], leaves only its text."""
    if name in _STYLES:
        (writer.marks.close if closing else writer.marks.open)(_STYLES[name])
    elif name in _LINES:
        writer.end_line()
    elif closing:
        _close(writer, name)
    elif name in ("list", "ul", "ol"):
        first = int(value) if value.isdecimal() and len(value) < 9 else None
        numbered = name == "ol" or first is not None
        writer.open_list(_NUMBERINGS.get(value, "1" if numbered else ""), first or 1)
    elif name in ("*", "li"):
        writer.open_item()
    elif name in ("td", "th"):
        writer.open_cell(name == "th")
    elif name == "hr":
        writer.rule()
    elif name in _HEADINGS:
        writer.open_block("heading", name[1] if name[1:].isdigit() else value if value in "123456" else "")
    elif name in _BLOCKS:
        writer.open_block(_BLOCKS[name])
        if _BLOCKS[name] == "details" and value:
            writer.write_as("summary", value)
            writer.end_line()


def is_idle_space(writer: TextWriter, following: str) -> bool:
    """Whether white space before this tag only sets out the markup."""
    if following in ("td", "th", "tr"):
        return writer.marks.innermost("table", "row", "cell") in ("table", "row")
    return writer.at_line_start and following in ("*", "li", "hr", "br")


def code_language(name: str, value: str) -> str:
    return name if name in ("php", "html", "sql") else value


def _close(writer: TextWriter, name: str) -> None:
    if name in ("list", "ul", "ol"):
        writer.close_list()
    elif name in ("*", "li"):
        writer.close_item()
    elif name in ("td", "th"):
        writer.marks.close("cell")
    elif name in _HEADINGS or name in _BLOCKS:
        writer.close_block(_BLOCKS.get(name, "heading"))
