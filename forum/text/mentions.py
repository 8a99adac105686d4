"""Which earlier authors of its thread a post names, in its own words or in an attribution."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.jit import (
    Bools,
    Bytes,
    Float32s,
    Int32s,
    Ints,
    compiled,
    find_slot,
    offsets,
    table_size,
)
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.layout import Layout
from threadseek.forum.text.line_kinds import ATTRIBUTION, FOREIGN_QUOTE, QUOTE
from threadseek.forum.text.line_shapes import AT, FIRST_UNSPACED, GREATER, HEADER, LABELLED, NINE
from threadseek.forum.text.own_text import OwnText, own_text
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import COLON, NEWLINE, tokenizer
from threadseek.forum.thread import NO_POST

# How a name was recognised, from the weakest: "Doug" for Douglas, the name that the author signs with,
# one word of the name, and all of it.
BEGINNING, SIGN_OFF, PART, WHOLE = 1, 2, 3, 4
# The columns of Mentions.values. Places count tokens from 1.
STRENGTH, PLACE, PLACE_FROM_END, ADDRESSED, ATTRIBUTED, LATEST_POST = range(6)

SIGNED = -1
MAX_NAMED = 6  # authors for one post
MAX_NAMESAKES = 6
GREETING_TOKENS = 5
ATTRIBUTION_LINES = 4
RECENT_POSTS = 12  # whose authors a shortened name may stand for
COMMA, SA, SHI, SAMA = map(ord, ",さ氏様")


class Spans(NamedTuple):
    """Runs of tokens, with their spelling."""

    runs: Ints  # [runs + 1]
    terms: Ints
    starts: Int32s
    ends: Int32s
    characters: Int32s


class Aliases(NamedTuple):
    """The words by which each post's author may be called."""

    post_aliases: Ints  # [posts + 1]
    terms: Ints
    names: Ints  # the name that has the word: twice the post for its author's name, plus 1 for the id
    places: Ints  # the word's token among the names, or SIGNED


class Mentions(NamedTuple):
    """In order of the post, and then of the person."""

    posts: Int32s
    people: Int32s  # as in Turns
    values: Float32s  # [mentions, columns]


def addressees(batch: Batch, turns: Turns) -> tuple[Ints, Ints]:
    """The posts that name another member in their own words, and that member's latest post before each."""
    text = own_text(batch)
    posts, _, values = find_mentions(batch, turns, text, np.zeros(len(text.terms), bool))
    spoken = values[:, STRENGTH] > 0
    return posts[spoken].astype(np.int64), values[spoken, LATEST_POST].astype(np.int64)


def find_mentions(batch: Batch, turns: Turns, text: OwnText, unusual: Bools) -> Mentions:
    """`unusual` marks the own tokens that are no everyday word, and so may be a short name or a sign-off."""
    # Two names a post: mail is attributed by address, and the id stands for that.
    spelled = tokenizer(batch.language).tokenize(
        [(name or "")[:80] for post in batch.posts for name in (post.author_name, post.author_id)]
    )
    layout, bodies = batch.layout, batch.bodies
    # To: and Cc: name other people than the one who is quoted.
    lines = first_attribution(layout) & (layout.shapes & (HEADER | LABELLED) != HEADER | LABELLED)
    tokens = np.flatnonzero(np.repeat(lines & (layout.kinds == ATTRIBUTION), np.diff(layout.line_tokens)))
    attributions = Spans(
        tokens.searchsorted(bodies.text_tokens),
        bodies.terms[tokens],
        bodies.starts[tokens],
        bodies.ends[tokens],
        bodies.characters,
    )
    own = Spans(text.post_tokens, text.terms, text.starts, text.ends, bodies.characters)
    names = Spans(spelled.text_tokens, spelled.terms, spelled.starts, spelled.ends, spelled.characters)
    aliases = _list_aliases(own, names, unusual)
    posts, people, values = _find(
        own, attributions, names, aliases, unusual, turns.thread_posts, turns.people
    )
    order = np.lexsort((people, posts))
    return Mentions(posts[order], people[order], values[order])


def _list_aliases(own: Spans, names: Spans, unusual: Bools) -> Aliases:
    """Every word of each post's two names, and the unusual words that it is signed with."""
    posts = np.arange(len(own.runs) - 1)
    owners = ragged.owners(own.runs)
    signing = np.flatnonzero(unusual & (np.arange(len(owners)) >= _sign_offs(own)[owners]))
    runs = np.append(ragged.owners(names.runs), 2 * owners[signing])
    order = np.argsort(runs // 2, kind="stable")
    return Aliases(
        offsets(np.bincount(runs // 2, None, len(posts))),
        np.append(names.terms, own.terms[signing])[order],
        runs[order],
        np.append(np.arange(len(names.terms)), np.full(len(signing), SIGNED))[order],
    )


@compiled
def _find(
    own: Spans,
    attributions: Spans,
    names: Spans,
    aliases: Aliases,
    unusual: Bools,
    thread_posts: Ints,
    people: Int32s,
) -> tuple[Int32s, Int32s, Float32s]:
    posts, named = np.empty(MAX_NAMED * len(people), np.int32), np.empty(MAX_NAMED * len(people), np.int32)
    values = np.zeros((len(posts), LATEST_POST + 1), np.float32)
    latest, older, count = np.zeros(len(people), np.int32), np.empty(len(aliases.terms), np.int64), 0
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        # Each term heads a chain, through `older`, of the aliases so far that have it.
        keys = np.zeros(table_size(4 * (aliases.post_aliases[end] - aliases.post_aliases[root])), np.int64)
        heads = np.full(len(keys), NO_POST, np.int64)
        for post in range(root, end):
            first_row = count
            for attributed in range(2):
                spans = attributions if attributed else own
                terms, start, stop = spans.terms, spans.runs[post], spans.runs[post + 1]
                for token in range(start, stop):
                    alias = heads[find_slot(keys, terms[token])]
                    greeting = token - start < GREETING_TOKENS and not attributed
                    recent = post - 1 if greeting and alias == NO_POST and unusual[token] else NO_POST
                    for _ in range(RECENT_POSTS if alias == NO_POST else MAX_NAMESAKES):
                        if alias != NO_POST:
                            name, place, alias = aliases.names[alias], aliases.places[alias], older[alias]
                            strength, addressed = _recognise(spans, token, stop, names, name, place)
                            strength *= place != SIGNED or greeting
                        elif recent >= root:
                            name, recent, addressed = 2 * recent, recent - 1, False
                            strength = BEGINNING * _begins_alike(spans, token, names, name)
                        else:
                            break
                        person, row = people[name // 2], first_row
                        while row < count and named[row] != person:
                            row += 1
                        if strength == 0 or person == people[post] or row == first_row + MAX_NAMED:
                            continue
                        count = max(count, row + 1)
                        posts[row], named[row], values[row, LATEST_POST] = post, person, latest[person]
                        column = ATTRIBUTED if attributed else STRENGTH
                        values[row, column] = max(values[row, column], strength)
                        if not attributed:
                            values[row, PLACE] = values[row, PLACE] or token - start + 1
                            values[row, PLACE_FROM_END] = stop - token
                            values[row, ADDRESSED] = max(values[row, ADDRESSED], addressed)
            latest[people[post]] = post
            for alias in range(aliases.post_aliases[post], aliases.post_aliases[post + 1]):
                slot = find_slot(keys, aliases.terms[alias])
                if heads[slot] == NO_POST or people[aliases.names[heads[slot]] // 2] != people[post]:
                    keys[slot], older[alias], heads[slot] = aliases.terms[alias], heads[slot], alias
    return posts[:count], named[:count], values[:count]


@compiled
def _recognise(spans: Spans, token: int, stop: int, names: Spans, name: int, place: int) -> tuple[int, bool]:
    """How surely the text from this token on is the name, and whether it is set off as an address."""
    length = 1
    while (
        place != SIGNED
        and place + length < names.runs[name + 1]
        and token + length < stop
        and names.terms[place + length] == spans.terms[token + length]
    ):
        length += 1
    start, end = int(spans.starts[token]), int(spans.ends[token + length - 1])
    initial = spans.characters[start]
    addressed = spans.characters[start - 1] == AT
    addressed |= int(spans.characters[end]) in (COLON, COMMA, GREATER, SA, SHI, SAMA)
    if place == SIGNED:
        return SIGN_OFF, addressed
    distinct = end - start >= 3 and initial > NINE and (length > 1 or not spans.terms[token] & COMMON_BIT)
    if length == names.runs[name + 1] - names.runs[name]:
        return WHOLE * (distinct or (addressed and name % 2 == 0)), addressed
    if initial >= FIRST_UNSPACED:
        return PART * (length > 1 and addressed), addressed
    return PART * (name % 2 == 0 and (distinct or (addressed and end - start == 2))), addressed


@compiled
def _begins_alike(spans: Spans, token: int, names: Spans, name: int) -> bool:
    start, length = int(spans.starts[token]), spans.ends[token] - spans.starts[token]
    for part in range(names.runs[name], names.runs[name + 1]):
        shorter, same = min(length, names.ends[part] - names.starts[part]), 0
        while (
            same < shorter and spans.characters[start + same] == names.characters[names.starts[part] + same]
        ):
            same += 1
        if same >= 4 or same == shorter == 3:
            return True
    return False


@compiled
def _sign_offs(own: Spans) -> Ints:
    """[posts] the first token of the last line if that is a word or two; else the post's end."""
    firsts = own.runs[1:].copy()
    for post in range(len(firsts)):
        for token in range(own.runs[post + 1] - 1, max(own.runs[post + 1] - 3, own.runs[post]), -1):
            if own.characters[own.starts[token]] >= FIRST_UNSPACED or firsts[post] < own.runs[post + 1]:
                break
            for at in range(own.ends[token - 1], own.starts[token]):
                if own.characters[at] == NEWLINE:
                    firsts[post] = token
    return firsts


def first_attribution(layout: Layout) -> Bools:
    """[lines] the attribution of each post's outermost quotation."""
    return _first_attribution(layout.post_lines, layout.line_tokens, layout.kinds, layout.depths)


@compiled
def _first_attribution(post_lines: Ints, line_tokens: Ints, kinds: Bytes, depths: Bytes) -> Bools:
    chosen = np.zeros(len(kinds), np.bool_)
    for post in range(len(post_lines) - 1):
        quoted, taken = False, 0
        for line in range(post_lines[post], post_lines[post + 1]):
            if kinds[line] == ATTRIBUTION and (depths[line] == 0 or not quoted):
                if taken == ATTRIBUTION_LINES or (taken and depths[line] != depths[line - 1]):
                    break
                chosen[line] = True
                taken += 1
            elif taken:
                break
            elif QUOTE <= kinds[line] <= FOREIGN_QUOTE and line_tokens[line + 1] > line_tokens[line]:
                quoted = True
    return chosen
