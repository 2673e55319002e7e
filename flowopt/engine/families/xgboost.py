"""XGBoost: one binned matrix per fold, and one run for all sizes."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy.sparse import issparse
from scipy.special import softmax
from sklearn.base import is_classifier

from ..._compat.boosters import xgboost_round
from ..._utils.keys import freeze
from ...boosters import LIBRARIES
from . import Equivalence, StepAside, Training
from .boosters import BoosterFamily, Native, greatest_depth, n_stored, whole_number

_BINNED_METHODS = (None, "auto", "hist")
#: Where a tree's list of parents begins in a saved model (UBJSON), with its length.
_PARENTS = re.compile(rb"parents\[\$l#L(.{8})", re.DOTALL)
#: The most that a row of weight 1 adds to the weight of a leaf, which is a sum of Hessians.
_LARGEST_HESSIAN = {
    "binary:logistic": 0.25,
    "reg:logistic": 0.25,
    "multi:softprob": 0.5,
    "multi:softmax": 0.5,
    "reg:squarederror": 1.0,
}
#: These refer to columns by their position, or change the rows' Hessians.
_NEED_ALL_COLUMNS = "monotone_constraints interaction_constraints feature_types sampling_method"
_COLUMN_SHARES = "colsample_bytree colsample_bylevel colsample_bynode"
#: XGBoost only warns that it does not use these, which grids often borrow from other libraries.
_IGNORED = """class_weight criterion loss max_features min_child_samples min_samples_leaf
    min_samples_split num_leaves predictor verbose"""


class _UnusedSettings(Equivalence):
    merges = _IGNORED
    limits = "max_depth"

    def limit(self, booster: Any, name: str) -> float:
        return 6 if booster.max_depth is None else whole_number(booster.max_depth, 0) or math.inf

    def needed(self, booster: Any, model: Any, data: Training) -> dict[str, float]:
        if booster.tree_method not in _BINNED_METHODS:  # they may prune what was deeper
            return {}
        (trees, _), size = model
        saved, parents, n_nodes = bytes(trees[:size].save_raw("ubj")), [], 0
        for match in _PARENTS.finditer(saved):
            own = np.frombuffer(saved, ">i4", int.from_bytes(match[1]), match.end())
            parents += [[-1], own[1:] + n_nodes]
            n_nodes += len(own)
        return {"max_depth": greatest_depth(np.concatenate(parents)) + 1} if parents else {}


class XGBoostFamily(BoosterFamily):
    classes = (xgboost.XGBClassifier, xgboost.XGBRegressor)
    parameters = f"""{_NEED_ALL_COLUMNS} {_COLUMN_SHARES} n_estimators objective booster tree_method
        device max_depth max_leaves max_bin grow_policy learning_rate eta gamma min_split_loss
        min_child_weight max_delta_step subsample reg_alpha alpha reg_lambda lambda scale_pos_weight
        base_score num_parallel_tree missing enable_categorical max_cat_to_onehot max_cat_threshold
        num_class huber_slope quantile_alpha tweedie_variance_power eval_metric importance_type
        random_state seed n_jobs nthread verbosity validate_parameters silent use_label_encoder
        {_IGNORED}"""
    tested: ClassVar = {"xgboost": ("2.1", "3.4")}
    library = LIBRARIES["xgboost"]
    rule = _UnusedSettings()
    default_size = 100

    def require_prefixes(self, booster: Any, data: Training) -> None:
        if booster.booster not in (None, "gbtree"):
            raise StepAside(f"the booster {booster.booster}")
        if booster.device not in (None, "cpu"):
            raise StepAside(f"the device {booster.device}")
        if callable(booster.objective):
            raise StepAside("a function as the objective")
        if booster.enable_categorical and booster.tree_method == "exact":
            raise StepAside("categories with the exact method")

    def train(self, booster: Any, size: int, data: Training) -> Native:
        [running] = self.train_in_steps(booster, [size], data)
        trees, columns = running.value
        with xgboost.config_context(verbosity=booster.verbosity):
            trees = trees[:size]  # a copy without the histograms and gradients
            n_answers = data.X.shape[0] * (len(data.labels()[0]) if is_classifier(booster) else 1)
            return Native((trees, columns), 1.5 * len(trees.save_raw("ubj")) + 8 * n_answers)

    def train_in_steps(
        self, booster: Any, sizes: Sequence[int], data: Training
    ) -> Iterator[Native]:
        with xgboost.config_context(verbosity=booster.verbosity):
            parameters = booster.get_xgb_params() | _for_classes(booster, data)
            columns = _usable_columns(parameters, booster, data)
            matrix = _training_matrix(booster, columns, data)
            trees = xgboost.Booster(parameters, [matrix])
        for start, size in pairwise([0, *sizes]):
            with xgboost.config_context(verbosity=booster.verbosity):
                for number in range(start, size):
                    xgboost_round(trees, matrix, number)
            yield Native((trees, columns), 0)

    def first_rounds(self, booster: Any, trees: Native, size: int, data: Training) -> Any:
        return (_Classifier if is_classifier(booster) else _Regressor)(booster, trees, size, data)


def _for_classes(booster: Any, data: Training) -> dict[str, Any]:
    """The parameters that a classifier derives from its labels."""
    if not is_classifier(booster):
        return {}
    classes, _ = data.labels()
    if not np.array_equal(classes, np.arange(len(classes))):
        raise StepAside("labels other than 0, 1, 2 and so on")
    if len(classes) == 2:
        return {}
    objective = "multi:softmax" if booster.objective == "multi:softmax" else "multi:softprob"
    return {"objective": objective, "num_class": len(classes)}


def _usable_columns(parameters: dict[str, Any], booster: Any, data: Training) -> np.ndarray | None:
    """The columns of sparse data that a tree could split on; ``None`` to keep them all.

    One side of any split has only rows with a value in its column. If all those rows together weigh
    less than ``min_child_weight``, the column is never used, as with most words of a vocabulary.
    """
    X, hessian = data.X, _LARGEST_HESSIAN.get(parameters["objective"])
    if (
        not (issparse(X) and X.format == "csr" and hessian and np.ndim(data.y) == 1)
        or booster.tree_method not in _BINNED_METHODS
        or any(getattr(booster, name) is not None for name in _NEED_ALL_COLUMNS.split())
        or any(getattr(booster, name) not in (None, 1) for name in _COLUMN_SHARES.split())
        or not np.isfinite(X.data).all()
    ):
        return None
    rows = np.ones(X.shape[0]) if data.weights is None else np.asarray(data.weights, dtype=float)
    weights = np.bincount(X.indices, np.repeat(rows, np.diff(X.indptr)), X.shape[1])
    heaviest = weights * hessian * max(1.0, float(booster.scale_pos_weight or 1))
    least = 1.0 if booster.min_child_weight is None else float(booster.min_child_weight)
    is_usable = 1.001 * heaviest + 0.001 >= least  # with a margin for rounding
    # XGBoost adds up in another order if no value is missing, so some have to stay missing.
    has_gaps = is_usable[X.indices].sum() < is_usable.sum() * X.shape[0]
    return np.flatnonzero(is_usable) if has_gaps and not is_usable.all() else None


def _training_matrix(booster: Any, columns: np.ndarray | None, data: Training) -> Any:
    names = ("missing", "enable_categorical", "feature_types")
    options = {name: getattr(booster, name) for name in names} | {"nthread": booster.n_jobs}
    if booster.tree_method not in _BINNED_METHODS:  # they leave the work of a run in the matrix
        return xgboost.DMatrix(data.X, data.y, weight=data.weights, **options)
    options["max_bin"] = booster.max_bin

    def binned() -> Native:
        X = data.X if columns is None else data.X[:, columns]
        n_bytes = (10 if issparse(X) else 4) * n_stored(X) + 24 * X.shape[0]
        data.make_room_for(n_bytes / 8)
        return Native(xgboost.QuantileDMatrix(X, data.y, weight=data.weights, **options), n_bytes)

    return data.memo(("binned", freeze(options), _key_of(columns)), binned).value


def _key_of(columns: np.ndarray | None) -> bytes | None:
    return None if columns is None else columns.tobytes()


class _Regressor:
    """XGBoost keeps its last answer for each matrix, and adds only the later trees to it."""

    def __init__(self, booster: Any, trees: Native, size: int, data: Training) -> None:
        self._booster, self._trees, self._size, self._data = booster, trees, size, data

    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)

    def _output(self, X: Any, *, margin: bool = False) -> np.ndarray:
        (trees, columns), booster = self._trees.value, self._booster
        if type(X) is not type(self._data.X) or X.shape[1:] != self._data.X.shape[1:]:
            raise StepAside("held-out data of another form")

        def matrix() -> Native:
            part = X if columns is None else X[:, columns]
            options = {"missing": booster.missing, "nthread": booster.n_jobs}
            return Native(xgboost.DMatrix(part, enable_categorical=True, **options), n_bytes)

        n_bytes = 8 * (n_stored(X) + X.shape[0])
        key = ("matrix", freeze(booster.missing), _key_of(columns))
        try:
            with xgboost.config_context(verbosity=booster.verbosity):
                rows = self._data.about(X, key, matrix).value
                return trees.predict(rows, output_margin=margin, iteration_range=(0, self._size))
        except ValueError as error:  # a matrix refuses infinity, which the estimator takes
            raise StepAside("held-out data that xgboost refuses") from error


class _Classifier(_Regressor):
    def __init__(self, booster: Any, trees: Native, size: int, data: Training) -> None:
        super().__init__(booster, trees, size, data)
        self.classes_ = np.arange(len(data.labels()[0]))
        if len(self.classes_) == 2 and str(booster.objective).startswith("multi:"):
            raise StepAside("a multiclass objective for two classes")

    def predict_proba(self, X: Any) -> np.ndarray:
        if self._booster.objective == "multi:softmax":
            return softmax(self._output(X, margin=True), axis=1)
        output = self._output(X)
        return output if output.ndim == 2 else np.vstack((1.0 - output, output)).T

    def predict(self, X: Any) -> np.ndarray:
        output = self._output(X)
        if self._booster.objective == "multi:softmax":
            return output.astype(np.int32)
        return output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)
