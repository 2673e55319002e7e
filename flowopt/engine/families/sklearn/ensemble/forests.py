"""Forests: a smaller one is the first trees of a larger one."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import ensemble
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from ....._compat.cloning import changed
from ....._compat.ensembles import Bootstrap, forest_weights
from ... import StepAside, Training
from ...training import FLOATS
from .. import ScikitLearnFamily
from ..tree import GROWTH_PARAMETERS, Trees


class ForestFamily(ScikitLearnFamily):
    classes = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    parameters = f"{GROWTH_PARAMETERS} n_estimators bootstrap max_samples class_weight n_jobs"
    is_random = True

    def fit(self, forest: Any, data: Training) -> Trees:
        if forest.max_samples is not None and not forest.bootstrap:
            raise StepAside("max_samples without bootstrap")
        trees = Trees(forest, data, changed(forest.estimator, criterion=forest.criterion))

        def build(numbers: list[int]) -> list[Any]:
            rng = check_random_state(forest.random_state)
            seeds = rng.randint(np.iinfo(np.int32).max, size=forest.n_estimators)[numbers]
            weights = forest_weights(forest, data.y, data.positive_weights(FLOATS))
            n_threads = min(effective_n_jobs(forest.n_jobs), len(seeds))
            parts = Parallel(n_threads, require="sharedmem")(
                delayed(_build)(forest, trees, weights, some)
                for some in np.array_split(seeds, n_threads)
            )
            return [tree for part in parts for tree in part]

        return trees.grow(forest.n_estimators, build)


def _build(forest: Any, trees: Trees, weights: np.ndarray | None, seeds: np.ndarray) -> list[Any]:
    """The forest's tree for each seed."""
    bootstrap = Bootstrap(forest, len(trees.y), weights)
    rng, built = np.random.RandomState(0), []  # seeding it again is far cheaper than a new one
    for seed in seeds.tolist():
        own = weights
        if forest.bootstrap:
            rng.seed(seed)
            rows, own = bootstrap.draw(rng)
            if forest.class_weight == "balanced_subsample":
                own *= compute_sample_weight("balanced", trees.y, indices=rows)
        rng.seed(seed)
        built.append(trees.builder.build(trees.y, own, rng))
    return built
