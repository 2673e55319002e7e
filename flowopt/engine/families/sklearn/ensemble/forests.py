"""Forests: a smaller one is the first trees of a larger one."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from ....._compat.cloning import changed
from ....._compat.ensembles import Bootstrap, forest_weights, replaced
from ....._compat.trees import LARGEST_SEED, TreeBuilder, splitter_seed
from ....._utils.keys import freeze
from ... import StepAside, Training
from ...refitting import RefittingFamily
from ...training import FLOATS
from ...trees import GROWTH_PARAMETERS, TreeData, Trees, shared_parts
from .. import ScikitLearnFamily

#: Up to this many rows, drawing them takes long enough beside growing a tree to be shared.
_FEW_ROWS = 4000


class ForestFamily(ScikitLearnFamily, RefittingFamily):
    classes = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    parameters = f"""{GROWTH_PARAMETERS} n_estimators bootstrap max_samples class_weight n_jobs
        oob_score warm_start verbose"""
    is_random = True
    size = "n_estimators"
    is_averaged = True

    def fit(self, forest: Any, data: Training) -> Trees:
        source, seed, size = _checked_data(forest, data), forest.random_state, forest.n_estimators
        draw = partial(_tree_seeds, seed, size)

        def build(new_builder: Callable[[], TreeBuilder], numbers: list[int]) -> list[Any]:
            seeds = draw() if seed is None else data.any_fold().memo(("seeds", seed, size), draw)
            return _build(source, new_builder, [seeds[i] for i in numbers], shares_draws=True)

        return Trees(source, size, build)

    def refitting(self, forest: Any) -> AbstractContextManager[None]:
        return replaced(forest, "fit", partial(_refit, forest))


def _checked_data(forest: Any, data: Training) -> TreeData:
    if not forest.bootstrap and (forest.max_samples is not None or forest.oob_score):
        raise StepAside("max_samples or oob_score without bootstrap")
    if forest.warm_start and isinstance(forest.class_weight, str):  # the forest warns of this
        raise StepAside("warm_start with balanced classes")
    if callable(forest.oob_score):
        raise StepAside("a function as oob_score")
    # The forest refuses this if a target has more than two classes.
    if forest.oob_score and is_classifier(forest) and np.shape(data.y)[1:] not in [(), (1,)]:
        raise StepAside("oob_score for several targets")
    return TreeData(forest, data, changed(forest.estimator, criterion=forest.criterion))


def _tree_seeds(random_state: int | None, count: int) -> list[int]:
    return check_random_state(random_state).randint(LARGEST_SEED, size=count).tolist()


def _refit(forest: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    """The forest's own ``fit`` sets its attributes and grows one tree. The others are like it."""
    usual_fit, size = partial(type(forest).fit, forest, X, y, sample_weight), forest.n_estimators
    if size == 1 or forest.oob_score or forest.verbose:
        return usual_fit()
    try:
        source = _checked_data(forest, Training.alone(X, y, sample_weight))
        source.weights(FLOATS)
    except (StepAside, TypeError, ValueError):  # the forest has its own words for a fault
        return usual_fit()
    forest.n_estimators = 1
    try:
        [first] = usual_fit().estimators_
    finally:
        forest.n_estimators = size
    # The global generator has given the first tree its seed already.
    n_drawn_again = 0 if forest.random_state is None else 1
    seeds = _tree_seeds(forest.random_state, size - 1 + n_drawn_again)[n_drawn_again:]
    new_builder = source.builders(source.limits)
    trees = map(new_builder().pruned, _build(source, new_builder, seeds, shares_draws=False))
    for seed, tree in zip(seeds, trees, strict=True):
        forest.estimators_.append(changed(first, random_state=seed, tree_=tree))
    return forest


def _build(
    source: TreeData, new_builder: Callable[[], TreeBuilder], seeds: list[int], shares_draws: bool
) -> list[Any]:
    """The forest's tree for each seed."""
    forest, data, y = source.model, source.data, source.y
    weights = data.memo(
        ("forest weights", freeze([forest.bootstrap, forest.class_weight])),
        lambda: forest_weights(forest, data.y, source.weights(FLOATS)),
    )
    drawn = {}
    if shares_draws and len(y) <= _FEW_ROWS and data.has_room_for(8 * len(y) * len(seeds)):
        rules = freeze([forest.bootstrap, forest.max_samples, forest.class_weight])
        # Without weights, a draw depends on nothing in the data but the number of rows.
        is_uniform = weights is None and forest.class_weight is None
        owner = data.any_targets().any_fold() if is_uniform else data
        key = ("draws", rules, forest.random_state, len(y))
        draws = shared_parts(owner, key, seeds, _Draws(forest, y, weights))
        drawn = dict(zip(seeds, draws, strict=True))

    def build_some(some: list[int]) -> list[Any]:
        builder, draw = new_builder(), _Draws(forest, y, weights)
        return [builder.build(y, *(drawn.get(seed) or draw(seed))) for seed in some]

    n_threads = min(effective_n_jobs(forest.n_jobs), len(seeds))
    if n_threads == 1:
        return build_some(seeds)
    parts = Parallel(n_threads, require="sharedmem")(
        delayed(build_some)(some.tolist()) for some in np.array_split(seeds, n_threads)
    )
    return [tree for part in parts for tree in part]


class _Draws:
    """Turns a tree's seed into the weights of its rows, and the seed of its splitter."""

    def __init__(self, forest: Any, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._forest, self._y, self._weights = forest, y, weights

    @cached_property
    def _rng(self) -> np.random.RandomState:
        """Seeding it again is far cheaper than making a new one."""
        return np.random.RandomState(0)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self._forest, len(self._y), self._weights)

    def __call__(self, seed: int) -> tuple[np.ndarray | None, int]:
        weights = self._weights
        if self._forest.bootstrap:
            self._rng.seed(seed)
            rows, weights = self._bootstrap.draw(self._rng)
            if self._forest.class_weight == "balanced_subsample":
                by_class = _balanced_weights(self._y, rows)
                dtype = weights.dtype if weights.dtype.kind == "f" else np.float64
                weights = (weights * by_class).astype(dtype)
        self._rng.seed(seed)
        return weights, splitter_seed(self._rng)


def _balanced_weights(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``compute_sample_weight("balanced", codes, indices=rows)``, whose checks outlast a tree."""
    counts = np.bincount(codes[rows], minlength=codes.max() + 1)
    divisors = np.count_nonzero(counts) * counts
    return np.divide(len(rows), divisors, np.zeros(len(counts)), where=counts > 0)[codes]
