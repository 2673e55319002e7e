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
from sklearn.utils import check_array

from .._compat.fitted_state import PART_MODULES, SUCCESSORS, UNSAVEABLE
from .._utils.functions import array_functions, feature_scores, metrics
from ..boosters import LIBRARIES
from ..boosters.node import BoosterNode
from ..errors import InputError
from ..node.base import BaseNode
from ..node.registry import enable_experimental, node_classes

_OWN_PACKAGES = ("flowopt", "flowopt_nodes")
#: flowopt's own classes that are plain data: the ranges of a search space.
_OWN_DATA = ("flowopt.Real", "flowopt.Integer")
#: Packages whose ``__setstate__`` methods are known to unpickle nothing.
_HARMLESS_RESTORERS = ("sklearn.", "mne.decoding.")


def name_of(value: Any) -> str:
    """The stored name of a class or function: its most public one, which outlives moves."""
    if isinstance(value, type) and value in node_classes().values():
        return value.spec_name()  # type: ignore[attr-defined]
    for name, known in _constants().items():
        if known is value:
            return name
    name = getattr(value, "__qualname__", type(value).__qualname__)
    parts = str(getattr(value, "__module__", "")).split(".")
    if parts[0] in _OWN_PACKAGES:
        return f"flowopt.{name}"
    modules = [".".join(parts[: end + 1]) for end in range(len(parts))]
    exporting = (m for m in modules if getattr(sys.modules.get(m), name, None) is value)
    return f"{next(exporting, modules[-1])}.{name}"


def resolve(name: str, folder: Path | None = None) -> Any:
    """The class or function called ``name``, if it is trusted. ``folder`` holds the model file."""
    if found := node_classes().get(name) or _constants().get(name):
        return found
    if name in UNSAVEABLE:
        raise InputError(f"{name} learns more than plain data. Use {UNSAVEABLE[name]} instead.")
    module, _, attribute = SUCCESSORS.get(name, name).rpartition(".")
    if not module:
        raise InputError(f"the node {name} is not installed.")
    if "<" in name or not isinstance(cls := _find(module, attribute, folder), type):
        raise InputError(
            f"{name} is code, which a model file does not hold. Write a node or an estimator "
            "class at the top level of a module instead."
        )
    if cls.__module__ in PART_MODULES or name in _OWN_DATA:
        return cls
    if not issubclass(cls, BaseEstimator):
        raise InputError(f"{name} is neither a node, nor an estimator, nor plain data.")
    # Some libraries unpickle bytes of their state in this method.
    if not cast(Any, cls).__setstate__.__module__.startswith(_HARMLESS_RESTORERS):
        raise InputError(f"{name} restores itself with a __setstate__, which could run any code.")
    return cls


def _find(module: str, attribute: str, folder: Path | None) -> Any:
    package = module.partition(".")[0]
    if package in _OWN_PACKAGES:
        return _own_class(attribute)
    if package in sys.stdlib_module_names or ".__main__" in module:
        raise InputError(f"{module}.{attribute} is neither a node, an estimator nor plain data.")
    if package not in sys.modules and folder and _came_with_the_model(package, folder):
        raise InputError(
            f"it needs the module {package}, which lies beside it and is not installed. If you "
            "trust that module, import it first or add its folder to PYTHONPATH."
        )
    enable_experimental(attribute)
    if package in LIBRARIES:
        LIBRARIES[package].imported()  # for its advice on installing
    try:
        return getattr(sys.modules.get(module) or import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"it needs {module}.{attribute}. Install or define that first ({error})."
        ) from None


def _own_class(name: str) -> Any:
    """One of flowopt's classes, in whichever module it is today.

    Format 1 stored that module too, as in ``flowopt.adapter.SklearnNode``. It is ignored.
    """
    import flowopt

    if name in flowopt.__all__:
        return getattr(flowopt, name)
    nodes: list[type] = [BoosterNode, BaseNode]
    for cls in nodes:
        if cls.__name__ == name and cls.__module__.partition(".")[0] in _OWN_PACKAGES:
            return cls
        nodes += cls.__subclasses__()
    raise InputError(f"flowopt.{name} is neither a node, nor an estimator, nor plain data.")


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
    functions = array_functions() | feature_scores() | metrics()
    # Histogram boosting passes the columns beside its categories through this function.
    functions["sklearn.utils.check_array"] = check_array
    types: tuple[type, ...] = (bool, int, float, str, object, np.number, *np.sctypeDict.values())
    return functions | {f"{kind.__module__}.{kind.__name__}": kind for kind in types}
