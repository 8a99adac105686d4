"""Learn the labelled cues and the acts, and describe the lessons as if the model had not seen them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import vstack
from sklearn.linear_model import LogisticRegression

from threadseek.forum.arrays.jit import Bools, Float32s, Ints, offsets
from threadseek.forum.arrays.ragged import Values, owners
from threadseek.learning.ridge import out_of_fold
from threadseek.qa.features.acts import (
    ACT_NAMES,
    FOLLOWS_UP,
    LABELLED_CUES,
    REMARKS,
    ROLE_ACTS,
    act_inputs,
    read_cues,
    recognise_acts,
    role_members,
)
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.replies import Reception, as_rows, describe
from threadseek.qa.train.cues import fit_cue, fit_sentence_cue
from threadseek.qa.train.labelled import UNLABELLED, LabelledThreads, thread_lots

FOLDS = 5
MARK_DAMPING, ACT_DAMPING = 1.5, 0.7
ACT_REGULARISATION = 0.1


@dataclass(slots=True)
class Examples:
    """Replies as rows of features. The replies of one copy of a thread are consecutive."""

    names: list[str]
    rows: Float32s
    groups: Ints  # the copy of a thread
    folds: Ints
    intact: Bools  # false for a copy from which something was hidden
    accepted: Ints
    good: Ints
    right: Ints
    acts: Ints
    settles: Ints

    def where(self, chosen: Bools) -> "Examples":
        return Examples(self.names, *(getattr(self, name)[chosen] for name in self.__slots__[1:]))

    def column(self, name: str) -> Float32s:
        return self.rows[:, self.names.index(name)]


@dataclass(slots=True)
class CrossFit:
    cue_weights: Float32s  # [phrases, CUE_NAMES]
    act_weights: Float32s
    examples: Examples


def cross_fit(
    lessons: Sequence[LabelledThreads], evidence: Sequence[AnswerEvidence], unlabelled_cues: Float32s
) -> CrossFit:
    """The later stages learn from cues that were fitted without the post's thread, as new threads will be."""
    thread_folds = [thread_lots(lesson.batch, FOLDS, "fold") for lesson in lessons]
    folds = [lots[seen.turns.threads] for lots, seen in zip(thread_folds, evidence, strict=True)]
    targets = np.concatenate([_cue_targets(*pair) for pair in zip(lessons, evidence, strict=True)])
    rows = vstack([seen.reading.rows for seen in evidence], format="csr")
    sentences = vstack([seen.reading.sentence_rows for seen in evidence], format="csr")
    posts = owners(offsets(np.concatenate([np.diff(seen.reading.text_sentences) for seen in evidence])))
    told = np.hstack([_sentence_targets(*pair) for pair in zip(lessons, evidence, strict=True)])

    def fit_cues(allowed: Bools) -> Float32s:
        labelled = [
            fit_cue(
                rows, allowed & ~np.isnan(wanted), wanted, ACT_DAMPING if name in ACT_NAMES else MARK_DAMPING
            )
            for name, wanted in zip(LABELLED_CUES, targets.T, strict=True)
        ]
        labelled += [fit_sentence_cue(sentences, posts, np.where(allowed, said, UNLABELLED)) for said in told]
        return np.column_stack((unlabelled_cues, *labelled))

    without = [fit_cues(np.concatenate(folds) != fold) for fold in range(FOLDS)]
    cues = [
        np.choose(lots[:, None], [read_cues(seen.reading, weights) for weights in without])
        for seen, lots in zip(evidence, folds, strict=True)
    ]
    titles = [
        out_of_fold(seen.title_rows, lots, without) for seen, lots in zip(evidence, thread_folds, strict=True)
    ]
    act_weights = np.stack([_fit_acts(lessons, evidence, cues, titles, legible) for legible in (False, True)])

    parts, groups = [], 0
    for lesson, seen, cue, title, fold in zip(lessons, evidence, cues, titles, folds, strict=True):
        for copy in (seen, _impoverished(lesson, seen)):
            acts = recognise_acts(copy, act_inputs(copy, cue, title), act_weights)
            features = describe(copy, cue, acts, Reception.of(copy, acts))
            labels = (lesson.accepted, lesson.good, lesson.right, _acts(lesson, seen), lesson.settles)
            kept = seen.turns.is_reply & (np.max(labels, axis=0) != UNLABELLED)
            intact = np.full(len(kept), copy is seen)
            columns = (as_rows(features), seen.turns.threads + groups, fold, intact, *labels)
            parts.append([column[kept] for column in columns])
            groups += len(lesson.batch.threads)
    examples = Examples(list(features), *map(np.concatenate, zip(*parts, strict=True)))
    return CrossFit(fit_cues(np.ones(len(targets), bool)), act_weights, examples)


def _acts(lesson: LabelledThreads, evidence: AnswerEvidence) -> Ints:
    """The labels that fit the post's role. The asker's own aside counts as following up."""
    acts = np.where(evidence.turns.by_asker & (lesson.acts == REMARKS), FOLLOWS_UP, lesson.acts)
    fitting = np.zeros(len(acts), bool)
    for members, possible in zip(role_members(evidence.turns), ROLE_ACTS, strict=True):
        fitting |= members & (acts >= possible.start) & (acts < possible.stop)
    return np.where(fitting, acts, UNLABELLED)


def mark_targets(marks: Ints, evidence: AnswerEvidence) -> dict[str, tuple[Bools, Values]]:
    """For each cue that accepted marks teach: which posts teach it, and what it should say of them."""
    turns = evidence.turns
    _, others, askers = (members & (marks != UNLABELLED) for members in role_members(turns))
    accepted = marks == 1
    # An accepted post is measured against its rivals, or the cue would learn the words of short threads.
    rivals, found = (
        turns.each_thread(np.add, chosen.astype(np.int64)) for chosen in (others, others & accepted)
    )
    follows = np.isin(np.arange(len(marks)), turns.next_of(askers)[accepted])
    return {
        "accepted": (others & (rivals > 1), marks - found / np.maximum(rivals, 1)),
        "own_accepted": (askers, marks),
        "after_accepted": (askers & ~turns.by_asker[evidence.parents], accepted[evidence.parents] | follows),
    }


def _cue_targets(lesson: LabelledThreads, evidence: AnswerEvidence) -> Values:
    """[posts, LABELLED_CUES], NaN where a post says nothing about a cue."""
    acts = _acts(lesson, evidence)
    targets = mark_targets(lesson.accepted, evidence)
    for name, grades in (("good", lesson.good), ("right", lesson.right)):
        targets[name] = (grades != UNLABELLED, grades > 0)
    for possible in ROLE_ACTS:
        for act in range(possible.start, possible.stop):
            targets[ACT_NAMES[act]] = ((acts >= possible.start) & (acts < possible.stop), acts == act)
    lessons = (targets[name] for name in LABELLED_CUES)
    return np.column_stack([np.where(chosen, wanted, np.nan) for chosen, wanted in lessons])


def _sentence_targets(lesson: LabelledThreads, evidence: AnswerEvidence) -> Ints:
    """[SENTENCE_CUES, posts]. The asker's "works for me" settles the question, and another's does not."""
    _, others, askers = role_members(evidence.turns)
    return np.where((askers, askers, others), (lesson.settles, lesson.rejects, lesson.settles), UNLABELLED)


def _fit_acts(
    lessons: Sequence[LabelledThreads],
    evidence: Sequence[AnswerEvidence],
    cues: list[Float32s],
    titles: list[Float32s],
    legible: bool,
) -> Float32s:
    """A multinomial regression for each role, as [inputs, acts]."""
    copies = [replace(seen, legible=seen.legible & legible) for seen in evidence]
    inputs = np.concatenate([act_inputs(*parts) for parts in zip(copies, cues, titles, strict=True)])
    acts = np.concatenate([_acts(*pair) for pair in zip(lessons, evidence, strict=True)])
    weights = np.zeros((inputs.shape[1], len(ACT_NAMES)), np.float32)
    for possible in ROLE_ACTS:
        chosen = (acts >= possible.start) & (acts < possible.stop)
        means, scales = inputs[chosen].mean(axis=0), inputs[chosen].std(axis=0) + 0.01
        fitted = LogisticRegression(C=ACT_REGULARISATION, max_iter=300)
        fitted.fit((inputs[chosen] - means) / scales, acts[chosen])
        learned = fitted.classes_[-len(fitted.coef_) :]  # of two classes, only the second gets weights
        weights[:, learned] = (fitted.coef_ / scales).T
        weights[-1, learned] = fitted.intercept_ - fitted.coef_[:, :-1] @ (means / scales)[:-1]
    return weights


def _impoverished(lesson: LabelledThreads, evidence: AnswerEvidence) -> AnswerEvidence:
    """The threads as poorer sources would give them: flat, and some undated, foreign, or in a tiny forum."""

    def one_in(count: int, purpose: str) -> Bools:
        chosen: Bools = thread_lots(lesson.batch, count, purpose)[evidence.turns.threads] == 0
        return chosen

    return replace(
        evidence,
        parents=np.where(evidence.turns.is_reply, lesson.flat_trees.parents, evidence.turns.roots).astype(
            np.int64
        ),
        confidences=lesson.flat_trees.confidences,
        legible=evidence.legible & ~one_in(4, "foreign"),
        times=np.where(one_in(3, "undated"), np.nan, evidence.times),
        records=np.where(one_in(2, "tiny")[:, None], -1, evidence.records),
    )
