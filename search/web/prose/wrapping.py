"""Tell the line breaks that a mail program made from those that the author meant."""

import re
from collections.abc import Sequence
from itertools import pairwise

from threadseek.search.web.prose.unfenced import looks_like_code

NARROWEST, WIDEST = 64, 84  # margins in use lie between these
HALF_FULL = 45  # a line this long that stops in mid-sentence was wrapped too
SLACK = 8  # some programs wrap by the width of letters
_OWN_LINE = re.compile(r"\s*(?:[-*+•>|#]+ |\(?(?:\d{1,2}|[a-z])[.)] |\[\d+\] |[\w-]{1,20}: |[-=_*.]{3})")
_ITEM = re.compile(r"\s*(?:[-*+•]|\(?\d{1,2}[.)]) +")
_WORD = re.compile(r"(?<!\S)[(\"'“]?[^\W\d_]+(?:['’-][^\W\d_]+)*[,.;:!?)\"'”]{0,3}(?!\S)")


def soft_breaks(lines: Sequence[str]) -> list[bool]:
    """For each line of a paragraph but the last, whether the next one continues it.

    It does if its first word would not have fitted. Lines of logs and tables are too few words to count.
    """
    lines = [line.rstrip() for line in lines]
    # An address is not broken, however long it is.
    width = max((len(line) for line in lines if " " in line.lstrip()), default=0)
    if len(lines) < 2 or width > WIDEST or not _is_prose(" ".join(lines)):
        return [False] * (len(lines) - 1)
    margin = max(width - SLACK, NARROWEST)
    soft: list[bool] = []
    indent = 0  # of the text of the item or paragraph that is being continued
    for line, following in pairwise(lines):
        if not (soft and soft[-1]):
            indent = item.end() if (item := _ITEM.match(line)) else len(line) - len(line.lstrip())
        words = following.lstrip()
        full = len(line) + 1 + len(words.partition(" ")[0]) > margin
        mid_sentence = words[:1].islower() and not line.endswith((".", ":", "!", "?"))
        # A quotation that was wrapped twice has long and short lines by turns.
        comb = bool(soft and soft[-1]) and mid_sentence
        # Of only two lines, a long one may as well have ended by chance.
        closed = len(lines) == 2 and not mid_sentence and (len(words) < 25 or words.endswith(":"))
        fits = len(following) - len(words) <= indent + 1 and not _OWN_LINE.match(following)
        wrapped = full or comb or (mid_sentence and len(line) >= HALF_FULL)
        soft.append(fits and wrapped and not (closed or looks_like_code(line) or looks_like_code(following)))
    return soft


def _is_prose(text: str) -> bool:
    return 3 * len(_WORD.findall(text)) >= 2 * len(text.split())
