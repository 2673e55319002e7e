"""What running gradient-boosting libraries needs from private names."""

from functools import cache
from typing import Any


def thread_share() -> int:
    """The threads that a fit may use here: OpenMP's limit, which each worker is given."""
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    return _openmp_effective_n_threads()


def restore_catboost_feature_count(estimator: Any) -> None:
    """A loaded CatBoost says that it has 0 features, and wrappers around it believe that."""
    estimator._n_features_in = len(estimator.feature_names_)


@cache
def lightgbm_aliases() -> dict[str, list[str]]:
    """Each parameter of the installed LightGBM, with all its names."""
    from lightgbm.basic import _ConfigAliases

    return _ConfigAliases._get_all_param_aliases()
