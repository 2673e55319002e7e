"""Keeping estimators away from caches on disk, which are pickles that they open unchecked."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

#: ``memory``, also as a grid names it for an inner estimator, and what other libraries call it.
_CACHE_PARAMETER = re.compile(r"(.*__)?(memory|cache_?(dir|directory|folder|location|path))")


def without_caches(parameters: Any) -> Any:
    """The parameters, with ``None`` for each cache folder at any depth.

    If they name no such folder, the very same object is returned.
    """
    if type(parameters) in (list, tuple):
        items = [without_caches(item) for item in parameters]
        return type(parameters)(items) if _differ(items, parameters) else parameters
    if isinstance(parameters, Mapping) and "node" not in parameters:  # a node sees to its own
        values = {
            name: _without_folders(value) if _is_cache(name) else without_caches(value)
            for name, value in parameters.items()
        }
        return values if _differ(values.values(), parameters.values()) else parameters
    return parameters


def _is_cache(name: Any) -> bool:
    return isinstance(name, str) and bool(_CACHE_PARAMETER.fullmatch(name))


def _without_folders(value: Any) -> Any:
    if type(value) in (list, tuple) and any(isinstance(each, str | PathLike) for each in value):
        return [None]  # an axis of a grid
    return None if isinstance(value, str | PathLike) else value


def _differ(new: Any, old: Any) -> bool:
    return any(one is not other for one, other in zip(new, old, strict=True))
