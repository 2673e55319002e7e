"""The functions that a spec or a model file may name. They compute, and do nothing else."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

_NUMPY_FUNCTIONS = "mean median std var sum min max clip round nan_to_num nanmean nanmedian diff"


@cache
def array_functions() -> dict[str, Callable[..., Any]]:
    """SciPy's and NumPy's element-wise functions and NumPy's reductions, by their full names."""
    from scipy import special

    element_wise = {
        f"{module.__name__}.{name}": value
        for module in (np, special)
        for name, value in vars(module).items()
        if isinstance(value, np.ufunc)
    }
    return element_wise | {f"numpy.{name}": getattr(np, name) for name in _NUMPY_FUNCTIONS.split()}


@cache
def feature_scores() -> dict[str, Callable[..., Any]]:
    """The score functions of ``sklearn.feature_selection``, by their full names."""
    from sklearn import feature_selection

    return _public_functions(feature_selection, "")


@cache
def metrics() -> dict[str, Callable[..., Any]]:
    """The metrics of ``sklearn.metrics``, by their full names."""
    import sklearn.metrics

    return _public_functions(sklearn.metrics, ("_score", "_error", "_loss", "_corrcoef"))


def _public_functions(module: Any, endings: str | tuple[str, ...]) -> dict[str, Any]:
    names = [name for name in module.__all__ if name.islower() and name.endswith(endings)]
    return {f"{module.__name__}.{name}": getattr(module, name) for name in names}
