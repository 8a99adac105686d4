"""BBCode to text, as phpBB (before 3.2), MyBB, SMF, vBulletin and XenForo store it."""

import re
from collections import defaultdict
from collections.abc import Callable
from html import unescape

from threadseek.forum.importers.markup.text import Text, TextWriter, check_size

# Add-ons that hide text from guests go by many names.
HIDDEN_TAG = re.compile(
    r"hid(?:e|den)[\w-]*+|private|members?only|members|registered|login|logged[\w-]*|reply|thanks|"
    r"premium|vip|charge|restrict(?:ed)?|staff|(?:mod|admin)only|groups|secret|whisper",
    re.IGNORECASE,
)
_HIDDEN_END = re.compile(rf"\[/(?:{HIDDEN_TAG.pattern})\b", re.IGNORECASE)
CODE_TAGS = frozenset({"code", "php", "html", "sql", "pre", "codebox", "highlight_code"})
PICTURE_TAGS = frozenset({"img", "attach", "attachment", "flash"})
_VERBATIM_TAGS = frozenset({"noparse", "nobbc", "plain", "icode", "c"})
_LINK_TAGS = frozenset({"url", "iurl", "ftp"})
_LINE_TAGS = frozenset({"list", "ul", "ol", "table", "tr", "center", "left", "right", "align", "heading"})
_UNPAIRED_TAGS = {"*": "- ", "li": "- ", "hr": "", "br": ""}

# A quoted value may hold brackets, as in [quote="[TAG]Ann"].
_TAG = re.compile(
    r"""\[(/?)([a-zA-Z][\w-]{0,30}+|\*)
    ((?:=(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|&quot;(?:(?!&quot;).){0,200}+&quot;)[^\[\]\n]{0,2000}+
       |[= ][^\[\]\n]{0,2000}+)?)\]""",
    re.VERBOSE,
)
_QUOTED_POST = re.compile(r"(?:\b(?:post_id|pid)=['\"]?|, post: ?|\blink=\S{0,80}?msg=?|;n?(?=\d+\W?$))(\d+)")
_QUOTE_DETAILS = re.compile(
    r"""\s(?:post_id|time|user_id|msg_id|url|pid|dateline|link|date)=|, (?:post|member):|;n?\d+["']?$"""
)
_SMILEY = re.compile(r"<!-- s([^\s<>]+) --><img [^<>]*><!-- s\1 -->")
_AUTOMATIC_LINK = re.compile(r'<!-- [mwl] --><a (?:class="[^"<>]*" )?href="([^"<>]*)"[^<>]*>[^<>]*</a>')
_LINE_BREAK = re.compile(r"<br ?/?>")
_HTML_TAG = re.compile(r"<[^<>]*>")
_NUMBERED = re.compile(r"&#\d{1,7};")
_LONG_NUMBER = re.compile(r"&#\d{8,}")  # no character has one, and int() refuses the longest

Tag = re.Match[str]


def bbcode_to_text(bbcode: str, decode: Callable[[str], str] = str) -> Text:
    """For text stored as it was typed: MyBB, vBulletin and XenForo."""
    check_size(len(bbcode))
    return _convert(bbcode, decode)


def escaped_bbcode_to_text(stored: str, uid: str = "") -> Text:
    """For text stored as HTML with BBCode in it: SMF, and phpBB, whose tags end in the post's `uid`."""
    check_size(len(stored))
    if uid:
        for kind in (":u", ":o", ":m", ":1", ""):
            stored = stored.replace(f"{kind}:{uid}]", "]")
    if "<" in stored:
        stored = _AUTOMATIC_LINK.sub(r"\1", _SMILEY.sub(r"\1", stored))
        stored = _HTML_TAG.sub("", _LINE_BREAK.sub("\n", stored))
    return _convert(stored, unescaped)


def unescaped(html: str) -> str:
    return unescape(_LONG_NUMBER.sub("\ufffd", html)) if "&" in html else html


def with_characters(typed: str) -> str:
    """MyBB and vBulletin store what their table's encoding lacks as &#NNN;, and leave other entities be."""
    return _NUMBERED.sub(lambda entity: unescape(entity[0]), typed) if "&#" in typed else typed


def _convert(source: str, decode: Callable[[str], str]) -> Text:
    writer = TextWriter()
    source = without_hidden(source)
    tags = list(_TAG.finditer(source))
    partners = _pair(tags)
    position = 0
    for at, tag in enumerate(tags):
        closing, name = tag[1], tag[2].lower()
        # A tag without a partner is text, as in row[i] or [ERROR].
        if tag.start() < position or (at not in partners and name not in _UNPAIRED_TAGS):
            continue
        between = decode(source[position : tag.start()])
        if not (between.isspace() and writer.at_line_start and name in _UNPAIRED_TAGS):
            writer.write(between)
        position = tag.end()
        if not closing and _is_opaque(name):
            end = tags[partners[at]]
            content, position = decode(source[position : end.start()]), end.end()
            if name in CODE_TAGS:
                writer.code(content)
            elif name in _VERBATIM_TAGS:
                writer.write(content)
        else:
            _write_tag(writer, name, bool(closing), decode(tag[3]))
    writer.write(decode(source[position:]))
    return writer.finish()


def _write_tag(writer: TextWriter, name: str, closing: bool, argument: str) -> None:
    if name == "quote":
        if closing:
            writer.close_quote()
        else:
            cite = _QUOTED_POST.search(argument)
            writer.open_quote(_quoted_author(argument), cite[1] if cite else None)
    elif name in _LINK_TAGS:
        if closing:
            writer.close_link()
        else:
            writer.open_link(argument[1:].strip("\"'") if argument.startswith("=") else "")
    elif name in _UNPAIRED_TAGS or name in _LINE_TAGS:
        writer.end_line()
        writer.write("" if closing else _UNPAIRED_TAGS.get(name, ""))
    elif name in ("td", "th") and not closing and not writer.at_line_start:
        writer.write(" | ")


def _quoted_author(argument: str) -> str:
    named = _QUOTE_DETAILS.split(argument, maxsplit=1)[0]
    return named.partition("=")[2].strip("\"' ")


def _is_opaque(name: str) -> bool:
    """Whether the tags inside this one are only text."""
    return name in CODE_TAGS or name in _VERBATIM_TAGS or name in PICTURE_TAGS


def _pair(tags: list[Tag]) -> dict[int, int]:
    """For each tag that has a partner, where that partner is in `tags`."""
    names = [tag[2].lower() for tag in tags]
    last_closing = {name: at for at, name in enumerate(names) if tags[at][1]}
    unclosed: defaultdict[str, list[int]] = defaultdict(list)
    partners: dict[int, int] = {}
    inside = None
    for at, (tag, name) in enumerate(zip(tags, names, strict=True)):
        if tag[1]:
            if inside in (None, name) and unclosed[name]:
                opening = unclosed[name].pop()
                partners[opening], partners[at], inside = at, opening, None
        elif inside is None and last_closing.get(name, -1) > at:
            unclosed[name].append(at)
            inside = name if _is_opaque(name) else None
    return partners


def without_hidden(source: str) -> str:
    """Add-ons differ on nesting and on code blocks, so this takes the widest reading."""
    if not _HIDDEN_END.search(source):
        return source
    hiding = [tag for tag in _TAG.finditer(source) if HIDDEN_TAG.fullmatch(tag[2])]
    last_closing = {tag[2].lower(): tag.end() for tag in hiding if tag[1]}
    depths: dict[str, int] = {}
    shown, resume = [], 0
    for tag in hiding:
        name = tag[2].lower()
        if not tag[1] and last_closing.get(name, 0) > tag.end():
            if not depths:
                shown.append(source[resume : tag.start()])
            depths[name] = depths.get(name, 0) + 1
        elif tag[1] and name in depths:
            depths[name] -= 1
            if not depths[name] or tag.end() == last_closing[name]:
                del depths[name]
            resume = tag.end()
    return " ".join([*shown, source[resume:]])
