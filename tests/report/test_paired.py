import numpy as np
import pytest
from scipy import stats

from lrgnn.report.paired import critical_difference, difference, holm, ranks_differ


def interval(test):
    low, high = test.confidence_interval()
    return pytest.approx(((low + high) / 2, (high - low) / 2))


def test_seeds_that_agree_leave_the_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 10))
    assert difference([first] * 3, [second] * 2)[:2] == interval(stats.ttest_rel(first, second))


def test_one_fold_leaves_welchs_interval():
    first, second = np.split(np.random.default_rng(0).random(9), [3])
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert difference(first[:, None], second[:, None])[:2] == interval(welch)


def test_equal_scores_have_no_spread():
    assert difference([[1, 1], [1, 1]], [[0.5, 0.5], [0.5, 0.5]]) == (0.5, 0, 0)


def test_the_interval_covers_the_truth_though_seeds_differ_more_than_folds():
    random, misses = np.random.default_rng(0), 0
    for _ in range(400):
        folds = 3 * random.normal(size=10)
        first, second = (
            folds + random.normal(size=(seeds, 1)) + random.normal(size=(seeds, 10))
            for seeds in (5, 10)
        )
        gap, reach, _ = difference(first, second)
        misses += abs(gap) > reach
    assert 4 <= misses <= 28  # 5% is 20


def test_one_seed_is_tested_by_fold_and_overlap_widens_the_interval():
    first, second = np.random.default_rng(0).random((2, 10))
    plain, corrected = difference([first], [second]), difference([first], [second], overlap=1 / 8)
    assert plain.p == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert corrected.reach == pytest.approx(1.5 * plain.reach)  # the root of 1 + 10 / 8


def test_holm_and_nemenyi_give_the_textbook_values():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)  # Demsar's example


def test_friedmans_test_is_scipys():
    for seed in range(40):
        scores = np.random.default_rng(seed).normal(np.arange(4) / 3, size=(8, 4))
        mean_ranks = stats.rankdata(scores, axis=1).mean(axis=0)
        assert ranks_differ(mean_ranks, 8) == (stats.friedmanchisquare(*scores.T).pvalue < 0.05)
