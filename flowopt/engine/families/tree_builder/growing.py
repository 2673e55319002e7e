"""Grows a tree depth first, with the random draws that scikit-learn makes."""

import numpy as np

from .criteria import add_up, impurity, judge_split
from .estimates import EPSILON, rounding_margin
from .histograms import bins_pay, try_bins
from .ordering import is_absent, write_out
from .primitives import copy, draw_integer, entry_point, inlined
from .records import MOST_SCREENED, Buffers, Growth, Rules, Samples, Sums, Table
from .screening import prepare, screening_pays, try_screened
from .splitting import Node, Screening, Split, cannot_be_beaten, try_all_thresholds, varies_at_ends
from .thresholds import divide, divide_in_any_order, try_binary, try_random_threshold

#: What scikit-learn stores for a child that does not exist, and for a leaf's feature and threshold.
NO_NODE, UNDEFINED = -1, -2


@entry_point
def grow(
    table: Table,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
    growth: Growth,
    nodes: np.ndarray,
    predictions: np.ndarray,
) -> tuple[int, int]:
    """Fill ``nodes`` and their ``predictions``. Returns their number and the depth of the tree."""
    n_rows, total_weight, lightest = _begin(samples, buffers, growth)
    _wait(growth.waiting[0], 0, n_rows, 0, NO_NODE, 0, 0.0)
    n_waiting, n_nodes, deepest = 1, 0, 0
    is_screened = rules.any_order and rules.has_whole_weights and len(table.sparse.starts) == 0
    is_screened &= not rules.has_random_thresholds
    while n_waiting:
        n_waiting -= 1
        turn = growth.waiting[n_waiting]
        start, end, depth, n_constants = turn.start, turn.end, turn.depth, turn.n_constants
        number, rows, own = n_nodes, growth.rows[start:end], nodes[n_nodes]
        n_nodes, deepest = n_nodes + 1, max(deepest, depth)

        totals = add_up(rows, samples, sums)
        for label in range(len(sums.total)):
            predictions[number, 0, label] = sums.total[label] / totals.weight
        own.n_node_samples, own.weighted_n_node_samples = len(rows), totals.weight
        own.left_child = own.right_child = NO_NODE
        own.feature, own.threshold, own.missing_go_to_left = UNDEFINED, UNDEFINED, False
        if turn.parent == NO_NODE:
            own.impurity = impurity(sums.criterion, sums.total, totals.weight, totals.squares)
        else:  # the right child comes after the left one, and so has the last word
            own.impurity, nodes[turn.parent].right_child = turn.impurity, number
        if (
            depth >= rules.max_depth
            or len(rows) < rules.min_samples_split
            or totals.weight < 2 * rules.min_weight_leaf
            or own.impurity <= EPSILON
        ):
            continue

        margin = rounding_margin(len(rows), totals, lightest, sums.criterion)
        if rules.min_weight_leaf:  # estimates do not know which splits leave too little on one side
            margin = np.inf
        screening = Screening(0, 0.0, 0.0, 0.0)
        if is_screened and totals.weight <= MOST_SCREENED and margin < np.inf:
            screening = prepare(rows, totals, samples, sums, buffers.screen)
        node = Node(number, rows, totals, margin, screening)
        split, n_constants = _split(node, n_constants, table, rules, samples, sums, buffers, growth)
        if split.position == 0:
            continue
        left, right, gain = judge_split(rows, split.position, totals, own.impurity, samples, sums)
        if totals.weight / total_weight * gain + EPSILON < rules.min_impurity_decrease:
            continue
        own.left_child, own.feature, own.threshold = number + 1, split.feature, split.threshold
        own.missing_go_to_left = split.gaps_go_left
        middle = start + split.position
        _wait(growth.waiting[n_waiting], middle, end, depth + 1, number, n_constants, right)
        _wait(growth.waiting[n_waiting + 1], start, middle, depth + 1, number, n_constants, left)
        n_waiting += 2
    return n_nodes, deepest


@inlined
def _begin(samples: Samples, buffers: Buffers, growth: Growth) -> tuple[int, float, float]:
    """List the rows that have a weight. Returns their number, total weight and least weight."""
    n_rows, total_weight, lightest = 0, 0.0, np.inf
    for row in range(len(samples.weights)):
        weight = samples.weights[row]
        samples.products[row] = weight * samples.targets[row]
        growth.rows[n_rows], buffers.owners[row] = row, NO_NODE
        n_rows += weight != 0
        total_weight += weight
        lightest = min(lightest, weight if weight != 0 else np.inf)
    for feature in range(len(growth.features)):
        growth.features[feature] = feature
    return n_rows, total_weight, lightest


@inlined
def _wait(
    turn: np.record, start: int, end: int, depth: int, parent: int, constants: int, mixed: float
) -> None:
    turn.start, turn.end, turn.depth, turn.parent = start, end, depth, parent
    turn.n_constants, turn.impurity = constants, mixed


@inlined
def _split(
    node: Node,
    n_known: int,
    table: Table,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
    growth: Growth,
) -> tuple[Split, int]:
    """Divide the node's rows by their best split. Also returns how many features are constant.

    Features are drawn without replacement by a Fisher-Yates shuffle. Their list begins with the
    ``n_known`` that were constant in the parent, of which those that were drawn move to the front.
    Next come those that turn out to be constant here, and those that were tried move to the end.
    Constant features count towards ``max_features``, but at least one other is tried.
    """
    features, generator, is_sparse = growth.features, growth.generator, len(table.sparse.starts) > 0
    if is_sparse:
        for index in range(len(node.rows)):
            buffers.owners[node.rows[index]] = node.number
    best = Split(UNDEFINED, 0, 0.0, False, -np.inf, -np.inf)
    n_drawn, n_known_drawn, n_constants, end, feature = 0, 0, n_known, len(features), UNDEFINED
    while end > n_constants and (n_drawn < rules.max_features or end == len(features)):
        n_drawn += 1
        n_found = n_constants - n_known
        place = draw_integer(generator, n_known_drawn, end - n_found)
        if place < n_known:
            features[place], features[n_known_drawn] = features[n_known_drawn], features[place]
            n_known_drawn += 1
            continue
        place += n_found
        feature = features[place]
        best, is_constant = _try_feature(
            best, node, feature, table, rules, samples, sums, buffers, generator
        )
        new_place = n_constants if is_constant else end - 1
        features[place], features[new_place] = features[new_place], feature
        n_constants += is_constant
        end -= not is_constant
    # Siblings rely on the order in which their parent left its constant features.
    copy(growth.constants[:n_known], features)
    copy(features[n_known:n_constants], growth.constants[n_known:])

    is_divided = rules.has_random_thresholds and not rules.any_order and feature == best.feature
    if best.position and not is_divided:
        if is_sparse:
            write_out(node.rows, table.sparse, best.feature, buffers.column)
        column = buffers.column if is_sparse else table.dense.values[best.feature]
        if rules.any_order:
            divide_in_any_order(node.rows, column, best.threshold, best.gaps_go_left, buffers.rows)
        else:
            divide(node.rows, column, best.threshold, best.gaps_go_left, buffers.items)
    return best, n_constants


@inlined
def _try_feature(
    best: Split,
    node: Node,
    feature: int,
    table: Table,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
    generator: np.ndarray,
) -> tuple[Split, bool]:
    """The better of ``best`` and the feature's best split, and whether the feature is constant."""
    if len(table.sparse.starts) == 0:
        dense, column = table.dense, table.dense.values[feature]
        if rules.has_random_thresholds:
            return try_random_threshold(
                best, node, feature, column, rules, samples, sums, buffers.items, generator
            )
        if cannot_be_beaten(best, node, rules, sums) and varies_at_ends(node.rows, column):
            return best, False
        if screening_pays(node, feature, dense):
            best, is_constant, is_settled = try_screened(
                best, node, feature, dense, rules, samples, sums, buffers
            )
            if is_settled:
                return best, is_constant
        if rules.any_order and dense.n_bins[feature] == 2:
            return try_binary(best, node, feature, dense, rules, samples, sums)
        if rules.any_order and bins_pay(dense.n_bins[feature], len(node.rows), len(sums.total)):
            return try_bins(best, node, feature, dense, rules, samples, sums, buffers.histogram)
    elif is_absent(node.number, table.sparse, feature, buffers.owners):
        return best, True
    return try_all_thresholds(best, node, feature, table, rules, samples, sums, buffers)
