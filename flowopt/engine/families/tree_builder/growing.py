"""Grows a tree depth first or best first, with the random draws that scikit-learn makes."""

import numpy as np

from .criteria import Totals, add_up, impurity, judge_split
from .estimates import EPSILON, rounding_margin
from .frontier import pop, push
from .histograms import bins_pay, try_bins
from .ordering import is_absent, write_out
from .primitives import choose, draw_integer, entry_point, inlined
from .records import MOST_SCREENED, Buffers, Growth, Rules, Samples, Sums, Table
from .screening import prepare, screening_pays, try_screened
from .splitting import Node, Screening, Split, cannot_be_beaten, try_all_thresholds, varies_at_ends
from .thresholds import divide, divide_in_any_order, try_binary, try_random_threshold

#: What scikit-learn stores for a child that does not exist, and for a leaf's feature and threshold.
NO_NODE, UNDEFINED = -1, -2
#: With more classes, grouping a node's rows by class takes longer than screening saves.
_MOST_SCREENED_CLASSES = 16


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
    n_waiting, n_in_heap, n_nodes, deepest = 1, 0, 0, 0
    while n_waiting:
        n_waiting -= 1
        turn, number = growth.waiting[n_waiting], n_nodes
        n_nodes, deepest = n_nodes + 1, max(deepest, turn.depth)
        totals = add_up(growth.rows[turn.start : turn.end], samples, sums)
        _begin_as_leaf(number, turn, totals, sums, nodes, predictions)
        offer = growth.offers[number if rules.max_leaf_nodes else 0]
        offer.start, offer.end, offer.depth = turn.start, turn.end, turn.depth
        offer.middle, offer.gain = turn.start, 0.0

        rows, own = growth.rows[turn.start : turn.end], nodes[number]
        if not (
            turn.depth >= rules.max_depth
            or len(rows) < rules.min_samples_split
            or totals.weight < 2 * rules.min_weight_leaf
            or own.impurity <= EPSILON
        ):
            node = _node(number, rows, totals, lightest, table, rules, samples, sums, buffers)
            split, n_constants = _split(
                node, turn.n_constants, table, rules, samples, sums, buffers, growth
            )
            if split.position:
                offer.left, offer.right, decrease = judge_split(
                    rows, split.position, totals, own.impurity, samples, sums
                )
                gain = totals.weight / total_weight * decrease
                if not gain + EPSILON < rules.min_impurity_decrease:
                    offer.middle, offer.gain = turn.start + split.position, gain
                    offer.feature, offer.threshold = split.feature, split.threshold
                    offer.n_constants = 0 if rules.max_leaf_nodes else n_constants
                    own.missing_go_to_left = split.gaps_go_left

        if not rules.max_leaf_nodes:
            n_waiting = _accept(offer, number, nodes, growth.waiting, n_waiting)
            continue
        push(growth.heap, n_in_heap, number, growth.offers)
        n_in_heap += 1
        while n_in_heap and not n_waiting and n_nodes < 2 * rules.max_leaf_nodes - 1:
            number, n_in_heap = pop(growth.heap, n_in_heap, growth.offers), n_in_heap - 1
            n_waiting = _accept(growth.offers[number], number, nodes, growth.waiting, n_waiting)
    return n_nodes, deepest


@inlined
def _begin_as_leaf(
    number: int,
    turn: np.record,
    totals: Totals,
    sums: Sums,
    nodes: np.ndarray,
    predictions: np.ndarray,
) -> None:
    own = nodes[number]
    for label in range(len(sums.total)):
        predictions[number, 0, label] = sums.total[label] / totals.weight
    own.n_node_samples, own.weighted_n_node_samples = turn.end - turn.start, totals.weight
    own.left_child = own.right_child = NO_NODE
    own.feature, own.threshold, own.missing_go_to_left = UNDEFINED, UNDEFINED, False
    if turn.parent == NO_NODE:
        own.impurity = impurity(sums.criterion, sums.total, totals.weight, totals.squares)
        return
    # The left child comes first, and the right one has the last word.
    parent = nodes[turn.parent]
    parent.left_child = choose(parent.left_child == NO_NODE, number, parent.left_child)
    own.impurity, parent.right_child = turn.impurity, number


@inlined
def _node(
    number: int,
    rows: np.ndarray,
    totals: Totals,
    lightest: float,
    table: Table,
    rules: Rules,
    samples: Samples,
    sums: Sums,
    buffers: Buffers,
) -> Node:
    """What all the features that a node tries have in common."""
    margin = rounding_margin(len(rows), totals, lightest, sums.criterion)
    if rules.min_weight_leaf:  # estimates do not know which splits leave too little on one side
        margin = np.inf
    screening = Screening(0, 0.0, 0.0, 0.0)
    if (
        rules.any_order
        and rules.has_whole_weights
        and not (rules.has_random_thresholds or len(table.sparse.starts))
        and totals.weight <= MOST_SCREENED
        and len(sums.total) <= _MOST_SCREENED_CLASSES
        and margin < np.inf
    ):
        screening = prepare(rows, totals, samples, sums, buffers.screen)
    return Node(number, rows, totals, margin, screening)


@inlined
def _accept(
    offer: np.record, number: int, nodes: np.ndarray, waiting: np.ndarray, n_waiting: int
) -> int:
    """Split the node if it has a split to offer. Returns how many nodes wait then."""
    if offer.middle == offer.start:
        return n_waiting
    nodes[number].feature, nodes[number].threshold = offer.feature, offer.threshold
    depth, n_constants = offer.depth + 1, offer.n_constants
    _wait(waiting[n_waiting], offer.middle, offer.end, depth, number, n_constants, offer.right)
    _wait(waiting[n_waiting + 1], offer.start, offer.middle, depth, number, n_constants, offer.left)
    return n_waiting + 2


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
    ``n_known`` that were constant in the parent. Drawing one only counts, so they keep their order.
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
        if rules.any_order and dense.n_bins[feature] == 2:
            return try_binary(best, node, feature, dense, rules, samples, sums)
        if screening_pays(node, feature, dense):
            best, is_constant, is_settled = try_screened(
                best, node, feature, dense, rules, samples, sums, buffers
            )
            if is_settled:
                return best, is_constant
        if rules.any_order and bins_pay(dense.n_bins[feature], len(node.rows), len(sums.total)):
            return try_bins(best, node, feature, dense, rules, samples, sums, buffers.histogram)
    elif is_absent(node.number, table.sparse, feature, buffers.owners):
        return best, True
    return try_all_thresholds(best, node, feature, table, rules, samples, sums, buffers)
