"""Fitting a booster that stops early, alone or at the end of a Pipeline.

Nodes, the search estimators and their refit all come here. The validation rows are set aside after
the steps before the booster, or before the first sampler if there is one: a row that a sampler
makes up resembles those that it is made from, so they must be on the same side.
"""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from .._compat.fit_inputs import has_a_value_per_sample
from ..context import SharedWork
from ..data import Batch
from ..data.predictions import defensive_copy
from ..node.samplers import is_sampler
from . import library_of
from .validation import validation_fold

#: The fit parameter under which the engine is offered the validation rows, as a ``Batch``. Unless
#: it hands that to a family which knows what to do with it, the booster is fitted as usual.
VALIDATION_ROWS = "validation_rows"

FitParams = Mapping[str, Any]


def last_step(estimator: Any) -> Any:
    """The estimator itself, or what ends its Pipeline."""
    while isinstance(estimator, Pipeline) and estimator.steps:
        estimator = estimator.steps[-1][1]
    return estimator


def is_told_to_stop(estimator: Any, fit_params: FitParams) -> bool:
    """Whether the estimator is, or ends in, a booster with early stopping."""
    booster = last_step(estimator)
    if (library := library_of(type(booster))) is None:
        return False
    given = {own_name(name): value for name, value in fit_params.items()}
    return library.stops_early(booster.get_params(deep=False) | given)


def needs_validation_rows(estimator: Any, fit_params: FitParams) -> bool:
    """Whether it is told to stop early, and the user has not said on which rows."""
    if not is_told_to_stop(estimator, fit_params):
        return False
    given = [own_name(name) for name, value in fit_params.items() if value is not None]
    draws_its_own = last_step(estimator).get_params(deep=False).get("eval_fraction")  # CatBoost
    return not draws_its_own and {"eval_set", "eval_X"}.isdisjoint(given)


def own_name(name: str) -> str:
    """A parameter's name without the names of the steps that lead to it."""
    return name.rpartition("__")[2]


def fit_stopping_early(
    estimator: Any,
    data: Batch,
    fit_params: FitParams,
    fraction: float,
    *,
    validation: Batch | None = None,
    work: SharedWork | None = None,
    scope: Hashable = None,
) -> Any:
    """Fit the estimator in place, and return it or a family's stand-in for it.

    ``data`` says which rows belong together. ``fraction`` of them are set aside, unless the caller
    has done that and gives them as ``validation``. ``work`` and ``scope`` are as in ``SharedWork``.
    """
    *leading, (booster, own) = steps = list(_steps(estimator, fit_params))
    work = work if booster is estimator else None  # it is for the estimator's own input only
    # Parameters with a value per row travel in the batch, and so are split along with it.
    per_row = {
        f"{id(params)} {name}": value
        for _, params in steps
        for name, value in params.items()
        if has_a_value_per_sample(name, value, data.X)
    }
    train = data.replace(extras=per_row)

    def arguments(params: FitParams, rows: Batch) -> dict[str, Any]:
        return {name: rows.extras.get(f"{id(params)} {name}", v) for name, v in params.items()}

    for step, params in leading:
        if validation is None and is_sampler(step):
            train, validation = _set_aside(train, booster, fraction, None)
        train = _fit_leading(step, train, arguments(params, train))
        if validation is not None and not is_sampler(step):
            validation = validation.replace(X=step.transform(validation.X))
    if validation is None:
        train, validation = _set_aside(train, booster, fraction, work)
    own_rows = {n: v for n in own if (v := validation.extras.get(f"{id(own)} {n}")) is not None}
    weights = own_rows.get("sample_weight", validation.weights)
    validation = validation.replace(weights=weights, extras=own_rows)
    params = arguments(own, train)
    if work is not None:
        offered = {**params, VALIDATION_ROWS: validation}
        stand_in = work.fit(booster, train.X, train.y, offered, (scope, fraction))
        if stand_in is not None:
            return stand_in
    fit_on_parts(booster, train.X, train.y, params, validation)
    return estimator


def fit_on_parts(booster: Any, X: Any, y: Any, fit_params: FitParams, validation: Batch) -> None:
    """Call the booster's own ``fit``, with the validation rows in the form that it takes."""
    if library := library_of(type(booster)):
        arguments = library.validation_arguments(booster, validation, fit_params)
    else:  # scikit-learn's histogram boosting
        arguments = {"X_val": validation.X, "y_val": validation.y}
        arguments["sample_weight_val"] = validation.weights
    with warnings.catch_warnings():
        # LightGBM 4.7 asks for eval_X and eval_y instead, but does not encode the labels in those.
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        booster.fit(defensive_copy(X, booster), y, **{**arguments, **fit_params})


def _set_aside(
    data: Batch, booster: Any, fraction: float, work: SharedWork | None
) -> tuple[Batch, Batch]:
    data, has_classes = data.replace(X=indexable(data.X)[0]), is_classifier(booster)

    def draw() -> Any:
        return validation_fold(data, fraction, has_classes=has_classes)

    fold = draw() if work is None else work.memo(("validation", fraction, has_classes), draw)
    return data.take(fold.train), data.take(fold.test)


def _fit_leading(step: Any, data: Batch, params: FitParams) -> Batch:
    """Fit a step before the booster, and give what the next one is trained on."""
    X, y = defensive_copy(data.X, step), data.y
    if is_sampler(step):
        X, y = step.fit_resample(X, y, **params)
    elif hasattr(step, "fit_transform"):
        X = step.fit_transform(X, y, **params)
    else:
        X = step.fit(X, y, **params).transform(X)
    return data.replace(X=X, y=y)


def _steps(estimator: Any, fit_params: FitParams) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The working steps up to the booster, each with the fit parameters that are meant for it."""
    if not isinstance(estimator, Pipeline):
        yield estimator, dict(fit_params)
        return
    by_step = _by_step(estimator, fit_params)
    *leading, (last_name, last) = estimator.steps
    yield from ((step, by_step[name]) for name, step in leading if hasattr(step, "fit"))
    yield from _steps(last, by_step[last_name])


def _by_step(pipeline: Pipeline, fit_params: FitParams) -> dict[str, dict[str, Any]]:
    by_step: dict[str, dict[str, Any]] = {name: {} for name, _ in pipeline.steps}
    if get_config()["enable_metadata_routing"] and not any("__" in key for key in fit_params):
        for name, methods in dict(process_routing(pipeline, "fit", **fit_params)).items():
            for method in ("fit", "fit_transform", "fit_resample"):
                by_step.get(name, {}).update(methods.get(method, {}))
        return by_step
    for key, value in fit_params.items():
        name, _, rest = key.partition("__")
        if name not in by_step or not rest:
            example = f"{pipeline.steps[-1][0]}__{own_name(key)}"
            raise ValueError(f"The fit parameter {key} names no step. Write it like {example}.")
        by_step[name][rest] = value
    return by_step
