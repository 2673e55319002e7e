"""scikit-learn's compiled tree builders, without the checks that an estimator puts around them."""

from collections.abc import Sequence
from math import ceil, log2, sqrt
from numbers import Integral
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.tree import DecisionTreeRegressor, _classes, _tree

from .cloning import parameter_names

#: The seeds of trees and of their splitters are drawn from below this number.
LARGEST_SEED = 2**31 - 1
#: The depth limit that stands for ``max_depth=None``.
UNLIMITED_DEPTH = 2**31 - 1
#: How a tree stores a node.
NODE_DTYPE = _tree.NODE_DTYPE
#: From scikit-learn 1.10 on, a tree is told the number of categories of each feature.
HAS_CATEGORIES = "categorical_features" in parameter_names(DecisionTreeRegressor)


def features_with_gaps(prototype: Any, X: Any) -> np.ndarray | None:
    """The mask of features with missing values. It is an error if such a tree takes none."""
    return prototype._compute_missing_values_in_feature_mask(X)


def splitter_seed(rng: np.random.RandomState) -> int:
    """The one number that a tree draws from its ``random_state``."""
    return rng.randint(LARGEST_SEED)


class Limits(NamedTuple):
    """A model's parameters that may be fractions, names or ``None``, as the numbers they mean."""

    max_depth: int
    #: No less than twice ``min_samples_leaf``, since a smaller node cannot be split anyway.
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    #: It is 0 if there is no limit. A tree with one grows best first, and else depth first.
    max_leaf_nodes: int

    @classmethod
    def of(cls, model: Any, n_samples: int, n_features: int) -> "Limits":
        leaf = _count(model.min_samples_leaf, n_samples)
        split = max(2 * leaf, _count(model.min_samples_split, n_samples))
        depth = int(model.max_depth or UNLIMITED_DEPTH)
        n_tried = _n_tried(model.max_features, n_features)
        return cls(depth, split, leaf, n_tried, int(model.max_leaf_nodes or 0))

    def lifted(self) -> "Limits":
        """Those of the same model without ``max_depth`` and ``min_samples_split``."""
        return self._replace(max_depth=UNLIMITED_DEPTH, min_samples_split=2 * self.min_samples_leaf)


class TreeBuilder:
    """Grows trees on one array, as the bare objects that an estimator keeps in ``tree_``.

    ``model`` has the parameters that limit growth, and ``prototype`` is a tree with the criterion
    and the splitter. ``X`` is float32, dense or CSC. ``n_classes`` is ``None`` for a regression.
    ``limits`` take the place of the model's own. If there are several targets, ``sizes`` has the
    number of classes of each, or ones for a regression.
    """

    def __init__(
        self,
        model: Any,
        prototype: Any,
        X: Any,
        gaps: np.ndarray | None,
        n_classes: int | None,
        limits: Limits | None = None,
        sizes: Sequence[int] = (),
    ) -> None:
        self.model, self.prototype, self.X, self._gaps = model, prototype, X, gaps
        self.n_classes = n_classes
        self.limits = limits or Limits.of(model, *X.shape)
        self._sizes = np.array(sizes or [n_classes or 1], dtype=np.intp)
        self._categories = [np.full(X.shape[1], -1, dtype=np.intp)] if HAS_CATEGORIES else []

    def build(self, y: np.ndarray, weights: np.ndarray | None, seed: int) -> Any:
        """An unpruned tree. ``y`` holds numbers or indices of classes; see ``splitter_seed``."""
        model, (depth, split, leaf, n_tried, n_leaves) = self.model, self.limits
        weights = None if weights is None else weights.astype(np.float64, copy=False)
        leaf_weight = self.min_weight_leaf(weights)
        splitters = _classes.SPARSE_SPLITTERS if issparse(self.X) else _classes.DENSE_SPLITTERS
        rng = SimpleNamespace(randint=lambda *_: seed)
        splitter = splitters[self.prototype.splitter](
            self._criterion(), n_tried, leaf, leaf_weight, rng, None
        )
        limits = (splitter, split, leaf, leaf_weight, depth)
        if n_leaves:
            builder = _tree.BestFirstTreeBuilder(*limits, n_leaves, model.min_impurity_decrease)
        else:
            builder = _tree.DepthFirstTreeBuilder(*limits, model.min_impurity_decrease)
        tree, targets = self._empty(), y.astype(np.float64, order="C").reshape(len(y), -1)
        builder.build(tree, self.X, targets, weights, self._gaps)
        return tree

    def min_weight_leaf(self, weights: np.ndarray | None) -> float:
        if not (fraction := self.model.min_weight_fraction_leaf):
            return 0.0
        return float(fraction * (np.float64(self.X.shape[0]) if weights is None else weights.sum()))

    def assembled(self, nodes: np.ndarray, predictions: np.ndarray, depth: int) -> Any:
        """A tree with a copy of these nodes, which are of ``NODE_DTYPE``."""
        if HAS_CATEGORIES:  # a split on numbers is of kind 0, and a leaf of kind -1
            nodes["split_kind"] = np.minimum(nodes["left_child"], 0)
        tree = self._empty()
        tree.__setstate__(
            {"max_depth": depth, "node_count": len(nodes), "nodes": nodes, "values": predictions}
        )
        return tree

    def pruned(self, tree: Any) -> Any:
        """The tree, or a copy that is pruned by the model's ``ccp_alpha``."""
        if not self.model.ccp_alpha:
            return tree
        pruned = self._empty()
        _tree._build_pruned_tree_ccp(pruned, tree, self.model.ccp_alpha)
        return pruned

    def _criterion(self) -> Any:
        name = self.prototype.criterion
        if self.n_classes is None:
            return _classes.CRITERIA_REG[name](len(self._sizes), self.X.shape[0])
        return _classes.CRITERIA_CLF[name](len(self._sizes), self._sizes)

    def _empty(self) -> Any:
        return _tree.Tree(self.X.shape[1], self._sizes, len(self._sizes), *self._categories)


def nodes_of(tree: Any) -> np.ndarray:
    """A view of a bare tree's nodes, which are of ``NODE_DTYPE``."""
    return tree.__getstate__()["nodes"]


def are_identical(tree: Any, other: Any) -> bool:
    """Whether two bare trees agree in every field of every node."""
    ours, theirs = nodes_of(tree), nodes_of(other)
    pairs = [(tree.max_depth, other.max_depth), (tree.value, other.value)]
    for field in NODE_DTYPE.names:
        both = [nodes[field] for nodes in (ours, theirs)]
        if field == "split_kind":  # a leaf may keep that of a split which max_leaf_nodes prevented
            both = [nodes[field][nodes["left_child"] >= 0] for nodes in (ours, theirs)]
        pairs.append(tuple(both))
    # Weights of very different sizes can give a node the impurity NaN.
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


def _count(amount: Any, n_samples: int) -> int:
    """A number of samples that is given as such, or as a fraction."""
    return int(amount) if isinstance(amount, Integral) else ceil(amount * n_samples)


def _n_tried(max_features: Any, n_features: int) -> int:
    """How many features each split tries."""
    if isinstance(max_features, Integral):
        return int(max_features)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": sqrt, "log2": log2}[max_features](n_features)))
    return max(1, int((max_features or 1) * n_features))
