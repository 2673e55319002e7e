"""scikit-learn's compiled tree builders, without the checks that an estimator puts around them."""

from math import ceil, log2, sqrt
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.tree import DecisionTreeRegressor, _classes, _tree

from .cloning import parameter_names

#: The depth limit that stands for ``max_depth=None``.
UNLIMITED_DEPTH = np.iinfo(np.int32).max
#: From scikit-learn 1.10 on, a tree is told the number of categories of each feature.
_HAS_CATEGORIES = "categorical_features" in parameter_names(DecisionTreeRegressor)


def features_with_gaps(prototype: Any, X: Any) -> np.ndarray | None:
    """The mask of features with missing values. It is an error if such a tree takes none."""
    return prototype._compute_missing_values_in_feature_mask(X)


class TreeBuilder:
    """Grows trees on one array, as the bare objects that an estimator keeps in ``tree_``.

    ``model`` has the parameters that limit growth, and ``prototype`` is a tree with the criterion
    and the splitter. ``X`` is float32, dense or CSC. ``n_classes`` is ``None`` for a regression.
    """

    def __init__(
        self, model: Any, prototype: Any, X: Any, gaps: np.ndarray | None, n_classes: int | None
    ) -> None:
        self._model, self._prototype, self._X, self._gaps = model, prototype, X, gaps
        self._n_classes = n_classes
        self._sizes = np.array([n_classes or 1], dtype=np.intp)
        self._categories = [np.full(X.shape[1], -1, dtype=np.intp)] if _HAS_CATEGORIES else []

    def build(self, y: np.ndarray, weights: np.ndarray | None, rng: np.random.RandomState) -> Any:
        """An unpruned tree. ``y`` holds numbers, or indices of classes."""
        model, (n_samples, n_features) = self._model, self._X.shape
        weights = None if weights is None else weights.astype(np.float64, copy=False)
        leaf = _count(model.min_samples_leaf, n_samples)
        split = max(2 * leaf, _count(model.min_samples_split, n_samples))
        total_weight = n_samples if weights is None else weights.sum()
        leaf_weight = model.min_weight_fraction_leaf * total_weight
        splitters = _classes.SPARSE_SPLITTERS if issparse(self._X) else _classes.DENSE_SPLITTERS
        splitter = splitters[self._prototype.splitter](
            self._criterion(),
            _n_tried(model.max_features, n_features),
            leaf,
            leaf_weight,
            rng,
            None,
        )
        limits = (splitter, split, leaf, leaf_weight, model.max_depth or UNLIMITED_DEPTH)
        if model.max_leaf_nodes is None:
            builder = _tree.DepthFirstTreeBuilder(*limits, model.min_impurity_decrease)
        else:
            builder = _tree.BestFirstTreeBuilder(
                *limits, model.max_leaf_nodes, model.min_impurity_decrease
            )
        tree = self._empty()
        builder.build(tree, self._X, y.astype(np.float64)[:, None], weights, self._gaps)
        return tree

    def pruned(self, tree: Any) -> Any:
        """The tree, or a copy that is pruned by the model's ``ccp_alpha``."""
        if not self._model.ccp_alpha:
            return tree
        pruned = self._empty()
        _tree._build_pruned_tree_ccp(pruned, tree, self._model.ccp_alpha)
        return pruned

    def _criterion(self) -> Any:
        name = self._prototype.criterion
        if self._n_classes is None:
            return _classes.CRITERIA_REG[name](1, self._X.shape[0])
        return _classes.CRITERIA_CLF[name](1, self._sizes)

    def _empty(self) -> Any:
        return _tree.Tree(self._X.shape[1], self._sizes, 1, *self._categories)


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
