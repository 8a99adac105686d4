"""Users' text as HTML, with a query's words highlighted."""

from bisect import bisect_right
from collections.abc import Sequence

from markupsafe import Markup, escape

from threadseek.search.results import Span


def marked(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> Markup:
    """text[start:end], escaped, with the spans (sorted by their start) highlighted."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    for index in range(bisect_right(spans, start, key=lambda span: span[1]), len(spans)):
        low, high = max(spans[index][0], start), min(spans[index][1], end)
        if low >= end:
            break
        if low < high:
            pieces += escape(text[start:low]), "<mark>", escape(text[low:high]), "</mark>"
            start = high
    return Markup("".join(pieces)) + text[start:end]
