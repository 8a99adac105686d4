"""The geometry of the small picture of a reply tree: the question on top, each level of replies below."""

from collections import defaultdict
from typing import NamedTuple

from threadseek.search.web.outline import ROOT, Outline

WIDTH, MAX_HEIGHT, MARGIN = 240, 260, 12
LEVEL_HEIGHT, LEAF_WIDTH = 30, 44  # what a small tree gets; a large one is squeezed to fit
MAX_DOTS = 120  # beyond this, only the question and the answer get a dot


class Dot(NamedTuple):
    position: int
    x: float
    y: float
    radius: float


class TreeMap(NamedTuple):
    width: int
    height: int
    lines: dict[str, str]  # SVG path data, by the classes it is drawn in
    dots: list[Dot]


def draw(outline: Outline, answer: int | None) -> TreeMap:
    order = outline.subtree(ROOT)
    leaves = [position for position in order if not outline.children[position]]
    levels = max(outline.depths)
    across = min(LEAF_WIDTH, (WIDTH - 2 * MARGIN) / max(len(leaves) - 1, 1))
    down = min(LEVEL_HEIGHT, (MAX_HEIGHT - 2 * MARGIN) / max(levels, 1))
    xs = {leaf: WIDTH / 2 + (column - (len(leaves) - 1) / 2) * across for column, leaf in enumerate(leaves)}
    for position in reversed(order):
        if replies := outline.children[position]:
            xs[position] = (xs[replies[0]] + xs[replies[-1]]) / 2
    ys = [MARGIN + depth * down for depth in outline.depths]

    to_answer = set(outline.path(answer)) if answer else set()
    # Keyed by their text: in a huge tree, many lines round to the same pixels.
    segments: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for position in order[1:]:
        parent = outline.parents[position]
        style = "inferred" if outline.posts[position].link == "inferred" else "recorded"
        x0, y0, x1, y1 = round(xs[parent]), round(ys[parent]), round(xs[position]), round(ys[position])
        middle = (y0 + y1) // 2
        curve = f"M{x0} {y0}C{x0} {middle} {x1} {middle} {x1} {y1}"
        segments[f"to-answer {style}" if position in to_answer else style][curve] = None

    small = len(order) <= MAX_DOTS
    radius = max(2.0, min(5.0, across / 2.6, down / 2.6))
    dots = [
        Dot(position, round(xs[position]), round(ys[position]), 6 if position in (ROOT, answer) else radius)
        for position in order
        if small or position in (ROOT, answer)
    ]
    lines = {style: "".join(segments[style]) for style in sorted(segments)}  # the answer's path on top
    return TreeMap(WIDTH, round(2 * MARGIN + levels * down), lines, dots)
