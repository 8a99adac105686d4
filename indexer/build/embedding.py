"""Threads as vectors: which of their texts are encoded, and which teach the forum's own vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import offsets
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.schema.documents import PostDocument, ThreadDocument, own_text
from threadseek.indexer.schema.vectors import LEAST_ANSWER_CHANCE, TITLE, VectorBatch, Vectors
from threadseek.meaning.forum_vectors import DIMENSIONS, Bags, ForumVectors, learn
from threadseek.meaning.quantised import Int8s, quantise
from threadseek.meaning.texts import REPLY_TOKENS, Text

ANSWER_SHARE = 0.7  # of an exchange's vector, beside the title's 1 and the question's 1
# How often a thread teaches by each kind of pair.
TITLE_AND_QUESTION, TITLE_AND_ANSWER, QUESTION_AND_ANSWER, POST_AND_PARENT = 0.4, 0.2, 0.2, 0.2
MOST_TEACHING_POSTS = 40  # of a thread


def answer_chance(post: PostDocument) -> float:
    return 1.0 if post.accepted else max(post.answer_probability, post.exchange_probability)


def chosen_posts(thread: ThreadDocument) -> list[int]:
    """The posts that ask, and those that may answer. The root comes first."""
    shown = {post.answer_id for post in thread.posts}
    return [
        number
        for number, post in enumerate(thread.posts)
        if post.question_id == post.post_id
        or post.answer_rank == 1
        or post.post_id in shown
        or answer_chance(post) >= LEAST_ANSWER_CHANCE
    ]


def texts_of(thread: ThreadDocument) -> list[Text]:
    """The title, and then the chosen posts."""
    question = Text.opening(f"{thread.title}\n{own_text(thread.posts[0])}")
    others = (Text.opening(own_text(thread.posts[at]), REPLY_TOKENS) for at in chosen_posts(thread)[1:])
    return [Text.opening(thread.title), question, *others]


def embed(
    threads: Sequence[ThreadDocument],
    forum_vectors: ForumVectors,
    language: str,
    encode: Callable[[Sequence[Text]], Int8s] | None,
) -> VectorBatch:
    texts = [text for thread in threads for text in texts_of(thread)]
    table = forum_vectors.encode(Bags.of([text.words for text in texts], language))
    table = np.hstack((table, encode(texts))) if encode else table
    chosen = [[TITLE, *chosen_posts(thread)] for thread in threads]
    starts = offsets([len(numbers) for numbers in chosen])
    exchanges = [
        (place, title, title + question, title + answer)
        for place, (thread, numbers, title) in enumerate(zip(threads, chosen, starts.tolist(), strict=False))
        for question, answer in _exchanges([thread.posts[number] for number in numbers[1:]])
    ]
    places, titles, questions, answers = np.array(exchanges).T
    # A later member's question has drifted from the title.
    title_shares = np.where(questions == titles + 1, 1, 0.5)[:, None]
    sums = (title_shares * table[titles] + table[questions] + ANSWER_SHARE * table[answers]).astype(
        np.float32
    )
    parts = np.hsplit(sums, [DIMENSIONS] if encode else [])
    return VectorBatch(
        np.array([stable_hash(thread.thread_id) for thread in threads], np.int64),
        Vectors(starts, np.concatenate(chosen).astype(np.int32), table),
        np.hstack([quantise(part) for part in parts]),
        places,
    )


def _exchanges(posts: Sequence[PostDocument]) -> list[tuple[int, int]]:
    """Each question and its likeliest answer, counted from 1. The root alone counts without an answer."""
    places = {post.post_id: place for place, post in enumerate(posts, 1)}
    answers = {1: 1}
    for post in sorted(posts[1:], key=answer_chance):
        if post.question_id != post.post_id and post.question_id in places:
            answers[places[post.question_id]] = places[post.post_id]
    return list(answers.items())


@dataclass(slots=True)
class Pairs:
    """Texts that belong together, by the reply trees and the answers."""

    language: str
    bags: list[Bags]
    rows: list[tuple[int, int, int, float]]  # two texts, their thread, and the pair's share of it
    texts: int = 0
    threads: int = 0

    def add(self, threads: Sequence[ThreadDocument]) -> None:
        texts: list[str] = []
        for thread in threads:
            posts = thread.posts[:MOST_TEACHING_POSTS]
            own = [thread.title, *(Text.opening(own_text(post)).words for post in posts)]
            first = self.texts + len(texts)
            rows = [
                (first + one, first + other, self.threads, share)
                for one, other, share in _pairs(posts)
                if own[one] and own[other] and own[one] != own[other] and share
            ]
            self.rows += rows
            self.threads += bool(rows)
            texts += own
        self.bags.append(Bags.of(texts, self.language))
        self.texts += len(texts)

    def learn(self) -> ForumVectors:
        rows = np.array(self.rows).reshape(-1, 4)
        whole = rows.astype(np.int64)
        return learn(Bags.joined(self.bags), whole[:, :2], whole[:, 2], rows[:, 3].astype(np.float32))


def _pairs(posts: Sequence[PostDocument]) -> list[tuple[int, int, float]]:
    """Text 0 is the title, and the posts follow."""
    places = {post.post_id: place for place, post in enumerate(posts, 1)}
    chances = [answer_chance(post) for post in posts[1:]]
    total = max(sum(chances), 0.5)
    pairs = [(0, 1, TITLE_AND_QUESTION)]
    for place, (post, chance) in enumerate(zip(posts[1:], chances, strict=True), 2):
        pairs.append((places[post.parent_id or posts[0].post_id], place, POST_AND_PARENT / len(chances)))
        if chance >= LEAST_ANSWER_CHANCE:
            pairs.append((0, place, TITLE_AND_ANSWER * chance / total))
            pairs.append((places.get(post.question_id, 1), place, QUESTION_AND_ANSWER * chance / total))
    return pairs
