"""From the names in a spec to classes."""

import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isclass
from typing import Any

from sklearn.base import BaseEstimator

from ..errors import SpecError, UnknownNameError, close_match
from .base import BaseNode
from .optional import OPTIONAL_CLASSES, import_optional

ENTRY_POINT_GROUP = "flowopt.nodes"
_EXPERIMENTAL = {
    "IterativeImputer": "enable_iterative_imputer",
    "HalvingGridSearchCV": "enable_halving_search_cv",
    "HalvingRandomSearchCV": "enable_halving_search_cv",
}


def normalized(name: str) -> str:
    """Case, underscores and a trailing ``Node`` do not count."""
    return name.replace("_", "").casefold().removesuffix("node")


_OPTIONAL_BY_KEY = {normalized(name): name for name in OPTIONAL_CLASSES}


@cache
def node_classes() -> dict[str, type[BaseNode]]:
    """Every installed node under its usual name."""
    return {cls.spec_name(): cls for cls in _installed_nodes()}


def find_class(name: Any) -> type:
    """The node or estimator called ``name``. A dotted name finds any installed estimator."""
    if not isinstance(name, str):
        raise SpecError(f"a node's name must be text, not {name!r}.", "node")
    if "." in name:
        return _import_estimator(name)
    key = normalized(name)
    if found := _nodes_by_key().get(key):
        return found
    if key in _OPTIONAL_BY_KEY:
        return import_optional(_OPTIONAL_BY_KEY[key])
    if found := _estimators_by_key().get(key):
        return found
    names = [
        *node_classes(),
        *OPTIONAL_CLASSES,
        *(cls.__name__ for cls in _estimators_by_key().values()),
    ]
    hint = close_match(name, names) or "`flowopt nodes` lists the nodes."
    raise UnknownNameError(f"unknown node {name!r}. {hint}", "node")


def _installed_nodes() -> Iterator[Any]:
    """An entry point names a node class, or a module that exports some."""
    yield BaseNode
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            target = entry_point.load()
        except ImportError as error:
            raise SpecError(f"the node plug-in {entry_point.value!r} fails: {error}") from error
        if isclass(target):
            yield target
            continue
        for name in getattr(target, "__all__", dir(target)):
            cls = getattr(target, name)
            if not (isclass(cls) and issubclass(cls, BaseNode)):
                continue
            # Base classes cannot stand in a chain: a module's own, named ...Base, and the
            # framework's, which it has only imported.
            if not name.endswith("Base") and not cls.__module__.startswith("flowopt."):
                yield cls


@cache
def _nodes_by_key() -> dict[str, type]:
    found: dict[str, type] = {}
    for cls in _installed_nodes():
        for name in (cls.__name__, *vars(cls).get("aliases", ())):
            other = found.setdefault(normalized(name), cls)
            if other is not cls and _is_built_in(other) == _is_built_in(cls):
                raise SpecError(
                    f"{other.__module__} and {cls.__module__} both offer a node {name!r}."
                )
            if _is_built_in(other):  # a plug-in keeps its name when flowopt gains such a node too
                found[normalized(name)] = cls
    return found


def _is_built_in(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in ("flowopt", "flowopt_nodes")


@cache
def _estimators_by_key() -> dict[str, type]:
    from sklearn.utils import all_estimators

    enable_experimental("IterativeImputer")
    return {normalized(name): cls for name, cls in all_estimators()}


def enable_experimental(class_name: str) -> None:
    """scikit-learn hides an experimental class until a certain module is imported."""
    if module := _EXPERIMENTAL.get(class_name):
        with warnings.catch_warnings(action="ignore"):  # later releases say that it is needless
            import_module(f"sklearn.experimental.{module}")


def import_dotted(name: str, key: str) -> Any:
    """What a dotted name in a spec stands for. ``key`` is the entry that holds the name."""
    module, _, attribute = name.rpartition(".")
    parts = name.split(".")
    if not module or "__main__" in parts or not all(map(str.isidentifier, parts)):
        raise SpecError(f"{name!r} is not the dotted name of a class.", key)
    if (home := OPTIONAL_CLASSES.get(attribute)) and f"{module}.".startswith(f"{home.module}."):
        return import_optional(attribute)
    enable_experimental(attribute)
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise UnknownNameError(f"cannot load {name!r}: {error}.", key) from None


@cache
def _import_estimator(name: str) -> type:
    cls = import_dotted(name, "node")
    # CatBoost's estimators do not derive from scikit-learn's.
    if not (isclass(cls) and (issubclass(cls, BaseEstimator) or cls.__name__ in OPTIONAL_CLASSES)):
        raise SpecError(f"{name!r} is not a node or a scikit-learn estimator.", "node")
    return cls
