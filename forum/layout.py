"""Tell a post's own words from quotations, attributions and signatures."""

from dataclasses import dataclass

import numpy as np

from forum.compiled import Bools, Bytes, Int32s, Ints, compiled, find_slot, mix, table_size
from forum.lines import (
    ATTRIBUTION,
    CODE,
    FOREIGN_QUOTE,
    LAST_OWN_KIND,
    NO_SOURCE,
    OWN,
    QUOTE,
    SIGNATURE,
)
from forum.tokens import COLON, HYPHEN, NEWLINE, Tokens

SPACE, TAB, RETURN, GREATER, BACKTICK = b" \t\r>`"


@dataclass(slots=True)
class Layout:
    post_lines: Ints  # [posts + 1] each post's first line
    line_starts: Ints  # [lines + 1] offsets in the text
    line_tokens: Ints  # [lines + 1] each line's first token
    kinds: Bytes  # [lines] see forum.lines
    depths: Bytes  # [lines] how many quotation marks precede the line
    sources: Int32s  # [lines] the post whose own words a QUOTE line is, else NO_SOURCE

    def own_tokens(self) -> Bools:
        """[tokens] whether the token is the author's own."""
        return np.repeat(self.kinds <= LAST_OWN_KIND, np.diff(self.line_tokens))


def lay_out(bodies: Tokens, thread_posts: Ints, language: str) -> Layout:
    line_starts = np.concatenate(([0], np.flatnonzero(bodies.characters == NEWLINE) + 1))
    post_lines = line_starts.searchsorted(bodies.text_starts)
    line_tokens = bodies.starts.searchsorted(line_starts.astype(np.int32))
    kinds, depths = _mark_lines(bodies.characters, line_starts, post_lines)
    sources = _match_quotes(bodies.terms, thread_posts, post_lines, line_tokens, kinds, depths)
    return Layout(post_lines, line_starts, line_tokens, kinds, depths, sources)


@compiled
def _mark_lines(characters: Int32s, line_starts: Ints, post_lines: Ints) -> tuple[Bytes, Bytes]:
    kinds = np.zeros(len(line_starts) - 1, np.uint8)
    depths = np.zeros(len(line_starts) - 1, np.uint8)
    for post in range(len(post_lines) - 1):
        fenced = signed = False
        introduction = -1
        for line in range(post_lines[post], post_lines[post + 1]):
            at, end = line_starts[line], line_starts[line + 1] - 1
            while end > at and characters[end - 1] in (SPACE, TAB, RETURN):
                end -= 1
            fence = end - at >= 3 and characters[at] == BACKTICK and characters[at + 2] == BACKTICK
            if fence or fenced:
                kinds[line] = CODE
                fenced ^= fence
                continue
            signed |= end - at == 2 and characters[at] == HYPHEN and characters[at + 1] == HYPHEN
            depth = 0
            while at < end and characters[at] in (SPACE, TAB, GREATER):
                depth += characters[at] == GREATER
                at += 1
            depths[line] = min(depth, 255)
            if depth:
                signed = False
                if introduction >= 0:
                    kinds[introduction] = ATTRIBUTION
            elif signed:
                kinds[line] = SIGNATURE
            if end > at:
                introduction = line if depth == 0 and characters[end - 1] == COLON else -1
    return kinds, depths


@compiled
def _match_quotes(
    terms: Ints, thread_posts: Ints, post_lines: Ints, line_tokens: Ints, kinds: Bytes, depths: Bytes
) -> Int32s:
    sources = np.full(len(kinds), NO_SOURCE, np.int32)
    for thread in range(len(thread_posts) - 1):
        root, end = thread_posts[thread], thread_posts[thread + 1]
        size = table_size(line_tokens[post_lines[end]] - line_tokens[post_lines[root]])
        triples, writers = np.zeros(size, np.int64), np.zeros(size, np.int32)
        for post in range(root, end):
            last = line_tokens[post_lines[post + 1]] - 2
            quoting = False
            for line in range(post_lines[post], post_lines[post + 1]):
                tried = found = 0
                source = NO_SOURCE
                for token in range(line_tokens[line], min(line_tokens[line + 1], last)):
                    triple = mix(mix(mix(1, terms[token]), terms[token + 1]), terms[token + 2])
                    slot = find_slot(triples, triple)
                    tried += 1
                    if triples[slot] == 0:
                        triples[slot], writers[slot] = triple, post
                    elif writers[slot] != post:
                        found += 1
                        source = writers[slot]
                if depths[line] == 0:
                    quoting = False
                elif found and 2 * found >= tried:
                    kinds[line], sources[line], quoting = QUOTE, source, True
                else:
                    kinds[line] = FOREIGN_QUOTE if quoting else OWN
    return sources
