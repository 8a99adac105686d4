"""Apply the answer model to every post of a batch."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from threadseek.forum.arrays.jit import Float32s, Floats
from threadseek.forum.arrays.ragged import starts_of
from threadseek.forum.batch import Batch
from threadseek.qa.features.acts import act_inputs, read_cues, recognise_acts
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.replies import Features, Reception, as_rows, describe, of_post
from threadseek.qa.model import AnswerModel
from threadseek.qa.scoring import head_odds, thread_rows
from threadseek.recon.trees import Trees

ME_TOO_DISCOUNT = 0.8  # of the odds, when the post is surely one
CORRECTION = 1.5  # in log odds
GIVEN_UP = 0.65  # the least openness when the asker last told of failure, and no reply is likely right
WEEK_MINUTES = 7 * 24 * 60


@dataclass(slots=True)
class Prediction:
    evidence: AnswerEvidence
    reception: Reception
    features: Features
    rows: Float32s  # [replies, features]
    log_odds: Floats  # [posts] that the post answers the question; -inf for a root
    fitness: Floats  # [posts] the chance that it would rightly be shown as the answer
    settling: Floats  # [posts] the chance that it tells that the question is settled
    openness: Floats  # [posts] the chance that nothing in its thread answers the question

    @classmethod
    def of(cls, batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel) -> "Prediction":
        evidence = AnswerEvidence.gather(batch, trees, authors, model.book)
        turns, replies = evidence.turns, evidence.turns.is_reply
        cues = read_cues(evidence.reading, model.cue_weights)
        title_cues = evidence.title_rows @ model.cue_weights
        acts = recognise_acts(evidence, act_inputs(evidence, cues, title_cues), model.act_weights)
        reception = Reception.of(evidence, acts)
        features = describe(evidence, cues, acts, reception)
        rows = as_rows(features)[replies]
        log_odds, (fitness, settling) = np.full(len(replies), -np.inf), np.zeros((2, len(replies)))
        scorer, threads, openness = model.scorer, turns.threads[replies], np.full(len(batch.threads), np.inf)
        odds, starts = scorer.log_odds(rows, threads), starts_of(threads)
        heads = [
            head_odds(head, rows, odds, turns.by_asker[replies]) for head in (scorer.fitness, scorer.settling)
        ]
        fitness[replies], settling[replies] = expit(heads)
        summaries = thread_rows(rows, model.feature_names, [*heads, odds], starts)
        openness[threads[starts[:-1]]] = scorer.open_odds(summaries)
        if model.adaptation:
            odds = model.adaptation.correct(odds, rows, evidence, reception)
        # The trees trust a first reply, since few in solved threads are a "me too".
        log_odds[replies] = odds + np.log1p(-ME_TOO_DISCOUNT * features["me_too"][replies] ** 4)
        prediction = cls(
            evidence, reception, features, rows, log_odds, fitness, settling, expit(openness[turns.threads])
        )
        prediction._heed_the_asker()
        return prediction

    def _heed_the_asker(self) -> None:
        """Later questions and outright words are rare in the labels, so the fits underrate them."""
        turns, features, failure = self.evidence.turns, self.features, self.evidence.outcomes.failure
        later, offers = features["later_exchange"], features["offers"] > 0.5
        ignored = later & ~features["reaction"] & ~features["naming"]
        elsewhere = ignored & turns.each_thread(np.maximum, offers & ~later)
        # In a lively chat, an answer under someone's aside is often meant for the first question too.
        apart = (features["later_exchange.delay"] > np.log1p(WEEK_MINUTES)) | (
            features["seconder.seconds"] > 0.5
        )
        self.settling = expit(logit(self.settling) + CORRECTION * features["success.solved"])
        self.settling *= ~(elsewhere | failure)
        rejected = of_post(failure, self.reception.reactions) > 0
        self.fitness = np.maximum(self.fitness, expit(self.log_odds)) * ~(rejected | (elsewhere & apart))
        stuck = failure & turns.by_asker & (features["after.worked"] == 0)
        given_up = turns.each_thread(np.maximum, stuck) & ~turns.each_thread(np.maximum, self.fitness >= 0.5)
        self.openness = np.maximum(self.openness, GIVEN_UP * given_up)
