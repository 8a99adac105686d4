"""The words that posts share, weighed within their thread."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints, compiled, find_slot, table_for
from threadseek.forum.text.own_text import OwnText

OPENING_WORDS = 10
OVERLAPS = (
    "cosine",
    "rare cosine",
    "introduced",
    "exclusive",
    "shared",
    "latest",
    "opening",
    "taken up",
    "rarest",
)


class Bags(NamedTuple):
    """Each post's distinct words, in order of first use."""

    post_entries: Ints  # [posts + 1]
    words: Int32s  # [entries] numbered through the batch; no two threads share a number
    weights: Float32s  # [entries] TF-IDF over the thread's posts, of unit length
    rarities: Float32s  # [entries] how rare the word is in forums at large, from 0 to 1
    uses_before: Int32s  # [entries] how many earlier posts of the thread have the word
    new_to_author: Bools  # [entries]
    masses: Floats  # [posts] the sum of the squared rarities
    lengths: Floats  # [posts] the same, of the rarities times the weights
    vocabulary: int  # how many numbers `words` has


def phrases(text: OwnText) -> Ints:
    """Each word with the next, function words included; three characters in a script without spaces."""
    joined = np.zeros_like(text.words)
    joined[:-1] = text.words[:-1] * 31 + text.words[1:]
    joined[text.post_tokens[text.post_tokens > 0] - 1] = 0
    return joined


@compiled
def fill_bags(keys: Ints, post_tokens: Ints, thread_posts: Ints, people: Int32s, rarities: Float32s) -> Bags:
    """`keys` and `rarities` have a value for each own token; a key of 0 is left out."""
    size = len(keys)
    post_entries, words = np.zeros(len(post_tokens), np.int64), np.empty(size, np.int32)
    weights, entry_rarities = np.empty(size, np.float32), np.empty(size, np.float32)
    uses_before, new_to_author = np.empty(size, np.int32), np.empty(size, np.bool_)
    latest_entries, users = np.empty(size, np.int32), np.empty(size, np.int64)
    masses, lengths = np.zeros(len(people)), np.zeros(len(people))
    entries = vocabulary = 0
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        table = table_for(keys[post_tokens[root] : post_tokens[end]], 0)
        numbers = np.empty(len(table), np.int32)
        for post in range(root, end):
            author = np.int64(1) << (int(people[post]) - root) % 63
            for token in range(post_tokens[post], post_tokens[post + 1]):
                if keys[token] == 0:
                    continue
                slot, uses = find_slot(table, keys[token]), 0
                if table[slot] == 0:
                    table[slot], numbers[slot], users[vocabulary] = keys[token], vocabulary, 0
                    vocabulary += 1
                elif latest_entries[numbers[slot]] >= post_entries[post]:
                    weights[latest_entries[numbers[slot]]] += 1
                    continue
                else:
                    uses = int(uses_before[latest_entries[numbers[slot]]]) + 1
                word = numbers[slot]
                words[entries], weights[entries], entry_rarities[entries] = word, 1, rarities[token]
                uses_before[entries], new_to_author[entries] = uses, users[word] & author == 0
                latest_entries[word] = entries
                users[word] |= author
                entries += 1
            post_entries[post + 1] = entries
        idf = np.empty(end - root)
        for others in range(end - root):
            idf[others] = np.log((end - root + 1) / (others + 1))
        for post in range(root, end):
            squares = 0.0
            for entry in range(post_entries[post], post_entries[post + 1]):
                weights[entry] = np.float64(weights[entry]) * idf[uses_before[latest_entries[words[entry]]]]
                squares += np.float64(weights[entry]) ** 2
            for entry in range(post_entries[post], post_entries[post + 1]):
                weights[entry] = np.float64(weights[entry]) / np.sqrt(squares)
                masses[post] += np.float64(entry_rarities[entry] * entry_rarities[entry])
                lengths[post] += (np.float64(weights[entry]) * np.float64(entry_rarities[entry])) ** 2
    return Bags(
        post_entries,
        words[:entries].copy(),
        weights[:entries].copy(),
        entry_rarities[:entries].copy(),
        uses_before[:entries].copy(),
        new_to_author[:entries].copy(),
        masses,
        lengths,
        vocabulary,
    )


@compiled
def overlaps(bags: Bags, post_rows: Ints, earlier: Int32s) -> Float32s:
    """[OVERLAPS, rows] how much each post has in common with the earlier posts of its rows."""
    post_entries, words, weights, rarities, uses_before, new_to_author, _, lengths, vocabulary = bags
    found = np.zeros((len(OVERLAPS), len(earlier)), np.float32)
    own_entries = np.full(vocabulary, -1, np.int32)
    for post in range(len(post_rows) - 1):
        if post_rows[post] == post_rows[post + 1]:
            continue
        first = post_entries[post]
        for entry in range(first, post_entries[post + 1]):
            own_entries[words[entry]] = entry
        for row in range(post_rows[post], post_rows[post + 1]):
            cosine = rare = introduced = exclusive = shared = latest = opening = taken_up = rarest = 0.0
            for theirs in range(post_entries[earlier[row]], post_entries[earlier[row] + 1]):
                ours = own_entries[words[theirs]]
                if ours < first:
                    continue
                rarity, product = (
                    np.float64(rarities[ours]),
                    np.float64(weights[ours]) * np.float64(weights[theirs]),
                )
                share = rarity**2 / max(int(uses_before[ours]), 1)  # none, for a root against itself
                cosine += product
                rare += product * rarity**2
                introduced += rarity**2 * (uses_before[theirs] == 0)
                exclusive += share * (uses_before[ours] == 1)
                shared += share
                latest += share * (uses_before[ours] == uses_before[theirs] + 1)
                opening += share * (ours < first + OPENING_WORDS)
                taken_up += share * bool(new_to_author[ours])
                rarest = max(rarest, share)
            rare /= np.sqrt(lengths[post] * lengths[earlier[row]]) + 1e-9
            for kind, value in enumerate(
                (cosine, rare, introduced, exclusive, shared, latest, opening, taken_up, rarest)
            ):
                found[kind, row] = value
    return found
