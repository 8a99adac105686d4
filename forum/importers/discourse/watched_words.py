"""Discourse's censored words. It censors titles only on display, and old posts only when they are rebaked."""

from collections.abc import Iterable

import regex

from threadseek.forum.errors import InputError
from threadseek.forum.importers.censor import Censor, Match, Rule, Syntax, masked

_MASK = "■"
_WORDS = Syntax(r"\w", {"*": r"\S*"}, closing_star=r"(?:\S*\w)?")


def censor_of_words(source: str, words: Iterable[tuple[str, bool]], are_patterns: bool) -> Censor:
    """From a backup's words, each with whether its case matters."""
    return Censor(
        Rule(_compiled(source, word, exact), masked(_MASK))
        if are_patterns
        else _WORDS.rule(word, masked(_MASK), not exact)
        for word, exact in words
    )


def censor_of_site(source: str, censored_regexp: object) -> Censor:
    """From /site.json: a pattern, or a list of {"regexp": pattern, …} or of {pattern: {…}}."""
    patterns = [(censored_regexp, False)] if isinstance(censored_regexp, str) else []
    for entry in censored_regexp if isinstance(censored_regexp, list) else ():
        if isinstance(entry, dict):
            for pattern, options in ({entry["regexp"]: entry} if _is_spelled_out(entry) else entry).items():
                patterns.append((pattern, isinstance(options, dict) and bool(options.get("case_sensitive"))))
    return Censor(Rule(_compiled(source, pattern, exact), _mask_word) for pattern, exact in patterns)


def _is_spelled_out(entry: dict[str, object]) -> bool:
    return isinstance(entry.get("regexp"), str)


def _mask_word(match: Match) -> str:
    """The site's patterns take in the character before the word, which is their first group."""
    kept = max(match.start(1) - match.start(), 0) if match.re.groups else 0
    return match[0][:kept] + _MASK * (len(match[0]) - kept)


def _compiled(source: str, pattern: str, exact: bool) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern, 0 if exact else regex.IGNORECASE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise InputError(
            source, f"the censored word {pattern[:80]!r} cannot be read ({error}); simplify it on the site"
        ) from error
