"""The base class of every node."""

import dataclasses
import inspect
import json
import sys
from collections import deque
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._utils.parameters import check_fields
from ..context import SharedWork, offering
from ..data import Batch, ModelPrediction, PredictionVector, Recordings, as_batch, concatenate
from ..data.labels import REST, spelt_as
from ..errors import InputError, SpecError

ALL_TYPES = ("PredictionVector", "FeatureVector", "TimeSeries")
#: Stands for a type that only the data can tell.
UNKNOWN_TYPE = "Batch"


def _has_annotations(cls: type) -> bool:
    if sys.version_info >= (3, 14):
        # Annotations are evaluated when they are read, and may name classes that do not exist yet.
        from annotationlib import Format

        return bool(inspect.get_annotations(cls, format=Format.FORWARDREF))
    return bool(inspect.get_annotations(cls))


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
class _AnnotationsAreParameters:
    """Gives a subclass the constructor of a dataclass, unless it writes its own."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if "__init__" not in vars(cls) and _has_annotations(cls):
            dataclasses.dataclass(cls, eq=False, repr=False)
        super().__init_subclass__(**kwargs)


class BaseNode(_AnnotationsAreParameters, BaseEstimator):
    """Pass data on unchanged. Every other node derives from this one.

    A subclass lists its parameters as annotated class attributes and implements ``_execute``,
    and ``_train`` if it learns. It never changes the batch that it is given.

    Parameters
    ----------
    store : bool, default=False
        Write what the node has learnt into the results folder.
    retrain : bool, default=False
        In an evaluation, learn each test sample after predicting it.
    buffering : bool, default=False
        Queue the samples that pass through, for ``present_label`` to learn from.

    Examples
    --------
    .. code-block:: yaml

        - node: Noop
    """

    _: dataclasses.KW_ONLY
    store: bool = False
    retrain: bool = False
    buffering: bool = False

    #: Names that do not follow from the class name. The first is the one that listings show.
    aliases: ClassVar[tuple[str, ...]] = ("Noop",)
    input_types: ClassVar[tuple[str, ...]] = ALL_TYPES
    #: ``None`` if the output has the input's type.
    output_type: ClassVar[str | None] = None
    #: Declares that the node learns nothing and treats each sample alone, so that the engine
    #: may run it once on all rows instead of once per fold.
    row_wise: ClassVar[bool] = False
    #: As a step of a ``Pipeline`` in a search, a node needs no copy of the data.
    keeps_input_intact: ClassVar[bool] = True

    # Under metadata routing, groups are wanted unless the user says otherwise.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    # The hooks that a subclass implements

    def _train(self, data: Batch) -> None:
        """Learn from all the training data, forgetting whatever was learnt before."""

    def _stop_training(self) -> None:
        """Finish what ``_train`` began."""

    def _execute(self, data: Any) -> Batch:
        """The output for a batch."""
        return data

    def _inc_train(self, data: Batch) -> None:
        """Learn from further labelled samples."""

    def _state(self) -> Mapping[str, Any]:
        """What ``store_state`` writes: by default the fitted attributes that are plain values."""
        return {
            name.removesuffix("_"): value
            for name, value in vars(self).items()
            if name.endswith("_") and isinstance(value, np.ndarray | np.generic | int | float | str)
        }

    def is_trainable(self) -> bool:
        return self._overrides("_train") or self._overrides("_stop_training")

    def is_supervised(self) -> bool:
        """Whether training needs labels."""
        return False

    def is_retrainable(self) -> bool:
        return self.retrain and self._overrides("_inc_train")

    def is_row_wise(self) -> bool:
        return (self.row_wise or type(self) is BaseNode) and not self.is_trainable()

    # A node that holds others answers these three for them too

    def runs_searches(self) -> bool:
        return False

    def buffers(self) -> bool:
        return self.buffering

    def stores(self) -> bool:
        return self.store

    def fresh(self) -> Self:
        """An untrained node with the same parameters."""
        return clone(self)

    def _overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(BaseNode, hook)

    def validate(self) -> None:
        """Raise ``SpecError`` if the parameters are wrong, whatever the data."""
        check_fields(self)
        if self.retrain and self.is_trainable() and not self.is_retrainable():
            raise SpecError(f"{self.name} cannot be retrained.", "retrain")

    def get_output_type(self, input_type: str) -> str:
        """The name of the output's type, given the input's."""
        if input_type not in (*self.input_types, UNKNOWN_TYPE):
            raise SpecError(
                f"{self.name} takes {' or '.join(self.input_types)}, but is given {input_type}."
            )
        return self.output_type or input_type

    def result_columns(self) -> dict[str, Any]:
        """What the trained node adds to its split's row of results."""
        return {}

    def search_records(self) -> list[Any]:
        """The record of each search that training ran."""
        return []

    def get_own_transformation(self) -> Any | None:
        """The linear map that the trained node applies, if it is one."""
        return None

    def get_previous_transformations(self, sample: Any = None) -> list[Any]:
        """The linear maps that this node, or the nodes inside it, apply in turn."""
        self._check_trained()
        own = self.get_own_transformation()
        return [] if own is None else [own]

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        """Channel names with their weight in the trained node, the least important first."""
        raise NotImplementedError(f"{self.name} does not rank sensors.")

    @property
    def name(self) -> str:
        return self.spec_name()

    @classmethod
    def spec_name(cls) -> str:
        """The name under which specs and listings usually show this node."""
        own_aliases = vars(cls).get("aliases")
        return own_aliases[0] if own_aliases else cls.__name__.removesuffix("Node")

    @classmethod
    def section_of(cls, key: Any) -> str | None:
        """The parameter, itself a mapping, under which this key belongs."""
        return None

    # Batch in, batch out: how chains and the engine drive a node

    def train(self, data: Batch, work: SharedWork | None = None) -> None:
        """Learn from a batch. ``work`` is what the engine shares among nodes with this input."""
        self._check_training_data(data)
        with offering(work):
            self._train(data)
            self._stop_training()
        self._is_trained = True

    def _check_training_data(self, data: Batch) -> None:
        if self.is_supervised():
            data.require_labels(self.name)
        self._buffer: deque[Batch] | None = None

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        """Train, and give the output on which the next node trains."""
        self.train(data, work)
        return self._execute(data)

    def execute(self, data: Batch) -> Batch:
        if self.buffering and isinstance(data, Recordings):
            raise InputError(
                f"{self.name} would queue whole recordings, but a label belongs to a window. Give "
                "it windows, or set buffering on the nodes that retrain."
            )
        output = self._execute(data)
        if self.buffering:  # only now, so that data which is refused waits for no label
            self._buffer = vars(self).get("_buffer") or deque()
            self._buffer.extend(data.take(row) for row in np.arange(len(data))[:, None])
        return output

    def execute_held_out(self, data: Batch) -> Batch:
        """The output for test data. With ``retrain``, a copy learns each sample once it is past."""
        if not self.is_retrainable() or not len(data):
            return self._execute(data)
        learner, outputs = deepcopy(self), []
        for row in range(len(data)):
            sample = data.take(np.array([row]))
            outputs.append(learner._execute(sample)[:])
            learner._inc_train(sample)
        return concatenate(outputs)

    def present_label(self, label: Any) -> None:
        """Learn the oldest buffered sample under this label; a list labels several in turn.

        ``None``, ``""`` and ``"null"`` discard the sample.
        """
        labels = list(label) if isinstance(label, list | tuple | np.ndarray) else [label]
        queue = vars(self).get("_buffer") or deque()
        if len(labels) > len(queue):
            raise InputError(
                f"{len(labels)} labels were presented, but {len(queue)} samples wait for one. "
                "Samples are queued by the outermost node that has buffering: True."
            )
        for each in labels:
            if each not in (None, "", "null") and self.is_retrainable():
                self._inc_train(queue[0].annotate(y=[each]))
            queue.popleft()  # only now, so that a label which is refused can be given again

    def store_state(self, result_dir: str | Path, index: int | str | None = None) -> None:
        """With ``store``, write what was learnt to ``<result_dir>/<name>[_sp<index>].json``."""
        self._check_trained()
        if self.store and (state := self._state()):
            text = json.dumps(state, indent=1, default=_plain)
            self._state_path(result_dir, index, ".json").write_text(text, encoding="utf-8")

    def _state_path(self, result_dir: str | Path, index: int | str | None, suffix: str) -> Path:
        Path(result_dir).mkdir(parents=True, exist_ok=True)
        return Path(result_dir, self.name + ("" if index is None else f"_sp{index}") + suffix)

    # Arrays in, arrays out: scikit-learn's interface

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on an array, a DataFrame or a batch."""
        return self._fit_sharing(None, X, y, groups=groups, sample_weight=sample_weight)

    def _fit_sharing(
        self, work: SharedWork | None, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """``fit``, with the work that the engine shares if this node is a step of a Pipeline."""
        self._forget()
        data = self._input_batch(X, y, groups=groups, weights=sample_weight)
        self.validate()
        self.get_output_type(type_name(data))
        if 0 in data.shape:
            raise InputError(f"There is nothing to learn from: X has shape {data.shape}.")
        self.train(data, work)
        self._input_layout = data.layout()
        return self

    def _forget(self) -> None:
        self.__dict__.pop("_is_trained", None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn further samples, in the nodes that have ``retrain: True``."""
        if not self.is_retrainable():
            raise SpecError(f"{self.name} has nothing to retrain: set retrain: True on a node.")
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

    def predict(self, X: Any) -> np.ndarray:
        """The predicted labels or values."""
        return self._predictions(X).predicted

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores. With two classes they are high for ``classes_[1]``, the last when sorted."""
        predictions = self._predictions(X)
        scores, order = predictions.X, _sorting(predictions)
        if scores.ndim == 2:
            return scores[:, order]
        if order.size and order[0]:
            return 1 - scores if predictions.is_probability else -scores
        return scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column of probabilities for each of ``classes_``."""
        predictions = self._predictions(X)
        if predictions.probabilities is None:
            raise SpecError(f"{self.name} gives no probabilities. Add the node PSF after it.")
        return predictions.probabilities[:, _sorting(predictions)]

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

    def _predictions(self, X: Any) -> PredictionVector:
        output = self.execute(self._later_batch(X))
        if not isinstance(output, PredictionVector):
            raise SpecError(f"{self.name} does not predict: its output is a {type_name(output)}.")
        return output

    def _input_batch(self, X: Any, y: Any = None, **annotations: Any) -> Batch:
        return as_batch(X, y, **annotations)

    def _later_batch(self, X: Any) -> Batch:
        self._check_trained()
        return self._input_batch(X).conform(vars(self).get("_input_layout", {}))

    def _check_trained(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"{self.name} is not trained yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "_is_trained" in vars(self) or not self.is_trainable()

    def estimator_type(self) -> str | None:
        """``"classifier"``, ``"regressor"``, or ``None`` for a node that does not predict."""
        return "classifier" if self.output_type == "PredictionVector" else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self.estimator_type()
        tags.input_tags.three_d_array = "TimeSeries" in self.input_types
        return tags


def type_name(data: Batch) -> str:
    """The name under which ``input_types`` lists a batch's type."""
    names = [kind.__name__ for kind in type(data).__mro__]
    return next((name for name in names if name in ALL_TYPES), names[0])


def _sorting(predictions: PredictionVector) -> np.ndarray:
    """scikit-learn expects scores in the order of the sorted classes, whatever class_labels say."""
    return np.argsort([] if predictions.classes is None else predictions.classes)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
