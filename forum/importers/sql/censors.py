"""Each platform's list of censored words, read as the platform reads it."""

import json
from collections.abc import Iterator

import regex

from threadseek.forum.errors import InputError
from threadseek.forum.importers.censor import Censor, Rule, Syntax, masked, php_replacement
from threadseek.forum.importers.markup.bbcode import unescaped
from threadseek.forum.importers.sql.tables import Tables

# phpBB censors titles and posts with different code, so each wildcard has the wider of its two readings.
_PHPBB = Syntax(
    r"[\p{L}\p{N}]", {"*": r"(?:[\w-]*| +)", "?": ".", " ": r"\s*"}, r"(?<![\w-])[\w-]*", r"[\w-]*"
)
_MYBB = Syntax(r"\w", {"*": r"\S*", "+": r"\S"}, r"(?<!\w)(?:\w\S*?)??", r"(?:\S*\w)?")
_XENFORO = Syntax(r"\w", {}, "(?:)", "(?:)")  # the rest of a longer word stays
_SERIALISED_WORD = regex.compile(
    r'"word";s:\d+:"(.*?)";s:5:"regex";.*?s:7:"replace";(?:i:\d+;|s:\d+:"(.*?)";)'
)


def phpbb_censor(tables: Tables) -> Censor:
    rows = tables.expected_rows("words", "word replacement")
    return Censor(_PHPBB.rule(unescaped(word), unescaped(replacement)) for word, replacement in rows)


def mybb_censor(tables: Tables) -> Censor:
    return Censor(_mybb_rules(tables))


def _mybb_rules(tables: Tables) -> Iterator[Rule]:
    for word, replacement, is_pattern in tables.expected_rows("badwords", "badword replacement", "regex"):
        replace = php_replacement(replacement or "*****")
        if is_pattern == "1":
            try:
                yield Rule(regex.compile(word, regex.IGNORECASE | regex.DOTALL), replace)
            except (regex.error, RecursionError, OverflowError) as error:
                raise InputError(
                    tables.database.name,
                    f"the word filter's pattern {word!r} cannot be read ({error}); simplify it on the board",
                ) from error
        else:
            yield _MYBB.rule(word, replace)


def smf_censor(settings: dict[str, str]) -> Censor:
    words, replacements = (
        unescaped(settings.get(f"censor_{kind}", "")).replace("\r", "").split("\n")
        for kind in ("vulgar", "proper")
    )
    whole = settings.get("censorWholeWord", "") not in ("", "0")
    syntax = Syntax(r"\w" if whole else "", {"*": r"\S*?"})
    # Versions disagree on which way censorIgnoreCase works for parts of words.
    ignore_case = not whole or settings.get("censorIgnoreCase", "1") not in ("", "0")
    return Censor(
        syntax.rule(word, replacement, ignore_case)
        for word, replacement in zip(words, replacements + [""] * len(words), strict=False)
        if word.strip()
    )


def vbulletin_censor(settings: dict[str, str]) -> Censor:
    """A word in braces must stand alone."""
    words = settings.get("censorwords", "").split() if settings.get("enablecensor") != "0" else []
    mask = masked(settings.get("censorchar") or "*")
    return Censor(Syntax("[a-z]" if word[0] == "{" else "").rule(word.strip("{}"), mask) for word in words)


def xenforo_censor(source: str, options: dict[str, str]) -> Censor:
    mask = masked(options.get("censorCharacter") or "*")
    words = _xenforo_words(source, options.get("censorWords", ""))
    return Censor(_XENFORO.rule(word, replacement or mask) for word, replacement in words)


def _xenforo_words(source: str, option: str) -> list[tuple[str, str]]:
    """JSON, or serialised by PHP before version 2.1. A number as the replacement asks for a mask."""
    if option in ("", "a:0:{}"):
        return []
    if option.startswith("a:") and (words := _SERIALISED_WORD.findall(option)):
        return words
    try:
        entries = json.loads(option)
        return [
            (str(entry["word"]), entry["replace"] if isinstance(entry.get("replace"), str) else "")
            for entry in (entries.values() if isinstance(entries, dict) else entries)
        ]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            source, "the option censorWords cannot be read; save the censoring options on the board again"
        ) from error
