"""LightGBM: one binned dataset per fold, and one run for all sizes."""

import math
import re
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import lightgbm
import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_sample_weight

from ..._compat.boosters import lightgbm_parameters, lightgbm_validation_output
from ..._utils.keys import freeze
from ...boosters import LIBRARIES
from . import Equivalence, StepAside, Training
from .boosters import BoosterFamily, Native, greatest_depth, n_stored, whole_number

#: These have no part in the binning. ``min_child_samples`` has: it filters out features.
_TREE_PARAMETERS = """boosting_type num_leaves max_depth learning_rate min_split_gain
    min_gain_to_split min_child_weight min_sum_hessian_in_leaf subsample bagging_fraction
    subsample_freq bagging_freq colsample_bytree feature_fraction colsample_bynode
    feature_fraction_bynode reg_alpha lambda_l1 reg_lambda lambda_l2 max_delta_step path_smooth
    extra_trees cat_l2 cat_smooth max_cat_threshold max_cat_to_onehot min_data_per_group top_rate
    other_rate data_sample_strategy is_unbalance scale_pos_weight boost_from_average alpha
    tweedie_variance_power objective num_class metric bagging_seed feature_fraction_seed"""
_MOST_LEAVES = 2**17
#: A booster that holds more than this for training is copied without it, which takes time.
_SMALL_WORKSPACE_BYTES = 2**23


class _Trees(NamedTuple):
    booster: Any
    #: How many iterations it had after each round. A round that finds no split adds none.
    n_iterations: list[int]
    n_threads: int
    #: Whether the booster adds each new tree to its answers for the held-out rows.
    follows_held_out: bool = False


class _UnusedSettings(Equivalence):
    merges = "subsample subsample_freq"
    limits = "max_depth num_leaves"

    def effect(self, booster: Any, data: Training) -> Any:
        """Rows are sampled only if both parameters ask for it."""
        share, period = booster.subsample, booster.subsample_freq
        is_valid = (
            isinstance(share, Real) and 0 < float(share) <= 1 and isinstance(period, Integral)
        )
        has_alias = hasattr(booster, "bagging_fraction") or hasattr(booster, "bagging_freq")
        is_off = is_valid and not has_alias and (share == 1 or period == 0)
        return None if is_off else (share, period)

    def limit(self, booster: Any, name: str) -> float:
        depth = -1 if booster.max_depth is None else whole_number(booster.max_depth, -(2**31))
        if name == "max_depth":
            return depth if depth > 0 else math.inf
        leaves = whole_number(booster.num_leaves, 2, _MOST_LEAVES)
        return math.inf if 0 < depth <= math.log2(leaves) else leaves

    def needed(self, booster: Any, model: Any, data: Training) -> dict[str, float]:
        trees, size = model
        text = trees.booster.model_to_string(num_iteration=trees.n_iterations[size - 1])
        # A line has a number for each split of a tree, which is negative if the child is a leaf.
        left, right = (re.findall(f"\n{side}_child=(.*)", text) for side in ("left", "right"))
        n_splits = np.array([len(line.split()) for line in left])
        parents = np.full(n_splits.sum(), -1)
        first_of_tree = np.repeat(n_splits.cumsum() - n_splits, n_splits)
        for lines in (left, right):
            children = np.array(" ".join(lines).split(), dtype=int)
            parents[(children + first_of_tree)[children > 0]] = np.flatnonzero(children > 0)
        n_leaves, depth = n_splits.max() + 1, greatest_depth(parents) + 1
        return {"num_leaves": n_leaves + 1, "max_depth": depth + 1}


class LightGBMFamily(BoosterFamily):
    classes = (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor)
    parameters = f"""{_TREE_PARAMETERS} n_estimators class_weight importance_type min_child_samples
        min_data_in_leaf subsample_for_bin max_bin min_data_in_bin feature_pre_filter use_missing
        zero_as_missing categorical_feature monotone_constraints random_state seed n_jobs
        num_threads nthread verbose verbosity silent force_col_wise force_row_wise deterministic"""
    tested: ClassVar = {"lightgbm": ("4.6", "4.7")}
    library = LIBRARIES["lightgbm"]
    rule = _UnusedSettings()

    def require_prefixes(self, booster: Any, data: Training) -> None:
        if booster.boosting_type not in ("gbdt", "goss", "rf"):
            raise StepAside(f"the boosting type {booster.boosting_type}")
        if callable(booster.objective):
            raise StepAside("a function as the objective")
        if not isinstance(booster.random_state, Integral | None):
            raise StepAside("a generator as random_state")

    def train(self, booster: Any, size: int, data: Training) -> Native:
        [trees] = _boost(booster, [size], data, held_out=None)
        per_round = trees.booster.num_model_per_iteration()
        workspace = _workspace(booster, per_round, data.X)
        if workspace <= _SMALL_WORKSPACE_BYTES:
            return Native(trees, size * per_round * (100 * booster.num_leaves + 1000) + workspace)
        text = trees.booster.model_to_string()
        return Native(trees._replace(booster=lightgbm.Booster(model_str=text)), len(text))

    def train_in_steps(
        self, booster: Any, sizes: Sequence[int], data: Training
    ) -> Iterator[Native]:
        # A random forest averages its answers anew after each tree, which rounds differently.
        held_out = None if booster.boosting_type == "rf" else _binnable_held_out(data)
        return (Native(trees, 0) for trees in _boost(booster, sizes, data, held_out))

    def first_rounds(self, booster: Any, trees: Native, size: int, data: Training) -> Any:
        return (_Classifier if is_classifier(booster) else _Regressor)(trees, size, data)


def _boost(booster: Any, sizes: Sequence[int], data: Training, held_out: Any) -> Iterator[_Trees]:
    """The running booster at each of the sizes. It follows the ``held_out`` rows, if given."""
    parameters = lightgbm_parameters(
        booster, len(data.labels()[0]) if is_classifier(booster) else -1
    )
    dataset = _dataset(booster, parameters, data)
    running = lightgbm.Booster(parameters, dataset)
    if held_out is not None:
        rows = data.memo(("held-out", dataset), lambda: _binned_like(dataset, held_out))
        running.add_valid(rows.value, "held-out")
    trees = _Trees(running, [], parameters["num_threads"], held_out is not None)
    for size in sizes:
        while len(trees.n_iterations) < size:
            running.update()
            trees.n_iterations.append(running.current_iteration())
        yield trees


def _workspace(booster: Any, n_outputs: int, X: Any) -> int:
    """About the bytes of each leaf's histogram, each row's gradients, and the binned data."""
    n_bins = min(256 * X.shape[1], n_stored(X))
    return 16 * n_bins * booster.num_leaves + 24 * n_outputs * X.shape[0] + 2 * _binned_bytes(X)


def _binned_bytes(X: Any) -> int:
    return 2 * n_stored(X) + 8 * X.shape[0]


def _dataset(booster: Any, parameters: dict[str, Any], data: Training) -> Any:
    def binned() -> Native:
        X = _features(data.X, data)
        if X.shape[0] < 2:
            raise StepAside("a single sample")
        y = data.labels()[1] if is_classifier(booster) else data.targets()
        if not is_classifier(booster) and np.asarray(data.y).dtype == object:
            raise StepAside("targets of type object")  # which LightGBM refuses beside a table
        data.make_room_for(_binned_bytes(X) / 8)
        dataset = lightgbm.Dataset(X, y, weight=_weights(booster, y, data), params=parameters)
        return Native(dataset.construct(), _binned_bytes(X))

    unused = _TREE_PARAMETERS.split()
    binning = {name: value for name, value in parameters.items() if name not in unused}
    key = ("binned", is_classifier(booster), freeze([binning, booster.class_weight]))
    return data.memo(key, binned).value


def _binnable_held_out(data: Training) -> Any:
    """The held-out rows, if their bins are sure to lead to the same leaves as their values."""

    def checked() -> Any:
        if type(data.held_out) is not type(data.X) or data.held_out.shape[1:] != data.X.shape[1:]:
            return None
        X = _features(data.held_out, data)
        floats = X.select_dtypes("floating") if hasattr(X, "iloc") else X
        values = floats.tocoo().data if issparse(floats) else np.asarray(floats, dtype=float)
        # A threshold that parts all numbers from the missing values is 1e300, not infinity.
        return None if (values > np.float64(1e300)).any() else X

    return data.memo("held-out rows for bins", checked)


def _binned_like(dataset: Any, X: Any) -> Native:
    any_labels = np.resize(dataset.get_label(), X.shape[0])  # no metric is ever computed
    return Native(dataset.create_valid(X, any_labels, params=dataset.params), _binned_bytes(X))


def _weights(booster: Any, y: np.ndarray, data: Training) -> np.ndarray | None:
    weights = None if data.weights is None else np.asarray(data.weights, dtype=np.float64)
    if weights is not None and not (weights.shape == y.shape and np.isfinite(weights).all()):
        raise StepAside("weights that are not one number per sample")
    if (by_class := booster.class_weight) is None:
        return weights
    if isinstance(by_class, dict) and is_classifier(booster):
        codes = {label: code for code, label in enumerate(data.labels()[0])}
        by_class = {codes[label]: weight for label, weight in by_class.items()}
    return compute_sample_weight(by_class, y) * (1.0 if weights is None else weights)


def _features(X: Any, data: Training) -> Any:
    if hasattr(X, "iloc") and X.ndim == 2:  # LightGBM reads its categories
        return X
    return data.array(X, "numeric", accept_sparse=True, ensure_all_finite=False)


class _Regressor:
    def __init__(self, trees: Native, size: int, data: Training) -> None:
        self._trees, self._size, self._data = trees, size, data

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)

    def _output(self, X: Any, *, raw: bool = False) -> np.ndarray:
        booster, n_iterations, n_threads, follows_held_out = self._trees.value
        if follows_held_out and X is self._data.held_out and not raw:
            return lightgbm_validation_output(booster)
        # Adding the sum of later trees to an earlier answer would round differently.
        first = n_iterations[self._size - 1]
        X = _features(X, self._data)
        return booster.predict(X, num_iteration=first, raw_score=raw, num_threads=n_threads)


class _Classifier(_Regressor):
    def __init__(self, trees: Native, size: int, data: Training) -> None:
        super().__init__(trees, size, data)
        self.classes_ = data.labels()[0]
        if len(self.classes_) == 2 and trees.value.booster.num_model_per_iteration() > 1:
            raise StepAside("a multiclass objective for two classes")

    def decision_function(self, X: Any) -> np.ndarray:
        return self._output(X, raw=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        output = self._output(X)
        return output if output.ndim == 2 else np.vstack((1.0 - output, output)).T

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
