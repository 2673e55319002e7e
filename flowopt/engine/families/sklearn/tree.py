"""Decision trees: one tree serves every ``ccp_alpha``, and all limits that it does not meet."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from ...._compat.trees import TreeBuilder, splitter_seed
from ...._utils.keys import freeze
from .. import Training
from ..trees import GROWTH_PARAMETERS, TreeData, Trees
from . import ScikitLearnFamily


class TreeFamily(ScikitLearnFamily):
    classes = (DecisionTreeClassifier, DecisionTreeRegressor)
    parameters = f"{GROWTH_PARAMETERS} splitter class_weight"
    is_random = True

    def fit(self, tree: Any, data: Training) -> Trees:
        source = TreeData(tree, data, tree)

        def draw() -> int:
            return splitter_seed(check_random_state(tree.random_state))

        def build(new_builder: Callable[[], TreeBuilder], _: list[int]) -> list[Any]:
            weights = source.weights()
            if tree.class_weight is not None:
                by_class = data.memo(
                    ("tree weights", freeze(tree.class_weight)),
                    lambda: compute_sample_weight(tree.class_weight, np.asarray(data.y)),
                )
                weights = by_class if weights is None else weights * by_class
            is_seeded = tree.random_state is not None
            seed = data.memo(("splitter seed", tree.random_state), draw) if is_seeded else draw()
            return [new_builder().build(source.y, weights, seed)]

        return Trees(source, 1, build)
