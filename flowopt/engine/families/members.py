"""Sends the fits that a wrapper makes of its members to the families and the cache.

The real wrapper runs, with a :class:`Member` in the place of each estimator. So its own code splits
the rows, codes the labels and combines the answers. A fit is known by the data that it is given.
"""

import pickle
from collections.abc import Callable, Hashable
from copy import deepcopy
from functools import partial
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import get_tags

from ..._compat.boosters import booster_parameters
from ..._compat.cloning import quick_clone
from ..._utils.keys import freeze
from ...boosters import library_of
from ...data.predictions import defensive_copy
from ..seeding import separate_stream
from .contract import EstimatorFailed
from .serving import serve
from .stand_in import RESPONSES, StandIn
from .training import Training

#: A stand-in holds on to its training data. Once the fits in one place of a wrapper have been given
#: this much, as in a large bag, the further ones are left to the real estimator.
_MOST_HELD_BYTES = 2**28
#: Wrappers copy these if a member has them, which is no reason to fit the real estimator.
_OPTIONAL_RECORDS = ("n_features_in_", "feature_names_in_")


class _Content:
    """Stands for some data. Equal pickles hold equal values, in the same types and layout."""

    def __init__(self, values: Any) -> None:
        self._hash, self.n_bytes = sha256(), 0
        try:
            pickle.dump(values, self, protocol=5)
            self.key: Hashable = self._hash.digest()
        except (pickle.PicklingError, AttributeError, TypeError):
            self.key = object()

    def write(self, part: Any) -> None:
        raw = part.raw() if isinstance(part, pickle.PickleBuffer) else part
        self.n_bytes += len(raw)
        self._hash.update(raw)


class _Fit(NamedTuple):
    #: The real estimator or a stand-in.
    model: Any
    #: What ``fit_transform`` gave, if that was asked for.
    output: Any
    #: Stands for this very fit: one that is forgotten and made again must not meet its answers.
    identity: object


class Place:
    """One member's place in one fit of a wrapper, which may fit many clones there.

    ``data`` is the wrapper's own, with the members of the round's wrappers as its peers.
    """

    def __init__(self, name: str, data: Training, *, allows_stand_ins: bool) -> None:
        self._name, self._data, self._allows_stand_ins = name, data, allows_stand_ins
        self._numbers, self._held_bytes = count(), 0
        #: Whether a real estimator has raised an error here.
        self.has_failed = False

    def fit(self, estimator: Any, method: str, X: Any, y: Any, weights: Any) -> _Fit:
        outer, content = self._data, self._content(X)
        # The number gives each clone random numbers of its own, and the same in every candidate.
        stream = f"{self._name} {next(self._numbers)}"
        inputs = (stream, X is outer.X, content.key, _Content((y, weights)).key)
        data = outer._replace(
            X=X,
            y=y,
            weights=weights,
            held_out=outer.held_out if X is outer.X else X,
            fold=outer.memo(("inputs of a member", inputs), object),
            origin=outer.any_fold().memo(("place", self._name), object),
            paths=set(),
            wrapper=outer,
        )
        self._held_bytes += content.n_bytes
        may_serve = self._allows_stand_ins and self._held_bytes <= _MOST_HELD_BYTES
        # Only a bag gives weights of zero, and most families step aside for them.
        if weights is not None and not np.all(weights):
            may_serve = False

        def fitted() -> _Fit:
            with separate_stream(stream):
                return _fitted(estimator, method, data, may_serve)

        try:
            return data.memo(("member", _key_of(estimator), method, may_serve), fitted)
        except Exception:
            self.has_failed = True
            raise

    def answer(self, fit: _Fit, method: str, X: Any) -> Any:
        def asked() -> Any:
            with separate_stream(f"{self._name} {method}"):
                return getattr(fit.model, method)(defensive_copy(X, fit.model))

        try:
            answer = self._data.memo((fit.identity, method, self._content(X).key), asked)
        except (AttributeError, NotImplementedError):  # the wrapper may try another method
            raise
        except Exception as error:
            raise EstimatorFailed(error) from error
        return deepcopy(answer)  # the wrapper may write to it

    def _content(self, X: Any) -> _Content:
        if X is self._data.X or X is self._data.held_out:
            return self._data.about(X, "content", lambda: _Content(X))
        return _Content(X)


def _key_of(estimator: Any) -> Hashable:
    kind: Any = type(estimator)  # CatBoost's are no scikit-learn estimators, which freeze knows
    return (kind, freeze(booster_parameters(estimator))) if library_of(kind) else freeze(estimator)


def _fitted(estimator: Any, method: str, data: Training, may_serve: bool) -> _Fit:
    model, output = quick_clone(estimator), None
    # Nothing is restarted: the fit has a stream of its own, from which no family draws.
    served = serve(model, data, restart=lambda: None)[0] if may_serve else None
    if served is None:
        try:
            output = data.fit_in_place(model, method)
        except EstimatorFailed as failure:
            raise failure.error from failure.error.__cause__
    else:
        model = served
        if method == "fit_transform" and (output := served.training_output) is None:
            output = served.transform(data.X)
    return _Fit(model, output if method == "fit_transform" else None, object())


class Member:
    """Looks like an estimator to a wrapper, and takes its fits and answers from its place."""

    def __init__(self, estimator: Any, place: Place) -> None:
        self._estimator, self._place = estimator, place
        self._fit: _Fit | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Wrappers go by the class of a member, and name it in their messages."""
        return type(self._estimator)

    def __repr__(self) -> str:
        return repr(self._estimator)

    def __sklearn_clone__(self) -> Self:
        return type(self)(self._estimator, self._place)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._estimator)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def set_params(self, **params: Any) -> Self:
        self._estimator = quick_clone(self._estimator, params)
        return self

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self._fit_with("fit", X, y, **params)
        return self

    def _fit_with(self, method: str, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        self._fit = self._place.fit(self._estimator, method, X, y, sample_weight)
        return deepcopy(self._fit.output)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        model = self._estimator if self._fit is None else self._fit.model
        if isinstance(model, StandIn) and (name.startswith("_") or name in _OPTIONAL_RECORDS):
            model = self._estimator
        value = getattr(model, name)
        if name == "fit_transform":
            return partial(self._fit_with, name)
        return self._response(name) if name in RESPONSES else value

    def _response(self, method: str) -> Callable[[Any], Any]:
        def respond(X: Any) -> Any:
            if self._fit is None:
                return getattr(self._estimator, method)(defensive_copy(X, self._estimator))
            return self._place.answer(self._fit, method, X)

        respond.__name__ = method  # wrappers choose among the methods by this name
        return respond


class WeightedMember(Member):
    """Wrappers read from the signature of ``fit`` whether a member takes weights."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        return super().fit(X, y, sample_weight=sample_weight)
