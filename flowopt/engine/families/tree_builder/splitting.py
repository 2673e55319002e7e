"""Tries every split of one node on one feature, with the rows in order."""

from typing import NamedTuple

import numpy as np

from .criteria import Totals, add_to_left, leave_on_right, score
from .estimates import are_apart, estimate_splits
from .ordering import move_gaps_first, order_dense, order_sparse
from .primitives import copy, inlined
from .records import LEAST_GAP, SQUARED_ERROR, Buffers, Rules, Samples, Sums, Table


class Screening(NamedTuple):
    """How a node's estimates in single precision are to be read."""

    #: It is 0 if the node is not screened.
    n_groups: int
    #: Times ``unit`` and plus ``offset``, they compare with the other estimates.
    unit: float
    offset: float
    #: The most by which rounding may have moved one.
    error: float


class Node(NamedTuple):
    """The node that is being split."""

    number: int
    rows: np.ndarray
    totals: Totals
    #: How far below the highest estimate a split may still win.
    margin: float
    screening: Screening


class Split(NamedTuple):
    """The best split so far."""

    feature: int
    #: The number of rows on its left side. It is 0 until a split is found.
    position: int
    threshold: float
    gaps_go_left: bool
    score: float
    #: The highest estimate of any split so far.
    estimate: float


@inlined
def cannot_be_beaten(best: Split, node: Node, rules: Rules, sums: Sums) -> bool:
    """Two rows can be split in only one way, and no split is better than two pure classes."""
    is_perfect = len(node.rows) == 2 or (sums.criterion != SQUARED_ERROR and best.score == 0)
    return rules.any_order and best.position > 0 and is_perfect


@inlined
def varies_at_ends(rows: np.ndarray, column: np.ndarray) -> bool:
    """A quick way to tell that a feature is not constant. It may also vary if this says no."""
    first, last = column[rows[0]], column[rows[-1]]
    return max(first, last) > min(first, last) + LEAST_GAP


@inlined
def try_all_thresholds(
    best: Split,
    node: Node,
    feature: int,
    table: Table,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
) -> tuple[Split, bool]:
    """Order the rows by the feature, and try a split between any two that are apart.

    Dense rows are scanned once, and again with the gaps on the left if there are any. Sparse rows
    are scanned up to their zeros, and again from there.
    """
    n = n_present = zeros_begin = zeros_end = len(node.rows)
    rows, values = buffers.rows[:n], buffers.values[:n]
    if len(table.sparse.starts):
        zeros_begin, zeros_end = order_sparse(node.number, n, table.sparse, feature, buffers)
    else:
        n_present = order_dense(node.rows, table.dense, feature, rules.any_order, buffers)
    has_gaps, has_zeros = n_present < n, zeros_begin < zeros_end
    is_constant = n_present == 0 or not are_apart(values[0], values[n - 1])
    for scan in range(0 if is_constant else 2 if has_gaps or has_zeros else 1):
        first, last = 1, zeros_begin if has_zeros else n_present
        if scan == 1:
            first, last = zeros_end if has_zeros else n - n_present + 1, n
            if has_gaps:
                move_gaps_first(n, n_present, table.dense.values[feature], buffers)
        first, last = max(first, rules.min_samples_leaf), min(last, n - rules.min_samples_leaf)
        if first > last:
            continue
        if scan == 1 and has_zeros:
            weight_left = leave_on_right(rows[first:], node.totals.weight, samples, sums)
        else:
            sums.left[:] = 0
            weight_left = add_to_left(rows[:first], 0.0, samples, sums)
        highest = estimate_splits(
            rows[first:last], values[first - 1 :], weight_left, node.totals.weight, samples, sums
        )
        if highest < best.estimate - node.margin:
            continue
        estimate = max(highest, best.estimate)
        position, top = _best_position(
            rows, values, first, last, weight_left, estimate, node, rules, samples, sums
        )
        if top > best.score:
            lower, upper = np.float64(values[position - 1]), np.float64(values[position])
            threshold = np.inf if np.isnan(upper) else lower / 2 + upper / 2
            gaps_go_left = scan == 1 if has_gaps else position > n - position
            best = Split(feature, position, threshold, gaps_go_left, top, estimate)
    if not rules.any_order:  # the next feature starts from the order that this one has left
        copy(rows, node.rows)
    return best, is_constant


@inlined
def _best_position(
    rows: np.ndarray,
    values: np.ndarray,
    first: int,
    last: int,
    weight_left: float,
    highest_estimate: float,
    node: Node,
    rules: Rules,
    samples: Samples,
    sums: Sums,
) -> tuple[int, float]:
    """Score those splits exactly that their estimates have not ruled out. ``sums`` is at ``first``.

    Where the order matters, the sums take scikit-learn's route: they stop at every possible split,
    and start anew from the far end whenever that is nearer than the last stop.
    """
    cutoff, weight = highest_estimate - node.margin, node.totals.weight
    reached, best_position, best_score = first, 0, -np.inf
    if not rules.any_order:
        sums.left[:] = 0
        reached, weight_left = 0, 0.0
    for index in range(last + 1 - first):
        position, is_ruled_out = first + index, sums.estimates[index] < cutoff
        if rules.any_order and is_ruled_out:
            continue
        if not are_apart(values[position - 1], values[position]):
            continue
        if not rules.any_order and position - reached > len(rows) - position:
            weight_left = leave_on_right(rows[position:], weight, samples, sums)
        else:
            weight_left = add_to_left(rows[reached:position], weight_left, samples, sums)
        reached = position
        if is_ruled_out or min(weight_left, weight - weight_left) < rules.min_weight_leaf:
            continue
        own = score(weight_left, weight - weight_left, sums)
        if own > best_score:
            best_position, best_score = position, own
    return best_position, best_score
