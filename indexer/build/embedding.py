"""Threads as vectors: which of their texts are encoded, and which teach the forum's own vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, offsets
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.schema.documents import PostDocument, ThreadDocument, decode_document, own_lines
from threadseek.indexer.schema.vectors import LEAST_ANSWER_CHANCE, TITLE, VectorBatch, Vectors
from threadseek.meaning.forum_vectors import DIMENSIONS, Bags, ForumVectors, learn
from threadseek.meaning.quantised import Int8s, quantise
from threadseek.meaning.texts import CHARACTERS_READ, QUESTION_TOKENS, REPLY_TOKENS, Text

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
    question = _opening(thread.posts[0], heading=f"{thread.title}\n")
    others = (_opening(thread.posts[at], REPLY_TOKENS) for at in chosen_posts(thread)[1:])
    return [Text.opening(thread.title), question, *others]


def _opening(post: PostDocument, tokens: int = QUESTION_TOKENS, heading: str = "") -> Text:
    text = own_lines(post)
    if len(heading) + len(text) > tokens * CHARACTERS_READ:  # indentation must not crowd out words
        text = " ".join(text.split())
    return Text.opening(heading + text, tokens)


class Chosen(NamedTuple):
    """The texts of some threads that get a vector. Reading them is most of the work, so workers do that."""

    keys: Ints  # [threads]
    starts: Ints  # [threads + 1] in the texts
    posts: Int32s  # [texts] counted from the root, or TITLE
    bags: Bags
    texts: list[Text]  # if they were kept, for an encoder
    exchanges: Ints  # [exchanges, 4] the thread's place, and the texts of its title, question and answer

    @classmethod
    def read(cls, stored: Sequence[bytes], language: str, keep_texts: bool) -> "Chosen":
        threads = [decode_document(document) for document in stored]
        texts = [text for thread in threads for text in texts_of(thread)]
        chosen = [[TITLE, *chosen_posts(thread)] for thread in threads]
        starts = offsets([len(numbers) for numbers in chosen])
        exchanges = [
            (place, title, title + question, title + answer)
            for place, (thread, numbers, title) in enumerate(
                zip(threads, chosen, starts.tolist(), strict=False)
            )
            for question, answer in _exchanges([thread.posts[number] for number in numbers[1:]])
        ]
        keys = np.array([stable_hash(thread.thread_id) for thread in threads], np.int64)
        bags = Bags.of([text.words for text in texts], language)
        posts = np.concatenate(chosen).astype(np.int32)
        return cls(keys, starts, posts, bags, texts if keep_texts else [], np.array(exchanges))


def embed(
    chosen: Chosen, forum_vectors: ForumVectors, encode: Callable[[Sequence[Text]], Int8s] | None
) -> VectorBatch:
    table = forum_vectors.encode(chosen.bags)
    table = np.hstack((table, encode(chosen.texts))) if encode else table
    places, titles, questions, answers = chosen.exchanges.T
    # A later member's question has drifted from the title.
    title_shares = np.where(questions == titles + 1, 1, 0.5)[:, None]
    sums = (title_shares * table[titles] + table[questions] + ANSWER_SHARE * table[answers]).astype(
        np.float32
    )
    parts = np.hsplit(sums, [DIMENSIONS] if encode else [])
    return VectorBatch(
        chosen.keys,
        Vectors(chosen.starts, chosen.posts, table),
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


class Pairs(NamedTuple):
    """Texts that belong together, by the reply trees and the answers."""

    bags: Bags
    texts: Ints  # [pairs, 2]
    sizes: Ints  # [threads] how many pairs
    shares: Floats  # [pairs] of their thread

    @classmethod
    def read(cls, stored: Sequence[bytes], language: str) -> "Pairs":
        texts: list[str] = []
        rows, sizes = [], []
        for thread in map(decode_document, stored):
            posts = thread.posts[:MOST_TEACHING_POSTS]
            own = [thread.title, *(_opening(post).words for post in posts)]
            pairs = [
                (len(texts) + one, len(texts) + other, share)
                for one, other, share in _pairs(posts)
                if own[one] and own[other] and own[one] != own[other] and share
            ]
            rows += pairs
            sizes.append(len(pairs))
            texts += own
        table = np.array(rows).reshape(-1, 3)
        return cls(
            Bags.of(texts, language), table[:, :2].astype(np.int64), np.array(sizes, np.int64), table[:, 2]
        )

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        firsts = offsets([len(part.bags.starts) - 1 for part in parts])
        return cls(
            Bags.joined([part.bags for part in parts]),
            np.concatenate([part.texts + first for part, first in zip(parts, firsts, strict=False)]),
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.shares for part in parts]),
        )

    def learn(self) -> ForumVectors:
        threads = np.arange(len(self.sizes)).repeat(self.sizes)
        return learn(self.bags, self.texts, threads, self.shares.astype(np.float32))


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
