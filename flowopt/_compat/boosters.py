"""What running gradient-boosting libraries needs from private names."""

from contextlib import suppress
from functools import cache
from typing import Any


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
