"""Finds the families of an estimator's class, and imports no others.

An entry point in the group ``flowopt.families`` names a family, a module with families, or a
package. A package is laid out like the libraries that it serves: for a class of ``sklearn.svm``
only its ``sklearn/svm.py``, or the modules in ``sklearn/svm/``, are imported.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isclass
from pkgutil import iter_modules
from typing import Any, NamedTuple

from ...errors import describe
from .contract import Family, raise_if_strict
from .equivalence import Equivalence

ENTRY_POINT_GROUP = "flowopt.families"


class Unavailable(NamedTuple):
    """Takes the place of the families in a module that cannot be imported."""

    reason: str


def families_of(kind: type) -> Iterator[Family | Unavailable]:
    """Those to try in turn.

    flowopt's own come first, so that most searches never read the installed packages' metadata.
    """
    yield from _built_in(kind)
    yield from _from_plug_ins(kind)


def nearest_families(kind: type) -> list[Family | Unavailable]:
    """flowopt's own, or those of plug-ins if none of its own can fit the class."""
    own = _built_in(kind)
    return _from_plug_ins(kind) if all(isinstance(each, Equivalence) for each in own) else own


@cache
def _built_in(kind: type) -> list[Family | Unavailable]:
    return _rules_first(_families_in(import_module(__package__), kind))


@cache
def _from_plug_ins(kind: type) -> list[Family | Unavailable]:
    return _rules_first(family for target in _plug_ins() for family in _families_in(target, kind))


def _rules_first(families: Iterator[Family | Unavailable]) -> list[Family | Unavailable]:
    """No fit is as cheap as one that an earlier candidate has made."""
    return sorted(families, key=lambda family: not isinstance(family, Equivalence))


@cache
def _plug_ins() -> list[Any]:
    points = [each for each in entry_points(group=ENTRY_POINT_GROUP) if each.value != __package__]
    targets = [_loaded(point.value, point.load) for point in points]
    # Nothing tells which estimators a plug-in that fails would have served.
    return [target for target in targets if not isinstance(target, Unavailable)]


def _families_in(target: Any, kind: type, depth: int = 0) -> Iterator[Family | Unavailable]:
    """``depth`` counts the packages between an entry point and ``target``."""
    if isinstance(target, Unavailable):
        yield target
        return
    members: list[Any] = [target] if isclass(target) else list(vars(target).values())
    yield from (_instance(member) for member in members if _is_family_of(kind, member))
    # The first two levels follow the estimator's library and its subpackage.
    path = kind.__module__.split(".")
    for module in iter_modules(getattr(target, "__path__", [])):
        if depth >= 2 or [module.name] == path[depth : depth + 1]:
            yield from _families_in(_module(f"{target.__name__}.{module.name}"), kind, depth + 1)


def _is_family_of(kind: type, member: Any) -> bool:
    return isclass(member) and issubclass(member, Family) and kind in member.classes


@cache
def _instance(family: Any) -> Family:
    return family()


@cache
def _module(name: str) -> Any:
    return _loaded(name, partial(import_module, name))


def _loaded(name: str, load: Callable[[], Any]) -> Any:
    """A new release of a library may lack what a family imports, which must cost time only."""
    try:
        return load()
    except Exception as error:
        reason = f"{name} cannot be loaded ({describe(error)})"
        raise_if_strict(reason, error)
        warnings.warn(f"{reason}. Its estimators are fitted from scratch.", stacklevel=2)
        return Unavailable(reason)
