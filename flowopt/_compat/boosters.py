"""What running gradient-boosting libraries needs from private names."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from .cloning import changed


def thread_share() -> int:
    """The threads that a fit may use here: OpenMP's limit, which each worker is given."""
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    return _openmp_effective_n_threads()


def restore_catboost_features(estimator: Any) -> None:
    """A loaded CatBoost claims 0 features and no importances, and wrappers ask for both."""
    from catboost import CatBoostError

    estimator._n_features_in = len(estimator.feature_names_)
    with suppress(CatBoostError):  # some kinds of model have none without the training data
        estimator._prediction_values_change = estimator.get_feature_importance(
            type="PredictionValuesChange", thread_count=thread_share()
        )


@cache
def lightgbm_aliases() -> dict[str, list[str]]:
    """Each parameter of the installed LightGBM, with all its names."""
    from lightgbm.basic import _ConfigAliases

    return _ConfigAliases._get_all_param_aliases()


def booster_parameters(estimator: Any) -> Mapping[str, Any]:
    """``get_params`` of an unfitted booster, without the inspection of all its base classes."""
    state = vars(estimator)
    if "_init_params" in state:  # CatBoost
        return state["_init_params"]
    named = {name: value for name, value in state.items() if not name.startswith("_")}
    keywords = named.pop("kwargs", {})  # XGBoost's; LightGBM's are attributes too
    return named | keywords


def lightgbm_parameters(estimator: Any, n_classes: int) -> dict[str, Any]:
    """What its ``fit`` would pass to the library. ``n_classes`` is -1 for a regressor."""
    return changed(estimator, _n_classes=n_classes)._process_params(stage="fit")


def lightgbm_validation_output(booster: Any) -> np.ndarray:
    """What ``predict`` would give for the first validation set, which training keeps up to date."""
    return booster._Booster__inner_predict(data_idx=1).copy(order="C")


def xgboost_round(booster: Any, matrix: Any, number: int) -> None:
    """``booster.update``, which would compare the names of all columns again in each round."""
    core = sys.modules["xgboost.core"]
    core._check_call(core._LIB.XGBoosterUpdateOneIter(booster.handle, number, matrix.handle))
