"""When a tree that was grown under some limits on its size serves others."""

import math
from typing import Any

import numpy as np

from ..._compat.trees import NODE_DTYPE, Limits
from ..seeding import Repeatability
from .training import Training

_EPSILON = np.finfo(np.float64).eps
#: Growing on to single rows from nodes of this size adds little to a tree's time.
_SMALL_NODE = 10


class GrownTree:
    """A bare scikit-learn tree, with the limits that it was grown under and the time that took."""

    # A search holds many thousands, which the cache weighs again and again.
    __slots__ = ("_ancestry", "_sizes_at_limit", "identity", "limits", "seconds", "tree")

    def __init__(self, tree: Any, limits: Limits, seconds: float) -> None:
        self.tree, self.limits, self.seconds = tree, limits, seconds
        #: Stands for this very tree: without a seed, one that is grown again may differ.
        self.identity = object()
        self._sizes_at_limit: tuple[float, float] | None = None
        self._ancestry: np.ndarray | None = None

    def __sizeof__(self) -> int:
        """With room for the ancestry, which is only found when the tree is first cut."""
        return 1000 + (NODE_DTYPE.itemsize + 12) * self.tree.node_count + self.tree.value.nbytes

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
        self._sizes_at_limit = self._sizes_at_limit or self._find_sizes_at_limit()
        largest_stopped, smallest_tried = self._sizes_at_limit
        return largest_stopped < limits.min_samples_split <= smallest_tried

    def _find_sizes_at_limit(self) -> tuple[float, float]:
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
        if self._ancestry is None:
            self._ancestry = self._find_ancestry()
        parents, depths, parent_sizes = self._ancestry
        if limits.max_leaf_nodes:  # nodes are numbered as they came, so the first ones remain
            while (is_cut := leaves >= 2 * limits.max_leaf_nodes - 1).any():
                leaves = np.where(is_cut, parents[leaves], leaves)
            return leaves
        remains = (depths <= limits.max_depth) & (parent_sizes >= limits.min_samples_split)
        # Nodes are numbered depth first, so a branch that is cut off directly follows its stump.
        return np.maximum.accumulate(remains * np.arange(len(remains))).take(leaves)

    def _find_ancestry(self) -> np.ndarray:
        """Each node's parent, its depth, and the parent's rows. The root is its own parent."""
        tree = self.tree
        parents = np.zeros(tree.node_count + 1, np.intp)  # the last is for "no child"
        parents[tree.children_left] = parents[tree.children_right] = np.arange(tree.node_count)
        parents, depths = parents[:-1], tree.compute_node_depths() - 1
        return np.array([parents, depths, tree.n_node_samples[parents]], np.int32)


def n_trees(model: Any) -> int:
    return getattr(model, "n_estimators", 1)


def limits_to_grow(
    model: Any, own: Limits, shape: tuple[int, int], data: Training, demand: Repeatability
) -> Limits:
    """The model's own limits, or looser ones if its trees may be cut from deeper trees.

    A tree with fewer ``max_leaf_nodes`` is the very beginning of one with more. One that is cut to
    other limits is distributed as if it had been grown to them, but it is another draw.
    """
    if model.ccp_alpha:
        return own
    if own.max_leaf_nodes:
        size, peers = n_trees(model), data.peers(model, "n_estimators", "max_leaf_nodes")
        # Only what a peer needs anyway is grown further.
        most = max(peer.max_leaf_nodes or 0 for peer in peers if n_trees(peer) >= size)
        return own._replace(max_leaf_nodes=int(most))
    if demand is Repeatability.AS_SCIKIT_LEARN:
        return own
    if demand is Repeatability.NONE:
        peers = data.peers(model, "n_estimators", "max_depth", "min_samples_split")
        distinct = {(peer.max_depth, peer.min_samples_split): peer for peer in peers}
        wanted = [Limits.of(peer, *shape) for peer in (model, *distinct.values())]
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
