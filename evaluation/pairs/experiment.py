"""Is this post a reply to that one? The experiment of Aramaki et al. (2008), on any forum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from threadseek.evaluation.comparison import estimates, significance_note
from threadseek.evaluation.pairs.methods import (
    BASELINE,
    BEST,
    Examples,
    functional_accuracy,
    judge,
    split_training,
)
from threadseek.evaluation.pairs.words import Threads, own_words, strongest_phrases
from threadseek.evaluation.report import Case, Cell, Change, GainsAndLosses, Line, Plot, Report, Table
from threadseek.evaluation.statistics import calibration_curve, cohens_kappa
from threadseek.forum.arrays.jit import Bools, Floats
from threadseek.forum.batch import Batch, batches
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import progress
from threadseek.recon.cpmi.associations import Associations
from threadseek.recon.cpmi.corpus import PairCorpus, lot_of
from threadseek.recon.cpmi.mining import CUE_EXAMPLES
from threadseek.recon.cpmi.relevance import fit_functional

TEST_SHARE = 5  # without a test forum, one thread in so many is held out
LEAST_EXAMPLES, AMPLE_EXAMPLES = 10, 200
CURVE_SHARES = (16, 8, 4, 2, 1)
WORST_CASES = 8
AGREEING = (BASELINE, "content", "functional", "svm", BEST)


@dataclass(slots=True)
class Forum:
    """Threads that can be read again, and what is kept of them."""

    threads: Threads
    language: str
    corpus: PairCorpus

    @classmethod
    def read(cls, threads: Threads, language: str) -> "Forum":
        def counted(advance: Callable[[int], None]) -> Iterator[Batch]:
            for batch in batches(threads(), language):
                yield batch
                advance(len(batch.posts))

        with progress("Mining pairs") as advance:
            return cls(threads, language, PairCorpus.gather(counted(advance)))


def compare_methods(
    forum: Forum, test_forum: Forum | None = None, links: str = "mined", false_replies: str = "later"
) -> Report:
    """Learn from the forum's mined pairs; test on other threads' `links`, "mined" or "recorded"."""
    corpus = forum.corpus
    held_out = np.isin(corpus.lots, test_forum.corpus.lots) if test_forum else corpus.lots % TEST_SHARE == 0
    tested = test_forum.corpus if test_forum else corpus.select(held_out)
    training = corpus.select(~held_out)
    counted, tuning = split_training(training, false_replies)
    scarcity = f"{np.count_nonzero(corpus.mined):,} of {len(corpus):,} posts say whom they answer"
    remark = ""
    if min(len(counted), len(tuning)) < LEAST_EXAMPLES and training.recorded.any():
        counted, tuning = split_training(replace(training, mined=training.recorded), false_replies)
        links = "recorded" if tested.recorded.any() else links
        remark = f" Only {scarcity}, so the methods learned from recorded links instead of mined ones."
    if min(len(counted), len(tuning)) < LEAST_EXAMPLES:
        raise ThreadseekError(
            f'Too few pairs to learn from: {scarcity} ("Hi Ann,", "@ann", ">>119"). '
            "It takes a hundred or more, in threads that have several replies and are not test threads."
        )
    test = Examples.draw(tested, getattr(tested, links), false_replies)
    if len(test) < LEAST_EXAMPLES:
        raise ThreadseekError(
            f"Too few pairs to test on: {len(test) // 2} {links} links have a false counterpart."
        )
    if len(test) < AMPLE_EXAMPLES:
        remark += " So few pairs cannot tell the methods apart."

    with progress("Learning", 2, "steps") as advance:
        tables, margins = judge(counted, tuning, test)
        advance(1)
        sizes = training_sizes(counted.corpus, tables.functional, tuning, test)
        advance(1)
    points = np.array(sizes.rows, np.float64).T.tolist()
    series = {sizes.columns[at]: list(zip(points[0], points[at], strict=True)) for at in (1, 2)}
    calls = {name: margin > 0 for name, margin in margins.items()}
    calibration = calibration_curve(1 / (1 + np.exp(-margins[BEST])), test.truth)
    gains, cases = _in_detail(test_forum or forum, test, margins)
    return Report(
        "pairs",
        "Comment pairs",
        f"{len(test) // 2:,} true pairs ({links} links) and as many false ones ({false_replies} posts of "
        f"the same threads), judged by text alone, without quotations, cues or members' names.{remark}",
        [
            accuracy_table(test, calls),
            agreement_table(calls),
            sizes,
            strongest_phrases(tables.functional, forum.threads, forum.language),
            cue_table(forum.corpus),
        ],
        [
            Plot("Training size", "mined pairs", "accuracy", series, log_x=True),
            Plot(
                "Calibration",
                "predicted probability",
                "share of true pairs",
                {BEST: calibration},
                diagonal=True,
            ),
        ],
        gains,
        cases,
    )


def accuracy_table(test: Examples, calls: dict[str, Bools]) -> Table:
    by_thread = {name: _thread_accuracies(test, called) for name, called in calls.items()}
    weights = np.unique(test.corpus.lots[test.later], return_counts=True)[1].astype(np.float64)
    accuracies = estimates(by_thread, BASELINE, weights)
    rows: list[list[Cell]] = []
    for name, called in calls.items():
        right, claimed, true = (int(np.sum(marked)) for marked in (called & test.truth, called, test.truth))
        rows.append(
            [name, accuracies[name], right / max(claimed, 1), right / true, 2 * right / (claimed + true)]
        )
    note = f"{significance_note(BASELINE)} Threads are resampled, not pairs."
    return Table("Methods", ["Method", "Accuracy", "Precision", "Recall", "F1"], rows, note)


def training_sizes(corpus: PairCorpus, whole: Associations, tuning: Examples, test: Examples) -> Table:
    rows: list[list[Cell]] = []
    for share in CURVE_SHARES:
        part = corpus.select((corpus.lots >> 32) % share == 0)
        table = whole if share == 1 else fit_functional(part)
        rows.append([int(np.count_nonzero(part.mined)), *functional_accuracy(table, tuning, test)])
    return Table("Accuracy by training size", ["Mined pairs", "functional", "functional, normalised"], rows)


def cue_table(corpus: PairCorpus) -> Table:
    rows: list[list[Cell]] = []
    for kind, example in enumerate(CUE_EXAMPLES):
        mined = (corpus.mined > 0) & (corpus.cues == kind)
        agreeing = (corpus.mined == corpus.recorded)[mined & (corpus.recorded > 0)]
        rows.append(
            [example, int(mined.sum()), len(agreeing), float(agreeing.mean()) if len(agreeing) else None]
        )
    return Table("Mined pairs", ["Cue", "Pairs", "With a recorded parent", "Share that agree with it"], rows)


def agreement_table(calls: dict[str, Bools]) -> Table:
    rows: list[list[Cell]] = [
        [one, *(cohens_kappa(calls[one], calls[other]) if other != one else None for other in AGREEING)]
        for one in AGREEING
    ]
    return Table("Agreement (Cohen's kappa)", ["Method", *AGREEING], rows)


def _thread_accuracies(test: Examples, called: Bools) -> Floats:
    """In the order of the threads' lots."""
    _, threads, counts = np.unique(test.corpus.lots[test.later], return_inverse=True, return_counts=True)
    return np.bincount(threads, called == test.truth) / counts


def _in_detail(forum: Forum, test: Examples, margins: dict[str, Floats]) -> tuple[GainsAndLosses, list[Case]]:
    """Each thread's accuracy, and the posts whose false reply was most firmly preferred to the true one."""
    lots, half = test.corpus.lots, len(test) // 2
    leads = margins[BEST][:half] - margins[BEST][half:]
    worst = [pair for pair in np.argsort(leads)[:WORST_CASES].tolist() if leads[pair] < 0]
    worst_lots = set(lots[test.earlier[worst]].tolist())
    names, texts = {}, {}
    for thread in forum.threads():
        lot = lot_of(thread)
        names[lot] = (thread.thread_id, thread.title)
        if lot in worst_lots:
            texts[lot] = own_words(thread, forum.language)

    def text(post: int) -> str:
        return texts[lots[post]][post - int(np.argmax(lots == lots[post]))]

    def side(pair: int) -> list[Line]:
        mark: Literal["right", "wrong"] = "right" if pair < half else "wrong"
        return [Line(text(test.earlier[pair])), Line(text(test.later[pair]), 1, mark)]

    before, after = (_thread_accuracies(test, margins[name] > 0).tolist() for name in (BASELINE, BEST))
    scores = zip(np.unique(lots[test.later]).tolist(), before, after, strict=True)
    changes = [Change(*names[lot], baseline, system) for lot, baseline, system in scores]
    cases = [
        Case(
            ": ".join(filter(None, names[lots[test.earlier[pair]]])),
            {"The true pair": side(pair), "Preferred to it": side(pair + half)},
        )
        for pair in worst
    ]
    return GainsAndLosses("accuracy", "thread", BASELINE, BEST, changes), cases
