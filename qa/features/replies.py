"""Describe each reply by what it says, who wrote it, and how the rest of the thread received it."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Floats, Ints, compiled
from threadseek.forum.text.prose import SHAPE_NAMES
from threadseek.qa.baselines import structure_scores
from threadseek.qa.features.acts import ACT_NAMES, ANSWERS, CONFIRMS, CUE_NAMES, SECONDS, SOLVES
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import ANSWERED_BACK, ASKED, JOINED, LAST_WORD, REPLIED
from threadseek.qa.features.overlap import CONTENT, ECHO_NAMES, word_overlap
from threadseek.qa.features.roles import Roles, Values
from threadseek.qa.verdicts import NO_POST

Features = dict[str, Values]

# What is worth knowing of a neighbouring post, and worth comparing with the thread's other replies.
OF_A_REACTION = ("confirms", "thanks", "follows_up", "solves", "cue.closing", "cue.after_accepted", "words")
OF_A_NEIGHBOUR = ("answers", "asks_back", "confirms", "cue.closing", "cue.good")
COMPARED = (
    "words", "offers", "cue.accepted", "cue.good", "cue.earns_closing", "similarity", "echo.question",
    "echo.credited", "author.joined", "reaction.confirms", "reaction.cue.after_accepted", "credit",
)  # fmt: skip


@dataclass(slots=True)
class Reception:
    """Who responded to each post. All are [posts], and NO_POST where nobody did."""

    reactions: Ints  # the asker's most satisfied reply to it
    namings: Ints  # the asker's most satisfied post that names its author
    next_asker: Ints  # the asker's next post in time
    seconders: Ints  # the most approving reply to it by a third person

    @classmethod
    def of(cls, evidence: AnswerEvidence, acts: Float32s) -> "Reception":
        roles, parents = evidence.roles, evidence.parents
        from_asker = roles.by_asker & roles.is_reply
        naming, named = evidence.addressees
        namings = np.full(len(parents), NO_POST)
        order = np.argsort(acts[naming, CONFIRMS], kind="stable")
        order = order[from_asker[naming[order]]]
        namings[named[order]] = naming[order]
        third_person = ~roles.by_asker & (roles.voices != roles.voices[parents])
        return cls(
            roles.best_of(parents, acts[:, CONFIRMS], from_asker),
            namings,
            roles.next_of(from_asker),
            roles.best_of(parents, acts[:, SECONDS], third_person),
        )


def describe(evidence: AnswerEvidence, cues: Float32s, acts: Float32s, reception: Reception) -> Features:
    """Each value is [posts]. A fact that does not apply or is not known is 0 or negative, never NaN."""
    own = _wording(evidence, cues, acts) | _position(evidence) | _author(evidence)
    features = own | _received(evidence, own, reception) | _progress(evidence, own, reception)
    roles = evidence.roles
    for name in COMPARED:
        values = features[name]
        features[f"{name}.behind"] = values - roles.each_thread(
            np.maximum, np.where(roles.is_reply, values, -9)
        )
    return features


def as_rows(features: Features) -> Float32s:
    return np.ascontiguousarray(np.array(list(features.values()), np.float32).T)


def _wording(evidence: AnswerEvidence, cues: Float32s, acts: Float32s) -> Features:
    roles = evidence.roles
    satisfied = acts[:, CONFIRMS] + acts[:, SOLVES]
    echoed = word_overlap(roles, evidence.prose, evidence.titles, evidence.reading.rarities, satisfied)
    features: Features = dict(zip(SHAPE_NAMES, np.log1p(evidence.prose.shapes.T), strict=True))
    features |= dict(zip((*ACT_NAMES[ANSWERS:], "seconds"), acts.T[ANSWERS:], strict=True))
    features |= {f"cue.{name}": cue * evidence.legible for name, cue in zip(CUE_NAMES, cues.T, strict=True)}
    for name, sums in zip(ECHO_NAMES, echoed.T, strict=True):
        features[f"echo.{name}"] = np.log1p(sums)
        if name != "content":
            features[f"echo.{name}.share"] = sums / (echoed[:, CONTENT] + 1)
    return features | {
        "offers": acts[:, ANSWERS] + acts[:, SOLVES],
        "satisfied": satisfied,
        "legible": evidence.legible,
        "similarity": evidence.similarities,
        "content_relevance": evidence.relevances[:, 0],
        "functional_relevance": evidence.relevances[:, 1],
        "question.words": features["words"][roles.roots],
        "question.asks": acts[roles.roots, 0],
    }


def _position(evidence: AnswerEvidence) -> Features:
    roles, parents = evidence.roles, evidence.parents
    posts = np.arange(len(parents))
    from_asker, helping = roles.by_asker & roles.is_reply, ~roles.by_asker
    asker_before, helpers_before = roles.count_so_far(from_asker), roles.count_so_far(helping)
    replies = roles.each_thread(np.maximum, posts) - roles.roots
    counts = {
        "place": posts - roles.roots,
        "later": roles.roots + replies - posts,
        "replies": replies,
        "asker_before": asker_before,
        "asker_later": roles.each_thread(np.maximum, asker_before) - asker_before,
        "helpers_before": helpers_before,
        "helpers_later": roles.each_thread(np.maximum, helpers_before) - helpers_before,
        "voices": roles.each_thread(np.add, (roles.voices == posts).astype(np.int64)),
        "children": np.bincount(parents[roles.is_reply], minlength=len(posts)),
        "equation_10": structure_scores(roles, parents),
    }
    return {name: np.log1p(count) for name, count in counts.items()} | {
        "by_asker": roles.by_asker,
        "first_reply": posts - roles.roots == 1,
        "to_question": parents == roles.roots,
        "to_asker": roles.by_asker[parents],
        "to_self": roles.voices[parents] == roles.voices,
        "after_self": np.roll(roles.voices, 1) == roles.voices,
        "before_self": np.append(roles.voices[1:], NO_POST) == roles.voices,
        "delay": _log_minutes(evidence.times - evidence.times[roles.roots]),
        "pause": _log_minutes(np.diff(evidence.times, prepend=np.nan) * roles.is_reply),
    }


def _author(evidence: AnswerEvidence) -> Features:
    roles, records = evidence.roles, evidence.records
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
        "voice.posts": np.log1p(np.bincount(roles.voices)[roles.voices]) * ~roles.by_asker,
        "voice.first": roles.voices == posts,
        "voice.last": roles.best_of(roles.voices, posts, roles.is_reply)[roles.voices] == posts,
        "names_others": np.bincount(naming, minlength=len(posts)) > 0,
        "named": np.bincount(named, minlength=len(posts)) > 0,
    }


def _received(evidence: AnswerEvidence, own: Features, reception: Reception) -> Features:
    roles = evidence.roles
    posts = np.arange(len(roles.roots))
    neighbours = {
        "reaction": (reception.reactions, OF_A_REACTION),
        "naming": (reception.namings, ("confirms", "thanks", "follows_up")),
        "next_asker": (reception.next_asker, OF_A_REACTION),
        "seconder": (reception.seconders, ("seconds", "cue.closing", "answers", "me_too")),
        "next": (roles.next_of(roles.is_reply), OF_A_NEIGHBOUR),
        "parent": (np.where(roles.is_reply[evidence.parents], evidence.parents, NO_POST), OF_A_NEIGHBOUR),
    }
    features: Features = {}
    for relation, (others, names) in neighbours.items():
        features[relation] = others != NO_POST
        features |= {f"{relation}.{name}": of_post(own[name], others) for name in names}
    return features | {
        "reaction.confidence": of_post(evidence.confidences, reception.reactions),
        "next_asker.distance": np.log1p(np.maximum(reception.next_asker - posts, 0)),
        "next_asker.pause": _log_minutes(of_post(evidence.times, reception.next_asker) - evidence.times),
        "next_asker.elsewhere": features["next_asker"] & (evidence.parents[reception.next_asker] != posts),
    }


def _progress(evidence: AnswerEvidence, own: Features, reception: Reception) -> Features:
    """Where the post stands between the problem and its resolution."""
    roles = evidence.roles
    features: Features = {}
    for name in ("confirms", "solves", "follows_up", "answers", "thanks"):
        values = own[name].astype(np.float32)
        features[f"before.{name}"], features[f"after.{name}"] = _running_maxima(values, roles.threads)
    # Each of the asker's confirmations is shared among the answers since the asker last wrote.
    turn = np.where(reception.next_asker == NO_POST, roles.roots, reception.next_asker)
    rivals = np.bincount(turn, own["answers"])[turn]
    turn_share = own["answers"] / (rivals + 0.1)
    named_or_replied = np.maximum(
        *(of_post(own["confirms"], to) for to in (reception.reactions, reception.namings))
    )
    credit = (named_or_replied + turn_share * of_post(own["confirms"], reception.next_asker)) / 2
    voice_credit = np.zeros(len(credit))
    np.maximum.at(voice_credit, roles.voices, credit)
    return features | {
        "turn_share": turn_share,
        "answer_share": own["offers"] / (roles.each_thread(np.add, own["offers"]) + 0.1),
        "credit": credit * own["answers"],
        "voice.credit": voice_credit[roles.voices],
        "last_asker.satisfied": of_post(own["satisfied"], last_of_asker(roles)),
    }


def last_of_asker(roles: Roles) -> Ints:
    posts = np.arange(len(roles.roots))
    return roles.each_thread(np.maximum, np.where(roles.by_asker & roles.is_reply, posts, NO_POST))


def of_post(values: Values, posts: Ints) -> Values:
    return np.where(posts == NO_POST, 0, values[posts])


def _log_minutes(seconds: Floats) -> Floats:
    return np.where(seconds >= 0, np.log1p(np.abs(seconds) / 60), -1)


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
