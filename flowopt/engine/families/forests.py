"""Forests: a smaller one is the first trees of a larger one."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import ensemble
from sklearn.ensemble._forest import _generate_sample_indices, _get_n_samples_bootstrap
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from ..._compat.cloning import changed
from .base import StandIn, Training
from .trees import TreeBuilder, Trees


def _fit(forest: Any, data: Training) -> StandIn | None:
    if forest.oob_score or forest.verbose or forest.warm_start:
        return None
    if forest.max_samples is not None and not forest.bootstrap:
        return None
    builder = TreeBuilder(forest, data, changed(forest.estimator, criterion=forest.criterion))

    def build(numbers: list[int]) -> list[Any]:
        rng = check_random_state(forest.random_state)
        seeds = rng.randint(np.iinfo(np.int32).max, size=forest.n_estimators)[numbers]
        weights = _weights(forest, data)
        n_threads = min(effective_n_jobs(forest.n_jobs), len(seeds))
        parts = Parallel(n_threads, require="sharedmem")(
            delayed(_trees)(builder, weights, some) for some in np.array_split(seeds, n_threads)
        )
        return [tree for part in parts for tree in part]

    return Trees(builder, builder.shared(forest.n_estimators, build))


def _weights(forest: Any, data: Training) -> np.ndarray | None:
    weights = data.positive_weights()
    if forest.class_weight is None:
        return weights
    y = np.asarray(data.y)[:, None]
    _, by_class = changed(forest, n_outputs_=1)._validate_y_class_weight(y, weights)
    if by_class is None or weights is None:
        return weights if by_class is None else by_class
    return weights * by_class


def _trees(builder: TreeBuilder, weights: np.ndarray | None, seeds: np.ndarray) -> list[Any]:
    forest, y = builder.model, builder.targets()
    n_samples = len(y)
    n_drawn = _get_n_samples_bootstrap(n_samples, forest.max_samples, weights)
    rng, trees = np.random.RandomState(0), []  # seeding it again is far cheaper than a new one
    for seed in seeds.tolist():
        own = weights
        if forest.bootstrap:
            rng.seed(seed)
            rows = _generate_sample_indices(rng, n_samples, n_drawn, weights)
            own = np.bincount(rows, minlength=n_samples).astype(np.float64)
            if forest.class_weight == "balanced_subsample":
                own *= compute_sample_weight("balanced", y, indices=rows)
        rng.seed(seed)
        trees.append(builder.build(y, own, rng))
    return trees


FAMILY = {
    ensemble.RandomForestClassifier: _fit,
    ensemble.RandomForestRegressor: _fit,
    ensemble.ExtraTreesClassifier: _fit,
    ensemble.ExtraTreesRegressor: _fit,
}
