"""From the names in a spec to classes."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isabstract, isclass
from typing import Any

import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin

from ..errors import SpecError, UnknownNameError, close_match
from .absent import replacement_for
from .base import BaseNode
from .optional import OPTIONAL_CLASSES, import_optional

ENTRY_POINT_GROUP = "flowopt.nodes"
_EXPERIMENTAL = {
    "IterativeImputer": "enable_iterative_imputer",
    "HalvingGridSearchCV": "enable_halving_search_cv",
    "HalvingRandomSearchCV": "enable_halving_search_cv",
}
_WITHOUT_ESTIMATORS = ("datasets", "experimental", "externals", "inspection")
_KINDS = {
    "classifier": ClassifierMixin,
    "regressor": RegressorMixin,
    "transformer": TransformerMixin,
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
    if isinstance(name, type):
        return name
    if not isinstance(name, str):
        raise SpecError(f"a node's name must be text, not {name!r}.", "node")
    if found := users_class(name):
        return found
    if "." in name:
        return _import_estimator(name)
    key = normalized(name)
    if found := _nodes_by_key().get(key):
        return found
    if key in _OPTIONAL_BY_KEY:
        return import_optional(_OPTIONAL_BY_KEY[key])
    if found := _estimator(key) or suffixed_estimator(name)[0]:
        return found
    names = [
        *node_classes(),
        *OPTIONAL_CLASSES,
        *(cls.__name__ for cls in _estimators_by_key().values()),
    ]
    hints = filter(None, [close_match(name, names), replacement_for(key)])
    hint = " ".join(hints) or "`flowopt nodes` lists the nodes."
    raise UnknownNameError(f"unknown node {name!r}. {hint}", "node")


def suffixed_estimator(name: str) -> tuple[type | None, str]:
    """The class and the kind that a name of pySPACE's like ``SVCClassifierSklearnNode`` means.

    The kind follows the class's name, unless that holds the word already.
    """
    key = normalized(name)
    stem = key.removesuffix("sklearn")
    for kind, mixin in _KINDS.items() if stem != key else ():
        for candidate in (stem, stem.removesuffix(kind)) if kind in stem else ():
            if (cls := _estimator(candidate)) and issubclass(cls, mixin):
                return cls, kind
    return None, ""


def users_class(name: str) -> type | None:
    """The class of this name that the running script or notebook, or a module of it, has defined.

    A node of the script itself goes before an installed one, so that a new release cannot take its
    name. Any other class counts only if the name is free.
    """
    key = normalized(name.removeprefix("__main__."))
    in_script = [
        cls
        for cls in list(vars(sys.modules["__main__"]).values())
        if isinstance(cls, type) and cls.__module__ == "__main__" and key in _keys_of(cls)
    ]
    if nodes := [cls for cls in in_script if issubclass(cls, BaseNode)]:
        return nodes[-1]
    if "." in key or any(key in each for each in (_nodes_by_key(), _OPTIONAL_BY_KEY)):
        return None
    if _estimator(key):
        return None
    own = [cls for cls in _subclasses(BaseNode) if key in _keys_of(cls) and not _is_built_in(cls)]
    own += [cls for cls in in_script if issubclass(cls, BaseEstimator)]
    return own[-1] if own else None


def _keys_of(cls: type) -> list[str]:
    aliases = vars(cls).get("aliases", ()) if issubclass(cls, BaseNode) else ()
    return [normalized(name) for name in (cls.__name__, *aliases)]


def _subclasses(cls: type) -> Iterator[type]:
    """A class that was defined again, as in a notebook, comes after its earlier self."""
    subclasses: list[type] = cls.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)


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
def _estimator(key: str) -> type | None:
    """scikit-learn's estimator of this name. Listing them all takes half a second of imports."""
    packages = [f"sklearn.{name}" for name in sklearn.__all__ if name not in _WITHOUT_ESTIMATORS]
    packages.append("sklearn.feature_extraction.text")  # its package does not export these
    for package in sorted(packages, key=lambda name: name not in sys.modules):
        with suppress(ModuleNotFoundError):  # some of the names are functions
            for name, cls in vars(import_module(package)).items():
                if normalized(name) == key and _is_estimator_called(name, cls):
                    return cls
    return _estimators_by_key().get(key)


def _is_estimator_called(name: str, cls: Any) -> bool:
    is_estimator = isclass(cls) and issubclass(cls, BaseEstimator) and cls is not BaseEstimator
    return is_estimator and not isabstract(cls) and not name.startswith("_")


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
