"""The two answer rankers of Wang et al. (2011), section 5.5.2."""

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.own_text import own_text, plain_text
from threadseek.recon.features.overlap import fill_bags, overlaps


def structure_scores(turns: Turns, parents: Ints | Int32s) -> Floats:
    """Equation 10: a post's number of children if the thread's starter replied to it, else zero."""
    children = np.bincount(parents[turns.is_reply], minlength=len(parents))
    from_asker = np.bincount(parents[turns.is_reply & turns.by_asker], minlength=len(parents))
    return np.where(from_asker > 0, children, 0).astype(np.float64)


def similarity_scores(batch: Batch, turns: Turns) -> Floats:
    """The TF-IDF cosine of each reply's own words and its question's, with the title. IDF is by thread."""
    text, titles = own_text(batch), plain_text(batch.titles)
    places = np.repeat(text.post_tokens[batch.thread_posts[:-1]], np.diff(titles.post_tokens))
    words = np.insert(text.content_words, places, titles.content_words)
    post_tokens = text.post_tokens + np.append(0, titles.post_tokens[1:][turns.threads])
    bags = fill_bags(words, post_tokens, batch.thread_posts, turns.people, np.ones(len(words), np.float32))
    cosines = overlaps(bags, np.arange(len(turns) + 1), turns.roots)[0]
    return np.where(turns.is_reply, cosines, 0).astype(np.float64)
