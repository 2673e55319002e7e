"""Tests of paired scores. Each takes the differences between two settings, and is two-sided."""

import math

import numpy as np

#: The share of false findings that the verdicts and the intervals allow.
LEVEL = 0.05
#: For so few pairs with tied ranks, SciPy is slow to try all signs, and before 1.15 it is inexact.
_MOST_ENUMERATED = 13


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> float:
    """The p-value of the corrected resampled t-test (Nadeau and Bengio, 2003).

    Folds share their training data, so their scores vary less than independent ones would. The
    correction makes up for that with the ratio of the test part's size to the training part's.
    """
    from scipy.stats import t

    differences = _without_rounding_errors(differences)
    if not differences.any():
        return 1.0
    if not np.ptp(differences):  # equal differences have no variance, so only their signs count
        return least_p_value(len(differences))
    statistic = differences.mean() / _standard_error(differences, test_to_train)
    return float(2 * t.sf(abs(statistic), len(differences) - 1))


def signed_rank_test(differences: np.ndarray) -> float:
    """The p-value of Wilcoxon's test. Pairs that tie are left out."""
    from scipy.stats import rankdata, wilcoxon

    differences = _without_rounding_errors(differences)
    unequal = differences[differences != 0]
    if len(unequal) > _MOST_ENUMERATED:
        return float(wilcoxon(unequal).pvalue)
    ranks, sums = rankdata(np.abs(unequal)), np.zeros(1)
    for rank in ranks:  # the sum of the ranks under each choice of signs
        sums = np.concatenate([sums - rank, sums + rank])
    return float(np.mean(np.abs(sums) >= abs(ranks @ np.sign(unequal))))


def least_p_value(n_pairs: int) -> float:
    """The chance that so many differences all have one sign. No test of ranks can go below it."""
    return 2.0 ** (1 - n_pairs)


def interval(differences: np.ndarray, test_to_train: float, n_tests: int) -> tuple[float, float]:
    """Student's interval of the mean, widened so that ``n_tests`` of them hold together."""
    from scipy.stats import t

    quantile = t.isf(LEVEL / 2 / n_tests, len(differences) - 1)
    margin = quantile * _standard_error(differences, test_to_train)
    return float(differences.mean() - margin), float(differences.mean() + margin)


def holm(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Holm's correction for some of ``n_tests`` tests. The others count as having found nothing."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * (n_tests - np.arange(len(order))))
    return corrected.clip(max=1)


def _standard_error(differences: np.ndarray, test_to_train: float) -> float:
    return math.sqrt((1 / len(differences) + test_to_train) * differences.var(ddof=1))


def _without_rounding_errors(differences: np.ndarray) -> np.ndarray:
    """0.8 - 0.7 and 0.7 - 0.6 must tie. The scale is lost, which no test needs."""
    return (differences / (np.abs(differences).max() or 1)).round(10)
