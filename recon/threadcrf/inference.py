"""Tree reparameterisation (Wainwright, Jaakkola and Willsky, 2003), in its message-passing form.

A post is a variable, and its labels are its candidate parents. Every edge joins a post to an earlier one, so
the k-th edges of all posts form a forest, on which one pass up and one pass down are exact. A sweep does that
for each k in turn.

An edge's table is 1 except in a few listed cells, so a message is the sender's total plus a correction for
each cell.
"""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Floats, Int32s, Ints, compiled

MAX_LABELS = 62  # a post's labels must fit in the bits of one integer
FLOOR = 1e-30


class Graph(NamedTuple):
    thread_posts: Ints  # [threads + 1]
    post_labels: Ints  # [posts + 1]
    post_edges: Ints  # [posts + 1] an edge belongs to the later of its two posts
    earlier_posts: Int32s  # [edges]
    edge_cells: Ints  # [edges + 1]
    cell_labels: Bytes  # [2, cells] the later post's label and the earlier post's, each counted from 0


@compiled
def propagate(
    graph: Graph, nodes: Floats, cells: Floats, maximise: bool, sweeps: int, tolerance: float
) -> tuple[Floats, Floats]:
    """The beliefs and messages at a fixed point, from the potentials of the labels and of the cells.

    Beliefs are marginals, or max-marginals if `maximise`. Each edge has a message for its later post, then
    one for its earlier post.
    """
    post_labels, post_edges, edge_cells = graph.post_labels, graph.post_edges, graph.edge_cells
    earlier_posts, cell_labels = graph.earlier_posts, graph.cell_labels
    places = _message_places(graph)
    beliefs, messages = nodes.copy(), np.ones(places[-1])
    cavity, message, listed = np.empty(MAX_LABELS), np.empty(MAX_LABELS), np.empty(MAX_LABELS, np.int64)
    for thread in range(len(graph.thread_posts) - 1):
        root, end = graph.thread_posts[thread], graph.thread_posts[thread + 1]
        forests = 0
        for post in range(root, end):
            forests = max(forests, post_edges[post + 1] - post_edges[post])
        for _ in range(sweeps):
            change = 0.0
            for forest in range(forests):
                for step in range(2 * (end - root)):
                    upward = int(step < end - root)
                    later = end - 1 - step if upward else root + step - (end - root)
                    edge = post_edges[later] + forest
                    if edge >= post_edges[later + 1]:
                        continue
                    sender, receiver = int(earlier_posts[edge]), later
                    inward, outward = places[edge] + post_labels[later + 1] - post_labels[later], places[edge]
                    if upward:
                        sender, receiver, inward, outward = receiver, sender, outward, inward
                    source, target = post_labels[sender], post_labels[receiver]
                    sources, targets = post_labels[sender + 1] - source, post_labels[receiver + 1] - target
                    if targets == 1:
                        continue
                    total, best = 0.0, 0
                    for label in range(sources):
                        cavity[label] = beliefs[source + label] / messages[inward + label]
                        total += cavity[label]
                        best = label if cavity[label] > cavity[best] else best
                    for label in range(targets):
                        message[label], listed[label] = 0.0 if maximise else total, 0
                    for cell in range(edge_cells[edge], edge_cells[edge + 1]):
                        sent, label = int(cell_labels[1 - upward, cell]), int(cell_labels[upward, cell])
                        if maximise:
                            message[label] = max(message[label], cavity[sent] * cells[cell])
                            listed[label] |= 1 << sent
                        else:
                            message[label] += cavity[sent] * (cells[cell] - 1)
                    for label in range(targets if maximise else 0):
                        if not listed[label] >> best & 1:
                            message[label] = max(message[label], cavity[best])
                            continue
                        for sent in range(sources):
                            if not listed[label] >> sent & 1:
                                message[label] = max(message[label], cavity[sent])
                    scale, before, after = 1 / total, 0.0, 0.0
                    for label in range(targets):
                        fresh = max(message[label] * scale, FLOOR)
                        message[label] = beliefs[target + label] * fresh / messages[outward + label]
                        messages[outward + label] = fresh
                        before += beliefs[target + label]
                        after += message[label]
                    before, after = 1 / before, 1 / after
                    for label in range(targets):
                        change = max(change, abs(message[label] * after - beliefs[target + label] * before))
                        beliefs[target + label] = message[label] * after
            if change < tolerance:
                break
    return beliefs, messages


@compiled
def bethe(
    graph: Graph, nodes: Floats, cells: Floats, beliefs: Floats, messages: Floats
) -> tuple[float, Floats]:
    """The Bethe estimate of log Z, and each cell's marginal. Each post's beliefs must sum to 1.

    Both are exact on a graph without loops; on any graph the marginals are this estimate's gradient.
    """
    post_labels, places = graph.post_labels, _message_places(graph)
    gathered, marginals = nodes.copy(), np.empty(len(cells))
    cavities, totals = np.empty((2, MAX_LABELS)), np.empty(2)
    log_partition = 0.0
    for later in range(len(post_labels) - 1):
        for edge in range(graph.post_edges[later], graph.post_edges[later + 1]):
            place = places[edge]
            for side in range(2):
                post = int(graph.earlier_posts[edge]) if side else later
                totals[side] = 0.0
                for label in range(post_labels[post], post_labels[post + 1]):
                    cavities[side, label - post_labels[post]] = beliefs[label] / messages[place]
                    totals[side] += beliefs[label] / messages[place]
                    gathered[label] *= messages[place]
                    place += 1
            partition = totals[0] * totals[1]
            for cell in range(graph.edge_cells[edge], graph.edge_cells[edge + 1]):
                both = cavities[0, graph.cell_labels[0, cell]] * cavities[1, graph.cell_labels[1, cell]]
                marginals[cell] = both * cells[cell]
                partition += marginals[cell] - both
            partition = max(partition, FLOOR)
            for cell in range(graph.edge_cells[edge], graph.edge_cells[edge + 1]):
                marginals[cell] /= partition
            log_partition += np.log(partition)
    for post in range(len(post_labels) - 1):
        if post_labels[post + 1] > post_labels[post]:
            log_partition += np.log(gathered[post_labels[post] : post_labels[post + 1]].sum())
    return log_partition, marginals


@compiled
def _message_places(graph: Graph) -> Ints:
    labels = graph.post_labels
    places = np.zeros(len(graph.earlier_posts) + 1, np.int64)
    for later in range(len(labels) - 1):
        for edge in range(graph.post_edges[later], graph.post_edges[later + 1]):
            earlier = graph.earlier_posts[edge]
            places[edge + 1] = (
                places[edge] + labels[later + 1] - labels[later] + labels[earlier + 1] - labels[earlier]
            )
    return places
