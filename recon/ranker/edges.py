"""The default model's edge features: the paper's seven, and more for boosted trees to combine with them.

Names are the paper's. A cell is two posts i > j, with a parent y_i and y_j for each; a is an author.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np

from threadseek.forum.arrays.jit import Float32s
from threadseek.forum.arrays.ragged import Values
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.features import EDGE_FEATURES, build_graph, cell_features
from threadseek.recon.threadcrf.inference import Graph

REACH = 6  # how many of the posts before it a post is joined to, besides its candidates
CELLS_AT_ONCE = 50_000


def cell_rows(evidence: ReplyEvidence, candidates: Pairs) -> tuple[Graph, Iterator[Float32s]]:
    """The graph, and its cells' features in bounded parts, EDGE_FEATURES first. There is always one part.

    The graph is whole once every part has been taken.
    """
    graph = build_graph(evidence, candidates, REACH)
    post_cells = graph.edge_cells[graph.post_edges]

    def part(first: int, end: int) -> Float32s:
        papers = cell_features(evidence, candidates, graph, np.eye(len(EDGE_FEATURES)), first, end)
        first_edge, end_edge = graph.post_edges[first], graph.post_edges[end]
        i = np.arange(first, end).repeat(np.diff(post_cells[first : end + 1]))
        j = graph.earlier_posts[first_edge:end_edge].repeat(
            np.diff(graph.edge_cells[first_edge : end_edge + 1])
        )
        labels = graph.cell_labels[:, post_cells[first] : post_cells[end]]
        y_i, y_j = candidates.earlier[candidates.post_rows[np.stack((i, j))] + labels]
        return np.stack((*papers.T, *_describe(evidence, i, j, y_i, y_j)), dtype=np.float32).T

    cuts = np.flatnonzero(np.diff(post_cells[:-1] // CELLS_AT_ONCE)) + 1
    return graph, starmap(part, pairwise([0, *cuts.tolist(), candidates.posts]))


def _describe(evidence: ReplyEvidence, i: Values, j: Values, y_i: Values, y_j: Values) -> tuple[Values, ...]:
    turns, style = evidence.turns, evidence.style_features
    root, (a_i, a_j, a_yi, a_yj) = turns.roots[i], (turns.people[post] for post in (i, j, y_i, y_j))
    t_i, t_j = turns.clock[i], turns.clock[j]
    shape = (y_i == j, y_i == y_j, i - j, i - y_i, j - y_j, y_i - y_j, y_i - root, y_j - root)
    authors = (
        a_i == a_j,
        a_j == a_yj,
        a_i == a_yi,
        a_yi == a_yj,
        a_j == a_yi,
        a_i == root,
        a_j == root,
        a_yj == root,
    )
    times = (t_i - t_j, t_j - turns.clock[y_j], t_i - turns.clock[y_i])
    manner = (style["length"][i], style["length"][j], style["questions"][y_j], style["questions"][j])
    return (*shape, *authors, *times, *manner, turns.ordinals[i], turns.ordinals[j])
