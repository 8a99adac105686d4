"""The features of threadCRF: Table 1 of Wang, Wang, Zhai and Han, "Learning Online Discussion Structures by
Conditional Random Fields" (SIGIR 2011)."""

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Float32s, Floats, Int32s, Ints, compiled
from threadseek.forum.text.mentions import ATTRIBUTED, STRENGTH
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.overlap import Bags, overlaps
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.inference import Graph

NODE_FEATURES = ("Sim", "First", "Last", "AuthorRef", "Recency", "Self")
EDGE_FEATURES = ("Repeat", "Jump", "AuthorRes", "AuthorPref", "ConProp", "ParentProp", "ConRecency")


def node_features(evidence: ReplyEvidence, candidates: Pairs) -> Float32s:
    """[rows, NODE_FEATURES]"""
    turns, later, earlier = evidence.turns, candidates.later, candidates.earlier
    mentions = evidence.mentions.at(later, turns.people[earlier])
    columns = (
        overlaps(evidence.words, candidates.post_rows, earlier)[0],
        earlier == turns.roots[later],
        earlier == later - 1,
        mentions[:, STRENGTH] + mentions[:, ATTRIBUTED] > 0,
        turns.clock[earlier] / turns.clock[later],
        -1.0 * (turns.people[earlier] == turns.people[later]),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


def edge_features(
    evidence: ReplyEvidence, candidates: Pairs, reach: int, projection: Floats
) -> tuple[Graph, Float32s]:
    """The graph, and its cells' features multiplied by `projection` ([EDGE_FEATURES, any]).

    A post is joined to the `reach` posts before it and to its candidates. Learning projects by the identity;
    inference projects by the weights, and so keeps one number a cell.
    """
    graph = build_graph(evidence, candidates, reach)
    return graph, cell_features(evidence, candidates, graph, projection, 0, candidates.posts)


def build_graph(evidence: ReplyEvidence, candidates: Pairs, reach: int) -> Graph:
    """Its cells get their labels from `cell_features`."""
    turns = evidence.turns
    post_edges, earlier_posts, edge_cells = _list_edges(
        candidates.post_rows, candidates.earlier, turns.roots, turns.people, reach
    )
    cell_labels = np.empty((2, edge_cells[-1]), np.uint8)
    return Graph(turns.thread_posts, candidates.post_rows, post_edges, earlier_posts, edge_cells, cell_labels)


def cell_features(
    evidence: ReplyEvidence, candidates: Pairs, graph: Graph, projection: Floats, first: int, end: int
) -> Float32s:
    """Of the edges of the posts from `first` up to `end`."""
    turns, projection = evidence.turns, np.ascontiguousarray(projection, np.float64)
    posts = (candidates.earlier, turns.people, turns.clock, evidence.words)
    return _fill_cells(graph, graph.cell_labels, *posts, projection, first, end)


@compiled
def _has_cell(i: int, j: int, y_i: int, y_j: int, a_i: int, a_j: int, a_yi: int, a_yj: int) -> bool:
    """Whether any edge feature can be other than zero. Names are the paper's: y a parent, a an author."""
    jump = (y_i < j) & (a_yi == a_j) & (a_yj == a_i)
    return bool((y_i == j) | (y_i == y_j) | ((a_i == a_j) & (a_yi == a_yj)) | jump)


@compiled
def _list_edges(
    post_rows: Ints, parents: Int32s, roots: Int32s, people: Int32s, reach: int
) -> tuple[Ints, Int32s, Ints]:
    capacity = reach * len(roots) + len(parents)
    post_edges, edge_cells = np.zeros(len(post_rows), np.int64), np.zeros(capacity + 1, np.int64)
    earlier_posts, edges = np.empty(capacity, np.int32), 0
    for i in range(len(roots)):
        labels = post_rows[i + 1] - post_rows[i]
        for step in range(min(reach, i - roots[i]) + labels):
            near = step < min(reach, i - roots[i])
            j = i - 1 - step if near else int(parents[post_rows[i + 1] - 1 - step + min(reach, i - roots[i])])
            if (not near and i - j <= reach) or labels * (post_rows[j + 1] - post_rows[j]) <= 1:
                continue
            cells = 0
            for row in range(post_rows[i], post_rows[i + 1]):
                for column in range(post_rows[j], post_rows[j + 1]):
                    y_i, y_j = parents[row], parents[column]
                    cells += _has_cell(i, j, y_i, y_j, people[i], people[j], people[y_i], people[y_j])
            if cells:
                earlier_posts[edges], edge_cells[edges + 1] = j, edge_cells[edges] + cells
                edges += 1
        post_edges[i + 1] = edges
    return post_edges, earlier_posts[:edges].copy(), edge_cells[: edges + 1].copy()


@compiled
def _fill_cells(
    graph: Graph,
    cell_labels: Bytes,
    parents: Int32s,
    people: Int32s,
    clock: Floats,
    bags: Bags,
    projection: Floats,
    first: int,
    end: int,
) -> Float32s:
    post_rows, post_entries, words, weights = graph.post_labels, bags.post_entries, bags.words, bags.weights
    cell = first_cell = graph.edge_cells[graph.post_edges[first]]
    values = np.empty((graph.edge_cells[graph.post_edges[end]] - first_cell, projection.shape[1]), np.float32)
    spread, cosines, cosines_for = np.zeros(bags.vocabulary), np.empty(len(people)), np.full(len(people), -1)
    for i in range(first, end):
        if graph.post_edges[i] == graph.post_edges[i + 1]:
            continue
        for entry in range(post_entries[i], post_entries[i + 1]):
            spread[words[entry]] = weights[entry]
        for j in graph.earlier_posts[graph.post_edges[i] : graph.post_edges[i + 1]]:
            a_i, a_j = people[i], people[j]
            for row in range(post_rows[i], post_rows[i + 1]):
                for column in range(post_rows[j], post_rows[j + 1]):
                    y_i, y_j = parents[row], parents[column]
                    a_yi, a_yj = people[y_i], people[y_j]
                    if not _has_cell(i, int(j), y_i, y_j, a_i, a_j, a_yi, a_yj):
                        continue
                    other = y_j if y_i == j else j
                    if cosines_for[other] != i:
                        cosines[other], cosines_for[other] = 0.0, i
                        for entry in range(post_entries[other], post_entries[other + 1]):
                            cosines[other] += spread[words[entry]] * np.float64(weights[entry])
                    features = (
                        -1.0 * (a_i == a_j and y_i == y_j),
                        -1.0 * (y_i < j and a_yi == a_j and a_yj == a_i),
                        1.0 * (y_i == j and a_yj == a_i),
                        1.0 * (a_i == a_j and a_yi == a_yj),
                        cosines[other] if y_i == j else 0.0,
                        cosines[other] if y_i == y_j else 0.0,
                        (clock[j] - clock[y_j]) / (clock[i] - clock[y_j]) if y_i == j else 0.0,
                    )
                    for output in range(projection.shape[1]):
                        value = 0.0
                        for feature in range(len(EDGE_FEATURES)):
                            value += features[feature] * projection[feature, output]
                        values[cell - first_cell, output] = value
                    cell_labels[0, cell], cell_labels[1, cell] = row - post_rows[i], column - post_rows[j]
                    cell += 1
        for entry in range(post_entries[i], post_entries[i + 1]):
            spread[words[entry]] = 0.0
    return values
