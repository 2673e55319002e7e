"""What Python hands to the compiled code. That code allocates nothing, so its buffers are here."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from ...._compat.trees import NODE_DTYPE

GINI, ENTROPY, SQUARED_ERROR = range(3)
CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY, "squared_error": SQUARED_ERROR}
#: How many numbers one instruction compares. It may read this far past the end of a node's rows.
LANES = 16
#: A feature with no more distinct values than this has a bin for each.
MOST_BINS = 256
#: A histogram has a column for the number of rows, one for their weight, and one for each sum.
COUNT, WEIGHT, FIRST_SUM = range(3)
#: Nodes up to this weight are screened in single precision. Its errors grow with the weight.
MOST_SCREENED = 4096
#: scikit-learn does not split between values that are no further apart than this.
LEAST_GAP = np.float32(1e-7)


class Columns(NamedTuple):
    """Dense features, each with its rows' ranks. The first axis runs over the features."""

    values: np.ndarray
    #: Each row's place when the feature is sorted. Equal values get different ranks.
    ranks: np.ndarray
    #: The chance that two rows have the same value.
    tie_rates: np.ndarray
    has_gaps: np.ndarray
    #: The number of distinct values if they are few, clearly apart and not missing; else 0.
    n_bins: np.ndarray
    #: For such features, each row's bin, and each bin's value followed by infinities.
    bins: np.ndarray
    bin_values: np.ndarray


class SparseColumns(NamedTuple):
    """The entries of a sparse matrix that are not zero, sorted by feature and then by value."""

    #: Where each feature's entries begin, and where the last one's end.
    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


class Table(NamedTuple):
    """The training data, ranked once for all trees. One of the two forms is empty."""

    dense: Columns
    sparse: SparseColumns


class Samples(NamedTuple):
    """One entry for each row of the training data."""

    #: The number to predict, or the index of the class.
    targets: np.ndarray
    weights: np.ndarray
    #: The weights times the targets.
    products: np.ndarray
    #: A row adds its amount to the sum with its label: its weight to that of its class, or in a
    #: regression its product to the only sum.
    labels: np.ndarray
    amounts: np.ndarray


class Sums(NamedTuple):
    """The sums by label of a node and of the two sides of a split, and the criterion for them."""

    criterion: int
    total: np.ndarray
    left: np.ndarray
    right: np.ndarray
    #: ``x * log(x)`` for the first whole numbers.
    x_log_x: np.ndarray
    #: The estimated score of each split of the feature in hand.
    estimates: np.ndarray


class Screen(NamedTuple):
    """A node's rows in single precision. They are in a group for each class, or all in one."""

    rows: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray
    #: Each group's label, and where its rows end.
    labels: np.ndarray
    ends: np.ndarray
    #: A counter for each label. They are all zero between uses.
    places: np.ndarray
    #: The rows' values of the feature in hand, and the same in order. Infinities follow both.
    values: np.ndarray
    thresholds: np.ndarray
    #: For each threshold, the sums of the left side in the lines of a histogram, and an estimate.
    sides: np.ndarray
    estimates: np.ndarray


class Buffers(NamedTuple):
    """Room to order a node's rows by one feature."""

    #: The result: the rows in order, and their values.
    rows: np.ndarray
    values: np.ndarray
    #: Rows that are being sorted, each in one integer with its key.
    items: np.ndarray
    #: A bit for each rank, and for each word of them the number of bits that are set before it.
    bits: np.ndarray
    bits_before: np.ndarray
    #: The stretches of ``items`` that are yet to be sorted.
    stretches: np.ndarray
    #: A line for each bin of the feature in hand. It is all zeros between uses.
    histogram: np.ndarray
    #: For sparse data: the latest node that held each row, and one feature written out in full.
    owners: np.ndarray
    column: np.ndarray
    screen: Screen


class Growth(NamedTuple):
    """The state of a growing tree."""

    #: Each node owns a stretch of these.
    rows: np.ndarray
    #: The features in the order that the draws have left.
    features: np.ndarray
    #: The nodes that wait for their turn.
    waiting: np.ndarray
    #: The split that each node offers, and a heap of the nodes whose offers are open. A tree that
    #: grows depth first accepts each offer at once, and needs only the first entry.
    offers: np.ndarray
    heap: np.ndarray
    #: The state of the random number generator, in an array so that a draw can change it.
    generator: np.ndarray


class Rules(NamedTuple):
    """How a tree is grown."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    max_leaf_nodes: int
    min_weight_leaf: float
    min_impurity_decrease: float
    has_random_thresholds: bool
    #: Whether the side for missing values is drawn before a random threshold, or after it.
    draws_side_first: bool
    #: Whether rows may be added up in any order, because no sum is rounded or nobody could tell.
    any_order: bool
    has_whole_weights: bool


WAITING_NODE = np.dtype(
    [(name, np.int64) for name in ("start", "end", "depth", "parent", "n_constants")]
    + [("impurity", np.float64)]
)
#: Without a split, the middle is the start. "left" and "right" are the sides' impurities.
OFFER = np.dtype(
    [(name, np.int64) for name in ("start", "middle", "end", "depth", "feature", "n_constants")]
    + [(name, np.float64) for name in ("threshold", "left", "right", "gain")]
)


def ranked(X: Any) -> Table:
    """``X`` is float32, and dense or CSC."""
    if issparse(X):
        return Table(_dense_columns(np.empty((1, 0), np.float32)), _sparse_columns(X))
    no_entries = (np.empty(0, dtype) for dtype in (np.int64, np.uint32, np.float32))
    return Table(_dense_columns(X), SparseColumns(*no_entries))


def _dense_columns(X: np.ndarray) -> Columns:
    values, n_rows = np.array(X.T, order="C"), len(X)
    ranks, tie_rates = np.empty(values.shape, np.uint32), np.empty(len(values))
    n_bins, bins = np.zeros(len(values), np.int64), np.zeros(values.shape, np.uint8)
    bin_values = np.full((len(values), min(n_rows, MOST_BINS) + LANES), np.inf, np.float32)
    places = np.arange(n_rows)
    for feature, column in enumerate(values):
        order = column.argsort()
        ranks[feature, order] = places
        in_order = column[order]
        edges = np.concatenate([[True], in_order[1:] != in_order[:-1], [True]]).nonzero()[0]
        distinct, counts = in_order[edges[:-1]], edges[1:] - edges[:-1]
        tie_rates[feature] = counts @ (counts - 1) / n_rows**2
        if len(distinct) <= MOST_BINS and (distinct[1:] > distinct[:-1] + LEAST_GAP).all():
            n_bins[feature], bin_values[feature, : len(distinct)] = len(distinct), distinct
            bins[feature, order] = places[: len(distinct)].repeat(counts)
    has_gaps = np.isnan(values).any(axis=1)
    return Columns(values, ranks, tie_rates, has_gaps, n_bins, bins, bin_values)


def _sparse_columns(X: Any) -> SparseColumns:
    X = X.copy()
    X.eliminate_zeros()
    keys = np.repeat(np.arange(X.shape[1]) * X.nnz, np.diff(X.indptr))
    keys[X.data.argsort()] += np.arange(X.nnz)  # far quicker than numpy.lexsort
    order = keys.argsort()
    rows = X.indices[order].astype(np.uint32)
    return SparseColumns(X.indptr.astype(np.int64), rows, X.data[order])


def workspace(
    n_rows: int, n_features: int, n_labels: int, n_nodes: int, criterion: int, is_best_first: bool
) -> tuple[Samples, Sums, Buffers, Growth, np.ndarray, np.ndarray]:
    """All that one thread needs to grow any number of trees, one after the other.

    The last two arrays receive the nodes and their predictions.
    """
    targets, weights, products = np.zeros((3, n_rows))
    amounts = products if criterion == SQUARED_ERROR else weights
    samples = Samples(targets, weights, products, np.zeros(n_rows, np.uint32), amounts)
    counts = np.arange(n_rows + 1.0 if criterion == ENTROPY else 0)
    x_log_x = counts * np.log(np.maximum(counts, 1))
    total, left, right = np.zeros((3, n_labels))
    sums = Sums(criterion, total, left, right, x_log_x, np.zeros(n_rows))
    n_words = n_rows // 64 + 1
    buffers = Buffers(
        rows=np.zeros(n_rows, np.uint32),
        values=np.zeros(n_rows, np.float32),
        items=np.zeros(n_rows + LANES, np.int64),
        bits=np.zeros(n_words, np.uint64),
        bits_before=np.zeros(n_words, np.uint32),
        stretches=np.zeros((2 * n_rows.bit_length() + 2, 3), np.int64),
        histogram=np.zeros((MOST_BINS, FIRST_SUM + n_labels)),
        owners=np.zeros(n_rows, np.int32),
        column=np.zeros(n_rows, np.float32),
        screen=_screen(min(n_rows, MOST_SCREENED) + LANES, n_labels),
    )
    growth = Growth(
        rows=np.zeros(n_rows, np.uint32),
        features=np.zeros(n_features, np.int64),
        waiting=np.zeros(n_rows + 1, WAITING_NODE),
        offers=np.zeros(n_nodes if is_best_first else 1, OFFER),
        heap=np.zeros(n_nodes if is_best_first else 1, np.int64),
        generator=np.zeros(1, np.uint32),
    )
    nodes, predictions = np.zeros(n_nodes, NODE_DTYPE), np.zeros((n_nodes, 1, n_labels))
    return samples, sums, buffers, growth, nodes, predictions


def _screen(size: int, n_labels: int) -> Screen:
    weights, amounts, values, thresholds, estimates = np.zeros((5, size), np.float32)
    labels, ends, places = np.zeros((3, n_labels), np.uint32)
    rows, sides = np.zeros(size, np.uint32), np.zeros((FIRST_SUM + n_labels, size), np.float32)
    return Screen(
        rows, weights, amounts, labels, ends, places, values, thresholds, sides, estimates
    )
