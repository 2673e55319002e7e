"""Tries the splits of a feature with few distinct values, without putting any rows in order."""

import numpy as np

from .criteria import score
from .estimates import estimate_split
from .primitives import inlined
from .records import COUNT, FIRST_SUM, WEIGHT, Columns, Rules, Samples, Sums
from .splitting import Node, Split


@inlined
def bins_pay(n_bins: int, n_rows: int, n_labels: int) -> bool:
    """A bin takes about as long as ordering two rows does, and longer with many classes."""
    return 0 < n_bins * (n_labels + 6) < 4 * n_rows + 40


@inlined
def try_bins(
    best: Split,
    node: Node,
    feature: int,
    columns: Columns,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    histogram: np.ndarray,
) -> tuple[Split, bool]:
    """Add up the rows by their bins, and try a split between any two bins that have rows."""
    bins, values, n = columns.bins[feature], columns.bin_values[feature], len(node.rows)
    for index in range(n):
        row = node.rows[index]
        line = histogram[bins[row]]
        line[COUNT] += 1
        line[WEIGHT] += samples.weights[row]
        line[np.uint32(FIRST_SUM + samples.labels[row])] += samples.amounts[row]

    sums.left[:] = 0
    position, weight_left, lower, n_filled = 0, 0.0, 0.0, 0
    for number in range(columns.n_bins[feature]):
        line, upper = histogram[number], np.float64(values[number])
        if line[COUNT] == 0:
            continue
        weight_right = node.totals.weight - weight_left
        if (
            min(position, n - position) >= rules.min_samples_leaf
            and min(weight_left, weight_right) >= rules.min_weight_leaf
        ):
            estimate = estimate_split(weight_left, weight_right, sums)
            is_ruled_out = estimate < best.estimate - node.margin
            own = -np.inf if is_ruled_out else score(weight_left, weight_right, sums)
            if own > best.score:
                threshold = lower / 2 + upper / 2
                best = Split(feature, position, threshold, position > n - position, own, estimate)
        position, weight_left = position + int(line[COUNT]), weight_left + line[WEIGHT]
        for label in range(len(sums.left)):
            sums.left[label] += line[FIRST_SUM + label]
        line[:] = 0
        lower, n_filled = upper, n_filled + 1
    return best, n_filled == 1
