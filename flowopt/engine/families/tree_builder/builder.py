"""Grows a tree with the compiled code if that is exact and at hand, and else as usual."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ...._compat.trees import Limits, TreeBuilder
from ...._compat.versions import SKLEARN_RELEASE
from .loading import LOADER
from .records import CRITERIA, Rules, Table, ranked, workspace

#: About what scikit-learn takes for one row and one feature on one level of a tree.
_SECONDS_PER_VALUE = 3e-8
#: And what it takes besides to find the entries of one sparse feature in one node.
_SECONDS_PER_SPARSE_FEATURE = 1e-7
#: Up to here, floating-point numbers hold every whole number.
_LARGEST_EXACT = 2.0**53


class RankedData:
    """Training samples for many trees. They are ranked when the compiled code first needs them.

    ``X`` is float32, dense or CSC, and ``gaps`` is the mask of its features with missing values.
    ``memo`` may keep the ranks for other builders.
    """

    def __init__(
        self,
        X: Any,
        gaps: np.ndarray | None,
        memo: Callable[[Callable[[], Table]], Table] = lambda compute: compute(),
    ) -> None:
        self.X, self.gaps, self._memo = X, gaps, memo

    @cached_property
    def table(self) -> Table:
        return self._memo(lambda: ranked(self.X))


class QuickBuilder(TreeBuilder):
    """Grows the same trees as its base class. Each thread needs one of its own.

    ``n_trees_ahead`` tells about how many such trees are to come, and is only called until the
    compiled code is loaded. With ``any_order``, sums may be rounded otherwise than scikit-learn's,
    so that another of two equally good splits may win.
    """

    def __init__(
        self,
        model: Any,
        prototype: Any,
        data: RankedData,
        n_classes: int | None,
        n_trees_ahead: Callable[[], int],
        limits: Limits | None = None,
        any_order: bool = False,
        sizes: Sequence[int] = (),
    ) -> None:
        super().__init__(model, prototype, data.X, data.gaps, n_classes, limits, sizes)
        self._data, self._n_trees_ahead, self._any_order = data, n_trees_ahead, any_order
        self._is_sparse, self._is_random = issparse(data.X), prototype.splitter == "random"
        self._can_be_compiled = (
            prototype.criterion in CRITERIA
            and (not self.limits.max_leaf_nodes or sys.platform == "linux")  # see frontier
            and not sizes
            and not (self._is_sparse and self._is_random)
        )
        #: The latest targets, and the largest of their squares if they are whole numbers.
        self._targets: tuple[np.ndarray | None, float] = (None, math.inf)

    def build(self, y: np.ndarray, weights: np.ndarray | None, seed: int) -> Any:
        if not self._can_be_compiled:
            return super().build(y, weights, seed)
        count = self._whole_weight(weights)
        any_order = self._any_order or count * self._largest_square(y) < _LARGEST_EXACT
        # The order in which scikit-learn adds up sparse rows is not reproduced.
        if self._is_sparse and not any_order:
            return super().build(y, weights, seed)
        code = LOADER.code or LOADER.load_if_it_pays(self._plain_seconds, self._seconds_ahead)
        if code is None:
            return super().build(y, weights, seed)
        return self._build_with(code.grow, y, weights, seed, any_order, count)

    def _build_with(
        self,
        grow: Callable[..., tuple[int, int]],
        y: np.ndarray,
        weights: np.ndarray | None,
        seed: int,
        any_order: bool,
        whole_weight: float,
    ) -> Any:
        samples, sums, buffers, growth, nodes, predictions = self._workspace
        samples.targets[:], samples.weights[:] = y, 1 if weights is None else weights
        if self.n_classes is not None:
            samples.labels[:] = y
        if whole_weight > len(y):
            sums = sums._replace(x_log_x=sums.x_log_x[:0])
        growth.generator[0] = seed
        rules = Rules(
            *self.limits,
            min_weight_leaf=self.min_weight_leaf(samples.weights),
            min_impurity_decrease=float(self.model.min_impurity_decrease),
            has_random_thresholds=self._is_random,
            draws_side_first=SKLEARN_RELEASE >= (1, 10),
            any_order=bool(any_order),
            has_whole_weights=whole_weight < math.inf,
        )
        table = self._data.table
        n_nodes, depth = grow(table, rules, samples, sums, buffers, growth, nodes, predictions)
        return self.assembled(nodes[:n_nodes], predictions[:n_nodes], depth)

    def _whole_weight(self, weights: np.ndarray | None) -> float:
        """The sum of the weights if they could be counts of rows, and else infinity."""
        if weights is None:
            return self.X.shape[0]
        are_counts = weights.dtype.kind == "u" or (_are_whole(weights) and weights.min() >= 0)
        return float(np.add.reduce(weights.astype(float))) if are_counts else math.inf

    def _largest_square(self, y: np.ndarray) -> float:
        """Of what a row of weight 1 adds to a sum. It is infinite unless all those are whole."""
        if self.n_classes is not None:
            return 1.0
        if y is not self._targets[0]:
            largest = max(float(y.max()), -float(y.min()), 1) if _are_whole(y) else math.inf
            self._targets = (y, largest * largest)
        return self._targets[1]

    @cached_property
    def _workspace(self) -> tuple[Any, ...]:
        (n_rows, n_features), n_labels = self.X.shape, self.n_classes or 1
        n_nodes, criterion = 2 * self._most_leaves + 1, CRITERIA[self.prototype.criterion]
        is_best_first = bool(self.limits.max_leaf_nodes)
        return workspace(n_rows, n_features, n_labels, n_nodes, criterion, is_best_first)

    @property
    def _most_leaves(self) -> int:
        limits = self.limits
        most = min(self.X.shape[0] // limits.min_samples_leaf, 2 ** min(limits.max_depth, 62))
        return min(most, limits.max_leaf_nodes or most)

    @cached_property
    def _plain_seconds(self) -> float:
        """About what scikit-learn takes for one tree."""
        n_tried, n_leaves = self.limits.max_features, self._most_leaves
        n_values = self.X.size * n_tried / self.X.shape[1]  # sparse zeros do not count
        look_ups = _SECONDS_PER_SPARSE_FEATURE * n_tried * n_leaves if self._is_sparse else 0
        return _SECONDS_PER_VALUE * n_values * math.log2(n_leaves or 1) + look_ups

    @cached_property
    def _seconds_ahead(self) -> float:
        return self._plain_seconds * self._n_trees_ahead()


def _are_whole(numbers: np.ndarray) -> bool:
    return numbers.dtype.kind in "iu" or bool((numbers == np.floor(numbers)).all())
