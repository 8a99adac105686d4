"""The paper's model written as plainly as possible: whole tables, numpy, and one thread at a time.

It shares no arithmetic with recon/. It is given the same words and name mentions, which are a matter of text
analysis and not of the model.
"""

import itertools
import math
from collections import Counter
from typing import Any

import numpy as np

from threadseek.forum.batch import Batch
from threadseek.forum.text.mentions import ATTRIBUTED, STRENGTH
from threadseek.forum.text.own_text import own_text
from threadseek.recon.features.analysis import WINDOW, ReplyEvidence


def dense_threads(batch: Batch, evidence: ReplyEvidence) -> list[Any]:
    text = own_text(batch)
    words = text.content_words.tolist()
    bags = [Counter(filter(None, words[a:b])) for a, b in itertools.pairwise(text.post_tokens.tolist())]
    table = evidence.mentions
    named = table.values[:, STRENGTH] + table.values[:, ATTRIBUTED] > 0
    mentions = [set() for _ in bags]
    for post, person in zip(table.pairs.later[named], table.pairs.earlier[named], strict=True):
        mentions[post].add(int(person))
    people, clock = evidence.turns.people.tolist(), evidence.turns.clock.tolist()
    return [
        DenseThread(bags[a:b], people[a:b], clock[a:b], mentions[a:b])
        for a, b in itertools.pairwise(batch.thread_posts.tolist())
    ]


class DenseThread:
    def __init__(self, bags, authors, times, mentions):
        size = len(bags)
        a, t, cos = np.array(authors), np.array(times), cosines(bags)
        self.labels = {i: np.array(sorted({0, *range(max(0, i - WINDOW), i)})) for i in range(1, size)}
        self.nodes, self.edges = {}, {}
        for i, y in self.labels.items():
            named = [author in mentions[i] for author in a[y]]
            self.nodes[i] = np.stack(
                [cos[i, y], y == 0, y == i - 1, named, t[y] / t[i], -1 * (a[y] == a[i])], -1
            )
            for j in range(max(1, i - WINDOW), i):
                yi, yj = np.meshgrid(y, self.labels[j], indexing="ij")
                features = [
                    -1 * ((a[i] == a[j]) & (yi == yj)),
                    -1 * ((t[yi] < t[j]) & (a[yi] == a[j]) & (a[yj] == a[i])),
                    (a[yj] == a[i]) & (yi == j),
                    (a[i] == a[j]) & (a[yi] == a[yj]),
                    (yi == j) * cos[i, yj],
                    (yi == yj) * cos[i, j],
                    (yi == j) * (t[j] - t[yj]) / (t[i] - t[yj]),
                ]
                self.edges[i, j] = np.stack(features, -1)

    def enumerate(self, weights):
        """Every tree, as the parents of posts 1 onwards, with its score."""
        for choice in itertools.product(*(range(len(labels)) for labels in self.labels.values())):
            y = dict(enumerate(choice, 1))
            score = sum(self.nodes[i][y[i]] @ weights[:6] for i in y)
            score += sum(table[y[i], y[j]] @ weights[6:] for (i, j), table in self.edges.items())
            yield [int(self.labels[i][y[i]]) for i in y], score

    def beliefs(self, weights, reduce=np.sum, sweeps=12, tolerance=1e-3):
        """Tree reparameterisation; the k-th tree joins each post to the k-th post before it."""
        beliefs = {i: normalised(np.exp(features @ weights[:6])) for i, features in self.nodes.items()}
        tables, messages = {}, {}
        for (i, j), features in self.edges.items():
            tables[j, i] = np.exp(features @ weights[6:])
            tables[i, j] = tables[j, i].T
            messages[j, i], messages[i, j] = np.ones(len(beliefs[i])), np.ones(len(beliefs[j]))
        for _ in range(sweeps):
            change = 0
            for k in range(1, WINDOW + 1):
                tree = [(i, i - k) for i in beliefs if (i, i - k) in self.edges]
                for sender, receiver in tree[::-1] + [(j, i) for i, j in tree]:
                    cavity = beliefs[sender] / messages[receiver, sender]
                    message = normalised(reduce(tables[sender, receiver] * cavity, axis=1))
                    belief = normalised(beliefs[receiver] * message / messages[sender, receiver])
                    change = max(change, np.abs(belief - beliefs[receiver]).max())
                    beliefs[receiver], messages[sender, receiver] = belief, message
            if change < tolerance:
                break
        return beliefs

    def reconstruct(self, weights):
        """The parents of posts 1 onwards, and their marginals."""
        peaks, marginals = self.beliefs(weights, np.max), self.beliefs(weights)
        best = {i: int(np.argmax(peak)) for i, peak in peaks.items()}
        return [int(self.labels[i][best[i]]) for i in best], [marginals[i][best[i]] for i in best]


def cosines(bags):
    holders = Counter(word for bag in bags for word in bag)
    columns = {word: column for column, word in enumerate(holders)}
    vectors = np.zeros((len(bags), len(columns)))
    for post, bag in enumerate(bags):
        for word, count in bag.items():
            vectors[post, columns[word]] = count * math.log((len(bags) + 1) / holders[word])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors @ vectors.T


def normalised(values):
    return values / values.sum()
