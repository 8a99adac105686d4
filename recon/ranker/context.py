"""Features of a candidate link that come from the likely links around it."""

from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Floats
from threadseek.forum.thread import NO_POST
from threadseek.recon.features import quoting
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.tables import Pairs, Table


class Context:
    """A first estimate of every candidate's chance, summed in the ways that the features look it up."""

    def __init__(self, evidence: ReplyEvidence, candidates: Pairs, chances: Floats) -> None:
        self._evidence = evidence
        people, posts = evidence.turns.people, len(evidence.turns)
        child, target = candidates.later, candidates.earlier
        self._links = Table(candidates, chances.astype(np.float32))
        self._to_person = Table.summed(child, people[target], chances, posts)
        self._from_person = Table.summed(target, people[child], chances, posts)
        self._between = Table.summed(people[child], people[target], chances, posts)
        self._answers = np.bincount(target, chances, posts)
        self._likeliest = candidates.winners(chances)

    def features(self, pairs: Pairs) -> dict[str, Any]:
        """Columns for `pairs`, which has all of a post's rows or none."""
        evidence, turns = self._evidence, self._evidence.turns
        people, posts, answers, likeliest = turns.people, len(turns), self._answers, self._likeliest
        links, to_person, from_person, between = (
            self._links,
            self._to_person,
            self._from_person,
            self._between,
        )
        post, parent = pairs.later, pairs.earlier
        own, theirs = people[post], people[parent]
        own_last, own_next = turns.previous_own[post], turns.next_own[post]
        their_last, their_next = turns.previous_own[parent], turns.next_own[parent]
        chance, to_them, to_me = links.at(post, parent), to_person.at(post, theirs), to_person.at(parent, own)
        following = np.where(post + 1 < turns.ends[post], post + 1, NO_POST)
        chained = links.at(np.arange(posts), np.arange(posts) - 1) * (np.arange(posts) > turns.roots + 1)
        # A reply to the post often carries, nested, what the post quoted, even if the post's text is lost.
        quotes = evidence.quoting.table
        quoter, quoted = quotes.pairs.later, quotes.pairs.earlier
        nested = (quoted < likeliest[quoter]) & (quotes.values[:, quoting.MARGIN] >= 3)
        certainty = links.at(np.arange(posts), likeliest)
        relayed = Table.summed(likeliest[quoter[nested]], quoted[nested], certainty[quoter[nested]], posts)
        latest_relayed = relayed.pairs.winners(relayed.values > 0.5)[post]
        return {
            "a reply quotes it": relayed.at(post, parent),
            "a reply quotes it last": np.where(latest_relayed < 0, 0, np.sign(latest_relayed - parent) + 2),
            "chance": chance,
            "lead": pairs.lead(np.log(chance + 1e-6)),
            "chance of answering them": to_them,
            "chance of continuing": to_person.at(post, own),
            "after the likeliest": parent - likeliest[post],
            "it answers the author": to_me,
            "lead in answering the author": pairs.lead(to_me),
            "it answers own last post": links.at(parent, own_last),
            "it answers the root": links.at(parent, turns.roots[post]),
            "it continues their own": to_person.at(parent, theirs),
            "it answers the likeliest": links.at(parent, likeliest[post]),
            "the likeliest answers it": links.at(likeliest[post], parent),
            "it shares a parent with the likeliest": links.at(parent, likeliest[likeliest[post]]),
            "its certainty": certainty[parent],
            "its other answers": answers[parent] - chance,
            "its other answers by the author": from_person.at(parent, own) - chance,
            "it is continued": from_person.at(parent, theirs) - chance * (own == theirs),
            "own last post answers it": links.at(own_last, parent),
            "own last post answers them": to_person.at(own_last, theirs),
            "own last post is answered": np.append(answers, 0)[own_last] - links.at(post, own_last),
            "own next post answers it": links.at(own_next, parent),
            "own next post answers them": to_person.at(own_next, theirs),
            "own next post continues": links.at(own_next, post),
            "the previous post answers it": links.at(post - 1, parent),
            "the previous post answers the author": to_person.at(post - 1, own),
            "the next post answers it": links.at(following, parent),
            "their last post answers the author": to_person.at(their_last, own),
            "their next post answers the author": to_person.at(their_next, own),
            "their next post continues it": links.at(their_next, parent),
            "answers": answers[post],
            "answers by them": from_person.at(post, theirs),
            "other answers to them": between.at(own, theirs) - to_them,
            "their answers to the author": between.at(theirs, own),
            "own habit of answering the root": (
                from_person.at(turns.roots[post], own) - links.at(post, turns.roots[post])
            ),
            "own habit of answering the latest": np.bincount(people, chained)[own] - chained[post],
            "thread's habit of answering the latest": (
                np.bincount(turns.roots, chained)[turns.roots] - chained
            )[post]
            / (turns.ends[post] - turns.roots[post]),
            "thread's habit of answering the root": (
                answers[turns.roots[post]] - links.at(post, turns.roots[post])
            )
            / (turns.ends[post] - turns.roots[post]),
        }
