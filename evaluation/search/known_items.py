"""Queries made from the forum's own text, whose right results are known."""

import random

import numpy as np

from threadseek.evaluation.search.judged import Judged
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Index
from threadseek.indexer.schema.documents import own_text
from threadseek.qa.verdicts import PROBABLY_SOLVED
from threadseek.search.snapshot import Snapshot

KNOWN_ITEMS, KNOWN_ITEM_WEIGHT, PASSAGE_WORDS = 300, 0.3, (3, 8)


def known_items(index: Index, answers: bool = False) -> Judged:
    """Searches for what one has read: a title for its first post, and a few words for the post they are from.

    Links alone would teach that a popular thread beats the very one that was asked for. With `answers`,
    the words come from the question, and what is wanted is the answer of a solved thread.
    """
    chance = random.Random(0)
    everything = index.everything()
    if answers:
        everything = everything.take(np.flatnonzero(everything.column("state") >= PROBABLY_SOLVED))
    chosen = chance.sample(np.argsort(everything.column("key")).tolist(), min(KNOWN_ITEMS, len(everything)))
    queries, qrels = {}, {}
    for thread in filter(None, Snapshot(index).documents(everything.take(np.array(chosen, np.int64)))):
        post = thread.posts[0] if answers else chance.choice(thread.posts)
        text, length = own_text(post), chance.randint(*PASSAGE_WORDS)
        tokens = tokenizer(index.manifest.language).tokenize([text])
        if is_title := chance.random() < 0.5 or len(tokens.terms) <= length:
            post, text = thread.posts[0], thread.title
        else:
            first = chance.randrange(len(tokens.terms) - length)
            text = text[tokens.starts[first] : tokens.ends[first + length]]
        if wanted := thread.answer_id if answers else post.post_id:
            query = f"{'title' if is_title else 'passage'} {wanted}"
            queries[query], qrels[query] = text, {wanted: 2}
    return Judged(index, queries, qrels, "answers" if answers else "posts")
