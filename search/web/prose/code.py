"""Colour code, in the language that its author named or that it looks like."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from threadseek.search.results import Span
from threadseek.search.web.text import marked

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Lexers take more than linear time on some texts, so there are limits, and only well-tried lexers.
PAGE_CHARACTERS, BLOCK_CHARACTERS, LINE_CHARACTERS = 60_000, 8_000, 400
LEXERS = (
    "bash", "c", "cmake", "cpp", "csharp", "css", "diff", "go", "html", "ini", "java", "javascript", "json",
    "julia", "kotlin", "lua", "matlab", "perl", "php", "powershell", "python", "r", "ruby", "rust", "sql",
    "swift", "toml", "typescript", "xml", "yaml",
)  # fmt: skip
LANGUAGES = {
    **{name: name for name in LEXERS},
    "py": "python", "python3": "python", "c++": "cpp", "cs": "csharp", "c#": "csharp", "golang": "go",
    "js": "javascript", "ts": "typescript", "rb": "ruby", "rs": "rust", "yml": "yaml", "patch": "diff",
    "sh": "bash", "shell": "bash", "zsh": "bash",
}  # fmt: skip
UNNAMED = ("", "auto", "default", "rich")
# Each line that begins so is a vote. Pygments' own guess runs every lexer, and needs a whole file.
SIGNS = {
    language: re.compile(rf"^[ \t]*+(?:{pattern})", re.MULTILINE)
    for language, pattern in {
        "python": r">>> |def \w+\(|import [\w.]+(?: as \w+|, .*)?$|from [\w.]+ import |[\w.]+\(.*\)$"
        r"|(?:for|if|elif|with|class) .*:$|[\w.\[\], ]++[-+]?=[^;{\n]*[\w)\]'\"]$",
        "r": r"[> ]*+(?:.{1,40}<- ?\S|(?:library|require|install\.packages|sessionInfo)\()",
        "cpp": r"#include|#define|//|(?=.*\w(?:->|::)\w).*[;{]$|.*\);$|(?:int|void|double|auto) .*[;{)]$",
        "javascript": r"const \w+ =|var \w+ =|function\b|console\.log|.*=> ?\{",
        "php": r"<\?php|\$\w+(?:->| ?= ).*;$",
        "rust": r"(?:pub )?fn \w+|let mut |use \w+::|impl\b",
        "bash": r"\$ |#!/|\./|(?:sudo|cd|git|pip3?|apt|apt-get|export|c?make|brew|npm|curl|docker|echo) ",
        "sql": r"(?:SELECT|INSERT INTO|UPDATE|CREATE TABLE|FROM|WHERE) ",
        "xml": r"<\?xml|</[\w:]+>$|<\w[^<>\n]*>.*</[\w:]+>$|<\w+ \w+=.*>$",
        "json": r'"[^"\n]+": ?[\d"\[{tfn]',
        "diff": r"@@ -\d|diff --git |\+\+\+ ",
    }.items()
}
WEIGHTS = {"r": 3, "php": 2, "rust": 3, "javascript": 2, "diff": 10}  # their signs are rarer, and surer
COLOURS = {
    "Comment": "comment", "Keyword": "keyword", "Operator.Word": "keyword", "Name.Tag": "keyword",
    "Literal.String": "string", "Generic.Inserted": "string", "Literal.Number": "number",
    "Generic.Deleted": "number", "Name.Function": "name", "Name.Class": "name", "Name.Builtin": "name",
    "Name.Attribute": "name",
}  # fmt: skip


def guess_language(code: str) -> str | None:
    """None for logs and output, where few lines vote."""
    votes = {name: len(signs.findall(code)) * WEIGHTS.get(name, 1) for name, signs in SIGNS.items()}
    best = max(votes, key=votes.__getitem__)
    return best if 5 * votes[best] > code.count("\n") else None


class Highlighter:
    """Colours the code of one page, until that has had its share."""

    def __init__(self) -> None:
        self._left = PAGE_CHARACTERS

    def html(self, code: str, language: str, spans: Sequence[Span]) -> str:
        if (
            len(code) <= min(self._left, BLOCK_CHARACTERS)
            and max(map(len, code.split("\n"))) <= LINE_CHARACTERS
        ):
            self._left -= len(code)
            if name := guess_language(code) if language in UNNAMED else LANGUAGES.get(language):
                return "".join(_coloured(code, _lexer(name), spans))
        return str(marked(code, spans))


def _coloured(code: str, lexer: "Lexer", spans: Sequence[Span]) -> Iterator[str]:
    """The lexer gives only the lengths; the text is taken from the code itself."""
    start = 0
    for colour, tokens in groupby(lexer.get_tokens_unprocessed(code + "\n"), lambda token: _colour(token[1])):
        end = min(start + sum(len(token[2]) for token in tokens), len(code))
        text = marked(code, spans, start, end)
        yield f'<span class="{colour}">{text}</span>' if colour and text else text
        start = end
    yield marked(code, spans, start)


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name, startinline=True)  # PHP needs no opening tag


@cache
def _colour(kind: tuple[str, ...]) -> str | None:
    return COLOURS.get(".".join(kind[:2])) or COLOURS.get(".".join(kind[:1]))
