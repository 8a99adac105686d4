"""How near threads and posts are to the query in meaning, by the encoder's vectors and by the forum's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from threadseek.forum.arrays.jit import Bools, Floats, Ints
from threadseek.indexer.schema.vectors import TITLE
from threadseek.meaning.forum_vectors import DIMENSIONS
from threadseek.meaning.quantised import restore, unit
from threadseek.search.query.vectors import FORUM_SHARE, QueryVector
from threadseek.search.rank.evidence import Block, CandidateFeatures, Search

Reals = NDArray[np.floating[Any]]

PARTS = ("meaning", "forum's meaning")  # the encoder's, and the forum's own
THREAD_FEATURES = (
    *(f"{part} of the {what}" for part in PARTS for what in ("title", "question", "nearest post")),
    *(f"{part} shared with the best threads" for part in PARTS),
    "title says the same",
    "meaning, in a small forum",
    "every word's sense in the thread",
    "every word's sense in the title",
    "the weakest word's sense",
    "among the nearest",
    "near, and linked to",
)
POST_FEATURES = (
    *(
        f"{part} of the {what}"
        for part in PARTS
        for what in ("post", "post and title", "question it answers")
    ),
    *(f"{part} {what}" for part in PARTS for what in ("agrees with other answers", "adds what others add")),
    "every word's sense in the post",
    "near, and the post is linked to",
    "has no vector",
)

PLAINLY_NEARER = 0.3  # a difference of cosines
CLOSE_BY_ENCODER, CLOSE_BY_FORUM = 0.45, 0.3  # cosines; the second after it is scaled by trust
SAME_TITLE, WORD_PRESENT, AGREEING = 0.7, 0.3, 0.75
SHARPNESS, REPLY_SHARPNESS = (
    20,
    8,
)  # how much the nearest threads, and the nearest replies, outvote the others
WITNESSES = 30  # answers that a reply is compared with


@dataclass(slots=True)
class _Rows:
    """The vectors of those of the first candidates that have any."""

    threads: Ints  # their places among the candidates
    titles: Ints  # [threads] rows; the question follows its title
    owners: Ints  # [rows] places in `threads`
    posts: Ints  # [rows] places among the candidates' posts; a title has its question's
    replies: Bools  # [rows]
    parts: list[tuple[str, Reals, Reals, float]]  # a name, [rows, dimensions], the query, its trust


def describe(search: Search, evidence: CandidateFeatures) -> None:
    query = search.vector
    if query is None or not len((rows := _read(search, query, evidence)).threads):
        return
    chances = evidence.of_posts["likely answer"][rows.posts].astype(np.float32)
    shares = np.where(rows.replies, chances, np.float32(1))
    summing = csr_array((shares, np.arange(len(shares)), np.append(rows.titles, len(shares))))
    wholes: dict[str, Reals] = {name: unit(summing @ table) for name, table, _, _ in rows.parts}
    cosines: dict[str, Reals] = {name: table @ vector for name, table, vector, _ in rows.parts}
    mixture = {PARTS[0]: 1.0, PARTS[1]: FORUM_SHARE if len(rows.parts) > 1 else 1.0}
    nearness = np.sum([mixture[name] * (wholes[name] @ vector) for name, _, vector, _ in rows.parts], axis=0)
    of_threads = _of_threads(rows, query, wholes, cosines, nearness)
    near = of_threads["among the nearest"]
    of_threads["near, and linked to"] = near * evidence.of_threads["is linked to"][rows.threads]
    evidence.of_threads.add(tuple(of_threads), _by_thread(rows, evidence, list(of_threads.values())))
    name, table, _, trust = rows.parts[0]
    close = cosines[name] * trust >= (CLOSE_BY_ENCODER if name == PARTS[0] else CLOSE_BY_FORUM)
    evidence.close[rows.posts[close]] = True

    def describe_posts(evidence: CandidateFeatures) -> None:
        own = np.sum([mixture[name] * values for name, values in cosines.items()], axis=0)
        of_rows = _of_posts(rows, query, evidence, cosines)
        of_rows |= _agreement(
            rows, cosines, SHARPNESS * nearness[rows.owners] + REPLY_SHARPNESS * own, chances
        )
        linked = evidence.of_posts["links to the post"][rows.posts]
        of_rows["near, and the post is linked to"] = near[rows.owners] * linked
        _store_posts(rows, evidence, of_rows)
        # A later question is an aside, unless it is plainly the one that the query asks.
        opening = np.maximum(cosines[name][rows.titles], cosines[name][rows.titles + 1])[rows.owners]
        asked = of_rows[f"{name} of the question it answers"] > trust * opening + PLAINLY_NEARER
        evidence.of_posts["about a later question"][rows.posts[asked]] = 0
        places = dict(zip(rows.posts.tolist(), range(len(table)), strict=True))
        evidence.agreement = lambda one, other: (
            one in places and other in places and bool(table[places[one]] @ table[places[other]] >= AGREEING)
        )

    evidence.deferred.append(describe_posts)


def _read(search: Search, query: QueryVector, evidence: CandidateFeatures) -> _Rows:
    head = evidence.threads.take(slice(evidence.head))
    starts, numbers, table = search.index.vectors(head, DIMENSIONS + len(query.encoder))
    sizes = np.diff(starts)
    # On a cluster, a thread's vectors may be newer than its record.
    kept = numbers < np.repeat(np.diff(evidence.post_starts[: len(head) + 1]), sizes)
    candidates, numbers = np.repeat(np.arange(len(head)), sizes)[kept], numbers[kept]
    table = table if kept.all() else table[kept]
    parts = [(PARTS[1], restore(table[:, :DIMENSIONS]), query.forum, query.trust)]
    if query.encoder.any():
        parts.insert(0, (PARTS[0], restore(table[:, DIMENSIONS:]), query.encoder, 1.0))
    titles = np.flatnonzero(numbers == TITLE)
    posts = evidence.post_starts[candidates] + np.maximum(numbers, 0)
    return _Rows(candidates[titles], titles, np.cumsum(numbers == TITLE) - 1, posts, numbers > 0, parts)


def _of_threads(
    rows: _Rows,
    query: QueryVector,
    wholes: dict[str, Reals],
    cosines: dict[str, Reals],
    nearness: Reals,
) -> dict[str, Reals]:
    found: dict[str, Reals] = {}
    votes = _softmax(SHARPNESS * nearness)
    for name, _, _, trust in rows.parts:
        found[f"{name} of the title"] = trust * cosines[name][rows.titles]
        found[f"{name} of the question"] = trust * cosines[name][rows.titles + 1]
        found[f"{name} of the nearest post"] = trust * np.maximum.reduceat(cosines[name], rows.titles)
        others = wholes[name] @ (votes @ wholes[name]) - votes
        found[f"{name} shared with the best threads"] = trust * others / (1.1 - votes)
    if PARTS[0] in cosines:
        found["title says the same"] = np.maximum(found["meaning of the title"] - SAME_TITLE, 0)
        found["meaning, in a small forum"] = (1 - query.trust) * found["meaning of the question"]
    if len(query.terms):
        senses = _senses(query, wholes[PARTS[1]])
        found["every word's sense in the thread"] = _mean_sense(query, senses)
        found["every word's sense in the title"] = _mean_sense(
            query, _senses(query, rows.parts[-1][1][rows.titles])
        )
        lacks = (WORD_PRESENT - senses) * query.term_weights / query.term_weights.max()
        found["the weakest word's sense"] = query.trust * (WORD_PRESENT - lacks.max(1))
    third = np.sort(nearness)[-min(3, len(nearness))]
    found["among the nearest"] = np.exp(np.minimum(5 * (nearness - third), 0))
    return found


def _of_posts(
    rows: _Rows, query: QueryVector, evidence: CandidateFeatures, cosines: dict[str, Reals]
) -> dict[str, Reals]:
    found: dict[str, Reals] = {}
    titles = rows.titles[rows.owners]
    asked = rows.posts[titles] + evidence.as_posts(rows.posts).post_column("question")
    questions = rows.posts.searchsorted(asked, "right") - 1
    for name, table, _, trust in rows.parts:
        lengths = np.sqrt(np.maximum(2 + 2 * np.einsum("ij,ij->i", table, table[titles]), 0.1))
        found[f"{name} of the post"] = trust * cosines[name]
        found[f"{name} of the post and title"] = trust * (cosines[name] + cosines[name][titles]) / lengths
        found[f"{name} of the question it answers"] = trust * cosines[name][questions]
        if name == PARTS[1] and len(query.terms):
            senses = table @ query.terms.T
            both = np.minimum((senses + senses[titles]) / lengths[:, None], WORD_PRESENT)
            found["every word's sense in the post"] = _mean_sense(query, both)
    return found


def _agreement(rows: _Rows, cosines: dict[str, Reals], nearness: Reals, chances: Reals) -> dict[str, Reals]:
    """A common question has been answered many times, in the same way: a reply's mean cosine with the likely
    answers of other threads; and the same, once what each shares with the query is taken out."""
    merits = np.where(rows.replies, nearness + np.log(chances + 0.01), -np.inf)
    witnesses = np.argsort(-merits, kind="stable")[: min(WITNESSES, rows.replies.sum())]
    if not len(witnesses):
        return {}
    votes = _softmax(merits[witnesses] / 2) * (rows.owners[:, None] != rows.owners[witnesses])
    votes /= votes.sum(1, keepdims=True) + 0.05
    found = {}
    for name, table, _, trust in rows.parts:
        between, along = table @ table[witnesses].T, cosines[name]
        rests = np.sqrt(np.maximum(1 - along**2, 0.05))
        beyond = (between - np.outer(along, along[witnesses])) / np.outer(rests, rests[witnesses])
        found[f"{name} agrees with other answers"] = trust * (between * votes).sum(1)
        found[f"{name} adds what others add"] = trust * (beyond * votes).sum(1)
    return found


def _by_thread(rows: _Rows, evidence: CandidateFeatures, features: list[Reals]) -> Floats:
    """[features, candidates] A thread of the head whose vectors have yet to come is taken as typical."""
    columns = np.zeros((len(features), len(evidence.threads)))
    if len(rows.threads) < evidence.head:
        columns[:, : evidence.head] = np.mean(features, axis=1, keepdims=True)
    columns[:, rows.threads] = features
    return columns


def _store_posts(rows: _Rows, evidence: CandidateFeatures, of_rows: dict[str, Reals]) -> None:
    """A post without a vector takes its question's features."""
    values, sizes = np.array(list(of_rows.values())), np.diff(evidence.post_starts)
    columns = _by_thread(rows, evidence, list(values[:, rows.titles + 1])).repeat(sizes, axis=1)
    columns[:, rows.posts[rows.replies]] = values[:, rows.replies]
    evidence.of_posts.add(tuple(of_rows), columns)
    lacking = np.bincount(rows.threads, minlength=len(sizes)).astype(np.float64).repeat(sizes)
    lacking[rows.posts] = 0
    evidence.of_posts.add(("has no vector",), lacking[None])


def _senses(query: QueryVector, texts: Reals) -> Reals:
    """[texts, terms] how far each text has each of the query's words, or others like it."""
    senses: Reals = np.minimum(texts @ query.terms.T, WORD_PRESENT)
    return senses


def _mean_sense(query: QueryVector, senses: Reals) -> Reals:
    means: Reals = query.trust * (senses @ query.term_weights) / query.term_weights.sum()
    return means


def _softmax(scores: Reals) -> Reals:
    odds: Reals = np.exp(scores - scores.max())
    odds /= odds.sum()
    return odds


BLOCK = Block(THREAD_FEATURES, POST_FEATURES, describe)
