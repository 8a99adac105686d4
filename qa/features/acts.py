"""What a post does in its thread: asks, answers, asks back, says "me too", confirms, and so on."""

import numpy as np
from scipy.special import expit, softmax

from threadseek.forum.arrays.jit import Bools, Float32s
from threadseek.forum.structure import Turns
from threadseek.forum.text.prose import QUESTIONS
from threadseek.forum.thread import NO_POST
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import ASKED, JOINED
from threadseek.qa.features.phrases import Reading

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
LABELLED_CUES = ("accepted", "own_accepted", "after_accepted", "good", "right", *ACT_NAMES)
# One sentence can tell these, however much else the post says.
SENTENCE_CUES = ("settles", "rejects", "fixes")
SENTENCE_ODDS = -4.5  # in logs, that a sentence tells it before any of its phrases is weighed
CUE_NAMES = UNLABELLED_CUES + LABELLED_CUES + SENTENCE_CUES
TITLE_CUES = [CUE_NAMES.index(name) for name in ("announces", "by_regular", "opening", "root_draws_thanks")]
RESPONSE_CUES = [CUE_NAMES.index(name) for name in ("closing", "remarks", "answers")]
OUTRIGHT_ODDS = 4  # in logs; "it did not work" or "the error is gone" outweighs the phrases around it


def read_cues(reading: Reading, weights: Float32s) -> Float32s:
    """[texts, CUE_NAMES] from the weights [phrases, CUE_NAMES]."""
    cues: Float32s = reading.rows @ weights
    told = reading.sentence_rows @ weights[:, -len(SENTENCE_CUES) :] + SENTENCE_ODDS
    cues[:, -len(SENTENCE_CUES) :] = expit(np.logaddexp.reduceat(told, reading.text_sentences[:-1]))
    return cues


def role_members(turns: Turns) -> tuple[Bools, Bools, Bools]:
    return ~turns.is_reply, ~turns.by_asker, turns.by_asker & turns.is_reply


def act_inputs(evidence: AnswerEvidence, cues: Float32s, title_cues: Float32s) -> Float32s:
    """[posts, inputs] the post's cues and shape, a little of its context, and last the constant 1."""
    turns, shapes = evidence.turns, evidence.prose.shapes
    is_root, others = ~turns.is_reply, ~turns.by_asker
    responses = turns.next_of(others)
    audience = turns.each_thread(np.add, cues[:, RESPONSE_CUES] * others[:, None])
    audience /= turns.each_thread(np.add, others.astype(np.float32))[:, None] + 1
    worded = (
        cues,
        evidence.outcomes.said,
        cues[:, RESPONSE_CUES][responses] * (turns.by_asker & (responses != NO_POST))[:, None],
        np.column_stack((audience, title_cues[:, TITLE_CUES][turns.threads])) * is_root[:, None],
    )
    asked, joined = np.maximum(evidence.records.T[[ASKED, JOINED]], 0)
    wordless = (
        np.log1p(shapes),
        shapes[:, QUESTIONS] > 0,
        is_root & (evidence.titles.shapes[turns.threads, QUESTIONS] > 0),
        is_root * joined / (joined + asked + 5),
        turns.next_of(turns.is_reply) == NO_POST,
        turns.next_of(turns.by_asker) == NO_POST,
        turns.is_reply & np.roll(others, 1),
        np.ones(len(cues)),
    )
    return np.column_stack((np.column_stack(worded) * evidence.legible[:, None], *wordless)).astype(
        np.float32
    )


def recognise_acts(evidence: AnswerEvidence, inputs: Float32s, weights: Float32s) -> Float32s:
    """[posts, acts and SECONDS] probabilities. `weights` is [illegible or legible, inputs, acts]."""
    # Not a matrix product, whose rounding would depend on the batch's other threads.
    logits = np.einsum("pi,ia->pa", inputs, weights[1])
    logits[~evidence.legible] = np.einsum("pi,ia->pa", inputs[~evidence.legible], weights[0])
    logits[evidence.outcomes.failure & evidence.legible, FOLLOWS_UP] += OUTRIGHT_ODDS
    logits[evidence.outcomes.success & evidence.legible, THANKS : FOLLOWS_UP + 1] -= OUTRIGHT_ODDS
    acts = np.zeros((len(logits), SECONDS + 1), np.float32)
    for members, possible in zip(role_members(evidence.turns), ROLE_ACTS, strict=True):
        acts[members, possible] = softmax(logits[members, possible], axis=1)
    as_asker = softmax(logits[:, ROLE_ACTS[2]], axis=1)
    acts[:, SECONDS] = as_asker[:, 0] * (1 - acts[:, ANSWERS] - acts[:, ASKS_BACK]) * ~evidence.turns.by_asker
    return acts
