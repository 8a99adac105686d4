"""Fit every reply model from scratch, on forums whose parents are at least partly recorded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s
from threadseek.forum.batch import Batch, analyse, batches
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import progress
from threadseek.forum.thread import NO_POST, Thread
from threadseek.learning.model_file import Seen
from threadseek.learning.ridge import fit_ridge, out_of_fold
from threadseek.learning.softmax import Choices
from threadseek.learning.splits import lot, sample, split
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.lexicon import Lexicon, observed_habits
from threadseek.recon.model import ReplyModel
from threadseek.recon.ranker.crf import DEFAULT_FEATURES, DefaultModel
from threadseek.recon.ranker.edges import cell_rows
from threadseek.recon.ranker.shortlist import Shortlist, open_rows, shortlist
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.baselines import LinearModels
from threadseek.recon.threadcrf.model import Example, allowed_rows, fit_weights
from threadseek.recon.train.ablations import (
    as_chat,
    with_dates_only,
    without_authors,
    without_quotations,
    without_times,
)
from threadseek.recon.train.joint import TrainingField, fit_edges

MIN_THREADS = 100
LINEAR_POSTS = 2_500  # of each forum; 13 weights need no more
HABIT_FOLDS, HABIT_PENALTY = 3, 25.0
REMOVALS = (without_times, with_dates_only, without_authors, as_chat, as_chat, as_chat, as_chat)
REMOVAL_SHARE = 1 / 60  # of threads, for each entry above
MIN_QUOTING_SHARE = 0.2  # of posts; below it a copy without quotations would teach nothing new
HELD_OUT_SHARE = 0.08
MIN_CHOICES = 30  # posts; with fewer no tree could split
TREE_OPTIONS: dict[str, Any] = {
    "max_bin": 63,
    "num_leaves": 40,
    "feature_fraction": 0.15,
    "min_data_in_leaf": 40,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 50.0,
    "force_col_wise": True,
}


@dataclass(frozen=True, slots=True)
class Effort:
    posts: int = 40_000  # of each forum
    first_rounds: int = 60
    second_rounds: int = 900
    learning_rate: float = 0.06
    edge_steps: int = 8


FULL = Effort()


@dataclass(slots=True)
class Lesson:
    forum: int
    evidence: ReplyEvidence
    truth: Int32s  # [posts] or NO_POST
    batch: Batch | None  # kept only where the lesson is held out from the trees, for the CRF's weights

    def confirms(self, pairs: Pairs) -> Bools:
        return np.asarray(pairs.earlier == self.truth[pairs.later])


def teaches(thread: Thread) -> bool:
    """Whether a post that had a choice of parents has a recorded one."""
    return any(parent != NO_POST for parent in thread.stored_parents[2:])


def train(
    sources: Iterable[Iterable[Thread]], language: str, effort: Effort = FULL
) -> tuple[ReplyModel, Seen]:
    forums = [sample(filter(teaches, forum), effort.posts) for forum in sources]
    lexicon, lessons = prepare(forums, language)
    few = [thread for forum in forums for thread in sample(forum, LINEAR_POSTS)]
    model = ReplyModel(lexicon, fit_default(lessons, effort), fit_linear(few, lexicon, language))
    return model, Seen.of(thread for forum in forums for thread in forum)


def fit_linear(threads: Iterable[Thread], lexicon: Lexicon, language: str) -> LinearModels:
    return LinearModels.fit(
        [(ReplyEvidence.of(batch, lexicon), batch.stored_parents) for batch in batches(threads, language)]
    )


def prepare(forums: Sequence[Sequence[Thread]], language: str) -> tuple[Lexicon, list[Lesson]]:
    """Learn the lexicon, and read each thread both as posted and with evidence taken away."""
    if (count := sum(map(len, forums))) < MIN_THREADS:
        raise ThreadseekError(
            f"Training from scratch needs {MIN_THREADS} threads with a parent_id beyond the first reply;"
            f" these files have {count}."
        )
    lexicon = Lexicon.count(batches(forum, language) for forum in forums if forum)
    lessons, folds = [], []
    with progress(
        "Reading threads", sum(len(thread.posts) for forum in forums for thread in forum)
    ) as advance:
        for number, forum in enumerate(forums):
            for held_out, part in enumerate(split(forum, HELD_OUT_SHARE, "weights")):
                for posted in batches(part, language):
                    for batch in with_less_evidence(posted):
                        evidence = ReplyEvidence.of(batch, lexicon)
                        lessons.append(
                            Lesson(number, evidence, batch.stored_parents, batch if held_out else None)
                        )
                        lots = [lot(thread.thread_id, "fold") for thread in batch.threads]
                        folds.append(np.repeat(lots, np.diff(batch.thread_posts)) * HABIT_FOLDS // 1)
                    advance(len(posted.posts))
    _learn_habits(lexicon, lessons, np.concatenate(folds).astype(np.int64))
    return lexicon, lessons


def with_less_evidence(batch: Batch) -> Iterator[Batch]:
    """The batch; then its threads that quote, without the quotations, and a few that lose more."""
    yield batch
    copies = []
    for posted, bare in zip(batch.threads, without_quotations(batch), strict=True):
        quoting = np.mean([new.body != old.body for new, old in zip(bare.posts, posted.posts, strict=True)])
        if (removal := int(lot(posted.thread_id, "removal") / REMOVAL_SHARE)) < len(REMOVALS):
            copies.append(REMOVALS[removal](bare))
        elif quoting > MIN_QUOTING_SHARE:
            copies.append(bare)
    if copies:
        yield analyse(copies, batch.language)


def fit_default(lessons: Sequence[Lesson], effort: Effort) -> DefaultModel:
    """The edge trees, and then the second round, learn what the CRF's marginals so far get wrong."""
    taught = [lesson for lesson in lessons if lesson.batch is None]
    with progress("Fitting", 4, "steps") as advance:
        # A third of the posts are plenty for a round this small.
        first = Choices.joined(
            Choices.of(rows, pairs.later, lesson.confirms(pairs) & (pairs.later % 3 == 0))
            for lesson in taught
            for _, pairs, rows in open_rows(lesson.evidence, lesson.evidence.suggested())
        ).fit_trees(
            effort.first_rounds,
            **TREE_OPTIONS | {"learning_rate": 0.3, "num_leaves": 24, "feature_fraction": 0.5},
        )
        advance(1)
        lists = [shortlist(first, lesson.evidence) for lesson in taught]
        rights = [lesson.confirms(listed.candidates) for lesson, listed in zip(taught, lists, strict=True)]
        if (
            sum(
                np.count_nonzero(right[listed.contested]) for right, listed in zip(rights, lists, strict=True)
            )
            < MIN_CHOICES
        ):
            raise ThreadseekError("These threads follow one simple rule, and leave too little to learn from.")
        fields = [
            TrainingField.of(lesson.evidence, listed, lesson.truth)
            for lesson, listed in zip(taught, lists, strict=True)
        ]
        edges = fit_edges(fields, effort.edge_steps)
        advance(1)
        choices = Choices.joined(
            choices_in(listed, right, field.under_edges().beliefs())
            for listed, right, field in zip(lists, rights, fields, strict=True)
        )
        del lists, fields
        second = choices.fit_trees(effort.second_rounds, **TREE_OPTIONS, learning_rate=effort.learning_rate)
        advance(1)
        model = DefaultModel(first, second, edges, np.eye(len(DEFAULT_FEATURES))[[0, -1]].sum(axis=0))
        model.weights = _fit_crf(model, lessons)
        advance(1)
    return model


def choices_in(listed: Shortlist, right: Bools, marginals: Floats, competing: Bools | bool = True) -> Choices:
    """What the second round has left to learn, given the CRF's marginals so far. Arguments are [rows]."""
    chosen = listed.contested & competing
    scores = np.log(marginals[chosen] + 1e-9)
    return Choices.of(
        listed.rows[chosen[listed.contested]], listed.candidates.later[chosen], right[chosen], scores
    )


def _fit_crf(model: DefaultModel, lessons: Sequence[Lesson]) -> Floats:
    """The CRF's weights, from threads that the trees have not seen; so its marginals are calibrated."""
    examples = []
    for lesson in lessons:
        if lesson.batch is not None:
            listed = shortlist(model.first, lesson.evidence)
            pairs, nodes = listed.candidates, model.node_features(lesson.batch, listed)
            graph, parts = cell_rows(lesson.evidence, pairs)
            cells = np.concatenate([model.edge_features(rows) for rows in parts])
            examples.append(Example(pairs, graph, nodes, cells, allowed_rows(pairs, lesson.truth)))
    return fit_weights(examples, model.weights)


def _learn_habits(lexicon: Lexicon, lessons: Sequence[Lesson], folds: Any) -> None:
    from scipy.sparse import vstack

    usage = vstack([lesson.evidence.usage for lesson in lessons], format="csr")
    targets = np.concatenate([observed_habits(lesson.evidence.turns, lesson.truth) for lesson in lessons])
    without = [
        fit_ridge(usage[folds != fold], targets[folds != fold], HABIT_PENALTY) for fold in range(HABIT_FOLDS)
    ]
    lexicon.habits, unseen = np.mean(without, axis=0), out_of_fold(usage, folds, without)
    for lesson in lessons:
        lesson.evidence.habits, unseen = np.split(unseen, [len(lesson.truth)])
        lesson.evidence.usage = None
