import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from threadseek.evaluation import statistics


@pytest.mark.parametrize(("units", "tolerance"), [(2, 1e-12), (9, 1e-12), (16, 0.02)])
def test_randomisation_agrees_with_scipys_exact_test(units, tolerance):
    first, second = np.random.default_rng(units).random((2, units))
    exact = stats.permutation_test((first - second,), np.mean, permutation_type="samples", n_resamples=np.inf)
    assert statistics.paired_randomisation(first, second) == pytest.approx(exact.pvalue, abs=tolerance)


def test_equal_systems_do_not_differ_and_p_is_never_zero():
    assert statistics.paired_randomisation([0.1, 0.7], [0.1, 0.7]) == 1
    assert 0 < statistics.paired_randomisation(np.ones(200), np.zeros(200)) < 0.001


def test_a_unit_without_weight_is_not_counted():
    assert statistics.paired_randomisation([1, 1, 1, 0], [0, 0, 0, 1], [1, 1, 1, 0]) == 0.25


def test_the_interval_is_the_normal_one_on_a_large_sample():
    values = np.random.default_rng(0).normal(size=900)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert statistics.bootstrap_interval(values) == pytest.approx(expected, abs=0.008)


def test_a_weighted_interval_surrounds_the_weighted_mean():
    low, high = statistics.bootstrap_interval([1, 0] * 100, [9, 1] * 100)
    assert 0.85 < low < 0.9 < high < 0.95


def test_holm_steps_down_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert statistics.holm([0.6, 0.7]) == [1, 1]


def test_calibration_error_weighs_each_bin_by_its_predictions():
    confidences, correct = [1.0, 1.0, 1.0, 0.25], [True, True, False, False]
    assert statistics.calibration_error(confidences, correct) == pytest.approx(3 / 4 * 1 / 3 + 1 / 4 * 0.25)
    assert statistics.calibration_curve(confidences, correct) == [(0.25, 0), (1, pytest.approx(2 / 3))]


def test_kappa_agrees_with_scikit_learn():
    first, noise = np.random.default_rng(0).random((2, 200)) < [[0.4], [0.2]]
    assert statistics.cohens_kappa(first, first ^ noise) == pytest.approx(
        cohen_kappa_score(first, first ^ noise)
    )
