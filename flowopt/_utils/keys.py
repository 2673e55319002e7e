"""Hashable keys that tell when two parameter values are the same."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})


class _Identity:
    """Stands for one object, and keeps it alive so that its address is not used again."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def freeze(value: Any) -> Hashable:
    """Key plain values and estimators by content, and anything else by identity.

    Types count, since ``max_features=1`` and ``max_features=1.0`` mean different things.
    """
    kind: Any = type(value)
    if kind in _ATOMS or isinstance(value, np.generic):
        return (kind, value if value == value else "nan")
    if kind in (list, tuple):
        return (kind, *map(freeze, value))
    if kind is partial:  # cloning copies it, but not its function
        return (kind, freeze([value.func, value.args, value.keywords]))
    if kind is dict or isinstance(value, Mapping):
        return (dict, frozenset(map(_entry, value.keys(), value.values())))
    if (
        isinstance(value, BaseEstimator)
        and kind.__sklearn_clone__ is BaseEstimator.__sklearn_clone__
    ):
        # The whole state, not get_params: set_output and metadata requests change results too.
        return (kind, freeze(vars(value)))
    return _Identity(value)


def _entry(key: Any, value: Any) -> Hashable:
    """Parameters come in any order, but a dict that is the value of one may be read in its own."""
    entry = (key if type(key) is str else freeze(key), freeze(value))
    return (*entry, *map(freeze, value)) if isinstance(value, dict) else entry
