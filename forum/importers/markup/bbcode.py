"""BBCode to text, as phpBB (before 3.2), MyBB, SMF, vBulletin and XenForo store it."""

import re
from collections import defaultdict
from collections.abc import Callable
from html import unescape
from itertools import zip_longest

from threadseek.forum.importers.markup.extras import NO_FILES, Files, with_attachments
from threadseek.forum.importers.markup.layout_tags import code_language, is_idle_space, write_layout_tag
from threadseek.forum.importers.markup.text import Attachment, Text, TextWriter, check_size

# Add-ons that hide text from guests go by many names.
HIDDEN_TAG = re.compile(
    r"hid(?:e|den)[\w-]*+|private|members?only|members|registered|login|logged[\w-]*|reply|thanks|"
    r"premium|vip|charge|restrict(?:ed)?|staff|(?:mod|admin)only|groups|secret|whisper",
    re.IGNORECASE,
)
_HIDDEN_END = re.compile(rf"\[/(?:{HIDDEN_TAG.pattern})\b", re.IGNORECASE)
CODE_TAGS = frozenset({"code", "php", "html", "sql", "pre", "codebox", "highlight_code"})
ATTACHMENT_TAGS = frozenset({"attach", "attachment", "attachimg"})
PICTURE_TAGS = frozenset({"img", "flash"})
_LITERAL_TAGS = frozenset({"icode", "c"})
_VERBATIM_TAGS = frozenset({"noparse", "nobbc", "plain"})
_OPAQUE_TAGS = CODE_TAGS | ATTACHMENT_TAGS | PICTURE_TAGS | _LITERAL_TAGS | _VERBATIM_TAGS  # hold only text
_LINK_TAGS = frozenset({"url", "iurl", "ftp"})
_UNPAIRED_TAGS = frozenset({"*", "li", "hr", "br"})
_ATTACHMENT_ID = re.compile(r"(?:^=|\b(?:id|data-attachmentid)\W{1,3})(\d+)")
_NAMED_VALUE = re.compile(r"""\b(alt|type)=(?:"([^"]*)"|(\S+))""")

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


def bbcode_to_text(bbcode: str, decode: Callable[[str], str] = str, files: Files = NO_FILES) -> Text:
    """For text stored as it was typed: MyBB, vBulletin and XenForo."""
    check_size(len(bbcode))
    return _convert(bbcode, decode, files)


def escaped_bbcode_to_text(stored: str, uid: str = "", files: Files = NO_FILES) -> Text:
    """For text stored as HTML with BBCode in it: SMF, and phpBB, whose tags end in the post's `uid`."""
    check_size(len(stored))
    if uid:
        for kind in (":u", ":o", ":m", ":1", ""):
            stored = stored.replace(f"{kind}:{uid}]", "]")
    if "<" in stored:
        stored = _AUTOMATIC_LINK.sub(r"\1", _SMILEY.sub(r"\1", stored))
        stored = _HTML_TAG.sub("", _LINE_BREAK.sub("\n", stored))
    return _convert(stored, unescaped, files)


def unescaped(html: str) -> str:
    return unescape(_LONG_NUMBER.sub("\ufffd", html)) if "&" in html else html


def with_characters(typed: str) -> str:
    """MyBB and vBulletin store what their table's encoding lacks as &#NNN;, and leave other entities be."""
    return _NUMBERED.sub(lambda entity: unescape(entity[0]), typed) if "&#" in typed else typed


def _convert(source: str, decode: Callable[[str], str], files: Files) -> Text:
    writer = TextWriter()
    unplaced = _unplaced(source, decode, files) if files else []
    source = without_hidden(source)
    tags = list(_TAG.finditer(source))
    partners = _pair(tags)
    position = 0
    for at, tag in enumerate(tags):
        closing, name = tag[1], tag[2].lower()
        # A tag without a partner is text, as in row[i] or [ERROR].
        alone = name in _UNPAIRED_TAGS or (name in ATTACHMENT_TAGS and _ATTACHMENT_ID.search(tag[3]))
        if tag.start() < position or not (at in partners or alone):
            continue
        between = decode(source[position : tag.start()])
        if not (between.isspace() and is_idle_space(writer, name)):
            writer.write(between)
        position, argument = tag.end(), decode(tag[3])
        if not closing and name in _OPAQUE_TAGS:
            end = tags[partners[at]] if at in partners else None
            content = decode(source[position : end.start()]) if end else ""
            position = end.end() if end else position
            _write_opaque(writer, name, argument, content, files)
        else:
            _write_tag(writer, name, bool(closing), argument)
    writer.write(decode(source[position:]))
    return with_attachments(writer.finish(), unplaced)


def _write_opaque(writer: TextWriter, name: str, argument: str, content: str, files: Files) -> None:
    if name in CODE_TAGS:
        writer.code(content, code_language(name, _value(argument)))
    elif name in _LITERAL_TAGS:
        writer.write_as("literal", content)
    elif name in _VERBATIM_TAGS:
        writer.write(content)
    elif name in PICTURE_TAGS:
        writer.picture(content, _value(argument, "alt"))
    else:
        known = (files[key] for key in _attachment_keys(argument, content) if key in files)
        writer.attachment(next(known, None) or Attachment(_file_name(content)))


def _attachment_keys(argument: str, content: str) -> list[str]:
    """phpBB's tag holds the file's name. The others have its id, as their argument or their content."""
    content = content.strip()
    ids = _ATTACHMENT_ID.findall(content if argument.startswith("=") and content else argument)
    return [content, content.removeprefix("n"), *ids]


def _file_name(content: str) -> str:
    return "" if content.strip().removeprefix("n").isdecimal() or content.startswith("{") else content


def _unplaced(source: str, decode: Callable[[str], str], files: Files) -> list[Attachment]:
    """The files that no tag names. Hidden text counts too, so that its files stay hidden."""
    tags = [tag for tag in _TAG.finditer(source) if tag[2].lower() in ATTACHMENT_TAGS]
    named = set()
    for tag, following in zip_longest(tags, tags[1:]):
        if not tag[1]:
            content = source[tag.end() : following.start()] if following and following[1] else ""
            named.update(_attachment_keys(decode(tag[3]), decode(content)))
    return [file for key, file in files.items() if key not in named]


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
            writer.open_link(_value(argument))
    else:
        write_layout_tag(writer, name, closing, _value(argument) or _value(argument, "type"))


def _value(argument: str, name: str = "") -> str:
    """Of [tag=value], or of [tag name=value]."""
    if name:
        return next((a or b for key, a, b in _NAMED_VALUE.findall(argument) if key == name), "")
    return argument[1:].strip("\"'") if argument.startswith("=") else ""


def _quoted_author(argument: str) -> str:
    named = _QUOTE_DETAILS.split(argument, maxsplit=1)[0]
    return named.partition("=")[2].strip("\"' ")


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
            inside = name if name in _OPAQUE_TAGS else None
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
