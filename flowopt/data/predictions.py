"""What classifiers and regressors put out."""

from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from .._compat.cloning import is_flat
from .batch import Batch
from .labels import compact

#: Below this size, a spare copy of the data is small beside the libraries that a process loads.
_MOST_COPIED_NUMBERS = 2**21


class PredictionVector(Batch):
    """Predictions, beside the true labels ``y``.

    Parameters
    ----------
    X : array
        Scores. With two classes one per sample, high for ``classes[1]``; with more, a column
        per class; for a regression, the predicted values.
    y : array-like, optional
    predicted : array
        The predicted labels or values.
    classes : array, optional
        ``None`` for a regression.
    is_probability : bool, default=False
        Whether the scores are probabilities, with their boundary at 0.5 rather than 0.
    **annotations
        The per-sample values of a batch.

    Examples
    --------
    >>> from flowopt import PredictionVector
    >>> output = PredictionVector(
    ...     [0.25, 0.75], predicted=["no", "yes"], classes=["no", "yes"], is_probability=True
    ... )
    >>> output.probabilities
    array([[0.75, 0.25],
           [0.25, 0.75]])
    """

    predicted: np.ndarray
    classes: np.ndarray | None = None
    is_probability: bool = False
    #: During training, what the last node made of the out-of-fold scores from which it learnt.
    out_of_fold: "Batch | None" = None

    per_sample = (*Batch.per_sample, "predicted", "probabilities")

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        predicted: Any,
        classes: Any = None,
        is_probability: bool = False,
        **annotations: Any,
    ) -> None:
        super().__init__(np.asarray(X), y, **annotations)
        self.predicted = np.asarray(predicted)
        self.classes = None if classes is None else np.asarray(classes)
        self.is_probability = is_probability

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        """A column per class, if the classifier gives probabilities."""
        if not self.is_probability:
            return None
        return np.column_stack([1 - self.X, self.X]) if self.X.ndim == 1 else self.X

    def evaluated(self) -> "PredictionVector":
        """These predictions as plain arrays, with nothing left to compute."""
        names = ("X", "predicted", "probabilities", "classes", "is_probability")
        return self.derive(PredictionVector, **{name: getattr(self, name) for name in names})


class ModelPrediction(PredictionVector):
    """Predictions that are computed when they are read: a metric pays only for what it needs.

    ``model`` is the fitted estimator and ``inputs`` what it is asked about. If ``is_coded``, it
    was trained on indices into ``classes``.
    """

    model: Any
    inputs: Batch
    is_coded: bool = False

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def responses(self) -> dict[str, Any]:
        """What the model has answered so far, by the name of its method."""
        return vars(self).setdefault("_responses", {})

    def respond(self, method: str) -> Any:
        """What a method of the model says about the inputs."""
        responses = self.responses
        if method not in responses:
            responses[method] = getattr(self.model, method)(
                defensive_copy(self.inputs.X, self.model)
            )
        return responses[method]

    @cached_property
    def predicted(self) -> np.ndarray:  # type: ignore[override]
        predicted = np.asarray(self.respond("predict"))
        return compact(self.classes)[predicted] if self.is_coded else compact(predicted)

    @cached_property
    def is_probability(self) -> bool:  # type: ignore[override]
        return self.classes is not None and not hasattr(self.model, "decision_function")

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        return self.respond("predict_proba") if hasattr(self.model, "predict_proba") else None

    @cached_property
    def X(self) -> np.ndarray:
        if self.classes is None:
            return self.predicted
        if not self.is_probability:
            scores = np.asarray(self.respond("decision_function"))
            if scores.ndim == 2 and getattr(self.model, "decision_function_shape", "") == "ovo":
                from .._compat.libsvm import one_vs_rest

                return one_vs_rest(scores, len(self.classes))
            return scores
        shares = self.probabilities
        if shares is None:  # a classifier without scores is certain of what it predicts
            shares = (self.predicted[:, None] == self.classes).astype(float)
        return shares[:, 1] if len(self.classes) == 2 else shares

    def take(self, rows: np.ndarray) -> Self:
        return cast(Self, self.evaluated().take(rows))


def defensive_copy(X: Any, estimator: Any) -> Any:
    """A copy of ``X`` for an estimator that might write to it, as ``copy=False`` does."""
    if getattr(estimator, "keeps_input_intact", False) or not hasattr(X, "copy"):
        return X
    is_dense = isinstance(X, np.ndarray) or hasattr(X, "iloc")
    if is_dense and X.size > _MOST_COPIED_NUMBERS and _leaves_input_alone(estimator):
        return X
    return X.copy(order="K") if isinstance(X, np.ndarray) else X.copy()


def _leaves_input_alone(estimator: Any) -> bool:
    """scikit-learn's own do, unless they are told not to copy or are given a user's function."""
    if not is_flat(estimator):
        return False
    given = vars(estimator)
    functions = [value for value in given.values() if callable(value)]
    return all(given[name] for name in given if name.startswith("copy")) and all(
        str(getattr(each, "__module__", "")).startswith("sklearn.") for each in functions
    )


def has_array(data: Batch) -> bool:
    """Whether ``X`` is a plain array that is already there, and not computed when it is read."""
    return not isinstance(data, PredictionVector) and type(vars(data).get("X")) is np.ndarray


def read_only(data: Batch) -> Batch:
    """Many candidates read one array, so a node that writes to it must fail, not spoil it."""
    if not has_array(data):
        return data
    view = data.X.view()
    view.flags.writeable = False
    return data.replace(X=view)
