"""The sink that scores classifications and regressions."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.metrics import get_scorer_names

from flowopt._utils.parameters import matches_type, require
from flowopt.data import Batch, Fold, PredictionVector, concatenate
from flowopt.data.labels import CONFUSION_COUNTS, REST, find_label, label_index
from flowopt.errors import FlowoptError, InputError, SpecError, listing, suggestion
from flowopt.node.class_labels import check_class_labels, code_labels
from flowopt.node.roles import SinkNode
from flowopt.spec import advise

from . import figures
from .confusion import confusion_columns, mean_table
from .counts import SOFT_PREFIXES, Metric
from .metrics import METRICS, WEIGHTED_ACCURACY, find_metric
from .outcome import Outcome


class PerformanceSinkNode(SinkNode):
    """Score predictions: two classes, more classes, or a regression.

    A metric that needs a class which the test data lacks is NaN. Sample weights count.

    Parameters
    ----------
    ir_class : label, optional
        The positive class. By default ``Target`` if that is a label, else the last class.
    weight : float or mapping, default=0.5
        For ``Weighted_accuracy``: the positive class's weight, or a weight for each label.
    evaluation_type : {"binary", "multiclass", "multinomial", "regression"}, optional
        By default what the data says. ``binary`` sets ``ir_class`` against all other classes.
    scorers : list of str, optional
        scikit-learn scorers that the results show as well, such as ``average_precision``.
    calc_AUC, calc_loss, calc_train, measure_times : bool, default=True
        Whether the results show AUC, the losses, the ``train_`` metrics and the times.
    calc_soft_metrics : bool, default=False
        Whether they show the ``soft_``, ``pol_`` and ``k_`` metrics.
    decision_boundary : float, default=0
        The score at which the prediction changes. Probabilities are recognized without it.
    loss_restriction : float, default=2
        The cap on a sample's error in the ``restr_`` losses.
    sum_up_splits : bool, default=False
        Give one row for all splits, with the metrics of their pooled predictions.
    classes_names : list of labels, optional
        The order of the classes; with two, ``[negative, positive]``.
    sec_class : label, optional
        The negative class.
    dataset_pattern : str, optional
        Accepted for pySPACE's specs. It has no effect.
    save_roc_points, save_individual_classifications, save_trace : bool, default=False
        Put the ROC curve, each sample's score, or the running accuracy into the report.

    Examples
    --------
    .. code-block:: yaml

        - node: Classification_Performance_Sink
          parameters: {ir_class: Target, scorers: [average_precision]}
    """

    ir_class: Any = None
    weight: float | Mapping[Any, float] = 0.5
    evaluation_type: Literal["binary", "multiclass", "multinomial", "regression"] | None = None
    scorers: Sequence[str] = ()
    calc_AUC: bool = True
    calc_loss: bool = True
    calc_soft_metrics: bool = False
    decision_boundary: float = 0.0
    loss_restriction: float = 2.0
    classes_names: Sequence[Any] | None = None
    sec_class: Any = None
    dataset_pattern: str | None = None
    save_roc_points: bool = False
    save_individual_classifications: bool = False
    save_trace: bool = False

    aliases: ClassVar[tuple[str, ...]] = (
        "Classification_Performance_Sink",
        "ClassificationSinkNode",
    )
    input_types = ("PredictionVector",)

    def validate(self) -> None:
        super().validate()
        if isinstance(self.weight, Mapping):
            values = list(self.weight.values())
            is_valid = matches_type(values, Sequence[float]) and sum(values) > 0 <= min(values)
            require(is_valid, "weight", self.weight, "a number of at least 0 for each label")
        else:
            require(0 <= self.weight <= 1, "weight", self.weight, "from 0 to 1")
        require(self.loss_restriction > 0, "loss_restriction", self.loss_restriction, "positive")
        check_class_labels(self.classes_names, "classes_names")
        if self.dataset_pattern is not None:
            advise("dataset_pattern has no effect: the column __Dataset__ holds the whole name.")
        for name in self.scorers:
            self._find(name, "scorers")

    def for_data(self, data: Batch, *, is_regression: bool) -> Self:
        y, sink, kind = data.require_labels(self.name), copy(self), self._stated_kind()
        if is_regression and kind not in (None, "regression"):
            raise SpecError(f"evaluation_type is {kind}, but the chain ends in a regressor.")
        if is_regression or kind == "regression":
            _check_targets(y)
            sink.kind_ = "regression"
            return sink
        labels = code_labels(y, None)[1].tolist()
        names = () if self.classes_names is None else self.classes_names
        names = [name for name in names if name != REST or REST in labels]
        named = [label_index(name, labels, "An entry of classes_names") for name in names]
        order = [index for index in range(len(labels)) if index not in named] + named
        sink.labels_ = [labels[index] for index in order]
        sink.kind_ = kind or ("binary" if len(labels) <= 2 else "multiclass")
        sink.positive_ = self._positive(sink.labels_)
        return sink

    def _stated_kind(self) -> str | None:
        return "multiclass" if self.evaluation_type == "multinomial" else self.evaluation_type

    def _positive(self, labels: list[Any]) -> Any:
        if self.ir_class is not None:
            return labels[label_index(self.ir_class, labels, "ir_class")]
        if self.sec_class is not None and len(labels) == 2:
            return labels[1 - label_index(self.sec_class, labels, "sec_class")]
        return "Target" if "Target" in labels and self.classes_names is None else labels[-1]

    def positive_weight(self) -> float:
        if isinstance(self.weight, Mapping):
            return float(self.class_weights(self.labels_)[self.labels_.index(self.positive_)])
        return self.weight

    def class_weights(self, labels: Sequence[Any]) -> np.ndarray:
        """A weight for each label. They add up to 1."""
        weights = np.ones(len(labels))
        if isinstance(self.weight, Mapping):
            weights[:] = 0
            for label, weight in self.weight.items():
                weights[label_index(label, labels, "A key of weight")] = weight
        return weights / weights.sum()

    # What is known about a metric

    def default_metric(self) -> str:
        return "R2" if self._kinds() == ["regression"] else "Balanced_accuracy"

    def check_metric(self, name: str) -> None:
        self._find(name)

    def metric_range(self, name: str) -> tuple[float, float]:
        return self._find(name)[1:3]

    def is_loss(self, name: str) -> bool:
        return self._find(name).is_loss

    def _kinds(self) -> list[str]:
        """The kinds of evaluation that are still possible."""
        kind = vars(self).get("kind_") or self._stated_kind()
        is_open = kind == "multiclass" and self.evaluation_type is None
        if is_open and (self.ir_class is not None or self.positive_ == "Target"):
            return ["multiclass", "binary"]  # that class can be set against the rest
        return [kind] if kind else list(METRICS)

    def _kind_for(self, name: str, usual: str) -> str:
        """The usual kind of evaluation, unless only another possible one has this metric."""
        if find_metric(usual, name):
            return usual
        return next((kind for kind in self._kinds() if find_metric(kind, name)), usual)

    def _find(self, name: str, key: str = "metric", kinds: Sequence[str] = ()) -> Metric:
        kinds = kinds or self._kinds()
        for kind in kinds:
            if found := find_metric(kind, name):
                return found
        if others := [kind for kind in METRICS if find_metric(kind, name)]:
            lacks_class = others[0] == "binary" and kinds[0] == "multiclass"
            raise SpecError(
                f"{name} needs evaluation_type {others[0]}, but this evaluation is {kinds[0]}. "
                + "To score one class against the rest, name it as ir_class beside the metric. "
                * (lacks_class and self.evaluation_type is None)
                + f"The metrics of this evaluation are: {listing(METRICS[kinds[0]])}.",
                key,
            )
        known = [*get_scorer_names(), *(each for kind in kinds for each in METRICS[kind])]
        raise SpecError(f"unknown metric {name!r}. {suggestion(name, known[::-1])}", key)

    def check_folds(self, name: str, data: Batch, folds: Sequence[Fold]) -> None:
        if (index := self._first_undefined(name, data, folds)) is None:
            return
        labels = data.y[folds[index].test]
        metric = "Mean_squared_error" if self.kind_ == "regression" else "Accuracy"
        raise InputError(
            f"{name} is undefined on fold {index + 1} of {len(folds)}, whose {len(labels)} test "
            f"samples have only the labels: {listing(np.unique(labels)) or 'none'}. "
            "Give the optimizer a metric that is defined on any fold, as in "
            f"evaluation: {{metric: {metric}}}."
        )

    def _first_undefined(self, name: str, data: Batch, folds: Sequence[Fold]) -> int | None:
        kind, perfect = self._kind_for(name, self.kind_), self._perfect_predictions(data)
        for index, fold in enumerate(folds):
            outcome = self._test_outcome(kind, perfect.take(fold.test))
            if np.isnan(self._compute(kind, name, outcome)):
                return index
        return None

    def _perfect_predictions(self, data: Batch) -> PredictionVector:
        """If even these have no score, no classifier's will."""
        perfect = data.derive(PredictionVector, X=data.y, predicted=data.y)
        if self.kind_ == "regression":
            return perfect
        classes = np.array(self.labels_)
        certain = (data.y[:, None] == classes).astype(float)
        return perfect.replace(X=certain, classes=classes, is_probability=True)

    # Scoring

    def metric(self, name: str, test: Any) -> float:
        sink = self._ready(test)
        kind = sink._kind_for(name, sink._kind_of(test))
        return sink._compute(kind, name, sink._test_outcome(kind, test))

    def metrics(self, test: Any, train: Any = None) -> dict[str, Any]:
        sink = self._ready(test if len(test) or train is None else train)
        kind = sink._kind_of(test)
        row = sink._row(kind, sink._test_outcome(kind, test))
        if train is not None:
            trained = sink._row(kind, sink._train_outcome(kind, train))
            row |= {f"train_{name}": value for name, value in trained.items()}
        return row

    def summary(self, rows: Sequence[dict[str, Any]], tests: Sequence[Any]) -> dict[str, Any]:
        means: dict[str, Any] = super().summary(rows, tests)
        wanted = {name for name, mean in means.items() if self.sum_up_splits or np.isnan(mean)}
        if self.sum_up_splits:  # this is then the only row, so it has to hold the tables too
            wanted.add(CONFUSION_COUNTS)
            tables = [name for name in rows[0] if name.endswith(CONFUSION_COUNTS)]
            means |= {name: mean_table([row[name] for row in rows]) for name in tables}
        if not wanted or not any(len(test) for test in tests):
            return means
        sink = self._ready(*tests)
        kind = sink._kind_of(tests[0])
        outcomes = [sink._test_outcome(kind, test) for test in tests if len(test)]
        pooled = concatenate(outcomes) if kind == "regression" else Outcome.pooled(outcomes)
        return means | sink._row(kind, pooled, wanted)

    def _ready(self, *tests: PredictionVector) -> Self:
        if "kind_" in vars(self):
            return self
        known = [] if tests[0].classes is None else [c for c in tests[0].classes if c != REST]
        y = np.concatenate([test.y for test in tests] + ([known] if known else []))
        return self.for_data(tests[0].derive(Batch, X=y, y=y), is_regression=not known)

    def _collects_rest(self, test: Any) -> bool:
        return test.classes is not None and REST in test.classes.tolist()

    def _kind_of(self, test: PredictionVector) -> str:
        if self.kind_ == "multiclass" and self.evaluation_type is None:
            is_binary = self._collects_rest(test) and len(np.asarray(test.classes)) == 2
            return "binary" if is_binary else self.kind_
        return self.kind_

    def _outcome(self, kind: str, test: Any, **selection: Any) -> Any:
        if kind == "regression":
            return test
        if test.classes is None:
            raise InputError(f"The last node predicts no classes, so {self.name} cannot score it.")
        labels = self.labels_ if kind == "multiclass" else [self.positive_]
        if self._collects_rest(test):
            classes = test.classes.tolist()
            if kind == "multiclass":
                labels = classes
            elif find_label(self.positive_, classes) is None:
                if self.ir_class is not None:
                    raise InputError(f"ir_class {self.ir_class!r} is part of the class {REST}.")
                own = [label for label in classes if label != REST][-1]
                labels = [self.labels_[label_index(own, self.labels_, "class_labels")]]
        return Outcome(test, labels, self.decision_boundary, **selection)

    def _test_outcome(self, kind: str, test: PredictionVector) -> Any:
        return self._outcome(kind, test)

    def _train_outcome(self, kind: str, train: PredictionVector) -> Any:
        return self._outcome(kind, train)

    def _compute(self, kind: str, name: str, outcome: Any) -> float:
        compute = (find_metric(kind, name) or self._find(name, kinds=[kind])).compute
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                return float(compute(outcome, self))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            if name in METRICS[kind] or isinstance(error, FlowoptError):
                raise
            if "predict_proba" in str(error):
                advice = "Add the node PSF right after the classifier, in the same list of nodes."
                raise InputError(f"{name} needs probabilities. {advice}") from error
            raise InputError(f"{name} does not suit these predictions: {error}") from error

    def _row(self, kind: str, outcome: Any, wanted: set[str] | None = None) -> dict[str, Any]:
        """The sink's columns of the results, or only those that are ``wanted``."""
        names = [name for name in METRICS[kind] if self._shows(name)] + list(self.scorers)
        suffix = f"({self.positive_weight():g})" if kind == "binary" else ""
        columns = {name + suffix * name.endswith(WEIGHTED_ACCURACY): name for name in names}
        row = {
            column: self._compute(kind, name, outcome)
            for column, name in columns.items()
            if wanted is None or column in wanted
        }
        counts = confusion_columns(outcome) if kind == "multiclass" else {}
        return row | {name: n for name, n in counts.items() if wanted is None or name in wanted}

    def _shows(self, name: str) -> bool:
        if name.startswith(SOFT_PREFIXES):
            return self.calc_soft_metrics
        return self.calc_loss if name.startswith("loss_") else self.calc_AUC or name != "AUC"

    def curves(self, tests: Sequence[Any]) -> list[dict[str, Any]]:
        drawers = {
            figures.roc: self.save_roc_points,
            figures.scores: self.save_individual_classifications,
            figures.running_accuracy: self.save_trace,
        }
        outcomes = self._split_outcomes(tests) if any(drawers.values()) else {}
        drawn = [draw(outcomes) for draw, is_wanted in drawers.items() if is_wanted]
        return [figure for figure in drawn if figure["lines"]]

    def _split_outcomes(self, tests: Sequence[Any]) -> dict[str, Outcome]:
        sink = self._ready(*tests) if len(tests) else None
        if sink is None or sink.kind_ == "regression":
            return {}
        outcomes = [sink._test_outcome(sink._kind_of(test), test) for test in tests]
        return {f"Split {i}": outcome for i, outcome in enumerate(outcomes, 1) if len(outcome)}


def _check_targets(y: np.ndarray) -> None:
    if y.dtype.kind not in "biuf":
        raise InputError(
            f"A regression needs numbers as its targets, not {listing(dict.fromkeys(y.flat), 3)}. "
            "For classes, end the chain in a classifier."
        )
    if count := np.count_nonzero(~np.isfinite(y)):
        raise InputError(f"The target is missing or infinite for {count} of {len(y)} samples.")
