"""On a release that it was not tested on, a family has to match the plain estimator first.

The first fit of each case is made both ways, and takes the plain estimator's answers. A case is a
code path on one form of data. What a process has found out holds for all its later searches.
"""

import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from joblib import parallel_config
from scipy.sparse import issparse
from sklearn.base import is_classifier

from .contract import Family, default_parameters, is_default
from .stand_in import RESPONSES, StandIn
from .training import Training


class SelfCheck:
    """What is known of one family on one untested release."""

    def __init__(self, family: Family, release: str) -> None:
        self._family, self._release = family, release
        self.proven: set[Hashable] = set()
        #: The cases in which the plain estimator does not even agree with itself.
        self._random: set[Hashable] = set()
        #: Why the family is not used any more, if it is not.
        self.turned_off: str | None = None

    def compare(
        self,
        case: Hashable,
        ours: StandIn,
        plain: StandIn,
        data: Training,
        refit: Callable[[], Any],
    ) -> str:
        """Prove the case or turn the family off. Returns why the plain estimator was fitted.

        ``refit`` gives the plain estimator once more, fitted with other random numbers.
        """
        too_random = f"random answers cannot be compared on {self._release}"
        if case in self._random:
            return too_random
        methods = [m for m in RESPONSES if hasattr(ours.model, m) and hasattr(plain, m)]
        # Threads would add up a forest's votes in any order, and so round them differently.
        with parallel_config("sequential"), warnings.catch_warnings(action="ignore"):
            try:
                expected = _answers(plain, methods, data)
            except Exception:  # the candidate will fail with this error, if it is asked the same
                return f"no answers to compare on {self._release}"
            with suppress(Exception):  # a family that fails counts as one that differs
                if self._agree(_answers(ours, methods, data), expected) and not ours.reason:
                    self.proven.add(case)
                    return f"compared with the plain estimator on {self._release}"
            if ours.reason:  # the family left some question to the real estimator
                return ours.reason
            if not self._agree(_answers(refit(), methods, data), expected):
                self._random.add(case)
                return too_random
        return self.turn_off(ours.stands_for, "its answers differ from the plain estimator's")

    def turn_off(self, estimator: Any, cause: str) -> str:
        """Returns the reason to count from now on."""
        if self.turned_off is None:
            self.turned_off = f"turned off on {self._release}: {cause}"
            warnings.warn(
                f"The family that shares the fits of {type(estimator).__name__} was not tested on "
                f"{self._release}, and is turned off because {cause}. These fits are now made from "
                "scratch, which takes longer and gives the right scores.",
                stacklevel=2,
            )
        return self.turned_off

    def _agree(self, ours: list[Any], expected: list[Any]) -> bool:
        pairs = zip(ours, expected, strict=True)
        return all(_are_equal(*pair, self._family.tolerance) for pair in pairs)


@cache
def self_check_of(family: Family, release: str) -> SelfCheck:
    return SelfCheck(family, release)


def case_of(estimator: Any, data: Training) -> Hashable:
    """The code path that a family has just taken, and the form of the data.

    Beside the paths that the family names, every choice in a parameter counts as one. Numbers are
    told apart only by their type and by whether they are the default. The first fit on a fold is a
    path of its own too, since it shows nothing about work that is taken from another candidate.
    """
    kind: Any = type(estimator)
    choices = [_choice(kind, name, getattr(estimator, name)) for name in default_parameters(kind)]
    form = data.memo(("form", is_classifier(estimator)), lambda: _form(estimator, data))
    is_first = next(data.memo(("fits so far", kind), count)) == 0
    return (kind, *choices, frozenset(data.paths), is_first, form)


def _choice(kind: type, name: str, value: Any) -> Any:
    if isinstance(value, str | bool):
        return value
    return (type(value), isinstance(value, Real) and is_default(kind, name, value))


def _form(estimator: Any, data: Training) -> Hashable:
    layouts = [_layout(values) for values in (data.X, data.y, data.weights)]
    has_many_classes = is_classifier(estimator) and len(set(np.ravel(data.y).tolist())) > 2
    return (*layouts, has_many_classes)


def _layout(values: Any) -> Any:
    """The container, its element types, its dimensions, and whether it has missing values."""
    import pandas as pd

    if not hasattr(values, "shape"):
        return type(values)
    dtypes = [values.dtype] if hasattr(values, "dtype") else getattr(values, "dtypes", [])
    has_gaps = pd.isna(values.tocsr().data if issparse(values) else np.asarray(values)).any()
    return (type(values), frozenset(map(str, dtypes)), len(values.shape), bool(has_gaps))


def _answers(stand_in: StandIn, methods: list[str], data: Training) -> list[Any]:
    """All that a search may ask of it, about the training rows and the held-out ones."""
    is_same_kind: Any = type(data.held_out) is type(data.X)
    parts = [data.X, data.held_out] if is_same_kind else [data.X]
    answers = [getattr(stand_in, method)(X) for method in methods for X in parts]
    if "transform" in methods:
        output = stand_in.training_output
        answers.append(stand_in.transform(data.X) if output is None else output)
    return [*answers, getattr(stand_in, "classes_", None)]


def _are_equal(ours: Any, theirs: Any, tolerance: float) -> bool:
    if type(ours) is not type(theirs) or np.shape(ours) != np.shape(theirs):
        return False
    if issparse(theirs):
        ours, theirs = ours.tocsr(), theirs.tocsr()
        parts = ("indptr", "indices")
        is_same_pattern = all(np.array_equal(getattr(ours, n), getattr(theirs, n)) for n in parts)
        return is_same_pattern and _are_equal(ours.data, theirs.data, tolerance)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.dtype.kind != "f" or ours.dtype != theirs.dtype:
        is_equal = (ours == theirs) | ((ours != ours) & (theirs != theirs))
        return ours.dtype.kind == theirs.dtype.kind != "f" and bool(is_equal.all())
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, rtol=0, atol=tolerance * largest, equal_nan=True)
