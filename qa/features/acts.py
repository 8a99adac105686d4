"""What a post does in its thread: asks, answers, asks back, says "me too", confirms, and so on."""

import numpy as np
from scipy.special import softmax

from threadseek.forum.arrays.jit import Bools, Float32s
from threadseek.forum.text.prose import QUESTIONS
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import ASKED, JOINED
from threadseek.qa.features.roles import Roles
from threadseek.qa.verdicts import NO_POST

ACT_NAMES = (
    "asks", "announces",
    "answers", "asks_back", "me_too", "remarks",
    "confirms", "thanks", "follows_up", "solves",
)  # fmt: skip
ASKS, ANNOUNCES, ANSWERS, ASKS_BACK, ME_TOO, REMARKS, CONFIRMS, THANKS, FOLLOWS_UP, SOLVES = range(10)
SECONDS = 10  # besides these: a third person writes what would, from the asker, confirm an answer
# What a root, another member's reply and the asker's own reply can do.
ROLE_ACTS = (slice(ASKS, ANSWERS), slice(ANSWERS, CONFIRMS), slice(CONFIRMS, SOLVES + 1))

# A cue is a weighted sum of a post's phrases. These are learned from how unlabelled threads unfold,
UNLABELLED_CUES = (
    "helper",
    "closing",
    "asker_voice",
    "opening",
    "late",
    "earns_closing",
    "self_closing",
    "by_regular",
    "root_draws_thanks",
    "asker_draws_thanks",
)
# and these from accepted marks, graded replies and labelled acts.
LABELLED_CUES = ("accepted", "own_accepted", "after_accepted", "good", *ACT_NAMES)
CUE_NAMES = UNLABELLED_CUES + LABELLED_CUES
TITLE_CUES = [CUE_NAMES.index(name) for name in ("announces", "by_regular", "opening", "root_draws_thanks")]
RESPONSE_CUES = [CUE_NAMES.index(name) for name in ("closing", "remarks", "answers")]


def role_members(roles: Roles) -> tuple[Bools, Bools, Bools]:
    return ~roles.is_reply, ~roles.by_asker, roles.by_asker & roles.is_reply


def act_inputs(evidence: AnswerEvidence, cues: Float32s, title_cues: Float32s) -> Float32s:
    """[posts, inputs] the post's cues and shape, a little of its context, and last the constant 1."""
    roles, shapes = evidence.roles, evidence.prose.shapes
    is_root, others = ~roles.is_reply, ~roles.by_asker
    responses = roles.next_of(others)
    audience = roles.each_thread(np.add, cues[:, RESPONSE_CUES] * others[:, None])
    audience /= roles.each_thread(np.add, others.astype(np.float32))[:, None] + 1
    worded = (
        cues,
        cues[:, RESPONSE_CUES][responses] * (roles.by_asker & (responses != NO_POST))[:, None],
        np.column_stack((audience, title_cues[:, TITLE_CUES][roles.threads])) * is_root[:, None],
    )
    asked, joined = np.maximum(evidence.records.T[[ASKED, JOINED]], 0)
    wordless = (
        np.log1p(shapes),
        shapes[:, QUESTIONS] > 0,
        is_root & (evidence.titles.shapes[roles.threads, QUESTIONS] > 0),
        is_root * joined / (joined + asked + 5),
        roles.next_of(roles.is_reply) == NO_POST,
        roles.next_of(roles.by_asker) == NO_POST,
        roles.is_reply & np.roll(others, 1),
        np.ones(len(cues)),
    )
    return np.column_stack((np.column_stack(worded) * evidence.legible[:, None], *wordless)).astype(
        np.float32
    )


def recognise_acts(evidence: AnswerEvidence, inputs: Float32s, weights: Float32s) -> Float32s:
    """[posts, acts and SECONDS] probabilities. `weights` is [illegible or legible, inputs, acts]."""
    # Not a matrix product, whose rounding would depend on the batch's other threads.
    logits = np.einsum("pi,lia->lpa", inputs, weights)
    logits = np.where(evidence.legible[:, None], logits[1], logits[0])
    acts = np.zeros((len(logits), SECONDS + 1), np.float32)
    for members, possible in zip(role_members(evidence.roles), ROLE_ACTS, strict=True):
        acts[members, possible] = softmax(logits[members, possible], axis=1)
    as_asker = softmax(logits[:, ROLE_ACTS[2]], axis=1)
    acts[:, SECONDS] = as_asker[:, 0] * (1 - acts[:, ANSWERS] - acts[:, ASKS_BACK]) * ~evidence.roles.by_asker
    return acts
