"""The default model's features of a post and a candidate parent, in families.

"Own" is said of the post's author, and "their" of the candidate's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Float32s
from threadseek.forum.text import mentions
from threadseek.forum.thread import NO_POST
from threadseek.recon.features import quoting
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.lexicon import HABITS
from threadseek.recon.features.overlap import OVERLAPS, overlaps
from threadseek.recon.tables import Pairs, Table

Columns = Iterator[tuple[str, Any]]
MISSING = -1e9  # below every real value, for the trees take no NaN


def pair_features(evidence: ReplyEvidence, pairs: Pairs) -> dict[str, Any]:
    return {
        f"{family}: {name}": column
        for family, describe in FAMILIES.items()
        for name, column in describe(evidence, pairs)
    }


def as_rows(columns: dict[str, Any]) -> Float32s:
    return np.stack(list(columns.values()), dtype=np.float32).T


def _position(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, post, parent = evidence.turns, pairs.later, pairs.earlier
    root = turns.roots[post]
    yield "distance", post - parent
    yield "place", post - root
    yield "their place", parent - root
    yield "posts to come", turns.ends[post] - post - 1


def _time(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, post, parent = evidence.turns, pairs.later, pairs.earlier
    times, root = turns.times, turns.roots[post]
    gap, pause, lasted = (
        times[post] - times[parent],
        times[post] - times[post - 1],
        times[parent + 1] - times[parent],
    )
    since_own = np.where(
        turns.previous_own[post] == NO_POST, np.nan, times[post] - times[turns.previous_own[post]]
    )
    columns = {
        "gap": gap,
        "pause": pause,
        "time as the latest post": lasted,
        "gap to the post after it": gap - lasted,
        "pause before it": np.where(parent == root, np.nan, times[parent] - times[parent - 1]),
        "since own post": since_own,
        "gap over pause": (gap + 30) / (np.abs(pause) + 30),
        "share of the gap as the latest post": (lasted + 30) / (np.abs(gap) + 30),
        "seconds a word": gap / (evidence.style_features["length"][post] + 5),
        "recency": turns.clock[parent] / turns.clock[post],
        "pace": _thread_mean(evidence, np.log1p(np.abs(np.diff(turns.clock, prepend=0)) * (turns.clock > 0)))[
            post
        ],
    }
    for name, column in columns.items():
        yield name, np.where(np.isnan(column), MISSING, column)


def _turn_taking(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, post, parent = evidence.turns, pairs.later, pairs.earlier
    people, root = turns.people, turns.roots[post]
    own, theirs, own_last = people[post], people[parent], turns.previous_own[post]
    their_next, their_last = turns.next_own[parent], turns.previous_own[parent]
    yield "same author", own == theirs
    yield "anonymous", turns.anonymous[post] + 2 * turns.anonymous[parent]
    yield "by the starter", own == root
    yield "to the starter", theirs == root
    yield "own posts", turns.ordinals[post]
    yield "their posts", turns.ordinals[parent]
    yield "posts since own", np.where(own_last == NO_POST, MISSING, post - own_last)
    yield "after own post", np.where(own_last == NO_POST, MISSING, parent - own_last)
    yield "after own first post", parent - own
    yield "until own next", np.where(turns.next_own[post] == NO_POST, MISSING, turns.next_own[post] - post)
    yield "their next", np.where(their_next == NO_POST, MISSING, their_next - post)
    yield "until their next", np.where(their_next == NO_POST, MISSING, their_next - parent)
    yield "since their last", np.where(their_last == NO_POST, MISSING, parent - their_last)
    superseded, step = np.zeros(len(pairs)), their_next
    for _ in range(4):
        between = (step != NO_POST) & (step < post)
        superseded += between
        step = np.where(between, turns.next_own[step], step)
    yield "their posts since", superseded
    yield "they write next", np.where(step == NO_POST, MISSING, step - post)
    yield "they wrote the previous post", people[post - 1] == theirs
    yield "it follows own post", (parent > root) & (people[parent - 1] == own)
    yield "own post follows it", (parent + 1 < post) & (people[parent + 1] == own)
    yield "own last post followed theirs", (own_last > root) & (people[own_last - 1] == theirs)
    yield "the starter wrote the previous post", people[post - 1] == root
    newcomers = np.cumsum(turns.ordinals == 0)
    yield "people", newcomers[post] - newcomers[root] + 1
    yield "newcomers since", newcomers[post - 1] - newcomers[parent]
    by_starter = np.cumsum(people == turns.roots)
    yield "starter's posts since", by_starter[post - 1] - by_starter[parent]
    yield "their share", np.bincount(people)[theirs] / (turns.ends[post] - root)


def _names(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, table, post, parent = evidence.turns, evidence.mentions, pairs.later, pairs.earlier
    own, theirs = turns.people[post], turns.people[parent]
    named = table.at(post, theirs)
    for name, column in (
        ("strength", mentions.STRENGTH),
        ("place", mentions.PLACE),
        ("place from the end", mentions.PLACE_FROM_END),
        ("addressed", mentions.ADDRESSED),
    ):
        yield name, named[:, column]
    values = table.values
    # One number for how plainly a name is an address.
    plainness = (values[:, mentions.STRENGTH] > 0) * (
        1 + values[:, mentions.ADDRESSED] + 4 / np.maximum(values[:, mentions.PLACE], 1) ** 0.5
    )
    plain = Table(table.pairs, plainness.astype(np.float32))
    count, plainest = table.pairs.totals(plainness > 0), np.append(plainness, 0)[table.pairs.best(plainness)]
    yield "people named", count[post]
    yield "plainest name", plainest[post]
    yield "behind the plainest", plainest[post] - plain.at(post, theirs)
    yield "it names the author", plain.at(parent, own)
    yield "it names someone else", plainest[parent] - plain.at(parent, own)
    yield "lead in naming the author", pairs.lead(plain.at(parent, own) > 0)
    yield "own last post named them", plain.at(turns.previous_own[post], theirs)
    yield "own last post named anyone", np.append(plainest, 0)[turns.previous_own[post]]
    yield "own next post names them", plain.at(turns.next_own[post], theirs)
    yield "their last post named the author", plain.at(turns.previous_own[parent], own)
    yield "their next post names the author", plain.at(turns.next_own[parent], own)
    yield "the previous post names the author", plain.at(post - 1, own)
    yield "habit of the thread", _thread_mean(evidence, count > 0)[post]
    yield "numbered", (evidence.hinted[post] == parent) + 2 * (evidence.cited[post] == parent)


def _quotations(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, quotes, post, parent = evidence.turns, evidence.quoting, pairs.later, pairs.earlier
    table, own, theirs = quotes.table, turns.people[post], turns.people[parent]
    quoted = table.at(post, parent)
    for column, name in enumerate(("tokens", "margin", "outer margin", "depth", "first place", "answered")):
        yield name, quoted[:, column]
    tokens, margins = table.values[:, quoting.TOKENS], table.values[:, quoting.MARGIN]
    total = table.pairs.totals(tokens)
    yield "all tokens", total[post]
    yield "posts quoted", np.diff(table.pairs.post_rows)[post]
    yield "share of its text", quoted[:, quoting.TOKENS] / (evidence.style_features["length"][parent] + 1)
    yield "share of the quotations", quoted[:, quoting.TOKENS] / (total[post] + 1)
    yield "lead in outer margin", pairs.lead(quoted[:, quoting.OUTER_MARGIN])
    yield (
        "lead in shallowness",
        pairs.lead(-np.where(quoted[:, quoting.MARGIN] > 0, quoted[:, quoting.DEPTH], 9)),
    )
    yield (
        "lead in place",
        pairs.lead(1 / np.where(quoted[:, quoting.MARGIN] > 0, quoted[:, quoting.FIRST_PLACE], 1e3)),
    )
    running = np.cumsum(quoted[:, quoting.MARGIN], dtype=np.float64)
    yield "margin of later posts", running[pairs.post_rows[post + 1] - 1] - running
    latest = table.pairs.winners(margins >= 3)
    yield "after the latest quoted", np.where(latest[post] < 0, MISSING, parent - latest[post])
    yield "also quotes what it quotes", table.at(post, latest[parent])[:, quoting.DEPTH]
    yield "it quotes the author", (latest[parent] >= 0) * np.where(turns.people[latest[parent]] == own, 1, -1)
    yield "foreign", quotes.foreign[post]
    yield "outer foreign", quotes.outer_foreign[post]
    yield "its foreign", quotes.foreign[parent]
    yield "habit of the thread", _thread_mean(evidence, total > 0)[post]
    attributions = evidence.mentions.values[:, mentions.ATTRIBUTED]
    yield "attributed", evidence.mentions.at(post, theirs)[:, mentions.ATTRIBUTED]
    yield "attributed to anyone", evidence.mentions.pairs.totals(attributions)[post]
    # Zones differ by half hours, and a list takes a moment to pass a message on.
    offset = (turns.times[parent] - quotes.stamps[post] + 900) % 1800 - 900
    offset = np.where((quotes.stamps[post] == quoting.NO_TIME) | np.isnan(offset), 1000, np.abs(offset))
    yield "seconds from the attribution's time", offset
    yield "lead in the attribution's time", pairs.lead(-offset)


def _shared_words(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    sizes = np.sqrt(np.diff(evidence.words.post_entries) + 3)
    for unit, bags in (("words", evidence.words), ("phrases", evidence.phrases)):
        found = dict(zip(OVERLAPS, overlaps(bags, pairs.post_rows, pairs.earlier), strict=True))
        for name, column in found.items():
            yield f"{unit}, {name}", column
        mass = bags.masses + 1
        for name in ("exclusive", "shared", "taken up"):
            yield f"{unit}, {name} of the post's", found[name] / mass[pairs.later]
        yield f"{unit}, shared of its", found["shared"] / mass[pairs.earlier]
        found["taken up"] = found["taken up"] / sizes[pairs.earlier]
        yield f"{unit}, taken up for its length", found["taken up"]
        for name in ("rare cosine", "exclusive", "latest", "taken up"):
            yield f"{unit}, lead in {name}", pairs.lead(found[name])
        yield (
            f"{unit}, share",
            found["rare cosine"] / (pairs.totals(found["rare cosine"])[pairs.later] + 0.01),
        )


def _manner(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    for name, values in evidence.style_features.items():
        yield name, values[pairs.later]
        yield f"its {name}", values[pairs.earlier]
    lengths = evidence.style_features["length"]
    yield "usual length", _thread_mean(evidence, np.log1p(lengths))[pairs.later]
    yield "lead in length", pairs.lead(np.log1p(lengths)[pairs.earlier])
    yield "length of the post after it", lengths[pairs.earlier + 1]
    questions = np.cumsum(evidence.style_features["questions"] > 0)
    yield "questions since", questions[pairs.later - 1] - questions[pairs.earlier]


def _habits(evidence: ReplyEvidence, pairs: Pairs) -> Columns:
    turns, post, parent = evidence.turns, pairs.later, pairs.earlier
    for name, values in zip(HABITS, evidence.habits.T, strict=True):
        yield name, values[post]
        yield f"it {name}", values[parent]
    own = turns.people[post] == turns.people[parent]
    cases = (
        parent == turns.roots[post],
        parent == post - 1,
        own,
        (turns.people[parent] == turns.roots[post]) & ~own,
    )
    fit = sum(case * evidence.habits[post, habit] for habit, case in enumerate(cases))
    yield "fit", fit
    yield "lead in fit", pairs.lead(np.asarray(fit))
    yield "lead in being answered", pairs.lead(evidence.habits[parent, HABITS.index("is answered")] - own)


def _thread_mean(evidence: ReplyEvidence, values: Any) -> Any:
    """[posts] the mean over the post's thread."""
    turns = evidence.turns
    return np.bincount(turns.roots, values)[turns.roots] / (turns.ends - turns.roots)


FAMILIES: dict[str, Callable[[ReplyEvidence, Pairs], Columns]] = {
    "position": _position,
    "time": _time,
    "turn-taking": _turn_taking,
    "names": _names,
    "quotations": _quotations,
    "shared words": _shared_words,
    "manner": _manner,
    "word habits": _habits,
}
