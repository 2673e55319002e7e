"""Bagging: a smaller bag is the first members of a larger one."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.random import sample_without_replacement

from ....._compat.cloning import changed, is_flat
from ....._compat.trees import LARGEST_SEED, Limits, TreeBuilder, splitter_seed
from ... import StepAside, Training
from ...contract import has_valid_parameters, unknown_parameter
from ...peers import Peers
from ...trees import TreeData, Trees
from ...wrappers import WrapperFamily
from .. import ScikitLearnFamily
from ..tree import TreeFamily

_PARAMETERS = """estimator n_estimators max_samples max_features bootstrap bootstrap_features
    random_state n_jobs"""
_TREE_FAMILY = TreeFamily()


class BaggedTreesFamily(ScikitLearnFamily):
    """A bag of decision trees is a forest that draws its rows and seeds in another way."""

    classes = (BaggingClassifier, BaggingRegressor)
    parameters = _PARAMETERS
    is_random = True

    def fit(self, bag: Any, data: Training) -> Trees:
        if effective_n_jobs(bag.n_jobs) > 1:  # each worker would add up its own trees
            raise StepAside("n_jobs")
        if data.weights is not None:
            raise StepAside("sample weights")
        forest = _as_forest(bag)
        key: Any = ("bags as forests", type(bag), data.round)
        data = data._replace(round=data.any_fold().memo(key, lambda: _as_forests(bag, data)))
        source = TreeData(forest, data, _member(bag))
        if source.y.ndim == 2:
            raise StepAside("several targets")
        draws = _Draws(bag, source)

        def build(new_builder: Callable[[], TreeBuilder], numbers: list[int]) -> list[Any]:
            seeds = check_random_state(bag.random_state).randint(
                LARGEST_SEED, size=max(numbers) + 1
            )
            builder = new_builder()
            return [draws.tree(builder, seed) for seed in seeds[numbers].tolist()]

        return Trees(source, bag.n_estimators, build)


class BaggingFamily(WrapperFamily):
    """A smaller bag draws the rows and seeds of a larger one's first members, and so finds them."""

    classes = (BaggingClassifier, BaggingRegressor)
    parameters = f"{_PARAMETERS} oob_score"
    is_random = True

    def fit(self, bag: Any, data: Training) -> Any:
        return super().fit(changed(bag, estimator=_member(bag)), data)


def _member(bag: Any) -> Any:
    return _tree_class(bag)() if bag.estimator is None else bag.estimator


def _tree_class(bag: Any) -> Any:
    return DecisionTreeClassifier if is_classifier(bag) else DecisionTreeRegressor


def _as_forest(bag: Any) -> Any:
    """The bag's tree, with all the attributes that tell one bag of such trees from another."""
    tree = _member(bag)
    is_usual = type(tree) is _tree_class(bag) and is_flat(tree) and has_valid_parameters(tree)
    if not is_usual or unknown_parameter(_TREE_FAMILY, tree):
        raise StepAside("members other than usual decision trees")
    draws = (bag.max_samples, bag.max_features, bag.bootstrap, bag.bootstrap_features)
    own = {"n_estimators": bag.n_estimators, "random_state": bag.random_state}
    return changed(tree, **own, draws=(*draws, tree.max_features))


def _as_forests(bag: Any, data: Training) -> Peers:
    forests = []
    for peer in filter(has_valid_parameters, data.round.of_class(type(bag))):
        with suppress(StepAside):
            forests.append(_as_forest(peer))
    return Peers(forests)


class _Draws:
    """Turns a member's seed into its columns, its rows and its tree."""

    def __init__(self, bag: Any, source: TreeData) -> None:
        self._bag, self._source = bag, source
        n_rows, n_columns = source.X.shape
        self._n_rows = _count(bag.max_samples, n_rows)
        self._n_columns = max(1, _count(bag.max_features, n_columns))
        if not max(10, n_rows ** (1 / 3)) <= self._n_rows <= n_rows or self._n_columns > n_columns:
            raise StepAside("very few or too many rows or columns")  # the bag warns or refuses
        self._has_all_columns = self._n_columns == n_columns and not bag.bootstrap_features
        is_dense = isinstance(source.X, np.ndarray)
        if not self._has_all_columns and (not is_dense or np.isnan(source.X).any()):
            raise StepAside("some of the columns of sparse or missing values")

    def tree(self, builder: TreeBuilder, seed: int) -> Any:
        bag, source, rng = self._bag, self._source, np.random.RandomState(seed)
        n_rows, n_columns = source.X.shape
        columns = _indices(rng, n_columns, self._n_columns, bag.bootstrap_features)
        weights = np.bincount(_indices(rng, n_rows, self._n_rows, bag.bootstrap), minlength=n_rows)
        if (by_class := source.model.class_weight) is not None:
            weights = weights * compute_sample_weight(by_class, source.y)
        rng.seed(seed)
        rng.seed(rng.randint(LARGEST_SEED))  # the tree's own random_state
        if self._has_all_columns:
            return builder.build(source.y, weights, splitter_seed(rng))
        n_tried = Limits.of(source.model, n_rows, len(columns)).max_features
        limits = builder.limits._replace(max_features=n_tried)
        X = source.X[:, columns]
        on_columns = TreeBuilder(
            source.model, builder.prototype, X, None, builder.n_classes, limits
        )
        state = on_columns.build(source.y, weights, splitter_seed(rng)).__getstate__()
        nodes = state["nodes"].copy()
        is_split = nodes["left_child"] >= 0
        nodes["feature"][is_split] = columns[nodes["feature"][is_split]]
        return builder.assembled(nodes, state["values"], state["max_depth"])


def _count(amount: Any, total: int) -> int:
    if amount is None:
        return total
    return int(amount) if isinstance(amount, Integral) else int(amount * total)


def _indices(rng: np.random.RandomState, total: int, count: int, may_repeat: bool) -> np.ndarray:
    if may_repeat:
        return rng.randint(0, total, count)
    return sample_without_replacement(total, count, random_state=rng)
