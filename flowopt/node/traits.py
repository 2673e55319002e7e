"""What a node has to find out about an estimator, which scikit-learn's tags do not tell."""

from functools import cache
from inspect import signature
from typing import Any

from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline

from ..data import Batch
from ..errors import InputError


def sets_rows_aside(estimator: Any) -> bool:
    """Whether the estimator, or one inside it, cross-validates or is told to stop early."""
    own = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    if "cv" in own or own.get("early_stopping") is True or own.get("early_stopping_rounds"):
        return True
    if "validation_fraction" in own and "early_stopping" not in own and own.get("n_iter_no_change"):
        return True  # This is how gradient boosting is told.
    inner = estimator.get_params().values() if own else ()
    return any(
        sets_rows_aside(each)
        for each in inner
        if hasattr(each, "fit") and not isinstance(each, type)
    )


@cache
def is_cross_decomposition(kind: Any) -> bool:
    """Whether it is PLS or CCA. These learn from ``y``, though their tags say that it is optional.

    Their ``fit_transform`` also gives a pair: the projections of ``X`` and of ``y``.
    """
    modules = (base.__module__ for base in kind.__mro__)
    return any(name.startswith("sklearn.cross_decomposition.") for name in modules)


def annotations_for(estimator: Any, data: Batch) -> dict[str, Any]:
    """The weights and groups of a batch, as far as the estimator's ``fit`` takes them."""
    if data.weights is None and data.groups is None:
        return {}
    if isinstance(estimator, Pipeline):
        resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        if resamples and data.weights is not None:
            raise InputError(
                "A Pipeline with a sampler cannot take sample weights, since its rows change. "
                "List its steps as nodes of the chain instead."
            )
        return {
            f"{step_name}__{name}": values
            for step_name, step in estimator.steps
            if hasattr(step, "fit")
            for name, values in annotations_for(step, data).items()
        }
    accepted = fit_arguments(estimator.__class__)
    if hasattr(estimator, "cv") and hasattr(estimator, "refit"):  # a search: fit(X, y, **params)
        accepted |= {"groups", *fit_arguments(estimator.estimator.__class__)}
    given = {"sample_weight": data.weights, "groups": data.groups}
    return {
        name: values for name, values in given.items() if values is not None and name in accepted
    }


@cache
def fit_arguments(kind: Any) -> frozenset[str]:
    """The names that the ``fit`` of this class takes."""
    return frozenset(signature(kind.fit).parameters)


def selects_columns(estimator: Any) -> bool:
    """Whether it begins with a ``ColumnTransformer``, which may ask for columns by name."""
    if isinstance(estimator, Pipeline):
        return selects_columns(estimator.steps[0][1])
    return hasattr(estimator, "transformers")


def kept_names(transformer: Any, names: Any) -> list[str] | None:
    """Feature names pass through steps that rescale or select columns."""
    real = getattr(transformer, "stands_for", transformer)
    if names is None or isinstance(real, OneToOneFeatureMixin):
        return names
    if hasattr(transformer, "get_support"):
        return [names[index] for index in transformer.get_support(indices=True)]
    return None
