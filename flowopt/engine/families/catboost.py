"""CatBoost: one run for all sizes that it would give the same settings."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import catboost

from ...boosters import LIBRARIES
from . import StepAside, Training
from .boosters import BoosterFamily, Native

#: Unless one of these is set, CatBoost derives its learning rate from the number of iterations.
_FIX_THE_RATE = """learning_rate eta l2_leaf_reg reg_lambda leaf_estimation_method
    leaf_estimation_iterations"""
#: With fewer iterations it takes fewer steps for each leaf, and combines no categories.
_MANY_ITERATIONS = 200
#: A run cannot be paused, so one that may be left early goes this many times as far as is asked.
_LOOK_AHEAD = 4


class CatBoostFamily(BoosterFamily):
    classes = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    size = "iterations n_estimators num_boost_round num_trees"
    parameters = f"""{_FIX_THE_RATE} {size} depth max_depth loss_function objective
        eval_metric border_count max_bin random_strength bagging_temperature bootstrap_type
        subsample rsm colsample_bylevel grow_policy min_data_in_leaf min_child_samples
        boosting_type nan_mode cat_features one_hot_max_size max_ctr_complexity
        class_weights auto_class_weights scale_pos_weight random_seed random_state thread_count
        silent verbose logging_level allow_writing_files"""
    tested: ClassVar = {"catboost": ("1.2", "1.2")}
    library = LIBRARIES["catboost"]
    default_size = 1000

    def require_prefixes(self, booster: Any, data: Training) -> None:
        given = booster.get_params()
        if all(given.get(name) is None for name in _FIX_THE_RATE.split()):
            raise StepAside("the learning rate depends on the number of iterations")
        if given.get("grow_policy") not in (None, "SymmetricTree"):
            raise StepAside("trees that are not symmetric")  # their models cannot be cut short

    def size_class(self, size: int) -> bool:
        return size < _MANY_ITERATIONS

    def train(self, booster: Any, size: int, data: Training) -> Native:
        given = {n: v for n, v in booster.get_params().items() if n not in self.size.split()}
        model = data.fit_in_place(type(booster)(**given, iterations=size))
        return Native(model, 2 * len(pickle.dumps(model)))

    def train_in_steps(
        self, booster: Any, sizes: Sequence[int], data: Training
    ) -> Iterator[Native]:
        reached = 0
        for size in sizes:
            if size > reached:
                alike = [each for each in sizes if self.size_class(each) == self.size_class(size)]
                reached = max(each for each in alike if each <= _LOOK_AHEAD * size)
                trees = self.train(booster, reached, data)
            yield trees

    def first_rounds(self, booster: Any, trees: Native, size: int, data: Training) -> Any:
        if size >= trees.value.tree_count_:
            return trees.value
        model = trees.value.copy()
        model.shrink(size)
        return model
