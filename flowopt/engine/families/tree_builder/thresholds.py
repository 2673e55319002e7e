"""Tries a single threshold: one that an extra tree draws, or the only one of a binary feature."""

import numpy as np

from .criteria import score, split_at
from .estimates import are_apart
from .primitives import copy, draw_integer, draw_uniform, inlined
from .records import Columns, Rules, Samples, Sums
from .sorting import partition, unpack
from .splitting import Node, Split


@inlined
def try_random_threshold(
    best: Split,
    node: Node,
    feature: int,
    column: np.ndarray,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    items: np.ndarray,
    generator: np.ndarray,
) -> tuple[Split, bool]:
    """Try the one threshold that an extra tree draws. If the order matters, divide the rows."""
    rows, n, n_gaps = node.rows, len(node.rows), 0
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for index in range(n):
        value = column[rows[index]]
        low, high = value if value < low else low, value if value > high else high
        n_gaps += np.isnan(value)
    if n_gaps == n or (n_gaps == 0 and not are_apart(low, high)):
        return best, True
    gaps_go_left = n_gaps > 0 and rules.draws_side_first and draw_integer(generator, 0, 2) == 1
    threshold = draw_uniform(generator, np.float64(low), np.float64(high))
    if n_gaps > 0 and not rules.draws_side_first:
        gaps_go_left = draw_integer(generator, 0, 2) == 1
    if threshold == high:
        threshold = np.float64(low)
    if rules.any_order:
        position, weight_left = _add_up_left(rows, column, threshold, gaps_go_left, samples, sums)
    else:
        position = divide(rows, column, threshold, gaps_go_left, items)
        weight_left = split_at(rows, position, node.totals.weight, samples, sums)
    gaps_go_left = gaps_go_left if n_gaps else position > n - position
    split = Split(feature, position, threshold, gaps_go_left, -np.inf, best.estimate)
    return _better(best, split, weight_left, node, rules, sums), False


@inlined
def try_binary(
    best: Split,
    node: Node,
    feature: int,
    columns: Columns,
    rules: Rules,
    samples: Samples,
    sums: Sums,
) -> tuple[Split, bool]:
    """For a feature with two values, where rows may be added up in any order."""
    values, column, n = columns.bin_values[feature], columns.values[feature], len(node.rows)
    threshold = np.float64(values[0]) / 2 + np.float64(values[1]) / 2
    position, weight_left = _add_up_left(node.rows, column, threshold, False, samples, sums)
    split = Split(feature, position, threshold, position > n - position, -np.inf, best.estimate)
    return _better(best, split, weight_left, node, rules, sums), position == 0 or position == n


@inlined
def _better(
    best: Split, split: Split, weight_left: float, node: Node, rules: Rules, sums: Sums
) -> Split:
    """``split`` has no score yet, and its left side is in ``sums``."""
    feature, position, threshold, gaps_go_left, _, estimate = split
    weight_right = node.totals.weight - weight_left
    if (
        min(position, len(node.rows) - position) < rules.min_samples_leaf
        or min(weight_left, weight_right) < rules.min_weight_leaf
    ):
        return best
    own = score(weight_left, weight_right, sums)
    scored = Split(feature, position, threshold, gaps_go_left, own, estimate)
    return scored if own > best.score else best


@inlined
def _goes_right(value: np.float32, threshold: float, gaps_go_left: bool) -> np.bool:
    return (value > threshold) | (np.isnan(value) & (not gaps_go_left))


@inlined
def _add_up_left(
    rows: np.ndarray,
    column: np.ndarray,
    threshold: float,
    gaps_go_left: bool,
    samples: Samples,
    sums: Sums,
) -> tuple[int, float]:
    """Fill ``sums.left`` without moving any row. Returns that side's number of rows and weight."""
    sums.left[:] = 0
    n_left, weight_left, products, has_many_classes = 0, 0.0, 0.0, len(sums.left) > 2
    for index in range(len(rows)):
        row = rows[index]
        goes_left = not _goes_right(column[row], threshold, gaps_go_left)
        if has_many_classes:
            sums.left[samples.labels[row]] += goes_left * samples.amounts[row]
        products += goes_left * samples.products[row]
        weight_left += goes_left * samples.weights[row]
        n_left += goes_left
    if not has_many_classes:  # the products are a regression's sum, or the second class's weight
        sums.left[0] = weight_left - products
        sums.left[-1] = products
    return n_left, weight_left


@inlined
def divide(
    rows: np.ndarray, column: np.ndarray, threshold: float, gaps_go_left: bool, items: np.ndarray
) -> int:
    """Put the rows that go left first, and return their number."""
    for index in range(len(rows)):
        goes_right = _goes_right(column[rows[index]], threshold, gaps_go_left)
        items[index] = (np.int64(goes_right) << 32) | rows[index]
    _, n_left = partition(items, len(rows), np.int64(0))
    unpack(items, rows)
    return n_left


@inlined
def divide_in_any_order(
    rows: np.ndarray, column: np.ndarray, threshold: float, gaps_go_left: bool, spare: np.ndarray
) -> None:
    """As ``divide``, but quicker, since it need not make scikit-learn's moves."""
    n_left = n_right = np.uint64(0)
    for index in range(len(rows)):
        rows[n_left] = spare[n_right] = row = rows[index]
        goes_right = _goes_right(column[row], threshold, gaps_go_left)
        n_left, n_right = n_left + np.uint64(not goes_right), n_right + np.uint64(goes_right)
    copy(spare[:n_right], rows[n_left:])
