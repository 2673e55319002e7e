"""When a tree that was grown under one ``max_depth`` and ``min_samples_split`` serves another."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..._compat.trees import Limits
from ..seeding import Repeatability
from .training import Training

_EPSILON = np.finfo(np.float64).eps
#: Growing on to single rows from nodes of this size adds little to a tree's time.
_SMALL_NODE = 10


class GrownTree:
    """A bare scikit-learn tree, with the limits that it was grown under and the time that took."""

    def __init__(self, tree: Any, limits: Limits, seconds: float) -> None:
        self.tree, self.limits, self.seconds = tree, limits, seconds
        #: Stands for this very tree: without a seed, one that is grown again may differ.
        self.identity = object()

    def serves(self, limits: Limits) -> bool:
        """Whether these limits, which differ in depth and split alone, would give the same tree.

        They do if they let the very same nodes look for a split, since only that draws numbers.
        """
        own = self.limits
        if limits.max_depth != own.max_depth and self.tree.max_depth >= min(
            own.max_depth, limits.max_depth
        ):
            return False
        if limits.min_samples_split == own.min_samples_split:
            return True
        largest_stopped, smallest_tried = self._sizes_at_limit
        return largest_stopped < limits.min_samples_split <= smallest_tried

    @cached_property
    def _sizes_at_limit(self) -> tuple[float, float]:
        """The largest node that ``min_samples_split`` stopped, and the smallest that it did not."""
        is_open = self.tree.impurity > _EPSILON
        if self.tree.max_depth == self.limits.max_depth:
            is_open &= self.tree.compute_node_depths() <= self.limits.max_depth  # the root has 1
        sizes = np.sort(self.tree.n_node_samples[is_open])
        n_stopped = sizes.searchsorted(self.limits.min_samples_split)
        return (
            int(sizes[n_stopped - 1]) if n_stopped else 0,
            int(sizes[n_stopped]) if n_stopped < len(sizes) else math.inf,
        )

    def leaves_after_cut(self, leaves: np.ndarray, limits: Limits) -> np.ndarray:
        """Where rows that end in ``leaves`` would end if the tree were cut back to these limits."""
        depths, parent_sizes = self._ancestry
        remains = (depths <= limits.max_depth) & (parent_sizes >= limits.min_samples_split)
        remains[0] = True
        # Nodes are numbered depth first, so a branch that is cut off directly follows its stump.
        remaining = remains.nonzero()[0]
        return remaining[remaining.searchsorted(leaves, "right") - 1]

    @cached_property
    def _ancestry(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's depth, and the number of rows in its parent."""
        tree = self.tree
        parent_sizes = np.zeros(tree.node_count + 1, np.int32)  # the last is for "no child"
        parent_sizes[tree.children_left] = parent_sizes[tree.children_right] = tree.n_node_samples
        return (tree.compute_node_depths() - 1).astype(np.int32), parent_sizes[:-1]


def limits_to_grow(
    model: Any, own: Limits, shape: tuple[int, int], data: Training, demand: Repeatability
) -> Limits:
    """The model's own limits, or looser ones if its trees may be cut from deeper trees.

    A cut tree is distributed as one that is grown to its limits, but it is another draw.
    """
    if demand is Repeatability.AS_SCIKIT_LEARN or model.max_leaf_nodes or model.ccp_alpha:
        return own
    if demand is Repeatability.NONE:
        peers = data.peers(model, "n_estimators", "max_depth", "min_samples_split")
        wanted = [Limits.of(peer, *shape) for peer in peers]
        return own._replace(
            max_depth=max(each.max_depth for each in wanted),
            min_samples_split=min(each.min_samples_split for each in wanted),
        )
    # The peers differ after a resume or with pruning, so here they must not decide. A tree is grown
    # to the end if that costs little more than its own limits do.
    full = own.lifted()
    is_deep = own.max_depth >= math.log2(shape[0])
    is_fine = own.min_samples_split <= max(_SMALL_NODE, full.min_samples_split)
    return full if is_deep and is_fine else own
