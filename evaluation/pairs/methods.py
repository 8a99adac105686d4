"""The four methods of Aramaki et al. (2008, section 5.2) as written, the served form, and a control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from threadseek.evaluation.pairs.examples import Examples
from threadseek.forum.arrays.jit import Bools, Floats, Ints
from threadseek.forum.text.ngrams import ngram_keys
from threadseek.forum.text.own_text import plain_text
from threadseek.forum.text.prose import END, START, Prose
from threadseek.forum.text.tokens import Tokens
from threadseek.recon.cpmi.associations import NOISE_COUNT, Associations, Items
from threadseek.recon.cpmi.corpus import PairCorpus
from threadseek.recon.cpmi.relevance import Reader, count_voters, phrases_of, words_of

ItemsOf = Callable[[Tokens], Items]

BASELINE, SVM, CONTROL = "overlap", "svm", "later post alone"
FUNCTIONAL = ("functional", "functional, normalised")
SVM_COST = 0.01


def all_words(comments: Tokens) -> Items:
    return plain_text(comments).words, comments.text_tokens


def all_ngrams(comments: Tokens) -> Items:
    """Of words and punctuation. The paper has no marks for a comment's start and end."""
    prose = Prose.of_texts(comments)
    terms = np.where(np.isin(prose.terms, (START, END)), 0, prose.terms)
    return ngram_keys(terms, prose.text_terms), prose.text_terms


def count_as_written(
    corpus: PairCorpus, language: str, items_of: ItemsOf, earlier: Ints, later: Ints
) -> Associations:
    """Nothing is pruned. An item of at most c comments is left out, since all its pairs score 0."""
    posts = np.concatenate((earlier, later)) if earlier is not later else earlier
    voters = np.random.default_rng(0).integers(2**62, size=len(posts))
    keys, holders = count_voters(map(items_of, corpus.tokenized(posts, language)), voters)
    firsts, seconds = (map(items_of, corpus.tokenized(side, language)) for side in (earlier, later))
    return Associations.count(keys[holders > NOISE_COUNT], firsts, seconds)


@dataclass(slots=True)
class Relevance:
    table: Associations
    items_of: ItemsOf
    normalised: bool

    def encode(self, examples: Examples) -> Any:
        """The earlier posts' rows, then the later ones'."""
        return self.table.encode(map(self.items_of, examples.tokenized()))

    def __call__(self, examples: Examples) -> Floats:
        measure, pairs = (
            self.table.normalised if self.normalised else self.table.relevance,
            np.arange(len(examples)),
        )
        return measure(self.encode(examples), pairs, pairs + len(pairs)).astype(np.float64)


class Learner:
    """Counts the tables on some threads."""

    def __init__(self, corpus: PairCorpus, language: str) -> None:
        self._corpus, self._language, self._reader = corpus, language, Reader(corpus, language)

    def content(self) -> dict[str, Relevance]:
        posts = np.arange(len(self._corpus))
        written = count_as_written(self._corpus, self._language, all_words, posts, posts)
        return {
            "content": Relevance(written, all_words, False),
            "content, normalised": Relevance(self._reader.fit_content(), words_of, True),
        }

    def functional(self, earlier: Ints, later: Ints) -> dict[str, Relevance]:
        written = count_as_written(self._corpus, self._language, all_ngrams, earlier, later)
        return {
            FUNCTIONAL[0]: Relevance(written, all_ngrams, False),
            FUNCTIONAL[1]: Relevance(self._reader.fit_functional(earlier, later), phrases_of, True),
        }


def judge(relevances: dict[str, Relevance], tuning: Examples, test: Examples) -> dict[str, Floats]:
    """Every method's margins on the test: above 0 means that the pair is true."""
    measures: dict[str, Callable[[Examples], Floats]] = {BASELINE: overlap, **relevances}
    known, found = ({name: measure(side) for name, measure in measures.items()} for side in (tuning, test))
    margins = {name: found[name] - best_threshold(known[name], tuning.truth) for name in measures}

    def features(examples: Examples, values: dict[str, Floats]) -> dict[str, Any]:
        words = relevances["content"].encode(examples)
        earlier, later = words[: len(examples)], words[len(examples) :]
        # Unscaled, as in the paper, sums in the hundreds keep the solver from converging.
        sums = np.column_stack(
            [values[name] / (known[name].std() or 1) for name in ("content", "functional")]
        )
        return {SVM: sparse.hstack([earlier, later, sparse.csr_array(sums)], format="csr"), CONTROL: later}

    tested = features(test, found)
    for name, rows in features(tuning, known).items():
        margins[name] = (
            LinearSVC(C=SVM_COST, dual=False).fit(rows, tuning.truth).decision_function(tested[name])
        )
    order = (BASELINE, "content", FUNCTIONAL[0], SVM, "content, normalised", FUNCTIONAL[1], CONTROL)
    return {name: margins[name] for name in order}


def overlap(examples: Examples) -> Floats:
    """The share of their words that both comments have."""
    bags = [
        set(words.tolist()) - {0}
        for keys, starts in map(all_words, examples.tokenized())
        for words in np.split(keys, starts[1:-1])
    ]
    return np.array(
        [len(p & q) / max(len(p | q), 1) for p, q in zip(bags, bags[len(examples) :], strict=False)]
    )


def accuracy(relevance: Relevance, tuning: Examples, test: Examples) -> float:
    return float(np.mean((relevance(test) > best_threshold(relevance(tuning), tuning.truth)) == test.truth))


def best_threshold(values: Floats, truth: Bools) -> float:
    """The value above which calling a pair true is right most often."""
    levels, members = np.unique(values, return_inverse=True)
    return float(levels[np.argmax(np.cumsum(np.bincount(members, np.where(truth, -1, 1))))])
