"""How a post's words recur: an answer takes up the question's words, and brings some that others take up."""

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Ints, compiled, find_slot, table_size
from threadseek.forum.batch import Batch
from threadseek.forum.text.prose import Prose
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.qa.features.roles import Roles
from threadseek.qa.verdicts import NO_POST

# Sums of the rarities of a post's distinct words: all; those in the question; in the title; those that the
# post is the first to use; of these, those that the asker or a third person uses later; those shared with
# another's reply; and those, not in the question, that the asker repeats, by how satisfied the asker is then.
ECHO_NAMES = ("content", "question", "title", "new", "asker_took", "others_took", "shared", "credited")
CONTENT, QUESTION, TITLE, NEW, ASKER_TOOK, OTHERS_TOOK, SHARED, CREDITED = range(8)
NAME_WORDS = 3


def word_overlap(
    roles: Roles, prose: Prose, titles: Prose, rarities: Float32s, satisfaction: Float32s
) -> Float32s:
    """[posts, ECHO_NAMES]"""
    thread_posts = np.append(np.flatnonzero(~roles.is_reply), len(roles.roots))
    texts = (prose.terms, prose.text_terms, titles.terms, titles.text_terms)
    return _echoes(*texts, thread_posts, roles.voices, rarities, satisfaction)


def addressees(batch: Batch, roles: Roles, prose: Prose) -> tuple[Ints, Ints]:
    """Pairs of a post that names another participant, and that participant's latest post before it."""
    places: dict[str, int] = {}
    spellers = np.array([places.setdefault(post.author_name or "", len(places)) for post in batch.posts])
    names = tokenizer(batch.language).tokenize(list(places))
    # One character of an unspaced script, or an initial, does not tell who is meant.
    telling = np.where((names.ends - names.starts > 2) & (names.terms & COMMON_BIT == 0), names.terms, 0)
    tokens = names.text_tokens[:-1, None] + np.arange(NAME_WORDS)
    words = np.append(telling, 0)[np.where(tokens < names.text_tokens[1:, None], tokens, -1)]
    return _addressees(prose.terms, prose.text_terms, batch.thread_posts, roles.voices, words[spellers])


@compiled
def _echoes(
    terms: Ints,
    post_terms: Ints,
    title_terms: Ints,
    thread_titles: Ints,
    thread_posts: Ints,
    voices: Ints,
    rarities: Float32s,
    satisfaction: Float32s,
) -> Float32s:
    sums = np.zeros((len(voices), 8), np.float32)
    slots = np.full(len(terms), -1, np.int32)  # -1 for a function word or a repetition
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        title = title_terms[thread_titles[thread] : thread_titles[thread + 1]]
        size = table_size(len(title) + post_terms[end] - post_terms[root])
        keys, titled = np.zeros(size, np.int64), np.zeros(size, np.bool_)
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
                if voices[post] == root:
                    asker_last[slot] = post
                    credit[slot] = max(credit[slot], satisfaction[post])
                elif helper[slot] == NO_POST:
                    helper[slot] = voices[post]
                elif helper[slot] != voices[post]:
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


@compiled
def _addressees(
    terms: Ints, post_terms: Ints, thread_posts: Ints, voices: Ints, names: Ints
) -> tuple[Ints, Ints]:
    naming, named = np.empty(len(terms), np.int64), np.empty(len(terms), np.int64)
    count = 0
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        keys = np.zeros(table_size(NAME_WORDS * (end - root)), np.int64)
        latest = np.zeros(len(keys), np.int64)
        for post in range(root + 1, end):
            for at in range(post_terms[post], post_terms[post + 1]):
                slot = find_slot(keys, terms[at])
                if keys[slot] and voices[latest[slot]] != voices[post]:
                    naming[count], named[count] = post, latest[slot]
                    count += 1
            for word in names[post]:
                if word and voices[post] != root:
                    slot = find_slot(keys, word)
                    keys[slot], latest[slot] = word, post
    return naming[:count].copy(), named[:count].copy()
