"""Compares the compiled builder with the scikit-learn that is installed, before any search uses it.

The version alone would not tell: a C compiler may fuse a product with a sum, and round them once.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ...._compat.trees import TreeBuilder, are_identical, features_with_gaps
from .builder import QuickBuilder, RankedData
from .leaves import can_find_leaves, find_leaves
from .loading import LOADER

_N_ROWS = 400


def compile_and_check() -> str:
    """Make the code ready for this process and for all later ones. Returns the verdict."""
    return LOADER.compile_and_check(lambda: all(grows_same_tree(*case) for case in _cases()))


def grows_same_tree(tree: Any, X: Any, y: np.ndarray, weights: Any, seed: int) -> bool:
    """Whether both sides give this unfitted tree the same nodes, and each row the same leaf.

    Classes are numbered from 0.
    """
    n_classes = int(y.max()) + 1 if isinstance(tree, DecisionTreeClassifier) else None
    gaps = features_with_gaps(tree, X)
    ours = QuickBuilder(tree, tree, RankedData(X, gaps), n_classes, lambda: 1)
    theirs = TreeBuilder(tree, tree, X, gaps, n_classes)
    grown = ours.build(y, weights, seed)
    if can_find_leaves(X) and (find_leaves(grown, X, ours.limits) != grown.apply(X)).any():
        return False
    return are_identical(grown, theirs.build(y, weights, seed))


def _cases() -> Iterator[tuple[Any, ...]]:
    """Each criterion and splitter, on each form of data, with sums that are rounded and not."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(_N_ROWS, 6))
    dense = np.column_stack([numbers[:, :2], numbers[:, 2:4].round(1), numbers[:, 4:] > 1])
    dense = np.column_stack([dense, 3e-7 * numbers[:, 0]]).astype(np.float32)
    with_gaps = np.where(rng.random(dense.shape) < 0.1, np.float32("nan"), dense)
    tables = [dense, with_gaps, csc_array(dense * (rng.random(dense.shape) < 0.3))]
    real = numbers.sum(axis=1)
    tasks = [(DecisionTreeRegressor, "squared_error", y) for y in (real, real.round())] + [
        (DecisionTreeClassifier, criterion, np.digitize(real, edges))
        for criterion, edges in product(("gini", "entropy"), ([0], [-1, 0, 2]))
    ]
    all_weights = [None, rng.integers(3, size=_N_ROWS), rng.random(_N_ROWS)]
    choices = product(tables, tasks, all_weights, ("best", "random"))
    for seed, (X, (kind, criterion, y), weights, splitter) in enumerate(choices):
        tree = kind(criterion=criterion, splitter=splitter, max_features=4)
        yield tree.set_params(max_leaf_nodes=None if seed % 5 else 60), X, y, weights, seed
