"""What a scikit-learn estimator heeds beside its parameters and the numbers in its data."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _get_feature_names, _is_arraylike, _num_samples


def feature_names(X: Any) -> tuple[str, ...] | None:
    """The column names that an estimator would remember. Names of mixed types are an error."""
    if type(X) is np.ndarray:
        return None
    if hasattr(X, "iloc") and X.ndim == 2 and X.columns.is_unique:
        columns = X.columns.tolist()
        if set(map(type, columns)) == {str}:  # scikit-learn takes 0.4 ms to find that out
            return tuple(columns)
    names = _get_feature_names(X)
    return None if names is None else tuple(names)


def rows_of(values: Any, rows: np.ndarray) -> Any:
    """Some rows of a list, a DataFrame or a sparse matrix, as scikit-learn's searches take them."""
    return _safe_indexing(values, rows)


def has_callbacks(estimator: Any) -> bool:
    return hasattr(estimator, "_skl_callbacks")


def has_configured_output(transformer: Any) -> bool:
    """Whether ``set_output`` or the global configuration chooses the type of its output."""
    is_set = "_sklearn_output_config" in vars(transformer)
    return is_set or get_config()["transform_output"] != "default"


def describes_eval_set(name: str) -> bool:
    """Whether a booster's fit parameter is about other rows than X, whatever its length."""
    own = name.rpartition("__")[2]
    return own.startswith("eval_") or own.endswith("_eval_set")


def has_a_value_per_sample(name: str, value: Any, X: Any) -> bool:
    """Whether this fit parameter is split along with the rows of ``X``, as scikit-learn does."""
    is_array = _is_arraylike(value) or hasattr(value, "tocsr")
    return is_array and not describes_eval_set(name) and _num_samples(value) == _num_samples(X)
