"""Keep e-mail addresses out of the archive, however they are spelled."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MASK = "…@…"

# Chinese, Japanese and Korean run into an address without a space.
LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
LOCAL = rf"(?<!{LETTER})(?<![.+=-])(?P<local>(?:{LETTER}|[.+=-]){{1,128}}+)"
LABEL = rf"{LETTER}(?:-*+{LETTER}){{0,62}}+"
HOST = rf"(?P<host>{LABEL}(?:\.{LABEL}){{1,8}})"
SIGNED = re.compile(rf"{LOCAL}(?:[@＠]|%40| ?[\[({{](?:at|AT|@)[\])}}] ?){HOST}")
# Pipermail writes the word for "at" in the list's language. A look-ahead, as matches may overlap.
SPELLED = re.compile(rf"(?=({LOCAL} (?P<word>[^\s\d.,;:<>()|=-]{{1,8}}) {HOST}))")
# R's lists write "@nn @end|ng |rom ex@mp|e.com", and once wrote "@nn using ex@mple.com".
SCRAMBLED = re.compile(
    r"(?<![\w.+@|-])[\w.+@|-]{1,64}?(?:@| at | @end\|ng \|rom | using )[\w@|-]{1,63}(?:\.[\w@|-]{1,63}){1,6}"
)
ENCLOSED = re.compile(rf"(?<=<){SCRAMBLED.pattern}")
WHOLE_SPELLED = re.compile(r"([^\s@]+) (\S{1,8}) ([\w-]+(?:\.[\w-]+)+)")
ATTRIBUTION = re.compile(
    r"^[> \t*]*(?:From|To|Cc|Bcc|Sender|Reply-To|Von|An|De|Da|Van|Aan|Para|À"
    r"|E-?mail|Correo|Signed-off-by)\*? ?:"
    r"|^[> \t]*(?:On|At|In article|Am|Le|El|Em|Il|Op|Quoting) .*\d"
    r"|\b(?:wrote|writes|said|schrieb|.?crit|escribi.?|escreveu|scritto|schreef|skrev)\b.{0,80}:\s*$",
    re.IGNORECASE,
)
ENGLISH_WORDS = ("at", "using")
COMMONEST_ENDINGS = frozenset({"com", "org", "net", "edu", "gov"})
RESERVED_ENDINGS = frozenset({"example", "invalid", "test", "local", "localdomain", "internal", "lan"})
CODE_ENDINGS = frozenset({"data"})  # closed to the public, and common in R: cells@meta.data
SERVICE_USERS = frozenset({"git", "hg", "svn"})
# What stands before "at example.com" in prose, in the languages of most pipermail lists.
PROSE_WORD = re.compile(
    r"is|are|was|were|be|it|its|this|that|these|those|them|one|up|out|over|here|there|and|or|us|me|also|now"
    r"|only|more|looks?|found|find|see|online|lives?|site|website|pages?|docs|documentation|details"
    r"|information|account|people|folks|code|server|y|o|e|es|hay|estan?|mirar?|buscar?|ver|veja|que|todo"
    r"|tienes|publicado|alojado|cuenta|vai|staat|.*[^\0-\x7f].*",
    re.IGNORECASE,
)
PROSE_ENDING = re.compile(r"[a-z]{3,}(?:[tkshcrd]ed|ing|ble|bile|vel)", re.IGNORECASE)
CUE = re.compile(r"\b(?:e?-?mail|contact|ask|to|cc|correo):?\s*$", re.IGNORECASE)
ACCOUNT_NAME = re.compile(r"[a-z][._+]\w|[a-z]\d", re.IGNORECASE)
MAIL_SERVICE = re.compile(r"(?:gmail|googlemail|yahoo|hotmail|outlook|aol|gmx|icloud|protonmail)\.")
DOTTED = re.compile(r"\.[^\W\d]")
SIGN = re.compile(r"[@＠%\[({](?:(?<=[@＠])|40|at|AT)")


def plain_address(written: str) -> str:
    address = written.strip(" <>").lower()
    if spelled := WHOLE_SPELLED.fullmatch(address):
        return f"{spelled[1]}@{spelled[3]}"
    return re.sub(" at | using ", "@", address)


def word_for_at(written: str) -> str | None:
    """ "en", if the archive spelled this address as "ana en example.com"."""
    spelled = WHOLE_SPELLED.fullmatch(written.strip(" <>"))
    return spelled[2] if spelled else None


def mask_all(text: str) -> str:
    """For places where nothing else looks like an address."""
    return SCRAMBLED.sub(MASK, text)


def mask_addresses(text: str, sender: str, at: str | None = None) -> str:
    """`sender` is the writer's own address. `at` is the word that the archive put for every @, if it did."""
    own_name, spaced_at = sender.partition("@")[0], f" {at or 'at'} "
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if "." not in line:
            continue
        is_spelled = " at " in line or " using " in line or spaced_at in line
        if is_spelled or "@" in line:
            if "mailto:" in line or ATTRIBUTION.search(line):
                line = mask_all(line)
            elif "<" in line:
                line = ENCLOSED.sub(MASK, line)
            if own_name in line.lower():
                line = SCRAMBLED.sub(lambda m: MASK if plain_address(m[0]) == sender else m[0], line)
        if SIGN.search(line):
            line = SIGNED.sub(_mask_signed, line)
        if (is_spelled or "<" in line) and DOTTED.search(line):
            line = _mask_spelled(line, sender, at)
        lines[index] = line
    return "\n".join(lines)


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)


def _mail_host(host: str) -> str:
    """The part of `host` that mail could go to: none of fit@model.frame, nor a next sentence's start."""
    labels = host.lower().split(".")
    ending = labels[-1]
    if ending in RESERVED_ENDINGS or (ending not in CODE_ENDINGS and _public_suffixes().publicsuffix(host)):
        return host
    for count in range(len(labels) - 1, 1, -1):
        if labels[count - 1] in COMMONEST_ENDINGS:
            return ".".join(host.split(".")[:count])
    glued = ending.partition("-")[0]  # "ann@example.com--she knows"
    return host[: host.rindex(".") + 1 + len(glued)] if glued in COMMONEST_ENDINGS else ""


def _mask_signed(found: re.Match[str]) -> str:
    host, following = _mail_host(found["host"]), found.string[found.end() : found.end() + 2]
    is_code = following.startswith(("$", "(")) and host.rpartition(".")[2].lower() not in COMMONEST_ENDINGS
    is_remote_path = following in (":/", ":~") or (
        found["local"] in SERVICE_USERS and following.startswith((":", "/"))
    )
    if not host or is_code or is_remote_path:
        return found[0]
    parameter, equals, _ = found["local"].partition("=")
    in_query = equals and found.string.endswith(("?", "&"), 0, found.start())
    return (f"{parameter}=" if in_query else "") + MASK + found["host"][len(host) :]


def _mask_spelled(line: str, sender: str, at: str | None) -> str:
    pieces, position = [], 0
    for found in SPELLED.finditer(line):
        host = _mail_host(found["host"])
        if host and found.start() >= position and _is_address(found, sender, at):
            pieces += [line[position : found.start()], MASK]
            position = found.start("host") + len(host)
    return "".join(pieces) + line[position:]


def _is_address(found: re.Match[str], sender: str, at: str | None) -> bool:
    """Tell "ann at example.com" from "look at example.com"."""
    line, (start, end) = found.string, found.span(1)
    local, word, host = found["local"], found["word"], found["host"].lower()
    before, after = line[max(start - 20, 0) : start], line[end : end + 20]
    if (before.endswith("<") and after.startswith(">")) or f"{local.lower()}@{host}" == sender:
        return True
    if word not in (at, *ENGLISH_WORDS) or host.startswith("www.") or after.startswith("/"):
        return False
    if start < 20 and not before.strip("> \t") and not after.strip(" \t;,>"):
        return True
    if word == "using" and at != word:
        return False
    if MAIL_SERVICE.match(host) or ACCOUNT_NAME.search(local):
        return True
    if PROSE_WORD.fullmatch(local):
        return False
    return bool(CUE.search(before)) or (word == at and not PROSE_ENDING.fullmatch(local))
