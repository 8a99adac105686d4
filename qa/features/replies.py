"""Describe each reply by what it says, who wrote it, and how the rest of the thread received it."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Ints, compiled
from threadseek.forum.arrays.ragged import Values
from threadseek.forum.structure import Turns
from threadseek.forum.text.prose import SHAPE_NAMES
from threadseek.forum.thread import NO_POST
from threadseek.qa.baselines import structure_scores
from threadseek.qa.exchanges import find_questions
from threadseek.qa.features.acts import ACT_NAMES, ANSWERS, CONFIRMS, CUE_NAMES, ME_TOO, SECONDS, SOLVES
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import ANSWERED_BACK, ASKED, JOINED, LAST_WORD, REPLIED
from threadseek.qa.features.outcomes import OUTCOME_NAMES
from threadseek.qa.features.overlap import CONTENT, ECHO_NAMES, word_overlap

Features = dict[str, Values]

# What is worth knowing of a neighbouring post, and worth comparing with the thread's other replies.
OF_A_REACTION = (
    "confirms", "thanks", "follows_up", "solves", "cue.closing", "cue.after_accepted", "words", "questions",
    "says.worked", "says.failed", "cue.settles", "cue.rejects",
)  # fmt: skip
OF_A_NEIGHBOUR = ("answers", "asks_back", "confirms", "cue.closing", "cue.good", "me_too")
COMPARED = (
    "words", "offers", "cue.accepted", "cue.good", "cue.right", "cue.earns_closing", "similarity",
    "echo.question", "echo.credited", "author.joined", "reaction.confirms", "reaction.cue.after_accepted",
    "credit", "satisfied", "code", "echo.new",
)  # fmt: skip


@dataclass(slots=True)
class Reception:
    """Who responded to each post, and to what. All are [posts], and NO_POST where nobody did."""

    reactions: Ints  # the asker's most satisfied reply to it
    namings: Ints  # the asker's most satisfied post that names its author
    next_asker: Ints  # the asker's next post in time
    seconders: Ints  # the most approving reply to it by a third person
    questions: Ints  # the asking post that it is about: the root or a later one, which is its own

    @classmethod
    def of(cls, evidence: AnswerEvidence, acts: Float32s) -> "Reception":
        turns, parents = evidence.turns, evidence.parents
        from_asker = turns.by_asker & turns.is_reply
        naming, named = evidence.addressees
        namings = np.full(len(parents), NO_POST)
        order = np.argsort(acts[naming, CONFIRMS], kind="stable")
        order = order[from_asker[naming[order]]]
        namings[named[order]] = naming[order]
        third_person = ~turns.by_asker & (turns.people != turns.people[parents])
        return cls(
            turns.best_of(parents, acts[:, CONFIRMS], from_asker),
            namings,
            turns.next_of(from_asker),
            turns.best_of(parents, acts[:, SECONDS], third_person),
            find_questions(parents, turns.roots, turns.people, acts[:, ME_TOO] > 0.5),
        )


def describe(evidence: AnswerEvidence, cues: Float32s, acts: Float32s, reception: Reception) -> Features:
    """Each value is [posts]. A fact that does not apply or is not known is 0 or negative, never NaN."""
    own = _wording(evidence, cues, acts) | _position(evidence) | _author(evidence)
    features = own | _received(evidence, own, reception) | _progress(evidence, own, reception)
    turns = evidence.turns
    for name in COMPARED:
        values = features[name]
        features[f"{name}.behind"] = values - turns.each_thread(
            np.maximum, np.where(turns.is_reply, values, -9)
        )
    return features


def as_rows(features: Features) -> Float32s:
    return np.ascontiguousarray(np.array(list(features.values()), np.float32).T)


def _wording(evidence: AnswerEvidence, cues: Float32s, acts: Float32s) -> Features:
    turns = evidence.turns
    satisfied = acts[:, CONFIRMS] + acts[:, SOLVES]
    echoed = word_overlap(turns, evidence.prose, evidence.titles, evidence.reading.rarities, satisfied)
    features: Features = dict(zip(SHAPE_NAMES, np.log1p(evidence.prose.shapes.T), strict=True))
    features |= dict(zip((*ACT_NAMES[ANSWERS:], "seconds"), acts.T[ANSWERS:], strict=True))
    features |= {f"cue.{name}": cue * evidence.legible for name, cue in zip(CUE_NAMES, cues.T, strict=True)}
    features["cue.rejects"] = features["cue.rejects"] * ~evidence.outcomes.success
    for name, said in zip(OUTCOME_NAMES, evidence.outcomes.said.T, strict=True):
        features[f"says.{name}"] = said & evidence.legible
    for name, sums in zip(ECHO_NAMES, echoed.T, strict=True):
        features[f"echo.{name}"] = np.log1p(sums)
        if name != "content":
            features[f"echo.{name}.share"] = sums / (echoed[:, CONTENT] + 1)
    return features | {
        "offers": acts[:, ANSWERS] + acts[:, SOLVES],
        "satisfied": satisfied,
        "legible": evidence.legible,
        "similarity": evidence.similarities,
        "question.words": features["words"][turns.roots],
        "question.asks": acts[turns.roots, 0],
    }


def _position(evidence: AnswerEvidence) -> Features:
    turns, parents = evidence.turns, evidence.parents
    posts = np.arange(len(parents))
    from_asker, helping = turns.by_asker & turns.is_reply, ~turns.by_asker
    asker_before, helpers_before = turns.count_so_far(from_asker), turns.count_so_far(helping)
    replies = turns.each_thread(np.maximum, posts) - turns.roots
    counts = {
        "place": posts - turns.roots,
        "later": turns.roots + replies - posts,
        "replies": replies,
        "asker_before": asker_before,
        "asker_later": turns.each_thread(np.maximum, asker_before) - asker_before,
        "helpers_before": helpers_before,
        "helpers_later": turns.each_thread(np.maximum, helpers_before) - helpers_before,
        "voices": turns.each_thread(np.add, (turns.people == posts).astype(np.int64)),
        "children": np.bincount(parents[turns.is_reply], minlength=len(posts)),
        "equation_10": structure_scores(turns, parents),
    }
    return {name: np.log1p(count) for name, count in counts.items()} | {
        "by_asker": turns.by_asker,
        "first_reply": posts - turns.roots == 1,
        "to_question": parents == turns.roots,
        "to_asker": turns.by_asker[parents],
        "to_self": turns.people[parents] == turns.people,
        "after_self": np.roll(turns.people, 1) == turns.people,
        "before_self": np.append(turns.people[1:], NO_POST) == turns.people,
        "delay": _log_minutes(evidence.times - evidence.times[turns.roots]),
        "pause": _log_minutes(np.diff(evidence.times, prepend=np.nan) * turns.is_reply),
    }


def _author(evidence: AnswerEvidence) -> Features:
    turns, records = evidence.turns, evidence.records
    posts = np.arange(len(records))
    known = records[:, JOINED] >= 0
    asked, joined, replied = np.maximum(records.T[[ASKED, JOINED, REPLIED]], 0)
    forum_wide = {
        "author.joined": np.log1p(joined),
        "author.asked": np.log1p(asked),
        "author.helping": (joined + 1) / (joined + asked + 2),
        "author.answered_back": (records[:, ANSWERED_BACK] + 2) / (replied + 5),
        "author.last_word": (records[:, LAST_WORD] + 2) / (replied + 5),
        "author.persistence": (replied + 4) / (joined + 3),
    }
    naming, named = evidence.addressees
    return {name: np.where(known, values, -1) for name, values in forum_wide.items()} | {
        "voice.posts": np.log1p(np.bincount(turns.people)[turns.people]) * ~turns.by_asker,
        "voice.first": turns.people == posts,
        "voice.last": turns.best_of(turns.people, posts, turns.is_reply)[turns.people] == posts,
        "names_others": np.bincount(naming, minlength=len(posts)) > 0,
        "named": np.bincount(named, minlength=len(posts)) > 0,
    }


def _received(evidence: AnswerEvidence, own: Features, reception: Reception) -> Features:
    turns = evidence.turns
    posts = np.arange(len(turns.roots))
    neighbours = {
        "reaction": (reception.reactions, OF_A_REACTION),
        "naming": (reception.namings, ("confirms", "thanks", "follows_up", "says.failed")),
        "next_asker": (reception.next_asker, OF_A_REACTION),
        "seconder": (reception.seconders, ("seconds", "cue.closing", "answers", "me_too", "says.worked")),
        "next": (turns.next_of(turns.is_reply), OF_A_NEIGHBOUR),
        "parent": (np.where(turns.is_reply[evidence.parents], evidence.parents, NO_POST), OF_A_NEIGHBOUR),
    }
    features: Features = {}
    for relation, (others, names) in neighbours.items():
        features[relation] = others != NO_POST
        features |= {f"{relation}.{name}": of_post(own[name], others) for name in names}
    elsewhere = reception.questions != turns.roots
    return features | {
        "later_exchange": elsewhere,
        "later_exchange.sureness": elsewhere * own["me_too"][reception.questions],
        "later_exchange.delay": elsewhere * own["delay"][reception.questions],
        "reaction.confidence": of_post(evidence.confidences, reception.reactions),
        "next_asker.distance": np.log1p(np.maximum(reception.next_asker - posts, 0)),
        "next_asker.pause": _log_minutes(of_post(evidence.times, reception.next_asker) - evidence.times),
        "next_asker.elsewhere": features["next_asker"] & (evidence.parents[reception.next_asker] != posts),
    }


def _progress(evidence: AnswerEvidence, own: Features, reception: Reception) -> Features:
    """Where the post stands between the problem and its resolution."""
    turns = evidence.turns
    features: Features = {}
    passing = {
        name: own[name] for name in ("confirms", "solves", "follows_up", "answers", "thanks", "me_too")
    }
    passing |= {name: own[f"says.{name}"] & turns.by_asker for name in ("worked", "failed")}
    for name, values in (passing | {"fixed": own["says.fixed"]}).items():
        maxima = _running_maxima(values.astype(np.float32), turns.threads)
        features[f"before.{name}"], features[f"after.{name}"] = maxima
    # Each of the asker's confirmations is shared among the answers since the asker last wrote.
    turn = np.where(reception.next_asker == NO_POST, turns.roots, reception.next_asker)
    rivals = np.bincount(turn, own["answers"])[turn]
    turn_share = own["answers"] / (rivals + 0.1)
    named_or_replied = np.maximum(
        *(of_post(own["confirms"], to) for to in (reception.reactions, reception.namings))
    )
    credit = (named_or_replied + turn_share * of_post(own["confirms"], reception.next_asker)) / 2
    voice_credit = np.zeros(len(credit))
    np.maximum.at(voice_credit, turns.people, credit)
    depths, sizes, below = _branches(evidence.parents, own["satisfied"].astype(np.float32))
    return features | {
        **_success(turns, own, reception, features["after.failed"] > 0, features["before.answers"]),
        "depth": np.log1p(depths),
        "branch.size": np.log1p(sizes),
        "branch.satisfied": below,
        "parent.confidence": evidence.confidences * (depths > 1),
        "turn_share": turn_share,
        "answer_share": own["offers"] / (turns.each_thread(np.add, own["offers"]) + 0.1),
        "credit": credit * own["answers"],
        "voice.credit": voice_credit[turns.people],
        "last_asker.satisfied": of_post(own["satisfied"], last_of_asker(turns)),
    }


def _success(
    turns: Turns, own: Features, reception: Reception, fails_later: Bools, advised: Values
) -> Features:
    """Words of success count by who says them, and only while nobody takes them back."""
    clear = ~own["says.failed"] & ~fails_later
    worked = (own["says.worked"] | own["says.found"]) & clear
    others = ~turns.by_asker & (reception.questions == turns.roots)
    return {
        "success.asker": worked & turns.by_asker,
        "success.solved": own["says.solved"] & clear & turns.by_asker,
        "success.advised": worked * turns.by_asker * advised,
        "success.partly.advised": own["says.partly"] * clear * turns.by_asker * advised,
        "success.last_word": worked & (last_of_asker(turns) == np.arange(len(turns))),
        "success.seconded": worked * others * own["seconds"],
        "success.fixed": (own["says.fixed"] | own["says.worked"]) & clear & others,
        "success.fixed.last": own["says.fixed"] & clear & others & (turns.next_own == NO_POST),
        "success.unsaid": own["satisfied"] * ~(own["says.worked"] | own["says.found"] | own["says.partly"]),
    }


def last_of_asker(turns: Turns) -> Ints:
    posts = np.arange(len(turns.roots))
    return turns.each_thread(np.maximum, np.where(turns.by_asker & turns.is_reply, posts, NO_POST))


def of_post(values: Values, posts: Ints) -> Values:
    return np.where(posts == NO_POST, 0, values[posts])


def _log_minutes(seconds: Floats) -> Floats:
    return np.where(seconds >= 0, np.log1p(np.abs(seconds) / 60), -1)


@compiled
def _branches(parents: Ints, values: Float32s) -> tuple[Float32s, Float32s, Float32s]:
    """Each post's depth, how many posts are under it, and the highest value among those."""
    depths, sizes, maxima = np.zeros((3, len(parents)), np.float32)
    for post in range(len(parents)):
        if parents[post] != post:
            depths[post] = depths[parents[post]] + 1
    for post in range(len(parents) - 1, -1, -1):
        parent = parents[post]
        if parent != post:
            sizes[parent] += sizes[post] + 1
            maxima[parent] = max(maxima[parent], maxima[post], values[post])
    return depths, sizes, maxima


@compiled
def _running_maxima(values: Float32s, threads: Ints) -> tuple[Float32s, Float32s]:
    """The highest value among the thread's earlier posts, and among its later ones."""
    before, after = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    for post in range(1, len(values)):
        if threads[post] == threads[post - 1]:
            before[post] = max(before[post - 1], values[post - 1])
        back = len(values) - 1 - post
        if threads[back] == threads[back + 1]:
            after[back] = max(after[back + 1], values[back + 1])
    return before, after
