"""Quick estimates that rule out nearly all splits, so that few need their exact score.

An estimate rises with the exact score, but for rounding. It takes a few operations per row, however
many classes there are. Estimates are only ever compared with others of the same node.
"""

import math

import numpy as np

from .criteria import Totals
from .primitives import choose, copy, inlined
from .records import ENTROPY, SQUARED_ERROR, Samples, Sums

#: scikit-learn does not split between values that are no further apart than this.
LEAST_GAP = np.float32(1e-7)
EPSILON = np.finfo(np.float64).eps


@inlined
def are_apart(lower: np.float32, upper: np.float32) -> bool:
    """A missing value is apart from any other."""
    return not upper <= lower + LEAST_GAP


@inlined
def rounding_margin(n_rows: int, totals: Totals, lightest: float, criterion: int) -> float:
    """A split whose estimate is this far below another's cannot have the higher exact score.

    It is infinite if the ``lightest`` row could vanish in the rounding of the node's weight, or if
    products could leave the range of floating-point numbers.
    """
    scale = totals.largest_square if criterion == SQUARED_ERROR else 256.0  # bounds a logarithm
    if lightest < 1e-9 * totals.weight or lightest < 1e-50 or max(totals.weight, scale) > 1e50:
        return np.inf
    return 64 * EPSILON * n_rows * totals.weight * scale


@inlined
def estimate_splits(
    rows: np.ndarray,
    values: np.ndarray,
    weight_left: float,
    weight: float,
    samples: Samples,
    sums: Sums,
) -> float:
    """Fill ``sums.estimates`` with one for each gap between ``values``, and return the highest.

    ``sums.left`` is the left side of the first gap, and ``rows`` join it one by one.
    """
    if sums.criterion != ENTROPY and len(sums.total) <= 2:
        return _by_one_sum(rows, values, weight_left, weight, samples, sums)
    return _by_class_terms(rows, values, weight_left, weight, samples, sums)


@inlined
def _by_one_sum(
    rows: np.ndarray,
    values: np.ndarray,
    weight_left: float,
    weight: float,
    samples: Samples,
    sums: Sums,
) -> float:
    """The squared error. Gini's impurity of two classes is that of the targets 0 and 1."""
    left, total, highest = sums.left[-1], sums.total[-1], -np.inf
    for index in range(len(rows) + 1):
        right, weight_right = total - left, weight - weight_left
        estimate = _weighted(left * left, weight_left, right * right, weight_right)
        highest = _record(estimate, index, values, sums.estimates, highest)
        if index < len(rows):
            left += samples.products[rows[index]]
            weight_left += samples.weights[rows[index]]
    return highest


@inlined
def _by_class_terms(
    rows: np.ndarray,
    values: np.ndarray,
    weight_left: float,
    weight: float,
    samples: Samples,
    sums: Sums,
) -> float:
    """Each side has a sum with a term for each class, and a row changes only that of its own."""
    left, total, table = sums.right, sums.total, sums.x_log_x  # sums.left has to stay as it is
    is_entropy = sums.criterion == ENTROPY
    copy(sums.left, left)
    terms_left, terms_right, highest = 0.0, 0.0, -np.inf
    for label in range(len(total)):
        terms_left += _term(left[label], is_entropy, table)
        terms_right += _term(total[label] - left[label], is_entropy, table)
    for index in range(len(rows) + 1):
        weight_right = weight - weight_left
        if is_entropy:
            estimate = terms_left - _x_log_x(weight_left, table)
            estimate += terms_right - _x_log_x(weight_right, table)
        else:
            estimate = _weighted(terms_left, weight_left, terms_right, weight_right)
        highest = _record(estimate, index, values, sums.estimates, highest)
        if index < len(rows):
            own, moved = samples.labels[rows[index]], samples.weights[rows[index]]
            old, rest = left[own], total[own] - left[own]
            terms_left += _term(old + moved, is_entropy, table) - _term(old, is_entropy, table)
            terms_right += _term(rest - moved, is_entropy, table) - _term(rest, is_entropy, table)
            left[own] = old + moved
            weight_left += moved
    return highest


@inlined
def _weighted(left: float, weight_left: float, right: float, weight_right: float) -> float:
    """``left / weight_left + right / weight_right`` with one division."""
    return (left * weight_right + right * weight_left) / (weight_left * weight_right)


@inlined
def _term(x: float, is_entropy: bool, table: np.ndarray) -> float:
    return _x_log_x(x, table) if is_entropy else x * x


@inlined
def _x_log_x(x: float, table: np.ndarray) -> float:
    """The table is empty unless it holds every sum of weights that can occur."""
    if len(table):
        return table[np.uint32(x)]
    return x * math.log(x) if x > 0 else 0.0


@inlined
def _record(
    estimate: float, index: int, values: np.ndarray, estimates: np.ndarray, highest: float
) -> float:
    estimate = choose(are_apart(values[index], values[index + 1]), estimate, -np.inf)
    estimates[index] = estimate
    return estimate if estimate > highest else highest
