"""Say in a few words why a post was given its parent."""

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Int32s
from threadseek.forum.text import mentions
from threadseek.forum.thread import NO_POST
from threadseek.recon.features import quoting
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.overlap import OVERLAPS, overlaps
from threadseek.recon.tables import Pairs
from threadseek.recon.trees import CITED, STORED

RARE_WORDS = 0.7  # about one unusual word that only these two posts have so far


def explain(evidence: ReplyEvidence, parents: Int32s, links: Bytes) -> list[str]:
    """The plainest thing that is true of each link. "This post" is the parent."""
    turns, posts = evidence.turns, np.arange(len(parents))
    people, replies = turns.people, parents != NO_POST
    named = evidence.mentions.at(posts, people[parents])
    pairs, shared = Pairs.ordered(posts[replies], parents[replies], len(posts)), np.zeros(len(posts))
    shared[replies] = overlaps(evidence.words, pairs.post_rows, pairs.earlier)[OVERLAPS.index("exclusive")]
    grandparents = parents[parents]
    reasons = {
        "": ~replies,
        "the forum recorded this link": links == STORED,
        "cites this post": (links == CITED) | (evidence.hinted == parents),
        "quotes this post": evidence.quoting.table.at(posts, parents)[:, quoting.MARGIN] > 0,
        "is the first reply in the thread": posts == turns.roots + 1,
        "continues the same author's post": people == people[parents],
        "names this post's author": named[:, mentions.STRENGTH] + named[:, mentions.ATTRIBUTED] > 0,
        "continues a back-and-forth between these two": (grandparents != NO_POST)
        & (people[grandparents] == people),
        "takes up words from this post": (shared >= RARE_WORDS) & (parents != turns.roots),
        "responds to the opening post": parents == turns.roots,
        "directly follows this post": parents == posts - 1,
        "fits the order of the conversation": replies,
    }
    texts = list(reasons)
    return [texts[first] for first in np.argmax(list(reasons.values()), axis=0).tolist()]
