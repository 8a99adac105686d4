"""The two answer rankers of Wang et al. (2011), section 5.5.2."""

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, compiled, find_slot, table_size
from threadseek.forum.batch import Batch
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.qa.features.roles import Roles


def structure_scores(roles: Roles, parents: Ints | Int32s) -> Floats:
    """Equation 10: a post's number of children if the thread's starter replied to it, else zero."""
    children = np.bincount(parents[roles.is_reply], minlength=len(parents))
    from_asker = np.bincount(parents[roles.is_reply & roles.by_asker], minlength=len(parents))
    return np.where(from_asker > 0, children, 0).astype(np.float64)


def similarity_scores(batch: Batch) -> Floats:
    """The cosine between each post's own words and its question's (with the title), bar function words."""
    bodies, titles = batch.bodies, batch.titles
    own = batch.layout.own_tokens()
    return _cosines(
        bodies.terms, bodies.text_tokens, own, titles.terms, titles.text_tokens, batch.thread_posts
    )


@compiled
def _cosines(
    terms: Ints, post_tokens: Ints, own: Bools, title_terms: Ints, title_tokens: Ints, thread_posts: Ints
) -> Floats:
    cosines = np.zeros(len(post_tokens) - 1)
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        title = title_terms[title_tokens[thread] : title_tokens[thread + 1]]
        size = table_size(len(title) + int(own[post_tokens[root] : post_tokens[end]].sum()))
        keys, asked = np.zeros(size, np.int64), np.zeros(size, np.int32)
        counts, counted_in = np.zeros(size, np.int32), np.full(size, -1, np.int32)
        asked_squares = 0.0
        for post in range(root, end):
            product = squares = 0.0
            last = post_tokens[post + 1]
            for token in range(post_tokens[post], last + (len(title) if post == root else 0)):
                term = terms[token] if token < last else title[token - last]
                if term & COMMON_BIT or (token < last and not own[token]):
                    continue
                slot = find_slot(keys, term)
                if counted_in[slot] != post:
                    keys[slot], counts[slot], counted_in[slot] = term, 0, post
                squares += 2 * int(counts[slot]) + 1
                counts[slot] += 1
                if post == root:
                    asked[slot] += 1
                product += int(asked[slot])
            if post == root:
                asked_squares = squares
            elif product:
                cosines[post] = product / np.sqrt(squares * asked_squares)
    return cosines
