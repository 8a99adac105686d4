"""Find code that was pasted without fences. Prose taken for code would be the worse mistake."""

import re
from collections.abc import Iterator, Sequence

from threadseek.search.results import Span

READ_CHARACTERS = 400  # of a line
# What a line is taken for. A post is then a string of these letters.
SURE, STATEMENT, FRAGMENT, DOUBTFUL, BLANK, PROSE = "!sfd p"

_NAME = r"[A-Za-z_$][\w.$@]*+(?:(?:->|::)[\w.]++|\[[^\[\]]{0,60}\][\w.$]*+)*+"
_PROMPT = re.compile(
    rf"\s*+(?:>>> |\$ [\w./]|In \[\d+\]: |[A-Z]:\\[^>]*>\w|> ?{_NAME}(?:\(| ?<-| = )|\[1\] [\d\"TF-])"
)
_STATEMENT = re.compile(
    rf"""\s*+(?:{_NAME}(?:,\ ?{_NAME}){{0,5}}\ ?(?:[-+*]?=|<-)\ ?[^\s=]
    | {_NAME}\(.*(?:\)[;:]?|[,(])$
    | import\ [\w.]+(?:,\ ?[\w.]+)*(?:\ as\ \w+)?;?$
    | .*(?:\)\ ?\{{|\S\);)$ | [^=]*=.*\S;$
    | (?:sudo|apt-get|pip3?\ install|git\ (?:clone|checkout)|brew\ install)\ \S)""",
    re.VERBOSE,
)
# These are code even where they read as a sentence.
_KEYWORDS = re.compile(
    r"""\s*+(?:from\ [\w.]+\ import\ | \#\ ?include\ ?[<"] | (?:def|class)\ \w+\(.*:$
    | for\ [\w,\ ()]+\ in\ (?:\S+|.*[)\]]):$
    | (?:if|elif|while|with)\ (?=.*(?:[=<>]|\w\(|\ None|\w\.\w)).*:$
    | Traceback\ \(most\ recent | File\ ["“].*,\ line\ \d)""",
    re.VERBOSE,
)
_FRAGMENT = re.compile(
    r"\s*+(?:#|//|[\[\]{}()]+[;,]?$|\} ?else|(?:else|try|except.*|finally|if \w+) ?:$"
    r"|(?:break|continue|pass|yield|end|return(?: \S+)?);?$|[\w.]+(?:Error|Exception): )"
)
_CALL = re.compile(r"\w[.>:$]\w+\(|(?:=|<-) ?[\w.]+\(|^\s*(?:import|sudo|pip3?|git|brew|apt-get) ")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'|“[^”]*”|‘[^’]*’")
_COMMENT = re.compile(r"\s(?:#|//) ?.*")
_SENTENCE = re.compile(r"(?:(?<!\S)[^\W\d_]+,? ){4}|[\u3040-\u30ff\u4e00-\u9fff]{8}")
_CODE_SIGN = re.compile(r"[=;{}<>\[\]_$]|\w\(|^(?:\t|  )")
# From a line of code to the last one before any prose. Doubtful lines count only beside or between others.
_RUN = re.compile(r"d{0,5}[!sf](?:d*+ *+d{0,5}+ *+[!sf])*+d*+")


def unfenced(lines: Sequence[str]) -> Iterator[Span]:
    """The runs of lines that are code: two statements, a console's prompt, or one plain call."""
    for run in _RUN.finditer("".join(_readings(lines))):
        if SURE in run[0] or run[0].count(STATEMENT) > 1:
            yield run.span()


def looks_like_code(line: str) -> bool:
    return _reading(line, PROSE) in (SURE, STATEMENT, FRAGMENT)


def _readings(lines: Sequence[str]) -> Iterator[str]:
    above, in_console = BLANK, False
    for line in lines:
        in_console = bool(line.strip()) and (in_console or bool(_PROMPT.match(line)))
        above = SURE if in_console else _reading(line, above)  # what follows a prompt is its output
        yield above


def _reading(line: str, above: str) -> str:
    if not (line := line[:READ_CHARACTERS].rstrip()):
        return BLANK
    bare = _COMMENT.sub("", _STRING.sub("''", line)).rstrip()
    if _KEYWORDS.match(line):
        return STATEMENT
    if _FRAGMENT.match(line):
        return FRAGMENT
    if _SENTENCE.search(bare):
        return FRAGMENT if line.startswith(("  ", "\t")) and above in (SURE, STATEMENT, FRAGMENT) else PROSE
    if _STATEMENT.match(bare):
        return SURE if _CALL.search(bare) else STATEMENT
    return DOUBTFUL if _CODE_SIGN.search(bare) and "://" not in bare and line[0] != ">" else PROSE
