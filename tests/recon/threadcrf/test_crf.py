import numpy as np
import pytest
from scipy.special import logsumexp

from tests.recon.forums import random_thread
from tests.recon.threadcrf.reference import dense_threads
from threadseek.forum.batch import analyse
from threadseek.forum.thread import NO_POST
from threadseek.recon.features.analysis import WINDOW, ReplyEvidence
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import choose_parents
from threadseek.recon.threadcrf.features import node_features
from threadseek.recon.threadcrf.model import Example, Field, fit_weights, objective


def read(*threads):
    batch = analyse(threads)
    return batch, ReplyEvidence.of(batch, load_reply_model().lexicon)


def field_and_reference(seed, size, weights):
    batch, evidence = read(random_thread(seed, size))
    candidates = evidence.nearby()
    field = Field.of(evidence, candidates, node_features(evidence, candidates), weights, WINDOW)
    return field, dense_threads(batch, evidence)[0]


def enumerated(field, reference, weights):
    """log Z, each row's marginal, and the best tree."""
    trees, scores = map(np.array, zip(*reference.enumerate(weights), strict=True))
    chances = np.exp(scores - logsumexp(scores))
    marginals = chances @ (trees[:, field.candidates.later - 1] == field.candidates.earlier)
    return logsumexp(scores), marginals, trees[scores.argmax()].tolist()


def example_of(threads, hide=0.0):
    batch, evidence = read(*threads)
    candidates = evidence.nearby()
    truth = np.where(np.random.default_rng(0).random(len(batch.posts)) < hide, NO_POST, batch.stored_parents)
    return Example.of(evidence, candidates, node_features(evidence, candidates), truth, WINDOW)


@pytest.mark.parametrize("seed", range(10))
def test_inference_is_exact_where_the_graph_has_no_loop(seed):
    # Of four posts only the last two have a choice, so the one loop passes through a constant.
    weights = np.random.default_rng(seed).normal(0, 1.5, 13)
    field, reference = field_and_reference(seed, 4, weights)
    log_partition, marginals, best = enumerated(field, reference, weights)
    estimate, beliefs, _ = field.expectations(np.ones(len(marginals), bool), 1e-10)
    assert estimate == pytest.approx(log_partition, abs=1e-5)
    assert beliefs == pytest.approx(marginals, abs=1e-5)
    assert field.candidates.winners(field.beliefs(maximise=True))[1:].tolist() == best


def test_inference_is_close_to_enumeration_on_graphs_with_loops():
    weights, errors, exact_trees = load_reply_model().linear.crf, [], 0
    for seed in range(20):
        field, reference = field_and_reference(seed, 6, weights)
        log_partition, marginals, best = enumerated(field, reference, weights)
        estimate, beliefs, _ = field.expectations(np.ones(len(marginals), bool), 1e-8)
        errors.append([abs(estimate - log_partition), np.abs(beliefs - marginals).max()])
        exact_trees += field.candidates.winners(field.beliefs(maximise=True))[1:].tolist() == best
    assert np.max(errors) < 0.03
    assert exact_trees >= 19


@pytest.mark.parametrize("size", [3, 9, 30])
def test_sparse_messages_agree_with_dense_tables(size):
    model = load_reply_model()
    batch, evidence = read(random_thread(size, size))
    parents, confidences = choose_parents(batch, evidence, model, "paper", evidence.cited)
    expected_parents, marginals = dense_threads(batch, evidence)[0].reconstruct(model.linear.crf)
    assert parents[1:].tolist() == expected_parents
    assert confidences[1:] == pytest.approx(marginals, abs=5e-3)


@pytest.mark.parametrize("hide", [0.0, 0.5], ids=["labelled", "partly labelled"])
def test_the_gradient_matches_finite_differences(hide):
    examples = [example_of([random_thread(seed, 3 + 2 * seed) for seed in range(8)], hide)]
    weights = np.random.default_rng(1).normal(0, 0.4, 13)

    def loss(shift):
        return objective(weights + shift, examples, 1e-11)[0]

    slopes = [(loss(step) - loss(-step)) / 2e-5 for step in np.eye(13) * 1e-5]
    assert objective(weights, examples, 1e-11)[1] == pytest.approx(slopes, abs=1e-4)


def test_training_finds_what_made_the_threads():
    weights = fit_weights(
        [example_of([random_thread(seed, 7) for seed in range(60)], hide=0.3)], np.zeros(13)
    )
    assert weights.argmax() == 0  # replies borrow their parent's words
    assert weights[0] > 5
