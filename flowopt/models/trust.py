"""Which classes and functions a model file may name. The rule is fixed: no file can widen it."""

import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np
from sklearn.base import BaseEstimator

from ..errors import InputError
from ..node.registry import node_classes

#: Compiled types that skops rebuilds for us, beside those that it trusts by itself.
COMPILED_TYPES = (
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    *(f"sklearn.neighbors.{tree}" for tree in ("_kd_tree.KDTree", "_ball_tree.BallTree")),
    *(
        f"sklearn.metrics._dist_metrics.{metric}Distance64"
        for metric in (
            *("Euclidean", "SEuclidean", "Manhattan", "Chebyshev", "Minkowski", "Mahalanobis"),
            *("Hamming", "Canberra", "BrayCurtis", "Jaccard", "Dice", "Haversine"),
        )
    ),
)
#: Modules whose classes are parts of estimators, and do nothing but compute.
_PART_MODULES = (
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.gaussian_process.kernels",
    "sklearn.impute._iterative",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
)
#: Format 1 named these classes by the module that held them, and not by their public name.
_FORMER_NAMES = {"flowopt.adapter.SklearnNode": "flowopt.SklearnNode"}
_NUMPY_FUNCTIONS = "mean median std var sum min max clip round nan_to_num nanmean nanmedian diff"


def name_of(value: Any) -> str:
    """The stored name of a class or function: its most public one, which outlives moves."""
    if isinstance(value, type) and value in node_classes().values():
        return value.spec_name()  # type: ignore[attr-defined]
    for name, known in _constants().items():
        if known is value:
            return name
    name = getattr(value, "__qualname__", type(value).__qualname__)
    parts = str(getattr(value, "__module__", "")).split(".")
    modules = [".".join(parts[: end + 1]) for end in range(len(parts))]
    exporting = (m for m in modules if getattr(sys.modules.get(m), name, None) is value)
    return f"{next(exporting, modules[-1])}.{name}"


def resolve(name: str, folder: Path | None = None) -> Any:
    """The class or function called ``name``, if it is trusted. ``folder`` holds the model file."""
    if found := node_classes().get(name) or _constants().get(name):
        return found
    module, _, attribute = _FORMER_NAMES.get(name, name).rpartition(".")
    if not module:
        raise InputError(f"the node {name} is not installed.")
    if "<" in name or not isinstance(cls := _find(module, attribute, folder), type):
        raise InputError(
            f"{name} is code, which a model file does not hold. Write a node or an estimator "
            "class at the top level of a module instead."
        )
    if cls.__module__ in _PART_MODULES:
        return cls
    if not issubclass(cls, BaseEstimator):
        raise InputError(f"{name} is neither a node, nor an estimator, nor plain data.")
    # Some libraries unpickle bytes of their state in this method.
    if not cast(Any, cls).__setstate__.__module__.startswith("sklearn."):
        raise InputError(f"{name} restores itself with a __setstate__, which could run any code.")
    return cls


def _find(module: str, attribute: str, folder: Path | None) -> Any:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or ".__main__" in module:
        raise InputError(f"{module}.{attribute} is neither a node, an estimator nor plain data.")
    if package not in sys.modules and folder and _came_with_the_model(package, folder):
        raise InputError(
            f"it needs the module {package}, which lies beside it and is not installed. If you "
            "trust that module, import it first or add its folder to PYTHONPATH."
        )
    try:
        return getattr(sys.modules.get(module) or import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"it needs {module}.{attribute}. Install or define that first ({error})."
        ) from None


def _came_with_the_model(package: str, folder: Path) -> bool:
    """Scripts and notebooks import from their own folder, where a download may have put code."""
    chosen = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if (found := find_spec(package)) is None:
        return False
    places = [
        Path(each).resolve() for each in found.submodule_search_locations or [str(found.origin)]
    ]
    return any(
        (place.parent == folder or folder.is_relative_to(place))
        and place.parent not in [Path(entry).resolve() for entry in chosen if entry]
        for place in places
    )


@cache
def _constants() -> dict[str, Any]:
    """Pure functions and plain types, which estimators take as parameters."""
    from scipy import special
    from sklearn import feature_selection

    functions = {
        f"{module.__name__}.{name}": value
        for module in (np, special)
        for name, value in vars(module).items()
        if isinstance(value, np.ufunc)
    }
    functions |= {f"numpy.{name}": getattr(np, name) for name in _NUMPY_FUNCTIONS.split()}
    functions |= {
        f"sklearn.feature_selection.{name}": getattr(feature_selection, name)
        for name in feature_selection.__all__
        if name.islower()
    }
    types: tuple[type, ...] = (bool, int, float, str, object, np.number, *np.sctypeDict.values())
    return functions | {f"{kind.__module__}.{kind.__name__}": kind for kind in types}
