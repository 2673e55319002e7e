"""The node that runs a booster."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._utils.parameters import check_known
from ..context import current_context
from ..data import Batch, ModelPrediction
from ..data.categories import names_of
from ..data.labels import encode, label_index
from ..errors import InputError, SpecError, listing
from ..node.text import VectorizerNode, is_vectorizer
from . import boosters_in, library_of
from .columns import Columns
from .stopping import is_told_to_stop, last_step
from .stopping_node import HistogramBoostingNode, StoppingNodeBase, is_histogram_boosting
from .validation import DEFAULT_FRACTION, check_fraction

#: The column of results that says how many rounds early stopping has kept.
BEST_ROUND = "~~Best_Round~~"


class BoosterNode(StoppingNodeBase):
    """An estimator of XGBoost, LightGBM or CatBoost, or one that holds such, as a node.

    Chains wrap these estimators in it by themselves. Unless their parameters say otherwise, the
    boosters print nothing, write no file, take the run's seed and keep to their share of the
    threads. They take any labels, and text columns reach them as categories.

    Parameters
    ----------
    estimator : estimator
    role : {"predict", "transform"}, optional
        For an estimator that can do both. A chain decides by the node that follows.
    validation_fraction : float, default=0.1
        With ``early_stopping_rounds``, the share of the training rows that decides when to stop.

    Examples
    --------
    >>> from xgboost import XGBClassifier
    >>> from flowopt import BoosterNode
    >>> from flowopt.testing import sample_features
    >>> booster = XGBClassifier(n_estimators=1000, early_stopping_rounds=3)
    >>> node = BoosterNode(booster, validation_fraction=0.2).fit(sample_features())
    >>> node.estimator_.best_iteration < 100
    True
    """

    validation_fraction: float = DEFAULT_FRACTION

    def validate(self) -> None:
        super().validate()
        check_fraction(self.validation_fraction)
        self._check_stopping_is_possible()
        for booster, library in boosters_in(self.estimator):
            # The libraries take a misspelt keyword with a warning at most, and that is turned off.
            check_known(booster.get_params(deep=False), library.parameter_names(type(booster)))

    def _check_stopping_is_possible(self) -> None:
        last = last_step(self.estimator)
        if "validation_fraction" in last.get_params(deep=False):
            if library_of(type(last)):
                raise SpecError(
                    "validation_fraction is a parameter of the node, not of the booster. Write "
                    f"BoosterNode({type(last).__name__}(...), validation_fraction=...)."
                )
            return  # One of flowopt's searches, which sets rows aside itself.
        for booster, _ in boosters_in(self.estimator):
            if booster is not last and is_told_to_stop(booster, {}):
                raise SpecError(
                    f"inside {self.name}, {type(booster).__name__} cannot be given validation "
                    "rows. Make it a node of its own, or turn early stopping off and tune its "
                    "number of rounds."
                )

    def stops_early(self) -> bool:
        steps = self.estimator.get_params().values()
        # A step with folds of its own would still validate on the rows that a sampler made up.
        has_folds = any(hasattr(step, "cv") for step in steps)
        return is_told_to_stop(self.estimator, {}) and not has_folds

    def validates_internally(self) -> bool:
        boosters = (booster for booster, _ in boosters_in(self.estimator))
        return any(is_told_to_stop(each, {}) for each in boosters) or super().validates_internally()

    def _validation_share(self, data: Batch) -> float | None:
        if not is_told_to_stop(self.estimator, {}):
            return None
        own = last_step(self.estimator).get_params(deep=False)
        return own.get("eval_fraction") or self.validation_fraction

    def _stopping_estimator(self, data: Batch) -> Any:
        booster = last_step(estimator := self.as_estimator(data))
        given = booster.get_params(deep=False)
        if given.get("eval_fraction"):  # CatBoost would draw rows of its own as well
            booster.set_params(eval_fraction=0)
        if given.get("callbacks"):  # XGBoost's remember the best score of their last fit
            booster.set_params(callbacks=deepcopy(given["callbacks"]))
        return estimator

    def result_columns(self) -> dict[str, Any]:
        booster = last_step(self.estimator_)
        library = library_of(type(booster))
        if library is None or not is_told_to_stop(self.estimator, {}):
            return {}
        return {BEST_ROUND: library.best_round(booster)}

    def get_output_type(self, input_type: str) -> str:
        if input_type == "TimeSeries" and library_of(type(self.estimator)):
            raise SpecError(
                f"{self.name} takes FeatureVector, but is given TimeSeries. Put a feature node "
                "such as Time_Domain_Features before it."
            )
        return super().get_output_type(input_type)

    def _check_training_data(self, data: Batch) -> None:
        super()._check_training_data(data)
        self._columns = self._learn_columns(data)

    def _learn_columns(self, data: Batch) -> dict[str, Any] | None:
        """The fields of a ``Columns``, or ``None`` if the estimator takes the data as it is."""
        parts = [self.estimator, *self.estimator.get_params().values()]
        if any(isinstance(part, Pipeline) for part in parts):
            return None  # its own steps are there to prepare the columns
        if len((data := super()._inputs(data)).shape) != 2:
            return None
        booster, library = next(boosters_in(self.estimator))
        parameters = booster.get_params(deep=False)
        is_table = hasattr(data.X, "iloc") or data.X.dtype.kind in "OU"
        # Parameters may name columns. If none does, a plain array is quicker than a DataFrame.
        names = getattr(data, "feature_names", None) or ()
        lists_categories = any(parameters.get(key) is not None for key in library.category_names)
        refers_to_columns = lists_categories or any(
            isinstance(value, Mapping | list | tuple) and any(name in str(value) for name in names)
            for value in parameters.values()
        )
        if is_table or (refers_to_columns and isinstance(data.X, np.ndarray)):
            return Columns.learn(data, library, parameters)._asdict()
        return None

    def _inputs(self, data: Batch) -> Batch:
        data = super()._inputs(data)
        if self._columns is None:
            return data
        return data.replace(X=Columns(**self._columns).convert(data))

    def input_steps(self) -> list[Any]:
        """scikit-learn steps that prepare the data for the estimator, as this node does."""
        return [] if self._columns is None else Columns(**self._columns).sklearn_steps()

    def as_estimator(self, data: Batch) -> Any:
        categories = list(self._columns["categories"]) if self._columns else []
        if library := library_of(type(self.estimator)):
            parameters = self.estimator.get_params(deep=False)
            if self._columns:
                parameters = Columns(**self._columns).renamed(parameters, names_of(data))
            if (classes := self._targets(data)[1]) is not None:
                for name in set(library.label_names) & set(parameters):
                    parameters[name] = _with_indices(parameters[name], classes, name)
            for name in library.category_names if categories else ():
                parameters.pop(name, None)  # the types of the columns now say it
            estimator = type(self.estimator)(**parameters)
        else:
            for booster, its_library in boosters_in(self.estimator):
                its_library.make_cloneable(booster)
            estimator = super().as_estimator(data)
        # A wrapper with workers of its own runs several fits side by side.
        threads = None if library or getattr(estimator, "n_jobs", None) in (None, 1) else 1
        for booster, library in boosters_in(estimator):
            given = booster.get_params(deep=False)
            booster.set_params(**library.settings(given, current_context().run, threads))
            if categories:
                booster.set_params(**library.category_settings(categories))
        return estimator

    def _targets(self, data: Batch) -> tuple[Any, np.ndarray | None]:
        """Classes as indices, unless the boosters can take them as they are."""
        y = data.y
        # A step such as SelectFromModel is no classifier, but hands the labels on to one.
        learner = self.estimator if self.predicts() else next(boosters_in(self.estimator))[0]
        if not is_classifier(learner) or y.ndim > 1:
            return y, None
        classes, codes = encode(y)
        if len(classes) < 2:
            raise InputError(
                f"{self.name} needs two classes, but its training data has only {listing(classes)}."
            )
        are_indices = y.dtype.kind in "iu" and np.array_equal(codes, y)
        are_kept = all(library.keeps_labels for _, library in boosters_in(self.estimator))
        # Labels such as 0.5 would be taken for the targets of a regression.
        return (y, None) if are_indices or (are_kept and y.dtype.kind != "f") else (codes, classes)

    def _execute(self, data: Batch) -> Batch:
        output = super()._execute(data)
        return output.derive(BoosterPrediction, **vars(output)) if self.predicts() else output


class TextBoosterNode(VectorizerNode, BoosterNode):
    """A ``Pipeline`` that begins with a text vectorizer and holds a booster."""


def as_booster_node(estimator: Any, **options: Any) -> StoppingNodeBase | None:
    """The node around an estimator that is, or holds, a booster or histogram boosting."""
    if not any(boosters_in(estimator)):
        is_guarded = is_histogram_boosting(estimator) and not is_vectorizer(estimator)
        return HistogramBoostingNode(estimator, **options) if is_guarded else None
    return (TextBoosterNode if is_vectorizer(estimator) else BoosterNode)(estimator, **options)


class BoosterPrediction(ModelPrediction):
    """Predictions in the shape that scikit-learn has them, made within the share of threads."""

    def respond(self, method: str) -> Any:
        responses = self.responses
        if method not in responses:
            library = library_of(type(self.model))
            options = library.prediction_options() if library else {}
            response = getattr(self.model, method)(self.inputs.X.copy(), **options)
            # CatBoost predicts one of several classes as a column.
            is_column = method == "predict" and response.shape[1:] == (1,)
            responses[method] = response[:, 0] if is_column else response
        return responses[method]


def _with_indices(value: Any, classes: np.ndarray, parameter: str) -> Any:
    """A parameter that names labels, for a booster that learns their indices."""
    if isinstance(value, Mapping):
        return {label_index(label, classes, parameter): each for label, each in value.items()}
    if parameter.endswith("_names") and value is not None:
        return [label_index(label, classes, parameter) for label in value]
    return value
