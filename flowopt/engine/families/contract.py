"""What a family declares, and the ways in which it can decline a fit."""

import os
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from inspect import signature
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from sklearn.base import BaseEstimator

from ..._compat.boosters import booster_parameters
from ..._compat.cloning import changed, check_parameters, is_flat_xgboost
from ..._utils.keys import freeze

if TYPE_CHECKING:
    from .training import Training

#: With this environment variable set to 1, an unexpected exception in a family ends the search.
STRICT_VARIABLE = "FLOWOPT_STRICT"


class Family:
    """Serves many settings of some estimators from shared work.

    A subclass sets the attributes below and defines :meth:`fit`. One instance, made without
    arguments, serves all searches, so it keeps its work in the :class:`Training` that it is given.
    The section "Writing a family" of the architecture page shows how to register one.

    Attributes
    ----------
    classes : tuple of type
        The estimators that it serves. Their subclasses are never served.
    parameters : str or collection of str
        The parameters that it knows, as names or as one string of names with spaces between them.
        If any other parameter is not at its default, the estimator is fitted as usual.
    tested : mapping
        For each library that it relies on, by the name under which it is imported, the oldest and
        the newest minor release that it was tested on: ``{"sklearn": ("1.6", "1.10")}``. On other
        releases, or if this is empty, its first answers are compared with the plain estimator's.
    is_random : bool, default=False
        Whether the answers depend on ``random_state``. If so, an estimator without a seed arrives
        with the seed of its fold, and one with a generator object is fitted as usual.
    tolerance : float, default=0
        How far answers may differ from the plain estimator's, relative to the largest of them.
    size : str, optional
        For an ensemble, the parameter that counts its members, or its several names with spaces
        between them. An adaptive search then gets the scores of all sizes from :meth:`grow`.
    is_averaged : bool, default=False
        Whether more members only take noise out of the answers, as in a forest.

    Examples
    --------
    >>> from copy import copy
    >>> from sklearn.preprocessing import Binarizer
    >>> from flowopt.engine.families import Family, Training
    >>> class BinarizerFamily(Family):
    ...     classes = (Binarizer,)
    ...     parameters = "threshold"
    ...
    ...     def fit(self, estimator, data):
    ...         checked = data.memo("checked", lambda: data.fitted(estimator))
    ...         return copy(checked).set_params(threshold=estimator.threshold)
    >>> data = Training.alone([[1.0], [3.0]])
    >>> BinarizerFamily().fit(Binarizer(threshold=2), data).transform([[1.5], [2.5]])
    array([[0.],
           [1.]])
    """

    classes: ClassVar[tuple[type, ...]] = ()
    parameters: ClassVar[str | Collection[str]] = ()
    tested: ClassVar[Mapping[str, tuple[str, str]]] = {}
    is_random: ClassVar[bool] = False
    tolerance: ClassVar[float] = 0.0
    size: ClassVar[str] = ""
    is_averaged: ClassVar[bool] = False

    def fit(self, estimator: Any, data: "Training") -> Any:
        """An object that answers as ``estimator`` would once it is fitted on ``data``.

        The estimator has valid parameters, and must be left as it is. The object has those of
        ``predict``, ``predict_proba``, ``decision_function`` and ``transform`` that it can serve,
        and ``classes_`` for a classifier; for anything else the real estimator is fitted. If
        ``fit_transform`` differs from ``transform``, its result is in ``training_output``.

        Both this method and those of the object may raise :class:`StepAside`.
        """
        raise NotImplementedError

    def grow(self, estimator: Any, data: "Training", sizes: Sequence[int]) -> Iterator[Any]:
        """For each of these rising sizes of an ensemble, what :meth:`fit` would give.

        Each is scored before the next is asked for, nothing else is fitted in between, and the
        engine may stop at any. A family overrides this unless its ``fit`` builds on smaller sizes.
        """
        charged = 0.0
        for size in sizes:
            sized = changed(estimator, **{self.size: size})
            model, seconds = data.measure(partial(self.fit, sized, data))
            data.charge(max(seconds - charged, 0))  # fit has counted the smaller sizes again
            charged = max(seconds, charged)
            yield model


class StepAside(Exception):
    """The family cannot reproduce the estimator here, which is then fitted as usual.

    Its argument is the reason that ``sharing_`` shows, such as ``"sparse data"``.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> from flowopt.engine.families import Training
    >>> data = Training.alone(csr_array([[1.0]]))
    >>> data.array(data.X)
    Traceback (most recent call last):
    flowopt.engine.families.contract.StepAside: sparse data
    """


class EstimatorFailed(Exception):
    """The real estimator raised ``error`` while a family used it, so a second fit would too."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error


class FamilyError(BaseException):
    """In strict mode, a family failed where the plain estimator works.

    It is not an ``Exception``, so that nothing records it as a failed candidate and goes on.
    """


@contextmanager
def real_estimator() -> Iterator[None]:
    """For a block in which the real estimator works: an error there is the candidate's failure."""
    try:
        yield
    except (StepAside, EstimatorFailed):
        raise
    except Exception as error:
        raise EstimatorFailed(error) from error


def raise_if_strict(message: str, error: Exception) -> None:
    if os.environ.get(STRICT_VARIABLE) == "1":
        raise FamilyError(message) from error


def settings(estimator: Any, *but: str) -> Hashable:
    """A key for the estimator's class and its parameters, but for those named."""
    kept = [(name, freeze(v)) for name, v in vars(estimator).items() if name not in but]
    return (type(estimator), *kept)


def has_valid_parameters(estimator: Any) -> bool:
    """As far as the estimator declares constraints in scikit-learn's way."""
    try:
        if isinstance(estimator, BaseEstimator):
            check_parameters(estimator)
    except ValueError:
        return False
    return True


def unknown_parameter(family: Family, estimator: Any) -> str | None:
    """The name of a parameter that the family does not know and that is not at its default."""
    kind: Any = type(estimator)
    if _has_usual_parameters(kind):  # get_params would inspect the class on every call
        for name, default in _unknown(family, kind):
            value = getattr(estimator, name)
            if value is not default and not is_default(kind, name, value):
                return name
        return None
    is_flat = is_flat_xgboost(estimator)
    given = booster_parameters(estimator) if is_flat else estimator.get_params(deep=False)
    unknown = (name for name in given if name not in _known(family))
    return next((name for name in unknown if not is_default(kind, name, given[name])), None)


def is_default(kind: type, name: str, value: Any) -> bool:
    """Types count, since 1 and 1.0 may mean different things; but ``False`` is as good as 0."""
    defaults = default_parameters(kind)
    if name not in defaults:
        return False
    default = defaults[name]
    if value is default:
        return True
    if isinstance(value, Integral) and isinstance(default, Integral):
        return value == default
    return freeze(value) == freeze(default)


@cache
def default_parameters(kind: Any) -> dict[str, Any]:
    """A parameter without a default has a marker that equals no value."""
    arguments = signature(kind).parameters.values()
    named = [each for each in arguments if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    if _has_usual_parameters(kind) or any(each.default is each.empty for each in named):
        return {each.name: each.default for each in named}
    return kind().get_params(deep=False)  # this includes what it passes on to a base class


def _has_usual_parameters(kind: Any) -> bool:
    """Whether they are just the arguments of its constructor, unlike XGBoost's for example."""
    return kind.get_params is BaseEstimator.get_params


@cache
def _unknown(family: Family, kind: Any) -> list[tuple[str, Any]]:
    """The parameters that the family does not know, with their defaults."""
    return [each for each in default_parameters(kind).items() if each[0] not in _known(family)]


@cache
def _known(family: Family) -> frozenset[str]:
    return frozenset(names_in(family.parameters))


def names_in(names: str | Collection[str]) -> list[str]:
    return names.split() if isinstance(names, str) else list(names)
