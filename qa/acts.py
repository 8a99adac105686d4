"""What a post does in its thread: asks, answers, asks back, says "me too", confirms, and so on."""

import numpy as np
from scipy.special import softmax

from forum.compiled import Bools, Float32s, Ints
from qa.evidence import Evidence
from qa.prose import QUESTIONS
from qa.roles import Roles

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
)
# and these from accepted marks, graded replies and labelled acts.
LABELLED_CUES = ("accepted", "own_accepted", "after_accepted", "good", *ACT_NAMES)
CUE_NAMES = UNLABELLED_CUES + LABELLED_CUES
TITLE_CUES = [CUE_NAMES.index(name) for name in ("announces", "by_regular", "opening")]


def role_members(roles: Roles) -> tuple[Bools, Bools, Bools]:
    return ~roles.is_reply, ~roles.by_asker, roles.by_asker & roles.is_reply


def act_inputs(evidence: Evidence, cues: Float32s, title_cues: Float32s) -> Float32s:
    roles = evidence.roles
    last = np.append(~roles.is_reply[1:], True)
    questions = evidence.prose.shapes[:, QUESTIONS] > 0
    title_asks = evidence.titles.shapes[:, QUESTIONS] > 0
    threads: Ints = roles.threads
    about_root = np.column_stack((title_cues[:, TITLE_CUES], title_asks))[threads] * ~roles.is_reply[:, None]
    return np.column_stack(
        (
            np.column_stack((cues, about_root[:, :-1])) * evidence.legible[:, None],
            about_root[:, -1],
            np.log1p(evidence.prose.shapes),
            questions,
            last,
            roles.next_of(roles.by_asker) < 0,
            roles.is_reply & ~np.roll(roles.by_asker, 1),
            np.ones(len(last)),
        )
    ).astype(np.float32)


def recognise_acts(evidence: Evidence, inputs: Float32s, weights: Float32s) -> Float32s:
    """[posts, acts + SECONDS] probabilities. `weights` is [2, inputs, acts]: illegible threads, and legible."""
    # Not a matrix product, whose rounding would depend on the batch's other threads.
    logits = np.einsum("pi,lia->lpa", inputs, weights)
    logits = np.where(evidence.legible[:, None], logits[1], logits[0])
    acts = np.zeros((len(logits), SECONDS + 1), np.float32)
    for members, possible in zip(role_members(evidence.roles), ROLE_ACTS, strict=True):
        acts[members, possible] = softmax(logits[members, possible], axis=1)
    as_asker = softmax(logits[:, ROLE_ACTS[2]], axis=1)
    acts[:, SECONDS] = as_asker[:, 0] * (1 - acts[:, ANSWERS] - acts[:, ASKS_BACK]) * ~evidence.roles.by_asker
    return acts
