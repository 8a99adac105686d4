"""Apply the answer model to every post of a batch."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from threadseek.forum.arrays.jit import Float32s, Floats
from threadseek.forum.batch import Batch
from threadseek.qa.features.acts import act_inputs, recognise_acts
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.replies import Features, Reception, as_rows, describe
from threadseek.qa.model import AnswerModel
from threadseek.qa.scoring import gate_inputs, weigh
from threadseek.recon.trees import Trees

ME_TOO_DISCOUNT = 0.8  # of the odds, when the post is surely one


@dataclass(slots=True)
class Prediction:
    evidence: AnswerEvidence
    reception: Reception
    features: Features
    rows: Float32s  # [replies, features]
    log_odds: Floats  # [posts] that the post answers the question; -inf for a root
    attempts: Floats  # [posts] the probability that it tries to, unlike a "me too" or a question back

    @classmethod
    def of(cls, batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel) -> "Prediction":
        evidence = AnswerEvidence.gather(batch, trees, authors, model.book, model.pairs)
        roles, replies = evidence.roles, evidence.roles.is_reply
        cues, title_cues = evidence.reading.rows @ model.cue_weights, evidence.title_rows @ model.cue_weights
        acts = recognise_acts(evidence, act_inputs(evidence, cues, title_cues), model.act_weights)
        reception = Reception.of(evidence, acts)
        features = describe(evidence, cues, acts, reception)
        rows = as_rows(features)[replies]
        log_odds, attempts = np.full(len(replies), -np.inf), np.zeros(len(replies))
        odds = model.scorer.log_odds(rows, roles.threads[replies])
        attempts[replies] = expit(weigh(gate_inputs(odds, features["offers"][replies]), model.scorer.gate))
        if model.adaptation:
            odds = model.adaptation.correct(odds, rows, evidence, reception)
        # The trees trust a first reply, since few in solved threads are a "me too".
        log_odds[replies] = odds + np.log1p(-ME_TOO_DISCOUNT * features["me_too"][replies] ** 4)
        return cls(evidence, reception, features, rows, log_odds, attempts)
