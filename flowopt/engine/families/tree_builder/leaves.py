"""Finds the leaves of samples with the compiled code."""

from typing import Any

import numpy as np

from ...._compat.trees import Limits, nodes_of
from .loading import LOADER


def can_find_leaves(X: Any) -> bool:
    """Only growing trees takes long enough to have the code loaded."""
    return LOADER.code is not None and type(X) is np.ndarray and X.dtype == np.float32


def find_leaves(tree: Any, X: np.ndarray, limits: Limits) -> np.ndarray:
    """``tree.apply(X)`` for a bare tree that is cut back to these limits."""
    leaves = np.empty(len(X), np.int32)
    # A tree that grows best first numbers its nodes as they come.
    n_nodes = 2 * limits.max_leaf_nodes - 1 if limits.max_leaf_nodes else tree.node_count
    depth, split = limits.max_depth, limits.min_samples_split
    LOADER.code.descend(nodes_of(tree), X, depth, split, n_nodes, leaves)
    return leaves
