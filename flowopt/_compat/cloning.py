"""Cloning and checking estimators, without inspecting their constructors each time."""

from collections.abc import Mapping
from functools import cache, lru_cache
from inspect import getclosurevars
from types import FunctionType, NoneType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils._param_validation import make_constraint, validate_parameter_constraints

_CONSTANTS = frozenset({NoneType, bool, int, float, str, np.int64, np.float64, FunctionType, type})


@cache
def parameter_names(kind: Any) -> list[str]:
    return kind._get_param_names()


def is_flat(estimator: Any) -> bool:
    """Whether it is scikit-learn's own, is unfitted, and holds nothing that can change."""
    return _is_own_and_unfitted(estimator) and _are_constant(vars(estimator).values())


def is_flat_xgboost(estimator: Any) -> bool:
    """As ``is_flat``, for XGBoost's own. They keep their further keywords in a dict."""
    if type(estimator).__module__ != "xgboost.sklearn":
        return False
    state = vars(estimator).copy()
    keywords = state.pop("kwargs", {})
    return _is_unfitted(*state) and _are_constant([*state.values(), *keywords.values()])


def holds_only_constants(estimator: Any) -> bool:
    """Whether it has nothing but its parameters, none of which can change."""
    kind: Any = type(estimator)
    state = vars(estimator)
    return sorted(state) == parameter_names(kind) and _are_constant(state.values())


def _is_own_and_unfitted(estimator: Any) -> bool:
    return (
        isinstance(estimator, BaseEstimator)
        and type(estimator).__module__.startswith("sklearn.")
        and _is_unfitted(*vars(estimator))
    )


@lru_cache(maxsize=1024)
def _is_unfitted(*attributes: str) -> bool:
    return not any("_" in (name[0], name[-1]) for name in attributes)


def _are_constant(values: Any) -> bool:
    return _CONSTANTS.issuperset(map(type, values)) or all(
        type(value) in _CONSTANTS or (type(value) is tuple and _are_constant(value))
        for value in values
    )


def quick_clone(estimator: Any, params: Mapping[str, Any] | None = None) -> Any:
    """``clone(estimator).set_params(**params)``, as scikit-learn's searches make a candidate."""
    params = params or {}
    kind: Any = type(estimator)
    is_own = _is_own_and_unfitted(estimator)
    if (
        (is_own or (_is_cloned_as_usual(kind) and holds_only_constants(estimator)))
        and _are_constant(params.values())
        and all(name in parameter_names(kind) for name in params)
    ):
        if is_own and _are_constant(vars(estimator).values()):
            return changed(estimator, **params)
        # The constructor has to run: a user's may do anything, and a forest's makes a sample tree.
        if (other := _constructed_anew(estimator)) is not None:
            for name, value in params.items():
                setattr(other, name, value)
            return other
    if is_flat_xgboost(estimator) and _are_constant(params.values()):
        keywords = {"kwargs": dict(estimator.kwargs)} if "kwargs" in vars(estimator) else {}
        return changed(estimator, **keywords).set_params(**params)
    other = clone(estimator)
    if params:
        other.set_params(**clone(dict(params), safe=False))
    return other


def _is_cloned_as_usual(kind: Any) -> bool:
    return (
        issubclass(kind, BaseEstimator)
        and kind.__sklearn_clone__ is BaseEstimator.__sklearn_clone__
        and kind.get_params is BaseEstimator.get_params
        and kind.set_params is BaseEstimator.set_params
    )


def _constructed_anew(estimator: Any) -> Any | None:
    """``None`` if a parameter would have to be copied, or if the constructor changes one."""
    kind: Any = type(estimator)
    arguments = {name: getattr(estimator, name) for name in parameter_names(kind)}
    if not _are_constant(arguments.values()):
        return None
    other = kind(**arguments)
    return other if all(getattr(other, n) is value for n, value in arguments.items()) else None


def changed(estimator: Any, /, **attributes: Any) -> Any:
    """A shallow copy with other values for some attributes."""
    other = object.__new__(type(estimator))
    other.__dict__ = vars(estimator) | attributes
    return other


def check_parameters(estimator: Any) -> None:
    """Raise for an invalid parameter as ``fit`` would. Each constant is checked only once."""
    kind: Any = type(estimator)
    if kind._validate_params is not BaseEstimator._validate_params:
        estimator._validate_params()
        return
    values = [getattr(estimator, name) for name in parameter_names(kind)]
    (_check_all_once if _CONSTANTS.issuperset(map(type, values)) else _check_all)(kind, *values)


def _check_all(kind: Any, *values: Any) -> None:
    for name, value in zip(parameter_names(kind), values, strict=True):
        (_check_once if type(value) in _CONSTANTS else _check)(kind, name, value)


@cache
def checks_only_own_parameters(kind: Any) -> bool:
    """Whether its ``fit`` skips the checks of parameters in all that it calls."""
    if not isinstance(kind.fit, FunctionType):
        return False
    return getclosurevars(kind.fit).nonlocals.get("prefer_skip_nested_validation") is True


def declares_constraints(estimator: Any) -> bool:
    """Whether it says in scikit-learn's way which values its parameters may have."""
    return hasattr(estimator, "_parameter_constraints")


def is_switch(kind: type, name: str) -> bool:
    """Whether the parameter is declared to take ``True`` and ``False``."""
    return "boolean" in _constraints(kind, name)


def takes_tuple(kind: type, name: str) -> bool:
    """Whether the parameter is declared to take a tuple."""
    return tuple in _constraints(kind, name)


def refuses(kind: type, name: str, value: Any) -> bool:
    """Whether the parameter has declared constraints, none of which allows this value."""
    allowed = _constraints(kind, name)
    return bool(allowed) and not any(make_constraint(c).is_satisfied_by(value) for c in allowed)


def _constraints(kind: type, name: str) -> list[Any]:
    declared = getattr(kind, "_parameter_constraints", {}).get(name)
    return declared if isinstance(declared, list) else []  # the text "no_validation" is no list


def _check(kind: Any, name: str, value: Any) -> None:
    constraints = getattr(kind, "_parameter_constraints", {})
    validate_parameter_constraints(constraints, {name: value}, kind.__name__)


_check_once = lru_cache(maxsize=4096, typed=True)(_check)
_check_all_once = lru_cache(maxsize=4096, typed=True)(_check_all)
