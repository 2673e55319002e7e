"""Moving the decision boundary to where a metric is best."""

import ast
import re
from functools import lru_cache, partial
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch
from flowopt.errors import InputError, SpecError, suggestion

from ..sinks.counts import COUNT_METRICS, INFORMATION_METRICS, SOFT_PREFIXES, Counts, Metric
from .base import ScoreNodeBase

_METRICS = COUNT_METRICS | INFORMATION_METRICS | {"AUC": COUNT_METRICS["Balanced_accuracy"]}
_LONGEST_FORMULA = 200
_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


class ThresholdOptimizationNode(ScoreNodeBase):
    """Choose the threshold on the score at which a metric is best on the training data.

    A score above the threshold predicts the second class, which is also the metric's positive
    class. With ``retrain``, the threshold is chosen again after each sample.

    It learns from out-of-fold scores, except after pySPACE's own SVMs and discriminants, where it
    takes the scores of the training samples as pySPACE does.

    Parameters
    ----------
    metric : str, default="Balanced_accuracy"
        A metric that follows from the four counts, or arithmetic on ``{TP}``, ``{FP}``, ``{TN}``,
        ``{FN}``, ``{P}``, ``{N}`` and such metrics, as in ``"-0.8*{FP} - 0.2*{FN}"``. A soft
        metric stands for its hard form, and ``AUC`` for ``Balanced_accuracy``.
    inverse_metric : bool, optional
        Minimize the metric. By default errors and error rates are minimized.
    weight : float, default=0.5
        The second class's weight in ``Weighted_accuracy``.
    class_labels : list of two labels, optional
        By default the classifier's.
    classifier_threshold : float, default=0
        The output is the score, shifted so that the threshold lies here.
    preserve_score : bool, default=False
        Change only the predicted label.
    recalibrate : bool, default=False
        When retraining begins, forget the training scores.
    splits : int, default=5
        The number of folds on which the nodes before it are trained again.
    out_of_fold : bool, default=True
        ``False`` takes the scores of the training samples, for data that cannot be split.

    Examples
    --------
    .. code-block:: yaml

        - node: Threshold_Optimization
          parameters: {metric: F_measure}
    """

    metric: str = "Balanced_accuracy"
    inverse_metric: bool | None = None
    weight: float = 0.5
    classifier_threshold: float = 0.0
    preserve_score: bool = False
    recalibrate: bool = False

    aliases = ("Threshold_Optimization",)

    def validate(self) -> None:
        super().validate()
        require(0 <= self.weight <= 1, "weight", self.weight, "from 0 to 1")
        _find_metric(self.metric, self.weight)

    def gives_probabilities(self) -> bool:
        return self.preserve_score and super().gives_probabilities()

    def _train(self, data: Any) -> None:
        self._gives_probabilities = self.preserve_score and data.is_probability
        self._learn_classes(data)
        examples = self._examples(data)
        self.threshold_ = self._best_threshold(examples)
        self.examples_ = examples if self.retrain and not self.recalibrate else np.empty((3, 0))

    def _inc_train(self, data: Batch) -> None:
        self.examples_ = np.hstack([self.examples_, self._examples(data)])
        if np.ptp(self.examples_[1]):  # one class alone says nothing about a boundary
            self.threshold_ = self._best_threshold(self.examples_)

    def _best_threshold(self, examples: np.ndarray) -> float:
        scores, is_second, weights = examples
        levels, level, ties = np.unique(scores, return_inverse=True, return_counts=True)
        fn = np.bincount(level, weights * is_second).cumsum()
        tn = np.bincount(level, weights * (1 - is_second)).cumsum()
        metric = _find_metric(self.metric, self.weight)
        with np.errstate(all="ignore"):
            values = metric.compute(Counts(fn[-1] - fn, tn[-1] - tn, tn, fn, fn[-1], tn[-1]))
        is_inverse = metric.is_loss if self.inverse_metric is None else self.inverse_metric
        values = np.broadcast_to(-values if is_inverse else values, levels.shape)
        if np.isnan(values).all():
            raise InputError(f"{self.metric} is undefined on the training data of {self.name}.")
        best = int(np.nanargmax(values))
        if best in (0, len(levels) - 1):
            return float(levels[best])
        around = slice(best - 1, best + 2)
        # The vertex may lie below the best score, which would turn over all samples tied at it.
        if ties[best] > 1 or not np.isfinite(values[around]).all():
            return float(levels[best : best + 2].mean())
        return _vertex(levels[around], values[around])

    def sklearn_classifier(self, *, is_probability: bool) -> Any:
        from sklearn.linear_model import Perceptron

        return self._sklearn_rule(Perceptron(), 1, -self.threshold_, is_probability=is_probability)

    def _execute(self, data: Any) -> Batch:
        scores = self._scores(data)
        is_second = scores > self.threshold_
        if self.preserve_score:
            return self._output(data, scores, is_second, is_probability=data.is_probability)
        shifted = scores - self.threshold_ + self.classifier_threshold
        return self._output(data, shifted, is_second, is_probability=False)


def _vertex(x: np.ndarray, y: np.ndarray) -> float:
    """The peak of the parabola through three points: where its slope passes zero."""
    (rise, fall), (left, right) = np.diff(y) / np.diff(x), (x[:-1] + x[1:]) / 2
    return float(left + (right - left) * rise / (rise - fall))


@lru_cache(maxsize=64)
def _find_metric(text: str, weight: float) -> Metric:
    if "{" in text:
        metric = Metric(partial(_evaluate_formula, text, weight))
        with np.errstate(all="ignore"):
            metric.compute(Counts(*np.ones((6, 1))))
        return metric
    name = re.sub(f"^({'|'.join(SOFT_PREFIXES)})", "", text)
    if name == "Weighted_accuracy":
        return Metric(partial(Counts.weighted_accuracy, weight=weight))
    if name.lower() in Counts._fields:
        return Metric(lambda counts: getattr(counts, name.lower()))
    if name not in _METRICS:
        hint = suggestion(name, [*_METRICS, "Weighted_accuracy"])
        raise SpecError(f"{text!r} is not a metric that follows from the counts. {hint}", "metric")
    return _METRICS[name]


def _evaluate_formula(text: str, weight: float, counts: Counts) -> Any:
    from simpleeval import InvalidExpression, SimpleEval

    require(len(text) <= _LONGEST_FORMULA, "metric", text, f"at most {_LONGEST_FORMULA} characters")
    names: dict[str, Any] = {}

    def bind(field: re.Match[str]) -> str:
        names[name := f"_{len(names)}"] = _find_metric(field[1].strip(), weight).compute(counts)
        return f" {name} "

    operators = {kind: partial(function, dtype=float) for kind, function in _OPERATORS.items()}
    calculator = SimpleEval(operators=operators, functions={}, names=names, allowed_attrs={})
    allowed = (ast.Expr, ast.BinOp, ast.UnaryOp, ast.Name, ast.Constant)
    calculator.nodes = {kind: calculator.nodes[kind] for kind in allowed}
    expression = re.sub(r"\{([^{}]*)\}", bind, text)
    try:
        return np.add(calculator.eval(expression), 0, dtype=float)
    except (InvalidExpression, SyntaxError, TypeError, ValueError):
        raise SpecError(
            f"The formula {text!r} may hold only numbers, + - * / **, parentheses, and names in "
            "braces such as {FP}.",
            "metric",
        ) from None
