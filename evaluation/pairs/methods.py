"""The methods that `evaluate pairs` compares: the four of Aramaki et al. (2008, section 5.2), and ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from threadseek.forum.arrays.jit import Bools, Floats, Int32s
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.cpmi.associations import UNLISTED_IDS, Associations
from threadseek.recon.cpmi.bags import Bags
from threadseek.recon.cpmi.corpus import PairCorpus, linked_posts
from threadseek.recon.cpmi.relevance import PairRelevance, fit_content, fit_functional, per_key

NEARBY_POSTS = 20
DRAWS = 8
TUNING_SHARE = 3  # one training thread in so many sets thresholds and classifiers
CONTRAST_RANK = 16

BASELINE, BEST = "overlap", "combined"


@dataclass(slots=True)
class Examples:
    """True pairs, then as many false ones: the same earlier posts, each with a reply to another post."""

    corpus: PairCorpus
    earlier: Int32s
    later: Int32s

    def __len__(self) -> int:
        return len(self.later)

    @property
    def truth(self) -> Bools:
        return np.arange(len(self)) < len(self) // 2

    @classmethod
    def draw(cls, corpus: PairCorpus, links: Int32s, false_replies: str = "later") -> "Examples":
        """A false reply is a nearby post of the thread that is not known to answer the earlier post.

        "later" takes one of the linked replies that follow the earlier post, so that both kinds are replies
        and have had a cue masked. "previous" takes any post before the true reply, as the paper does.
        """
        spoken = corpus.phrases.sizes > 0
        parents, replies = linked_posts(np.where(spoken & spoken[np.arange(len(links)) - links], links, 0))
        pool = replies if false_replies == "later" else np.flatnonzero(spoken).astype(np.int32)
        threads = corpus.thread_numbers()
        if false_replies == "later":
            first = pool.searchsorted(parents, "right")
            end = np.minimum(threads[pool].searchsorted(threads[replies], "right"), first + NEARBY_POSTS)
        else:
            end = pool.searchsorted(replies)
            first = np.maximum(threads[pool].searchsorted(threads[replies]), end - NEARBY_POSTS)
        others = np.full(len(replies), -1, np.int32)
        random = np.random.default_rng(0)
        for _ in range(DRAWS):
            drawn = pool[random.integers(first, end)]
            related = [drawn - known[drawn] == parents for known in (links, corpus.recorded)]
            others = np.where(related[0] | related[1] | (drawn == parents), others, drawn)
        kept = others >= 0
        return cls(corpus, np.tile(parents[kept], 2), np.concatenate((replies[kept], others[kept])))


def split_training(training: PairCorpus, false_replies: str) -> tuple[Examples, Examples]:
    """Examples from the threads that the tables are counted on, and from the others.

    A table overrates the pairs it was counted on, so nothing is tuned on those.
    """
    tuning = (training.lots >> 16) % TUNING_SHARE == 0
    counted, held = training.select(~tuning), training.select(tuning)
    return Examples.draw(counted, counted.mined, false_replies), Examples.draw(
        held, held.mined, false_replies
    )


@dataclass(slots=True)
class _Evidence:
    """What can be measured of some examples, given the tables."""

    examples: Examples
    words: Bags
    phrases: Bags
    word_rows: Any  # [posts, ids] sparse
    phrase_rows: Any  # [posts, ids] sparse, each of length 1

    @classmethod
    def of(cls, examples: Examples, tables: PairRelevance) -> "_Evidence":
        words = tables.content.encode(examples.corpus.words)
        phrases = tables.functional.encode(examples.corpus.phrases)
        word_rows = words.matrix(len(tables.content.keys) + UNLISTED_IDS)
        return cls(
            examples, words, phrases, word_rows, normalize(phrases.matrix(len(tables.functional.keys) + 1))
        )

    def sides(self, rows: Any) -> tuple[Any, Any]:
        return rows[self.examples.earlier], rows[self.examples.later]

    def shared(self, rows: Any) -> Floats:
        earlier, later = self.sides(rows)
        return np.asarray((earlier * later).sum(axis=1), np.float64)

    def echoes(self) -> Any:
        """Which phrases both posts hold: a repeated term suggests a reply, a repeated sign-off does not."""
        earlier, later = self.sides(self.phrase_rows)
        return (earlier * later).sqrt()

    def lexicon(self) -> Any:
        """The paper's word features: which words each post holds."""
        return sparse.hstack(self.sides(self.phrase_rows), format="csr")

    def measures(self, tables: PairRelevance) -> dict[str, Any]:
        pairs = (self.examples.earlier, self.examples.later)
        sizes, shared = self.sides(self.words.sizes), self.shared(self.word_rows)
        found = {BASELINE: shared / np.maximum(sizes[0] + sizes[1] - shared, 1)}
        kinds = (("content", tables.content, self.words), ("functional", tables.functional, self.phrases))
        for name, table, bags in kinds:
            found[name] = table.relevance(bags, *pairs)
            found[f"{name}, normalised"] = per_key(found[name], bags, *pairs)
            found[f"{name}, reversed"] = per_key(table.relevance(bags, *pairs[::-1]), bags, *pairs)
            found[f"{name}, earlier size"], found[f"{name}, later size"] = self.sides(bags.sizes)
        rarities = np.pad(tables.content.rarities, (0, UNLISTED_IDS - 1), "edge").astype(np.float32)
        found["shared rare words"] = self.shared(normalize(self.word_rows @ sparse.diags_array(rarities)))
        found["shared phrases"] = self.shared(self.phrase_rows)
        return found


def judge(counted: Examples, tuning: Examples, test: Examples) -> tuple[PairRelevance, dict[str, Floats]]:
    """The tables, and every method's margins on the test: above 0 means that the pair is true."""
    tables = PairRelevance(fit_content(counted.corpus), fit_functional(counted.corpus))
    lessons = _Evidence.of(counted, tables)
    later_alone, echo = (
        LogisticRegression(solver="liblinear", random_state=0).fit(rows, counted.truth)
        for rows in (lessons.sides(lessons.phrase_rows)[1], lessons.echoes())
    )
    earlier_axes, later_axes = _contrast(lessons)

    def measure(evidence: _Evidence) -> dict[str, Any]:
        earlier, later = evidence.sides(evidence.phrase_rows)
        return evidence.measures(tables) | {
            "later post alone": later_alone.decision_function(later),
            "earlier post alone": later_alone.decision_function(earlier),
            "echo": echo.decision_function(evidence.echoes()),
            "contrast": np.sum((earlier @ earlier_axes) * (later @ later_axes), axis=1),
        }

    tuned = _Evidence.of(tuning, tables)
    known = measure(tuned)

    def svm_rows(evidence: _Evidence, found: dict[str, Any]) -> Any:
        # Unscaled, as in the paper, sums in the hundreds keep the solver from converging.
        sums = [found[name] / (known[name].std() or 1) for name in ("content", "functional")]
        return sparse.hstack([evidence.lexicon(), sparse.csr_array(np.column_stack(sums))], format="csr")

    svm = LinearSVC(C=0.1, random_state=0).fit(svm_rows(tuned, known), tuning.truth)
    leaf = min(len(tuning) // 8 + 1, 40)
    options = {"objective": "binary", "max_depth": 4, "learning_rate": 0.04, "min_data_in_leaf": leaf}
    rounds = int(np.clip(len(tuning) // 20, 30, 300))
    trees = BoostedTrees.fit(
        np.column_stack([*known.values()]).astype(np.float32), tuning.truth, rounds, **options
    )

    evidence = _Evidence.of(test, tables)
    found = measure(evidence)

    def by_threshold(*names: str) -> dict[str, Floats]:
        return {name: found[name] - best_threshold(known[name], tuning.truth) for name in names}

    return tables, {
        **by_threshold(BASELINE, "content", "functional"),
        "svm": svm.decision_function(svm_rows(evidence, found)),
        **by_threshold("content, normalised", "functional, normalised", "later post alone"),
        BEST: trees.score(np.column_stack([*found.values()])).astype(np.float64),
    }


def functional_accuracy(table: Associations, tuning: Examples, test: Examples) -> tuple[float, float]:
    """The accuracy of functional relevance alone: as the paper's sum, and normalised."""

    def measure(examples: Examples) -> tuple[Any, Any]:
        phrases = table.encode(examples.corpus.phrases)
        sums = table.relevance(phrases, examples.earlier, examples.later)
        return sums, per_key(sums, phrases, examples.earlier, examples.later)

    summed, normalised = (
        float(np.mean((found > best_threshold(known, tuning.truth)) == test.truth))
        for known, found in zip(measure(tuning), measure(test), strict=True)
    )
    return summed, normalised


def best_threshold(values: Floats, truth: Bools) -> float:
    """The value above which calling a pair true is right most often."""
    levels, members = np.unique(values, return_inverse=True)
    return float(levels[np.argmax(np.cumsum(np.bincount(members, np.where(truth, -1, 1))))])


def _contrast(lessons: _Evidence) -> tuple[Floats, Floats]:
    """Axes along which phrases go together in true pairs more than in false ones of the same thread.

    CPMI compares with chance, so it mostly learns what shares a thread. This is a low-rank approximation,
    by subspace iteration, of the difference between the two kinds' co-occurrence counts.
    """
    earlier, later = (rows.astype(np.float64) for rows in lessons.sides(lessons.phrase_rows))
    half = len(lessons.examples) // 2
    posts, differences = earlier[:half], later[:half] - later[half:]
    rarity = sparse.diags_array((np.asarray((later * later).sum(axis=0)) + 1) ** -0.25)
    posts, differences = posts @ rarity, differences @ rarity
    mean = np.asarray(posts.mean(axis=0))

    def towards_earlier(axes: Floats) -> Floats:
        moved = differences @ axes
        return np.asarray(posts.T @ moved - np.outer(mean, moved.sum(axis=0)))

    axes = np.random.default_rng(0).normal(size=(posts.shape[1], CONTRAST_RANK))
    for _ in range(5):
        found = towards_earlier(axes)
        axes = np.linalg.qr(differences.T @ (posts @ found - mean @ found))[0]
    return rarity @ towards_earlier(axes), rarity @ axes
