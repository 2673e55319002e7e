"""Estimates many splits of a feature at once, in single precision, and scores the few that may win.

This is for nodes whose rows have whole weights and may be added up in any order. The weights on
each side are then exact even in single precision, and the other errors have simple bounds.
"""

import math

import numpy as np

from .criteria import Totals, score
from .estimates import are_apart, estimate_split
from .lanes import (
    Lanes,
    bits_at_most,
    largest,
    load,
    running_sums,
    spread,
    store,
    where_at_most,
    x_log_x,
)
from .ordering import mark_ranks, place_of
from .primitives import choose, count_bits, inlined
from .records import (
    COUNT,
    ENTROPY,
    FIRST_SUM,
    LANES,
    SQUARED_ERROR,
    WEIGHT,
    Buffers,
    Columns,
    Rules,
    Samples,
    Screen,
    Sums,
)
from .splitting import Node, Screening, Split

#: The largest relative error of one operation in single precision.
_ROUNDING = 2.0**-24
_LARGEST = np.finfo(np.float32).max
#: Each exact score of a regression takes a pass over the rows. More take longer than sorting them.
_MOST_PASSES = 4
#: Each class takes a pass over the thresholds. More take longer than moving one row at a time.
_MOST_GROUPS = 6


@inlined
def prepare(
    rows: np.ndarray, totals: Totals, samples: Samples, sums: Sums, screen: Screen
) -> Screening:
    """Copy a node's rows and their weights into the screen, for all of its features."""
    store(screen.values, len(rows), spread(np.inf))
    store(screen.thresholds, len(rows), spread(np.inf))
    if sums.criterion == SQUARED_ERROR:
        return _centre_targets(rows, totals, samples, sums, screen)
    if len(sums.total) == 2:
        n_groups = _group_two_classes(rows, samples, screen)
    else:
        n_groups = _group_by_class(rows, samples, screen)
    error = (32 if sums.criterion == ENTROPY else 2) * _ROUNDING * (n_groups + 8) * totals.weight
    if sums.criterion != ENTROPY and len(sums.total) == 2:  # other estimates leave out one class
        return Screening(n_groups, 0.5, sums.total[1] - totals.weight / 2, error)
    return Screening(n_groups, 1.0, 0.0, error)


@inlined
def _centre_targets(
    rows: np.ndarray, totals: Totals, samples: Samples, sums: Sums, screen: Screen
) -> Screening:
    """Single precision is enough for the targets' distances from their mean, scaled to about 1."""
    mean, unit = sums.total[0] / totals.weight, max(totals.largest_square, 1e-200)
    factor, farthest, extent = 1 / math.sqrt(unit), 0.0, 0.0
    for index in range(len(rows)):
        row = rows[index]
        distance, weight = (samples.targets[row] - mean) * factor, samples.weights[row]
        screen.rows[index], screen.weights[index] = row, weight
        screen.amounts[index] = weight * distance
        farthest, extent = max(farthest, abs(distance)), extent + weight * abs(distance)
    screen.ends[0] = len(rows)
    error = 8 * _ROUNDING * (len(rows) + 4) * farthest * extent
    return Screening(1, unit, sums.total[0] * mean, error)


@inlined
def _group_two_classes(rows: np.ndarray, samples: Samples, screen: Screen) -> int:
    """They fill the screen from both ends, which takes a single pass."""
    front, back = 0, len(rows) - 1
    for index in range(len(rows)):
        row = rows[index]
        is_second = samples.labels[row] == 1
        place = np.uint64(choose(is_second, back, front))
        screen.rows[place] = row
        screen.weights[place] = screen.amounts[place] = samples.weights[row]
        front, back = front + (not is_second), back - is_second
    screen.labels[0], screen.labels[1], screen.ends[0], screen.ends[1] = 0, 1, front, len(rows)
    return 2


@inlined
def _group_by_class(rows: np.ndarray, samples: Samples, screen: Screen) -> int:
    """A counting sort. Returns the number of classes that are present."""
    places, n_groups, end = screen.places, 0, 0
    for index in range(len(rows)):
        places[samples.labels[rows[index]]] += 1
    for label in range(len(places)):
        count, places[label] = places[label], end
        end += count
        screen.labels[n_groups], screen.ends[n_groups] = label, end
        n_groups += count > 0
    for index in range(len(rows)):
        row = rows[index]
        place = places[samples.labels[row]]
        places[samples.labels[row]] = place + 1
        screen.rows[place] = row
        screen.weights[place] = screen.amounts[place] = samples.weights[row]
    places[:] = 0
    return n_groups


@inlined
def screening_pays(node: Node, feature: int, columns: Columns) -> bool:
    """With many thresholds it does not for many classes, nor if a histogram's bins are full."""
    n_groups, n_bins, n = node.screening.n_groups, columns.n_bins[feature], len(node.rows)
    has_few_thresholds = n <= LANES or 0 < n_bins <= 2 * LANES + 1
    has_full_bins = 0 < n_bins * (n_groups + 6) < n
    pays = has_few_thresholds or (n_groups <= _MOST_GROUPS and not has_full_bins)
    return pays and n_groups > 0 and not columns.has_gaps[feature]


@inlined
def try_screened(
    best: Split,
    node: Node,
    feature: int,
    columns: Columns,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
) -> tuple[Split, bool, bool]:
    """The better split, whether the feature is constant, and whether the screen could tell."""
    screen, n, (n_groups, unit, offset, error) = buffers.screen, len(node.rows), node.screening
    if _gather(columns.values[feature], n, screen):
        return best, True, True
    thresholds, n_thresholds = screen.values, n
    if 0 < columns.n_bins[feature] <= n:
        thresholds, n_thresholds = columns.bin_values[feature], columns.n_bins[feature] - 1
    # Placing a row by its rank takes about as long as comparing it with four vectors.
    if n * (n_thresholds - 4 * LANES) <= LANES * len(buffers.bits):
        _add_up_by_comparing(thresholds, n_thresholds, n_groups, screen)
    else:
        thresholds, n_thresholds = screen.thresholds, n - 1
        _add_up_in_order(columns.ranks[feature], n, n_groups, buffers)
    highest = _estimate(n_thresholds, node, rules.min_samples_leaf, sums, screen)
    cutoff = max((best.estimate - offset) / unit, highest - error) - error - node.margin / unit
    if highest == -np.inf or highest < cutoff:
        return best, False, True

    found, n_passes, least = best, 0, spread(max(cutoff, -1e30))
    for start in range(0, n_thresholds, LANES):
        candidates = bits_at_most(least, load(screen.estimates, start))
        while candidates:
            index = start + count_bits(~candidates & (candidates - 1))
            candidates &= candidates - 1
            position, is_own = int(screen.sides[COUNT, index]), found.feature == feature
            if is_own and position == found.position:
                continue
            n_passes += sums.criterion == SQUARED_ERROR
            if n_passes > _MOST_PASSES:
                return best, False, False
            left = _fill_left(index, thresholds[index], node, samples, sums, screen)
            own = score(left, node.totals.weight - left, sums)
            # Of equal splits scikit-learn takes the lowest, and these do not come in order.
            if own > found.score or (own == found.score and is_own and position < found.position):
                lower, upper = _neighbours(thresholds[index], screen.values, n)
                if not are_apart(lower, upper):
                    return best, False, False
                threshold = np.float64(lower) / 2 + np.float64(upper) / 2
                estimate = estimate_split(left, node.totals.weight - left, sums)
                found = Split(feature, position, threshold, position > n - position, own, estimate)
    return found, False, True


@inlined
def _gather(column: np.ndarray, n: int, screen: Screen) -> bool:
    """Fill the screen's values, and tell whether they are constant."""
    for index in range(n):
        screen.values[index] = column[screen.rows[index]]
    _, lowest = _neighbours(np.float32(-np.inf), screen.values, n)
    highest, _ = _neighbours(_LARGEST, screen.values, n)
    return not are_apart(lowest, highest)


@inlined
def _add_up_by_comparing(
    thresholds: np.ndarray, n_thresholds: int, n_groups: int, screen: Screen
) -> None:
    """Fill the screen's sides: each row is added to all the thresholds that it does not exceed."""
    for start in range(0, n_thresholds, LANES):
        bounds, count, weight, index = load(thresholds, start), spread(0), spread(0), np.uint64(0)
        for group in range(n_groups):
            amount, end = spread(0), screen.ends[group]
            while index < end:
                value = spread(screen.values[index])
                count = _add_where(value, bounds, count, 1)
                weight = _add_where(value, bounds, weight, screen.weights[index])
                amount = _add_where(value, bounds, amount, screen.amounts[index])
                index += np.uint64(1)
            store(screen.sides[FIRST_SUM + group], start, amount)
        store(screen.sides[COUNT], start, count)
        store(screen.sides[WEIGHT], start, weight)


@inlined
def _add_where(value: Lanes, bounds: Lanes, sums: Lanes, number: float) -> Lanes:
    return where_at_most(value, bounds, sums + spread(number), sums)


@inlined
def _add_up_in_order(ranks: np.ndarray, n: int, n_groups: int, buffers: Buffers) -> None:
    """Fill the screen's sides and thresholds: each row goes to its place, and the sums run on."""
    screen, bits, before = buffers.screen, buffers.bits, buffers.bits_before
    sides, thresholds, index = screen.sides, screen.thresholds, np.uint64(0)
    mark_ranks(screen.rows[:n], ranks, bits, before)
    for group in range(n_groups):
        amounts, weights, end = sides[FIRST_SUM + group], sides[WEIGHT], screen.ends[group]
        for start in range(0, n, LANES):
            store(amounts, start, spread(0))
        while index < end:
            place = place_of(ranks[screen.rows[index]], bits, before)
            thresholds[place], weights[place] = screen.values[index], screen.weights[index]
            amounts[place] = screen.amounts[index]
            index += np.uint64(1)
    for line in range(WEIGHT, FIRST_SUM + n_groups):
        so_far = spread(0)
        for start in range(0, n, LANES):
            own, total = running_sums(load(sides[line], start))
            store(sides[line], start, so_far + own)
            so_far += total
    counts, step = running_sums(spread(1))
    for start in range(0, n - 1, LANES):  # a count of zero rules out a split between equal values
        lower, upper = load(thresholds, start), load(thresholds, start + 1)
        store(sides[COUNT], start, where_at_most(upper, lower, spread(0), counts))
        counts += step


@inlined
def _estimate(n_thresholds: int, node: Node, least_rows: int, sums: Sums, screen: Screen) -> float:
    """Fill the screen's estimates from its sides, and return the highest."""
    highest = ruled_out = spread(-np.inf)
    weight, is_entropy = spread(node.totals.weight), sums.criterion == ENTROPY
    fewest, most = spread(least_rows), spread(len(node.rows) - least_rows)
    for start in range(0, n_thresholds, LANES):
        count, weight_left = load(screen.sides[COUNT], start), load(screen.sides[WEIGHT], start)
        weight_right, terms_left, terms_right = weight - weight_left, spread(0), spread(0)
        for group in range(node.screening.n_groups):
            total = 0.0 if sums.criterion == SQUARED_ERROR else sums.total[screen.labels[group]]
            left = load(screen.sides[FIRST_SUM + group], start)
            right = spread(total) - left
            terms_left += x_log_x(left) if is_entropy else left * left
            terms_right += x_log_x(right) if is_entropy else right * right
        if is_entropy:
            own = terms_left + terms_right - x_log_x(weight_left) - x_log_x(weight_right)
        else:
            own = terms_left / weight_left + terms_right / weight_right
        own = where_at_most(fewest, count, where_at_most(count, most, own, ruled_out), ruled_out)
        store(screen.estimates, start, own)
        highest = where_at_most(own, highest, highest, own)
    return np.float64(largest(highest))


@inlined
def _fill_left(
    index: int, threshold: np.float32, node: Node, samples: Samples, sums: Sums, screen: Screen
) -> float:
    """Put the exact sums of one split's left side into ``sums``, and return its weight."""
    if sums.criterion == SQUARED_ERROR:
        left = 0.0
        for place in range(len(node.rows)):
            amount = samples.amounts[screen.rows[place]]
            left += choose(screen.values[place] <= threshold, amount, 0.0)
        sums.left[0] = left
    else:
        sums.left[:] = 0
        for group in range(node.screening.n_groups):
            sums.left[screen.labels[group]] = screen.sides[FIRST_SUM + group, index]
    return np.float64(screen.sides[WEIGHT, index])


@inlined
def _neighbours(threshold: np.float32, values: np.ndarray, n: int) -> tuple[np.float32, np.float32]:
    """The largest value up to the threshold, and the smallest beyond it."""
    bound, lower, upper = spread(threshold), spread(-np.inf), spread(np.inf)
    for start in range(0, n, LANES):
        own = load(values, start)
        lower = where_at_most(own, bound, where_at_most(own, lower, lower, own), lower)
        upper = where_at_most(own, bound, upper, where_at_most(own, upper, own, upper))
    return largest(lower), -largest(spread(0) - upper)
