"""A trained chain as JSON, and back. Arrays and compiled objects go into a list for skops.

What JSON lacks is an object with one key that begins with ``$``, as in ``{"$tuple": [1, 2]}``.
skops could walk the whole chain, but it garbles dict keys such as ``True``, ties the file to the
modules in which nodes live today, and takes quadratic time on a large vocabulary.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from .._compat.fitted_state import (
    COMPILED_TYPES,
    DERIVED_ATTRIBUTES,
    LOSS_MODULES,
    TREE,
    build_tree,
    restore_estimator,
    tree_parts,
)
from .._utils.caches import without_caches
from ..boosters import LIBRARIES
from ..errors import InputError
from ..node.optional import OPTIONAL_CLASSES
from ..search.strategies.base import Strategy
from .trust import name_of, resolve

#: A search's workings, training samples and this machine's paths are no part of a model.
_UNSAVED_MODULES = ("flowopt.search", "flowopt.engine")
_UNSAVED_ATTRIBUTES = ("_buffer", "_trial_rows", *DERIVED_ATTRIBUTES)
_FOR_SKOPS = (np.dtype, np.generic, np.ndarray, np.random.RandomState, np.random.Generator, bytes)


class Packer:
    def __init__(self) -> None:
        self.leaves: list[Any] = []
        #: The positions of the leaves that are in a booster library's own format.
        self.native: set[int] = set()
        #: The packages whose classes and functions are named.
        self.packages: set[str] = set()
        #: The classes and functions that are named.
        self.names: set[str] = set()
        #: The attribute that is being packed, for messages.
        self.place = "the chain"

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self.pack(item) for item in value]
        if _is_plain_mapping(value) and all(type(key) is str and key[:1] != "$" for key in value):
            return {key: self._pack_setting(key, item) for key, item in value.items()}
        if parts := _taken_apart(value):
            return {f"${parts[0]}": [self.pack(part) for part in parts[1]]}
        if _is_for_skops(value):
            self.leaves.append(value)
            return {"$leaf": len(self.leaves) - 1}
        library = LIBRARIES.get(kind.__module__.partition(".")[0])
        if library and (native := library.to_native(value)):
            return self._native(library.module, native)
        if hasattr(value, "__qualname__") or isinstance(value, np.ufunc):
            return {"$name": self._name(value)}
        return {"$object": [self._name(kind), self._attributes(value)]}

    def _pack_setting(self, name: str, value: Any) -> Any:
        """A journal, a cache, and a search's callback and strategy belong to the training.

        A class that a spec could name instead is stored as that name, which loading does not run.
        """
        if isinstance(value, type):
            if name == "strategy":
                return f"{value.__module__}.{value.__qualname__}"
            if name == "node" and _is_optional_class(value):
                return value.__name__
        is_local = (
            (name == "journal" and isinstance(value, str | PurePath))
            or (name == "callback" and callable(value))
            or (isinstance(value, Strategy) and not isinstance(value, BaseEstimator))
            or type(value).__module__ == "joblib.memory"
        )
        return None if is_local else self.pack(value)

    def _native(self, module: str, parts: list[Any]) -> dict[str, Any]:
        packed = list(map(self.pack, parts))
        self.native |= {
            p["$leaf"] for p, part in zip(packed, parts, strict=True) if type(part) is bytes
        }
        self.packages.add(module)
        return {"$native": [module, *packed]}

    def comparable_leaves(self) -> list[Any]:
        """The leaves that loading must give back as they are. Boosters rewrite their headers."""
        return [leaf for index, leaf in enumerate(self.leaves) if index not in self.native]

    def _name(self, value: Any) -> str:
        name = name_of(value)
        try:
            if resolve(name) is not value:
                raise InputError(f"{name} has been defined anew since this object was made.")
        except InputError as error:
            raise InputError(f"in {self.place}, {error}") from None
        self.packages.add(getattr(value, "__module__", "numpy").partition(".")[0])
        self.names.add(name)
        return name

    def _attributes(self, holder: Any) -> dict[str, Any]:
        state = holder._asdict() if hasattr(holder, "_asdict") else holder.__getstate__() or {}
        packed = {}
        for name, value in without_caches(state).items():
            if not _is_unsaved(name, value):
                outer, self.place = self.place, f"{type(holder).__name__}.{name}"
                packed[name] = self._pack_setting(name, value)
                self.place = outer
        return packed


def _is_optional_class(cls: type) -> bool:
    home = OPTIONAL_CLASSES.get(cls.__name__)
    return home is not None and cls.__module__.startswith(f"{home.module}.")


def _is_for_skops(value: Any) -> bool:
    module, name = type(value).__module__, type(value).__name__
    is_compiled = module in LOSS_MODULES or f"{module}.{name}" in COMPILED_TYPES
    return is_compiled or isinstance(value, _FOR_SKOPS)


def _is_tree(value: Any) -> bool:
    return f"{type(value).__module__}.{type(value).__name__}" == TREE


def _is_plain_mapping(value: Any) -> bool:
    is_from_spec = isinstance(value, dict) and type(value).__module__.startswith("flowopt.")
    return is_from_spec or type(value) in (dict, OrderedDict, defaultdict)


def _is_unsaved(name: str, value: Any) -> bool:
    sample = value[0] if type(value) is list and value else value
    return name in _UNSAVED_ATTRIBUTES or type(sample).__module__.startswith(_UNSAVED_MODULES)


def _taken_apart(value: Any) -> tuple[str, Any] | None:
    """The key in ``_BUILDERS``, and the arguments from which that rebuilds the value."""
    kind = type(value)
    if kind in (float, complex):
        return kind.__name__, [str(value)]
    if kind is tuple:
        return "tuple", value
    if kind in (set, frozenset):
        return kind.__name__, sorted(value, key=repr)
    if kind in (slice, range):
        return kind.__name__, [value.start, value.stop, value.step]
    if kind is partial:
        return "partial", [value.func, value.args, value.keywords]
    if isinstance(value, PurePath):
        return "path", [value.as_posix()]
    if _is_plain_mapping(value) or kind is Bunch:
        return "bunch" if kind is Bunch else "dict", [list(value), list(value.values())]
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return "scalar", [value.dtype.str, value.item()]
    if isinstance(value, np.ma.MaskedArray):
        return "masked", [value.data, np.ma.getmaskarray(value)]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return "objects", [list(value.shape), list(value.flat)]
    if sparse.issparse(value):
        rows, is_matrix = value.tocsr(), sparse.isspmatrix(value)
        return "sparse", [value.format, is_matrix, rows.shape, rows.data, rows.indices, rows.indptr]
    if _is_tree(value):
        return "tree", tree_parts(value)
    if kind.__module__.startswith("scipy.stats") and hasattr(value, "dist"):
        return "distribution", [value.dist.name, value.args, value.kwds]
    if kind.__name__ == "BSpline" and kind.__module__.startswith("scipy."):
        return "spline", [value.t, value.c, value.k, value.extrapolate]
    if kind.__module__.startswith("pandas") and kind.__name__ in ("Index", "Series"):
        index = [value.index.tolist()] if kind.__name__ == "Series" else []
        if isinstance(value.dtype, np.dtype) or value.dtype == "str":
            return "pandas", [value.to_numpy(), str(value.dtype), value.name, *index]
    return None


def _pandas(values: np.ndarray, dtype: str, name: Any, index: Any = None) -> Any:
    import pandas as pd

    if index is None:
        return pd.Index(values, dtype=dtype, name=name)
    return pd.Series(values, index, dtype=dtype, name=name)


def _sparse(layout: str, is_matrix: bool, shape: tuple[int, ...], *arrays: np.ndarray) -> Any:
    rows = (sparse.csr_matrix if is_matrix else sparse.csr_array)(arrays, shape)
    rows.check_format()
    rows.indices, rows.indptr = arrays[1:]  # in their own width, which SciPy has narrowed
    return rows.asformat(layout)


def _spline(*arguments: Any) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(*arguments)


def _partial(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return partial(function, *arguments, **without_caches(keywords))


def _distribution(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    from scipy import stats

    if not isinstance(family := getattr(stats, name), stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"scipy.stats.{name} is not a distribution.")
    return family(*arguments, **keywords)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "complex": complex,
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "slice": slice,
    "range": range,
    "partial": _partial,
    "path": Path,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "bunch": lambda keys, values: Bunch(**dict(zip(keys, values, strict=True))),
    "scalar": lambda dtype, item: np.dtype(dtype).type(item),
    "masked": np.ma.MaskedArray,
    "objects": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "sparse": _sparse,
    "spline": _spline,
    "tree": build_tree,
    "native": lambda module, *parts: LIBRARIES[module].from_native(*parts),
    "distribution": _distribution,
    "pandas": _pandas,
}


def unpack(packed: Any, leaves: list[Any], folder: Path) -> Any:
    """What was packed. ``folder`` holds the model file."""

    def build(item: Any) -> Any:
        if isinstance(item, list):
            return [build(each) for each in item]
        if not isinstance(item, dict):
            return item
        if not (tag := next(iter(item), "")).startswith("$"):
            return {key: build(value) for key, value in item.items()}
        if tag == "$leaf":
            return _checked_leaf(leaves[item[tag]])
        if tag == "$name":
            return resolve(item[tag], folder)
        if tag == "$object":
            name, attributes = item[tag]
            return _instance(resolve(name, folder), build(attributes))
        return _BUILDERS[tag[1:]](*build(item[tag]))

    return build(packed)


def _checked_leaf(leaf: Any) -> Any:
    """skops would also rebuild whole estimators, with whatever cache folder the file gives them."""
    holds_objects = isinstance(leaf, np.ndarray) and leaf.dtype == object
    if holds_objects or not (_is_for_skops(leaf) or _is_tree(leaf)):
        raise InputError(f"it has a {type(leaf).__name__} where only numbers belong.")
    return leaf


def _instance(cls: Any, attributes: dict[str, Any]) -> Any:
    if issubclass(cls, tuple):
        return cls(**attributes)
    instance, attributes = object.__new__(cls), without_caches(attributes)
    if isinstance(instance, BaseEstimator) and cls.__module__.startswith("sklearn."):
        restore_estimator(instance, attributes)
    elif isinstance(instance, BaseEstimator):
        instance.__setstate__(attributes)
    else:
        vars(instance).update(attributes)
    return instance
