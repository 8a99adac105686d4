"""Is this post a reply to that one? The experiment of Aramaki et al. (2008), on any forum."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from threadseek.evaluation.comparison import estimates, significance_note
from threadseek.evaluation.pairs.examples import Examples, Task
from threadseek.evaluation.pairs.methods import BASELINE, FUNCTIONAL, SVM, Learner, Relevance, accuracy, judge
from threadseek.evaluation.pairs.phrases import strongest_phrases
from threadseek.evaluation.report import Case, Cell, Change, GainsAndLosses, Line, Plot, Report, Table
from threadseek.evaluation.statistics import cohens_kappa
from threadseek.forum.arrays.jit import Bools, Floats, Ints
from threadseek.forum.batch import Batch, batches
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import progress
from threadseek.forum.thread import Thread
from threadseek.recon.cpmi.corpus import PairCorpus, linked_posts, lot_of
from threadseek.recon.cpmi.mining import CUE_EXAMPLES

Threads = Callable[[], Iterable[Thread]]

TUNING_SHARE = 3  # one training thread in so many sets thresholds and classifiers
TEST_SHARE = 5  # without a test forum, one thread in so many is held out
LEAST_EXAMPLES, AMPLE_EXAMPLES = 10, 200
CURVE_SHARES = (16, 8, 4, 2, 1)
WORST_CASES = 8
AGREEING = (BASELINE, "content", "functional", SVM)


@dataclass(slots=True)
class Forum:
    """Threads that can be read again, and what is kept of them."""

    threads: Threads
    corpus: PairCorpus

    @classmethod
    def read(cls, threads: Threads, language: str) -> "Forum":
        def counted(advance: Callable[[int], None]) -> Iterator[Batch]:
            for batch in batches(threads(), language):
                yield batch
                advance(len(batch.posts))

        with progress("Mining pairs") as advance:
            return cls(threads, PairCorpus.gather(counted(advance)))


@dataclass(slots=True)
class Experiment:
    """A table overrates the pairs it was counted on, so thresholds are set on other threads."""

    counted: PairCorpus
    held: PairCorpus
    task: Task

    @classmethod
    def of(cls, training: PairCorpus, task: Task) -> "Experiment":
        held = (training.lots >> 16) % TUNING_SHARE == 0
        return cls(training.select(~held), training.select(held), task)

    def pairs(self) -> tuple[Ints, Ints]:
        return linked_posts(self.counted.mined, self.counted.shorter_than(self.task.shorter_than))

    def tuning(self) -> Examples:
        return Examples.draw(self.held, self.held.mined, self.task)

    def is_possible(self) -> bool:
        return min(2 * len(self.pairs()[0]), len(self.tuning())) >= LEAST_EXAMPLES

    def learn(self) -> tuple[dict[str, Relevance], dict[int, dict[str, Relevance]]]:
        """The relevances; and the functional ones by the number of pairs, on more and more threads."""
        learner, (earlier, later) = Learner(self.counted, self.task.language), self.pairs()
        parts = ((self.counted.lots[later] >> 32) % share == 0 for share in CURVE_SHARES)
        by_size = {int(part.sum()): learner.functional(earlier[part], later[part]) for part in parts}
        return learner.content() | by_size[len(later)], by_size


def compare_methods(forum: Forum, test_forum: Forum | None, links: str, task: Task) -> Report:
    """Learn from the forum's mined pairs; test on other threads' `links`, "mined" or "recorded"."""
    corpus = forum.corpus
    held_out = np.isin(corpus.lots, test_forum.corpus.lots) if test_forum else corpus.lots % TEST_SHARE == 0
    tested = test_forum.corpus if test_forum else corpus.select(held_out)
    training = corpus.select(~held_out)
    experiment, remark = Experiment.of(training, task), ""
    scarcity = f"{np.count_nonzero(corpus.mined):,} of {len(corpus):,} posts say whom they answer"
    short = f" Comments are shorter than {task.shorter_than} characters." if task.shorter_than else ""
    if not experiment.is_possible() and training.recorded.any():
        experiment = Experiment.of(replace(training, mined=training.recorded), task)
        links = "recorded" if tested.recorded.any() else links
        remark = f" Only {scarcity}, so the methods learned from recorded links instead of mined ones."
    if not experiment.is_possible():
        raise ThreadseekError(
            f'Too few pairs to learn from: {scarcity} ("Hi Ann,", "@ann", ">>119"). '
            f"It takes a hundred or more, in threads with several replies that are not test threads.{short}"
        )
    tuning, test = experiment.tuning(), Examples.draw(tested, getattr(tested, links), task)
    if len(test) < LEAST_EXAMPLES:
        raise ThreadseekError(
            f"Too few pairs to test on: {len(test) // 2} {links} links have a false counterpart.{short}"
        )
    if len(test) < AMPLE_EXAMPLES:
        remark += " So few pairs cannot tell the methods apart."

    with progress("Learning", 2, "steps") as advance:
        relevances, by_size = experiment.learn()
        advance(1)
        margins, sizes = judge(relevances, tuning, test), training_sizes(by_size, tuning, test)
        advance(1)
    calls = {name: margin > 0 for name, margin in margins.items()}
    comments = experiment.counted.tokenized(np.union1d(*experiment.pairs()), task.language)
    source = (
        "earlier posts of the board"
        if task.false_replies == "board"
        else f"{task.false_replies} posts of the same threads"
    )
    return Report(
        "pairs",
        "Comment pairs",
        f"{len(test) // 2:,} true pairs ({links} links) and as many false ones ({source}), "
        f"judged by text alone, without quotations, cues or members' names.{short}{remark}",
        [
            accuracy_table(test, calls),
            agreement_table(calls),
            sizes,
            strongest_phrases(relevances[FUNCTIONAL[1]].table, comments),
            cue_table(corpus),
        ],
        [training_plot(sizes)],
        *_in_detail(test_forum or forum, test, margins),
    )


def accuracy_table(test: Examples, calls: dict[str, Bools]) -> Table:
    by_thread = {name: _thread_accuracies(test, called) for name, called in calls.items()}
    weights = np.unique(test.corpus.lots[test.earlier], return_counts=True)[1].astype(np.float64)
    accuracies = estimates(by_thread, BASELINE, weights)
    rows: list[list[Cell]] = []
    for name, called in calls.items():
        right, claimed, true = (int(np.sum(marked)) for marked in (called & test.truth, called, test.truth))
        rows.append(
            [name, accuracies[name], right / max(claimed, 1), right / true, 2 * right / (claimed + true)]
        )
    note = f"{significance_note(BASELINE)} Threads are resampled, not pairs."
    return Table("Methods", ["Method", "Accuracy", "Precision", "Recall", "F1"], rows, note)


def training_sizes(by_size: dict[int, dict[str, Relevance]], tuning: Examples, test: Examples) -> Table:
    rows: list[list[Cell]] = [
        [size, *(accuracy(found[name], tuning, test) for name in FUNCTIONAL)]
        for size, found in by_size.items()
        if size
    ]
    return Table("Accuracy by training size", ["Mined pairs", *FUNCTIONAL], rows)


def training_plot(sizes: Table) -> Plot:
    pairs, *accuracies = np.array(sizes.rows, np.float64).T.tolist()
    series = {
        name: list(zip(pairs, found, strict=True)) for name, found in zip(FUNCTIONAL, accuracies, strict=True)
    }
    return Plot("Training size", "mined pairs", "accuracy", series, log_x=True)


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
    _, threads, counts = np.unique(test.corpus.lots[test.earlier], return_inverse=True, return_counts=True)
    return np.bincount(threads, called == test.truth) / counts


def _in_detail(forum: Forum, test: Examples, margins: dict[str, Floats]) -> tuple[GainsAndLosses, list[Case]]:
    """Each thread's accuracy, and the posts whose false reply was most firmly preferred to the true one."""
    lots, half = test.corpus.lots, len(test) // 2
    leads = margins[SVM][:half] - margins[SVM][half:]
    worst = [pair for pair in np.argsort(leads)[:WORST_CASES].tolist() if leads[pair] < 0]
    names = {lot_of(thread): (thread.thread_id, thread.title) for thread in forum.threads()}

    def side(pair: int) -> list[Line]:
        mark: Literal["right", "wrong"] = "right" if pair < half else "wrong"
        return [
            Line(test.corpus.texts[test.earlier[pair]]),
            Line(test.corpus.texts[test.later[pair]], 1, mark),
        ]

    before, after = (_thread_accuracies(test, margins[name] > 0).tolist() for name in (BASELINE, SVM))
    scores = zip(np.unique(lots[test.earlier]).tolist(), before, after, strict=True)
    changes = [Change(*names[lot], baseline, system) for lot, baseline, system in scores]
    cases = [
        Case(
            ": ".join(filter(None, names[lots[test.earlier[pair]]])),
            {"The true pair": side(pair), "Preferred to it": side(pair + half)},
        )
        for pair in worst
    ]
    return GainsAndLosses("accuracy", "thread", BASELINE, SVM, changes), cases
