"""Sums, impurities and the scores of splits, rounded exactly as scikit-learn rounds them.

The order of every operation in this module matters, even where algebra says that it does not.
"""

import math
from typing import NamedTuple

import numpy as np

from .primitives import compiled, copy, inlined
from .records import GINI, SQUARED_ERROR, Samples, Sums

_LOG_2 = math.log(2)


class Totals(NamedTuple):
    """What a node's rows add up to, beside their sums by label."""

    weight: float
    #: In a regression, the weighted sum of the squared targets, and the largest square.
    squares: float
    largest_square: float


@inlined
def add_up(rows: np.ndarray, samples: Samples, sums: Sums) -> Totals:
    """Also fills ``sums.total``."""
    sums.total[:] = 0
    weight, squares, largest_square = _add(rows, sums.total, 0.0, samples), 0.0, 0.0
    for index in range(len(rows) if sums.criterion == SQUARED_ERROR else 0):
        row = rows[index]
        squares += samples.products[row] * samples.targets[row]
        largest_square = max(largest_square, samples.targets[row] * samples.targets[row])
    return Totals(weight, squares, largest_square)


@inlined
def add_to_left(rows: np.ndarray, weight_left: float, samples: Samples, sums: Sums) -> float:
    """Move these rows to the left side, and return its new weight."""
    return _add(rows, sums.left, weight_left, samples)


@inlined
def _add(rows: np.ndarray, by_label: np.ndarray, weight: float, samples: Samples) -> float:
    """Add the rows to these sums and to this weight. One or two sums can stay in registers."""
    first, second = by_label[0], by_label[-1]
    if len(by_label) == 1:
        for index in range(len(rows)):
            first += samples.amounts[rows[index]]
            weight += samples.weights[rows[index]]
        by_label[0] = first
    elif len(by_label) == 2:
        for index in range(len(rows)):
            own, of_second = samples.weights[rows[index]], samples.products[rows[index]]
            first, second, weight = first + (own - of_second), second + of_second, weight + own
        by_label[0], by_label[1] = first, second
    else:
        for index in range(len(rows)):
            by_label[samples.labels[rows[index]]] += samples.amounts[rows[index]]
            weight += samples.weights[rows[index]]
    return weight


@inlined
def leave_on_right(rows: np.ndarray, weight: float, samples: Samples, sums: Sums) -> float:
    """Make the left side the whole node without these rows, and return its weight."""
    copy(sums.total, sums.left)
    for index in range(len(rows)):
        row = rows[len(rows) - 1 - index]
        sums.left[samples.labels[row]] -= samples.amounts[row]
        weight -= samples.weights[row]
    return weight


@inlined
def split_at(rows: np.ndarray, position: int, weight: float, samples: Samples, sums: Sums) -> float:
    """Make the left side the rows before ``position``, working from the nearer end."""
    if position > len(rows) - position:
        return leave_on_right(rows[position:], weight, samples, sums)
    sums.left[:] = 0
    return add_to_left(rows[:position], 0.0, samples, sums)


@inlined
def fill_right(sums: Sums) -> None:
    for label in range(len(sums.total)):
        sums.right[label] = sums.total[label] - sums.left[label]


@compiled
def impurity(criterion: int, by_label: np.ndarray, weight: float, squares: float) -> float:
    if criterion == SQUARED_ERROR:
        mean = by_label[0] / weight
        return squares / weight - mean * mean
    result = 0.0
    if criterion == GINI:
        for label in range(len(by_label)):
            result += by_label[label] * by_label[label]
        return 1.0 - result / (weight * weight)
    for label in range(len(by_label)):
        if by_label[label] > 0:
            share = by_label[label] / weight
            result -= share * (math.log(share) / _LOG_2)
    return result


@inlined
def score(weight_left: float, weight_right: float, sums: Sums) -> float:
    """Of the split whose left side is in ``sums``. Among those of a node, the highest one wins."""
    fill_right(sums)
    if sums.criterion == SQUARED_ERROR:
        left, right = sums.left[0], sums.right[0]
        return left * left / weight_left + right * right / weight_right
    impurity_left = impurity(sums.criterion, sums.left, weight_left, 0.0)
    impurity_right = impurity(sums.criterion, sums.right, weight_right, 0.0)
    return -weight_right * impurity_right - weight_left * impurity_left


@inlined
def judge_split(
    rows: np.ndarray, position: int, totals: Totals, before: float, samples: Samples, sums: Sums
) -> tuple[float, float, float]:
    """The impurities of the two sides, and by how much they improve on the node's ``before``."""
    weight_left = split_at(rows, position, totals.weight, samples, sums)
    weight_right, squares_left = totals.weight - weight_left, 0.0
    fill_right(sums)
    if sums.criterion == SQUARED_ERROR:
        for index in range(position):
            squares_left += samples.products[rows[index]] * samples.targets[rows[index]]
    left = impurity(sums.criterion, sums.left, weight_left, squares_left)
    right = impurity(sums.criterion, sums.right, weight_right, totals.squares - squares_left)
    decrease = before - weight_right / totals.weight * right - weight_left / totals.weight * left
    return left, right, decrease
