"""Decision trees: one tree serves every ``ccp_alpha``, and every depth that it does not reach."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from ...._compat.trees import UNLIMITED_DEPTH, TreeBuilder, features_with_gaps
from .. import StepAside, Training, settings
from . import ScikitLearnFamily

#: The parameters that a tree has in common with forests and gradient boosting.
GROWTH_PARAMETERS = """criterion max_depth min_samples_split min_samples_leaf max_features
    min_weight_fraction_leaf max_leaf_nodes min_impurity_decrease ccp_alpha random_state"""


class TreeFamily(ScikitLearnFamily):
    classes = (DecisionTreeClassifier, DecisionTreeRegressor)
    parameters = f"{GROWTH_PARAMETERS} splitter class_weight"
    is_random = True

    def fit(self, tree: Any, data: Training) -> "Trees":
        trees = Trees(tree, data, tree)

        def build(_: list[int]) -> list[Any]:
            weights = data.positive_weights()
            if tree.class_weight is not None:
                by_class = compute_sample_weight(tree.class_weight, np.asarray(data.y))
                weights = by_class if weights is None else weights * by_class
            return [trees.builder.build(trees.y, weights, check_random_state(tree.random_state))]

        return trees.grow(1, build)


class _Grown(NamedTuple):
    tree: Any
    seconds: float


class Trees:
    """The mean answer of the trees of a ``model``, which are of the kind of ``prototype``."""

    def __init__(self, model: Any, data: Training, prototype: Any) -> None:
        if prototype.criterion in ("poisson", "friedman_mse"):  # these have checks and warnings
            raise StepAside(f"the criterion {prototype.criterion}")
        self._model, self._data = model, data
        self._is_classifier = isinstance(prototype, ClassifierMixin)
        if self._is_classifier:
            self.classes_, self.y = data.labels()
        else:
            self.y = data.targets()
        X, gaps = data.memo(
            ("tree input", type(prototype).__name__), lambda: self._input(prototype)
        )
        n_classes = len(self.classes_) if self._is_classifier else None
        self.builder = TreeBuilder(model, prototype, X, gaps, n_classes)

    def _input(self, prototype: Any) -> tuple[Any, np.ndarray | None]:
        X = self._array(self._data.X)
        X = X.tocsc() if issparse(X) else X
        return X, features_with_gaps(prototype, X)

    def _array(self, X: Any) -> Any:
        finite = True if issparse(X) else "allow-nan"
        return self._data.array(X, np.float32, accept_sparse="csr", ensure_all_finite=finite)

    def grow(self, count: int, build: Callable[[list[int]], list[Any]]) -> "Trees":
        """Take the first trees. ``build`` makes those, by number, that no candidate has made."""
        data, depth = self._data, self._model.max_depth or UNLIMITED_DEPTH
        key = settings(self._model, "n_estimators", "max_depth", "ccp_alpha", "n_jobs")
        # By depth limit and number. A tree that stopped short of its limit is under None.
        known: dict[int | None, dict[int, _Grown]] = data.memo(key, dict)
        free, limited = known.setdefault(None, {}), known.setdefault(depth, {})
        found = {i: free[i] for i in range(count) if i in free and free[i].tree.max_depth < depth}
        found |= {i: limited[i] for i in range(count) if i in limited}
        if found:
            data.take_path("trees of another candidate")
        if missing := [i for i in range(count) if i not in found]:
            trees, seconds = data.measure(lambda: build(missing))
            for i, tree in zip(missing, trees, strict=True):
                home = free if tree.max_depth < depth else limited
                found[i] = home[i] = _Grown(tree, seconds / len(missing))
            data.keep(key, known)
        data.charge(sum(each.seconds for each in found.values()))
        self._trees = [self.builder.pruned(found[i].tree) for i in range(count)]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._array(X)
        return np.divide(sum(tree.predict(X) for tree in self._trees), len(self._trees))

    def predict(self, X: Any) -> np.ndarray:
        means = self.predict_proba(X)  # the leaves of a regression hold its one prediction
        return self.classes_[means.argmax(axis=1)] if self._is_classifier else means[:, 0]
