"""Sends samples down a tree."""

import numpy as np

from .primitives import choose, entry_point

#: So many samples go down level by level together. The processor need then not wait for one
#: sample's next node, nor guess which one that is.
_ABREAST = 16


@entry_point
def descend(
    nodes: np.ndarray,
    X: np.ndarray,
    max_depth: int,
    min_samples_split: int,
    n_nodes: int,
    leaves: np.ndarray,
) -> None:
    """Fill ``leaves`` with the node in which each sample ends.

    The tree counts as cut back to the two limits, and to its first ``n_nodes``.
    """
    leaves[:] = 0
    for start in range(0, len(X), _ABREAST):
        for _ in range(max_depth):
            has_moved = False
            for row in range(np.uint64(start), np.uint64(min(start + _ABREAST, len(X)))):
                node = nodes[np.uint64(leaves[row])]
                value = X[row, np.uint64(max(node.feature, 0))]
                is_gap = np.isnan(value)
                goes_left = (value <= node.threshold) | (is_gap & (node.missing_go_to_left != 0))
                child = choose(goes_left, node.left_child, node.right_child)
                moves = (child > 0) & (child < n_nodes) & (node.n_node_samples >= min_samples_split)
                leaves[row] = choose(moves, child, np.int64(leaves[row]))
                has_moved |= moves
            if not has_moved:
                break
