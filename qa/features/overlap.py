"""How a post's words recur: an answer takes up the question's words, and brings some that others take up."""

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Int32s, Ints, compiled, find_slot, table_for
from threadseek.forum.structure import Turns
from threadseek.forum.text.prose import Prose
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.thread import NO_POST

# Sums of the rarities of a post's distinct words: all; those in the question; in the title; those that the
# post is the first to use; of these, those that the asker or a third person uses later; those shared with
# another's reply; and those, not in the question, that the asker repeats, by how satisfied the asker is then.
ECHO_NAMES = ("content", "question", "title", "new", "asker_took", "others_took", "shared", "credited")
CONTENT, QUESTION, TITLE, NEW, ASKER_TOOK, OTHERS_TOOK, SHARED, CREDITED = range(8)


def word_overlap(
    turns: Turns, prose: Prose, titles: Prose, rarities: Float32s, satisfaction: Float32s
) -> Float32s:
    """[posts, ECHO_NAMES]"""
    texts = (prose.terms, prose.text_terms, titles.terms, titles.text_terms)
    return _echoes(*texts, turns.thread_posts, turns.people, rarities, satisfaction)


@compiled
def _echoes(
    terms: Ints,
    post_terms: Ints,
    title_terms: Ints,
    thread_titles: Ints,
    thread_posts: Ints,
    people: Int32s,
    rarities: Float32s,
    satisfaction: Float32s,
) -> Float32s:
    sums = np.zeros((len(people), 8), np.float32)
    slots = np.full(len(terms), -1, np.int32)  # -1 for a function word or a repetition
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        title = title_terms[thread_titles[thread] : thread_titles[thread + 1]]
        keys = table_for(terms[post_terms[root] : post_terms[end]], len(title))
        size, titled = len(keys), np.zeros(len(keys), np.bool_)
        first, last, asker_last = np.full(size, NO_POST), np.full(size, NO_POST), np.full(size, NO_POST)
        helper, shared = np.full(size, NO_POST), np.zeros(size, np.bool_)
        credit = np.zeros(size, np.float32)
        for term in title:
            slot = find_slot(keys, term)
            keys[slot], titled[slot], first[slot] = term, True, root
        for post in range(root, end):
            for at in range(post_terms[post], post_terms[post + 1]):
                if terms[at] & COMMON_BIT:
                    continue
                slot = find_slot(keys, terms[at])
                if last[slot] == post:
                    continue
                slots[at], keys[slot], last[slot] = slot, terms[at], post
                if first[slot] == NO_POST:
                    first[slot] = post
                if people[post] == root:
                    asker_last[slot] = post
                    credit[slot] = max(credit[slot], satisfaction[post])
                elif helper[slot] == NO_POST:
                    helper[slot] = people[post]
                elif helper[slot] != people[post]:
                    shared[slot] = True
        for post in range(root, end):
            for at in range(post_terms[post], post_terms[post + 1]):
                slot, rarity = int(slots[at]), rarities[at]
                if slot < 0:
                    continue
                sums[post, CONTENT] += rarity
                if titled[slot]:
                    sums[post, TITLE] += rarity
                if shared[slot]:
                    sums[post, SHARED] += rarity
                if first[slot] == root:
                    sums[post, QUESTION] += rarity
                elif asker_last[slot] > post:
                    sums[post, CREDITED] += rarity * credit[slot]
                if first[slot] == post:
                    sums[post, NEW] += rarity
                    if asker_last[slot] > post:
                        sums[post, ASKER_TOOK] += rarity
                    if shared[slot]:
                        sums[post, OTHERS_TOOK] += rarity
    return sums
