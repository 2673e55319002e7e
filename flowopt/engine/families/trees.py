"""Decision trees: one tree serves every ``ccp_alpha``, and every depth that it does not reach."""

from collections.abc import Callable
from math import ceil, log2, sqrt
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, _classes, _tree
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from .base import StandIn, Training, Unsupported, is_repeatable, settings

_UNLIMITED = np.iinfo(np.int32).max


class TreeBuilder:
    """Calls scikit-learn's compiled builders, with checks made once and not for each tree."""

    def __init__(self, model: Any, data: Training, prototype: Any) -> None:
        """``model`` has the parameters; ``prototype`` is a tree of the kind to grow."""
        if getattr(model, "monotonic_cst", None) is not None or not is_repeatable(model):
            raise Unsupported
        self._criterion = prototype.criterion
        if self._criterion in ("poisson", "friedman_mse"):  # these have checks and warnings
            raise Unsupported
        self.model, self.data, self._splitter = model, data, prototype.splitter
        self.X, self._missing = data.memo(
            ("tree input", type(prototype).__name__), lambda: self._input(prototype)
        )
        self.classes = data.labels()[0] if isinstance(prototype, ClassifierMixin) else None
        self._sizes = np.array([1 if self.classes is None else len(self.classes)], dtype=np.intp)
        self.max_depth = model.max_depth or _UNLIMITED

    def _input(self, prototype: Any) -> tuple[Any, np.ndarray | None]:
        X = self.array(self.data.X)
        X = X.tocsc() if issparse(X) else X
        return X, prototype._compute_missing_values_in_feature_mask(X)

    def array(self, X: Any) -> Any:
        finite = True if issparse(X) else "allow-nan"
        return self.data.array(X, np.float32, accept_sparse="csr", ensure_all_finite=finite)

    def targets(self) -> np.ndarray:
        return self.data.targets() if self.classes is None else self.data.labels()[1]

    def build(self, y: np.ndarray, weights: np.ndarray | None, rng: np.random.RandomState) -> Any:
        model, (n_samples, n_features) = self.model, self.X.shape
        leaf = _count(model.min_samples_leaf, n_samples)
        split = max(2 * leaf, _count(model.min_samples_split, n_samples))
        leaf_weight = model.min_weight_fraction_leaf * (
            n_samples if weights is None else weights.sum()
        )
        if self.classes is None:
            criterion = _classes.CRITERIA_REG[self._criterion](1, n_samples)
        else:
            criterion = _classes.CRITERIA_CLF[self._criterion](1, self._sizes)
        splitters = _classes.SPARSE_SPLITTERS if issparse(self.X) else _classes.DENSE_SPLITTERS
        n_tried = _n_tried(model.max_features, n_features)
        splitter = splitters[self._splitter](criterion, n_tried, leaf, leaf_weight, rng, None)
        limits = (splitter, split, leaf, leaf_weight, self.max_depth)
        if model.max_leaf_nodes is None:
            builder = _tree.DepthFirstTreeBuilder(*limits, model.min_impurity_decrease)
        else:
            builder = _tree.BestFirstTreeBuilder(
                *limits, model.max_leaf_nodes, model.min_impurity_decrease
            )
        tree = self._empty()
        builder.build(tree, self.X, y.astype(np.float64)[:, None], weights, self._missing)
        return tree

    def pruned(self, tree: Any) -> Any:
        if not self.model.ccp_alpha:
            return tree
        pruned = self._empty()
        _tree._build_pruned_tree_ccp(pruned, tree, self.model.ccp_alpha)
        return pruned

    def _empty(self) -> Any:
        return _tree.Tree(self.X.shape[1], self._sizes, 1)

    def shared(self, count: int, build: Callable[[list[int]], list[Any]]) -> list[Any]:
        """The model's first trees. ``build`` makes those, by number, that no candidate has made."""
        key = settings(self.model, "n_estimators", "max_depth", "ccp_alpha", "n_jobs")
        # By depth limit and number. A tree that stopped short of its limit is under None.
        known: dict[int | None, dict[int, Any]] = self.data.memo(key, dict)
        free, limited = known.setdefault(None, {}), known.setdefault(self.max_depth, {})
        trees = [
            free[i] if i in free and free[i].max_depth < self.max_depth else limited.get(i)
            for i in range(count)
        ]
        if missing := [i for i, tree in enumerate(trees) if tree is None]:
            for i, tree in zip(missing, build(missing), strict=True):
                trees[i] = (free if tree.max_depth < self.max_depth else limited)[i] = tree
            self.data.keep(key, known)
        return [self.pruned(tree) for tree in trees]


def _count(amount: Any, n_samples: int) -> int:
    return int(amount) if isinstance(amount, Integral) else ceil(amount * n_samples)


def _n_tried(max_features: Any, n_features: int) -> int:
    if isinstance(max_features, Integral):
        return int(max_features)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": sqrt, "log2": log2}[max_features](n_features)))
    return max(1, int((max_features or 1) * n_features))


class Trees(StandIn):
    """The mean answer of some trees."""

    def __init__(self, builder: TreeBuilder, trees: list[Any]) -> None:
        super().__init__(builder.model, builder.data)
        self._builder, self._trees = builder, trees
        if builder.classes is not None:
            self.classes_ = builder.classes

    def _mean(self, X: Any) -> np.ndarray:
        X = self._builder.array(X)
        return np.divide(sum(tree.predict(X) for tree in self._trees), len(self._trees))

    @property
    def predict_proba(self) -> Callable[[Any], np.ndarray]:
        if self._builder.classes is None:
            raise AttributeError("predict_proba")
        return self._mean

    def predict(self, X: Any) -> np.ndarray:
        classes, means = self._builder.classes, self._mean(X)
        return means[:, 0] if classes is None else classes[means.argmax(axis=1)]


def _fit(tree: Any, data: Training) -> StandIn:
    builder = TreeBuilder(tree, data, tree)

    def build(_: list[int]) -> list[Any]:
        weights = data.positive_weights()
        if tree.class_weight is not None:
            by_class = compute_sample_weight(tree.class_weight, np.asarray(data.y))
            weights = by_class if weights is None else weights * by_class
        return [builder.build(builder.targets(), weights, check_random_state(tree.random_state))]

    return Trees(builder, builder.shared(1, build))


FAMILY = {DecisionTreeClassifier: _fit, DecisionTreeRegressor: _fit}
