"""BBCodes that a board's owner defined, and whose template keeps the content from our reader."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from threadseek.forum.importers.sql.tables import Tables

_TOKEN = re.compile(r"\{[A-Z_]+\d*(?=[}=;?])")  # {TEXT}, {URL2}, {CHOICE=a,b}
_ALL_CONTENT = re.compile(r"<xsl:apply-templates|<xsl:(?:value|copy)-of\s+select=.(?:\.|@content)\W")
# XSL as phpBB 3.2 has it, the comments and Twig tags of its older add-ons, and XenForo's tags.
_CONTROL = re.compile(
    r"""<(?P<closing>/?)(?:xsl|xf):(?P<element>choose|when|otherwise|if|elseif|else|comment|variable)\b
        (?:\s+(?:test|is)\s*=\s*(?P<test>"[^"]*+"|'[^']*+'))?[^<>]*?(?P<empty>/?)>
      |(?:<!--|\{%-?)\s*(?P<keyword>(?-i:IF|ELSEIF|ELSE|ENDIF|if|elseif|else|endif))\b(?P<condition>.*?)(?:-->|-?%\})
      |<!--.*?-->""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_MYCODE_CLOSING = re.compile(r"\\\[\\?/([\w-]+)\\?\]")
_GROUP = re.compile(r"(?<!\\)\((?!\?)")
_MAX_CONDITION_CHARACTERS = 300


class CustomTag(NamedTuple):
    name: str
    paired: bool = True


class HidingTags:
    """Wraps each in a [hide…] tag, whose content every converter drops."""

    def __init__(self, tags: Iterable[CustomTag] = ()) -> None:
        self._tags = [(re.escape(tag.name), tag.paired) for tag in tags if tag.name]

    def mark(self, stored: str) -> str:
        for number, (name, paired) in enumerate(self._tags):
            if not re.search(rf"(?i)[\[<]{name}\W", stored):
                continue
            hide = f"hide_{number}"
            if stored.startswith(("<r>", "<r ")):  # phpBB's XML, which has an element for each use
                stored = re.sub(rf"(</?){name.upper()}(?=[\s/>])", rf"\1{hide}", stored)
            if not paired:
                # An unclosed tag is matched too, so that the text after it is scanned only once.
                tag = rf"(?i)\[{name}(?:[=: ][^\]<]*+)?(\])?"
                stored = re.sub(tag, lambda found: "" if found[1] else found[0], stored)
                continue
            closing = re.compile(rf"(?i)\[/{name}(?::\w+)?\](?!</e>)")
            if closing.search(stored):
                stored = re.sub(rf"(?i)(?<!<s>)\[{name}(?=[\]=: ])", rf"[{hide}]\g<0>", stored)
                stored = closing.sub(rf"\g<0>[/{hide}]", stored)
        return stored


def phpbb_hiding_tags(tables: Tables, as_member: bool) -> Iterator[CustomTag]:
    facts = {
        **dict.fromkeys(["S_USER_LOGGED_IN", "S_REGISTERED_USER"], as_member),
        **dict.fromkeys(["S_VIEWIMG", "S_VIEWFLASH", "S_VIEWSMILIES"], True),
        "S_IS_BOT": False,
    }
    for tag, usage, template in tables.expected_rows("bbcodes", "bbcode_tag bbcode_match bbcode_tpl"):
        paired = "[/" in usage
        content = usage.partition("]")[2] if paired else usage
        shown = certain_output(template, facts)
        if not (set(_TOKEN.findall(content)) <= shown or (paired and "content" in shown)):
            yield CustomTag(tag.rstrip("="), paired)


def mybb_hiding_tags(tables: Tables) -> Iterator[CustomTag]:
    """A MyCode is a pattern and its replacement, which may leave out the groups between the tags."""
    for pattern, replacement, active in tables.optional_rows("mycode", "regex replacement active"):
        if active != "0" and (closing := _MYCODE_CLOSING.search(pattern)):
            opening, _, content = pattern[: closing.start()].partition("\\]")
            first = len(_GROUP.findall(opening)) + 1
            groups = {0, *range(first, first + len(_GROUP.findall(content)))}
            shown = certain_output(re.sub(r"[$\\]\{?(\d\d?)", r"{GROUP\1}", replacement), {})
            if not any(f"{{GROUP{number}" in shown for number in groups):
                yield CustomTag(closing[1])


def vbulletin_hiding_tags(tables: Tables) -> Iterator[CustomTag]:
    for tag, template in tables.optional_rows("bbcode", "bbcodetag bbcodereplacement"):
        if "{TEXT" not in certain_output(re.sub(r"%1\$s|\{param\}", "{TEXT}", template), {}):
            yield CustomTag(tag)


def xenforo_hiding_tags(tables: Tables) -> Iterator[CustomTag]:
    """What a PHP callback shows cannot be known."""
    for tag, mode, template in tables.optional_rows("bb_code", "bb_code_id bb_code_mode replace_html"):
        if mode != "replace" or "{TEXT" not in certain_output(template.replace("{text}", "{TEXT}"), {}):
            yield CustomTag(tag)


class _Branch(NamedTuple):
    taken: bool | None  # None if that cannot be known
    output: set[str]


def certain_output(template: str, facts: dict[str, bool]) -> set[str]:
    """The tokens that the template shows however the conditions beyond `facts` turn out."""
    choices = [[_Branch(True, set())]]
    position = 0
    for control in [*_CONTROL.finditer(template), None]:
        text = template[position : control.start() if control else None]
        choices[-1][-1].output.update(_TOKEN.findall(text), ["content"] * bool(_ALL_CONTENT.search(text)))
        if control is None:
            break
        position = control.end()
        word = (control["element"] or control["keyword"] or "").lower()
        branch = _Branch(_truth((control["test"] or "''")[1:-1] or control["condition"] or "", facts), set())
        if control["closing"] or word == "endif":
            if word not in ("when", "otherwise") and len(choices) > 1:
                output = _common_output(choices.pop())
                choices[-1][-1].output.update(output)
        elif word in ("when", "elseif"):
            choices[-1].append(branch)
        elif word in ("otherwise", "else"):
            choices[-1].append(_Branch(True, set()))
        elif word and not control["empty"]:
            choices.append([branch if word == "if" else _Branch(False, set())])
    return choices[0][0].output


def _common_output(branches: list[_Branch]) -> set[str]:
    possible = []
    for branch in branches:
        if branch.taken is not False:
            possible.append(branch.output)
        if branch.taken:
            return set.intersection(*possible)
    return set()


def _truth(condition: str, facts: dict[str, bool]) -> bool | None:
    """XPath's and the templates' and, or and not are Python's. The expression is parsed, never run."""

    def truth(node: ast.expr) -> bool | None:
        match node:
            case ast.Name(name):
                return facts.get(name)
            case ast.UnaryOp(ast.Not(), operand):
                return None if (value := truth(operand)) is None else not value
            case ast.BoolOp(operator, operands):
                deciding, values = isinstance(operator, ast.Or), set(map(truth, operands))
                return deciding if deciding in values else None if None in values else not deciding
        return None

    if len(condition) > _MAX_CONDITION_CHARACTERS:
        return None
    try:
        return truth(ast.parse(condition.replace("$", "").strip(), mode="eval").body)
    except (SyntaxError, ValueError):
        return None
