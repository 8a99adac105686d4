"""A forum's word censor. Forums store what was typed and censor it on display, so an import must too."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import NamedTuple

import regex

from threadseek.forum.importers.markup.bbcode import HIDDEN_TAG, unescaped
from threadseek.forum.importers.markup.text import LimitError

MAX_SECONDS = 2  # for one rule on one text: owners write patterns that backtrack without end
_HIDING_TAG = regex.compile(rf"(\[/?(?:{HIDDEN_TAG.pattern})(?=[\]=: ]))", regex.IGNORECASE)
_NOT_TEXT = regex.compile(r"(<[^<>]*+>|&#0*+9[13];)")  # an escaped bracket must not become a BBCode
_TEXT_ATTRIBUTE = regex.compile(r'(?<=\s(?!class=|data-(?:post|topic)=|\w*(?:id|time)=)[\w-]+=")[^"]++')
_REFERENCE = regex.compile(r"[$\\](\d\d?)|\$\{(\d\d?)\}")

Match = regex.Match[str]


class Rule(NamedTuple):
    pattern: regex.Pattern[str]
    replace: Callable[[Match], str]
    clue: str = ""  # in lower case; text without it cannot match, which spares most searches


@dataclass(frozen=True)
class Syntax:
    """How a platform reads a listed word."""

    letter: str = ""  # what may not adjoin the word; empty if it may be part of a longer one
    wildcards: dict[str, str] = field(default_factory=dict)  # the pattern for each special character
    opening_star: str = ""  # in place of the usual start, for a word that begins with *
    closing_star: str = ""

    def rule(self, word: str, replacement: str | Callable[[Match], str], ignore_case: bool = True) -> Rule:
        start, end = (f"(?<!{self.letter})", f"(?!{self.letter})") if self.letter else ("", "")
        if self.opening_star and word.startswith("*"):
            start, word = self.opening_star, word.lstrip("*")
        if self.closing_star and word.endswith("*"):
            end, word = self.closing_star, word.rstrip("*")
        pattern = "".join(self.wildcards.get(each) or regex.escape(each) for each in word)
        pieces = "".join("\0" if each in self.wildcards else each for each in word).split("\0")
        return Rule(
            regex.compile(start + pattern + end, regex.IGNORECASE if ignore_case else 0),
            replacement if callable(replacement) else lambda _: replacement,
            _folded(max(pieces, key=len)),
        )


def php_replacement(template: str) -> Callable[[Match], str]:
    """As `preg_replace` reads it, with $1 for the first group."""

    def group(match: Match, reference: Match) -> str:
        number = int(reference[1] or reference[2])
        return (match[number] if number <= match.re.groups else "") or ""

    return lambda match: _REFERENCE.sub(partial(group, match), template)


def masked(character: str) -> Callable[[Match], str]:
    return lambda match: character * len(match[0])


class Censor:
    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._rules = list(rules)

    def text(self, text: str) -> str:
        return _applied(self._suspected(text), text)

    def bbcode(self, typed: str) -> str:
        return _around_hiding_tags(self._suspected(typed), typed)

    def html(self, stored: str) -> str:
        """For HTML or XML, also with BBCode in it. Addresses and other attributes are censored too."""
        if not (self._rules and (rules := self._suspected(unescaped(stored)))):
            return stored

        def censored(escaped: str) -> str:
            text = unescaped(escaped)
            return escaped if (shown := _around_hiding_tags(rules, text)) == text else escape(shown)

        def censored_tag(tag: str) -> str:
            return _TEXT_ATTRIBUTE.sub(lambda value: censored(value[0]), tag)

        pieces = _NOT_TEXT.split(stored)
        return "".join((censored_tag if at % 2 else censored)(piece) for at, piece in enumerate(pieces))

    def _suspected(self, text: str) -> list[Rule]:
        folded = _folded(text) if self._rules else ""
        return [rule for rule in self._rules if rule.clue in folded]


def _folded(text: str) -> str:
    """Ignoring case also takes the Turkish dotted and dotless i for i."""
    return text.replace("İ", "i").replace("\u0131", "i").casefold()


def _around_hiding_tags(rules: list[Rule], text: str) -> str:
    """A censored [secret] tag would no longer hide what it encloses."""
    if not rules:
        return text
    pieces = _HIDING_TAG.split(text)
    return "".join(piece if at % 2 else _applied(rules, piece) for at, piece in enumerate(pieces))


def _applied(rules: list[Rule], text: str) -> str:
    try:
        for rule in rules:
            text = rule.pattern.sub(partial(_replacement, rule), text, timeout=MAX_SECONDS)
    except TimeoutError:
        raise LimitError("too slow to censor") from None
    return text


def _replacement(rule: Rule, match: Match) -> str:
    return match[0] and rule.replace(match)  # a lone * also matches nothing, everywhere
