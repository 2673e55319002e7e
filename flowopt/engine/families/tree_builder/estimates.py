"""Quick estimates that rule out nearly all splits, so that few need their exact score.

An estimate rises with the exact score, but for rounding. It takes a few operations per row, however
many classes there are. Estimates are only ever compared with others of the same node.
"""

import math

import numpy as np

from .criteria import Totals
from .primitives import choose, copy, inlined
from .records import ENTROPY, LEAST_GAP, SQUARED_ERROR, Samples, Sums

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
def estimate_split(weight_left: float, weight_right: float, sums: Sums) -> float:
    """That of the one split whose left side is in ``sums``."""
    if _has_one_sum(sums):
        left, right = sums.left[-1], sums.total[-1] - sums.left[-1]
        return _weighted(left * left, weight_left, right * right, weight_right)
    terms_left, terms_right = _class_terms(sums)
    return _from_terms(terms_left, weight_left, terms_right, weight_right, sums)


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
    if _has_one_sum(sums):
        return _by_one_sum(rows, values, weight_left, weight, samples, sums)
    return _by_class_terms(rows, values, weight_left, weight, samples, sums)


@inlined
def _has_one_sum(sums: Sums) -> bool:
    """Gini's impurity of two classes is the squared error of the targets 0 and 1."""
    return sums.criterion != ENTROPY and len(sums.total) <= 2


@inlined
def _by_one_sum(
    rows: np.ndarray,
    values: np.ndarray,
    weight_left: float,
    weight: float,
    samples: Samples,
    sums: Sums,
) -> float:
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
    (terms_left, terms_right), highest = _class_terms(sums), -np.inf
    for index in range(len(rows) + 1):
        estimate = _from_terms(terms_left, weight_left, terms_right, weight - weight_left, sums)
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
def _class_terms(sums: Sums) -> tuple[float, float]:
    left, right, is_entropy = 0.0, 0.0, sums.criterion == ENTROPY
    for label in range(len(sums.total)):
        left += _term(sums.left[label], is_entropy, sums.x_log_x)
        right += _term(sums.total[label] - sums.left[label], is_entropy, sums.x_log_x)
    return left, right


@inlined
def _from_terms(
    left: float, weight_left: float, right: float, weight_right: float, sums: Sums
) -> float:
    if sums.criterion != ENTROPY:
        return _weighted(left, weight_left, right, weight_right)
    table = sums.x_log_x
    return left + right - _x_log_x(weight_left, table) - _x_log_x(weight_right, table)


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
