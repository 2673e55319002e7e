"""A node as a scikit-learn estimator: arrays in, arrays out."""

from collections.abc import Callable
from functools import update_wrapper
from types import MethodType
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.utils import Tags

from ..context import SharedWork
from ..data import Batch, ModelPrediction, PredictionVector, as_batch
from ..data.labels import REST, spelt_as
from ..data.schema import Schema
from ..errors import InputError, SpecError, UnavailableMethodError
from .core import UNKNOWN_TYPE, type_name
from .retraining import Retraining

F = TypeVar("F", bound=Callable[..., Any])
#: Says why a method would not work on a node, or gives ``None`` if it would.
Obstacle = Callable[["EstimatorApi"], str | None]


class _ConditionalMethod:
    """A method that a node has only if it works, since scikit-learn's tools ask ``hasattr``.

    scikit-learn's own ``available_if`` would replace the reason by a general message.
    """

    def __init__(self, method: Any, obstacle: Obstacle) -> None:
        self._method, self._obstacle = method, obstacle
        update_wrapper(cast(Any, self), method)

    def __get__(self, node: Any, owner: type | None = None) -> Any:
        if node is None:
            return self._method
        try:
            reason = self._obstacle(node)
        except SpecError:
            reason = None  # The parameters are wrong, and fit will say so more clearly.
        if reason is not None:
            raise UnavailableMethodError(reason)
        return MethodType(self._method, node)


def _unavailable_if(obstacle: Obstacle) -> Callable[[F], F]:
    def decorate(method: F) -> F:
        return cast(F, _ConditionalMethod(method, obstacle))

    return decorate


def _no_predictions(node: "EstimatorApi") -> str | None:
    if node.predicts():
        return None
    output_type = node.get_output_type(UNKNOWN_TYPE)
    if output_type == UNKNOWN_TYPE:
        return f"{node.name} does not predict: it has no classifier or regressor."
    return f"{node.name} does not predict: its output is a {output_type}."


def _no_scores(node: "EstimatorApi") -> str | None:
    if (kind := node.estimator_type()) not in (None, "classifier"):
        return f"{node.name} is not a classifier ({kind}), so it has no scores. Use predict."
    return _no_predictions(node)


def _no_probabilities(node: "EstimatorApi") -> str | None:
    if node.predicts() and node.gives_probabilities():
        return None
    return _no_scores(node) or _advice_on_probabilities(node)


def _advice_on_probabilities(node: "EstimatorApi") -> str:
    return f"{node.name} gives no probabilities. Add the node PSF after it."


def _nothing_to_retrain(node: "EstimatorApi") -> str | None:
    if node.is_retrainable():
        return None
    return f"{node.name} has nothing to retrain: set retrain: True on a node."


class EstimatorApi(Retraining):
    """scikit-learn's methods, on top of those that take and give batches."""

    #: As a step of a ``Pipeline`` in a search, a node needs no copy of the data.
    keeps_input_intact: ClassVar[bool] = True

    # Under metadata routing, groups are wanted unless the user says otherwise.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on an array, a DataFrame or a batch."""
        return self._fit_sharing(None, X, y, groups=groups, sample_weight=sample_weight)

    def _fit_sharing(
        self, work: SharedWork | None, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """``fit``, with the work that the engine shares if this node is a step of a Pipeline."""
        self._forget()
        self.validate()
        data = self._training_batch(X, y, groups=groups, weights=sample_weight)
        self.get_output_type(type_name(data))
        if 0 in data.shape:
            raise InputError(f"There is nothing to learn from: X has shape {data.shape}.")
        self.train(data, work)
        self._input_layout = data.layout()
        return self

    @_unavailable_if(_nothing_to_retrain)
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Learn further samples, in the nodes that have ``retrain: True``.

        On an untrained node this is ``fit``. ``classes`` is accepted because scikit-learn's tools
        pass it; the classes are those of the data.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        self._inc_train(self._later_batch(X).annotate(y=y))
        return self

    def transform(self, X: Any) -> Any:
        """The output: a batch for a batch, else an array."""
        output = self.execute(self._later_batch(X))
        if isinstance(X, Batch):
            return output
        if isinstance(output, ModelPrediction) and hasattr(output.model, "transform"):
            return output.respond("transform")
        return output.X

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        return self.fit(X, y, **fit_params).transform(X)

    @_unavailable_if(_no_predictions)
    def predict(self, X: Any) -> np.ndarray:
        """The predicted labels or values."""
        return self._predictions(X).predicted

    @_unavailable_if(_no_scores)
    def decision_function(self, X: Any) -> np.ndarray:
        """The scores. With two classes they are high for ``classes_[1]``, the last when sorted."""
        predictions = self._predictions(X)
        scores, order = predictions.X, _sorting(predictions)
        if scores.ndim == 2:
            return scores[:, order]
        if order.size and order[0]:
            return 1 - scores if predictions.is_probability else -scores
        return scores

    @_unavailable_if(_no_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column of probabilities for each of ``classes_``."""
        predictions = self._predictions(X)
        if predictions.probabilities is None:
            raise SpecError(_advice_on_probabilities(self))
        if predictions.classes is None:  # The columns are clusters, as in GaussianMixture.
            return predictions.probabilities
        return predictions.probabilities[:, _sorting(predictions)]

    @_unavailable_if(_no_predictions)
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, or R² for a regression."""
        from sklearn.metrics import accuracy_score, r2_score

        predictions = self._predictions(X).annotate(y=y, weights=sample_weight)
        truth, classes = predictions.require_labels("score"), predictions.classes
        if isinstance(classes, np.ndarray):
            truth = spelt_as(truth, classes)
        if classes is not None and REST in map(str, classes):
            truth = np.where(np.isin(truth.astype(str), classes), truth.astype(str), REST)
        metric = r2_score if classes is None else accuracy_score
        return float(metric(truth, predictions.predicted, sample_weight=predictions.weights))

    @property
    def schema_(self) -> Schema | None:
        """How the training table was read, or ``None`` if the data was no table."""
        self._check_trained()
        plain = vars(self).get("_input_layout", {}).get("schema")
        return plain and Schema.from_plain(plain)

    def _predictions(self, X: Any) -> PredictionVector:
        output = self.execute(self._later_batch(X))
        if not isinstance(output, PredictionVector):
            raise SpecError(f"{self.name} does not predict: its output is a {type_name(output)}.")
        return output

    def _input_batch(self, X: Any, y: Any = None, **annotations: Any) -> Batch:
        return as_batch(X, y, **annotations)

    def _training_batch(self, X: Any, y: Any, **annotations: Any) -> Batch:
        return self._input_batch(X, y, **annotations)

    def _later_batch(self, X: Any) -> Batch:
        """Data that comes after training, laid out as the training data was."""
        self._check_trained()
        data, layout = self._input_batch(X), vars(self).get("_input_layout", {})
        if type_name(data) == "Recordings" and layout:
            try:
                self.get_output_type("Recordings")
            except SpecError:
                raise InputError(
                    "The input is a continuous recording, but the model has no EEG_Source to cut "
                    "it. Give windows like those it was trained on, or train it with EEG_Source."
                ) from None
        return data.conform(layout)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self.estimator_type()
        tags.input_tags.three_d_array = "TimeSeries" in self.input_types
        return tags


def _sorting(predictions: PredictionVector) -> np.ndarray:
    """scikit-learn expects scores in the order of the sorted classes, whatever class_labels say."""
    return np.argsort([] if predictions.classes is None else predictions.classes)
