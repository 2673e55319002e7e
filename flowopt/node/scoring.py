"""scikit-learn's scorers, applied to predictions that are already made.

On small folds a scorer spends most of its time checking its input. The common metrics are
therefore computed here, by the same operations in the same order, so that ties stay ties. Any
other metric, and any input on which scikit-learn would warn or fail, goes to the scorer itself, as
does everything on a release that these formulas were not tested on.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.utils import Tags, TargetTags

from .._compat.scorers import ScorerParts, loss_logarithm, scorer_parts
from .._compat.versions import SKLEARN_RELEASE, untested_release
from ..data import ModelPrediction, PredictionVector
from ..data.predictions import defensive_copy

_IS_TESTED_RELEASE = untested_release() is None


def score(scorer: Any, predictions: PredictionVector, **score_params: Any) -> float:
    """What ``scorer(estimator, X, predictions.y, **score_params)`` gives for these predictions."""
    estimator = _Answers(predictions)
    if (parts := scorer_parts(scorer)) and score_params.keys() <= {"sample_weight"}:
        try:
            return _quick_score(parts, estimator, score_params.get("sample_weight"))
        except _Unusual:
            pass
    return scorer(estimator, predictions, defensive_copy(predictions.y, scorer), **score_params)


def score_range(scorer: Any) -> tuple[float, float]:
    """The least and greatest value that a scorer can give; infinite where that is not known."""
    parts = scorer_parts(scorer)
    name = getattr(parts.metric, "__name__", "") if parts else ""
    if parts is None or getattr(metrics, name, None) is not parts.metric:
        return (-np.inf, np.inf)
    low, high = _RANGES.get(name, (-np.inf, np.inf))
    if not parts.options.get("normalize", True):
        high = np.inf
    if parts.options.get("adjusted"):
        low = -1.0
    return (low, high) if parts.sign > 0 else (-high, 0.0 - low)


def roc_points(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at the corners of the ROC curve."""
    order = (-scores).argsort(kind="stable")
    ranked, hits = scores[order], positive[order]
    is_end = np.ones(len(order), dtype=bool)
    is_end[:-1] = ranked[1:] != ranked[:-1]
    [ends] = is_end.nonzero()
    weight = 1.0 if weights is None else weights[order]
    counts = np.zeros((2, len(ends) + 1))
    counts[:, 1:] = (~hits * weight).cumsum()[ends], (hits * weight).cumsum()[ends]
    steps = counts[:, 2:] - counts[:, 1:-1]
    is_corner = np.ones(len(ends) + 1, dtype=bool)
    is_corner[2:-1] = np.logical_or(*(steps[:, 1:] != steps[:, :-1]))
    rates = counts.compress(is_corner, axis=1) / counts[:, -1:]
    return rates[0], rates[1]


def roc_area(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    x, y = roc_points(positive, scores, weights)
    return float(((x[1:] - x[:-1]) * (y[1:] + y[:-1]) / 2.0).sum())


class _Answers:
    """Stands for the estimator that made the predictions, with its classes in sorted order."""

    def __init__(self, predictions: PredictionVector) -> None:
        self.predictions, self.classes_ = predictions, predictions.classes
        self._is_direct = isinstance(predictions, ModelPrediction) and not predictions.is_coded
        if not self._is_direct and predictions.classes is not None:
            self._order = predictions.classes.argsort()
            self.classes_ = predictions.classes[self._order]

    def __sklearn_tags__(self) -> Tags:
        kind = "regressor" if self.classes_ is None else "classifier"
        return Tags(estimator_type=kind, target_tags=TargetTags(required=True))

    def __getattr__(self, method: str) -> Callable[[Any], Any]:
        if method.startswith("_") or not self.offers(method):
            raise AttributeError(method)

        def respond(X: Any) -> Any:
            return self.respond(method)

        respond.__name__ = method  # by which a scorer knows what it was given
        return respond

    def offers(self, method: str) -> bool:
        predictions: Any = self.predictions
        if self._is_direct:
            return hasattr(predictions.model, method)
        if method == "decision_function":
            return self.classes_ is not None and not predictions.is_probability
        if method == "predict_proba":
            return predictions.probabilities is not None
        return method == "predict"

    def respond(self, method: str) -> Any:
        predictions: Any = self.predictions
        if self._is_direct:
            return predictions.respond(method)
        if method == "predict":
            return predictions.predicted
        scores = predictions.probabilities if method == "predict_proba" else predictions.X
        if scores.ndim == 2:
            return scores[:, self._order]
        return -scores if self._order[0] else scores


class _Unusual(Exception):
    """The scorer itself has to deal with this."""


def _expect(condition: object) -> None:
    if not condition:
        raise _Unusual


def _quick_score(scorer: ScorerParts, estimator: _Answers, weights: Any) -> float:
    _expect(_IS_TESTED_RELEASE)
    # Looked up by identity, since a user's metric need not be hashable.
    _expect(id(scorer.metric) in _FORMULAS)
    formula, methods, options = _FORMULAS[id(scorer.metric)]
    method = next(filter(estimator.offers, scorer.methods), None)
    _expect(method in methods and scorer.options.keys() <= options)
    y = np.asarray(estimator.predictions.y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    _expect(y.ndim == 1 and len(y) > 1)
    if weights is not None:
        weights = np.asarray(weights)
        _expect(weights.shape == y.shape and weights.dtype in (np.float64, np.int64))
        _expect(weights.min() > 0 and weights.max() < np.inf)
        weights = weights.astype(np.float64, copy=False)
    response = estimator.respond(str(method))
    _expect(type(response) is np.ndarray and response.shape[:1] == y.shape)
    if response.dtype == np.float32 and estimator.classes_ is None:  # as XGBoost answers
        _expect(_widens_answers(estimator.predictions.y))
        response = response.astype(np.float64)
    return scorer.sign * float(formula(y, response, weights, estimator.classes_, **scorer.options))


def _widens_answers(y: Any) -> bool:
    """Whether scikit-learn computes errors in double precision because the targets have it.

    It goes by their ``dtype``, which a list or a DataFrame lacks, and from 1.10 on ignores them.
    """
    return SKLEARN_RELEASE < (1, 10) and getattr(y, "dtype", None) == np.float64


def _mean(values: np.ndarray, weights: np.ndarray | None) -> Any:
    if weights is None:
        return np.add.reduce(values) / len(values)  # as mean() computes it, without its wrappers
    return (values * weights).sum() / weights.sum()


def _codes(labels: np.ndarray, classes: Any) -> np.ndarray:
    _expect(type(classes) is np.ndarray and classes.ndim == labels.ndim == 1 and len(classes) > 1)
    if labels.dtype.kind in "OU":
        _expect(isinstance(classes[0], str))
    else:
        _expect(labels.dtype.kind in "biuf" and classes.dtype.kind in "biuf")
    try:
        codes = classes.searchsorted(labels)
    except TypeError:
        raise _Unusual from None
    _expect(not np.count_nonzero(classes.take(codes, mode="clip") != labels))
    return codes


def _confusion(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> np.ndarray:
    """Rows are true classes. Every class has to occur, or scikit-learn would count others."""
    cells = _codes(y, classes) * len(classes) + _codes(predicted, classes)
    _expect(len(classes) ** 2 <= max(len(y), 10_000))
    matrix = np.bincount(cells, weights, len(classes) ** 2).reshape(len(classes), -1)
    _expect(matrix.any(axis=1).all())
    return matrix


def _accuracy(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> Any:
    hits = _codes(y, classes) == _codes(predicted, classes)
    return np.count_nonzero(hits) / len(hits) if weights is None else _mean(hits, weights)


def _balanced_accuracy(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> Any:
    matrix = _confusion(y, predicted, weights, classes)
    return (matrix.diagonal() / matrix.sum(axis=1)).mean()


def _retrieval(
    true_part: int,
    predicted_part: int,
    y: np.ndarray,
    predicted: np.ndarray,
    weights: Any,
    classes: Any,
    average: str | None = "binary",
    pos_label: Any = 1,
    zero_division: Any = None,
) -> Any:
    """Hits over a mean of the true and the predicted counts: recall, precision or F1."""
    _expect(weights is None and average in ("binary", "micro", "macro", "weighted"))
    matrix = _confusion(y, predicted, None, classes)
    support = matrix.sum(axis=1)
    hits = (true_part + predicted_part) * matrix.diagonal()
    totals = true_part * support + predicted_part * matrix.sum(axis=0)
    _expect(totals.all())
    if average == "binary":
        _expect(len(classes) == 2 and pos_label in classes.tolist())
        return (hits / totals)[classes.tolist().index(pos_label)]
    _expect(pos_label is None or (pos_label == 1 and (len(classes) > 2 or 1 in classes.tolist())))
    if average == "micro":
        return hits.sum() / totals.sum()
    return _mean(hits / totals, support if average == "weighted" else None)


def _roc_auc(y: np.ndarray, scores: np.ndarray, weights: Any, classes: Any) -> float:
    positive = _codes(y, classes) == 1
    _expect(len(classes) == 2 and scores.shape[1:] in ((), (2,)))
    _expect(scores.dtype in (np.float64, np.float32))
    _expect(positive.any() and not positive.all() and np.isfinite(scores).all())
    if weights is not None and SKLEARN_RELEASE < (1, 8):  # it adds up tied samples from the last
        positive, scores, weights = positive[::-1], scores[::-1], weights[::-1]
    return roc_area(positive, scores if scores.ndim == 1 else scores[:, 1], weights)


def _log_loss(y: np.ndarray, probabilities: np.ndarray, weights: Any, classes: Any) -> Any:
    codes = _codes(y, classes)
    _expect(probabilities.shape[1:] == classes.shape and probabilities.dtype == np.float64)
    _expect(np.bincount(codes, minlength=len(classes)).all())
    _expect(probabilities.min() >= 0 and probabilities.max() <= 1)
    if len(classes) == 2:
        own = np.where(codes, probabilities[:, 1], 1 - probabilities[:, 1])
    else:
        own = probabilities[np.arange(len(y)), codes]
    least = np.finfo(np.float64).eps
    return _mean(-loss_logarithm(own.clip(least, 1 - least)), weights)


def _errors(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    _expect(predicted.ndim == 1 and predicted.dtype == np.float64 and y.dtype.kind in "iuf")
    errors = y - predicted
    _expect(np.count_nonzero(np.isfinite(errors)) == len(errors))
    return errors


def _absolute_error(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> Any:
    return _mean(np.abs(_errors(y, predicted)), weights)


def _squared_error(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> Any:
    return _mean(_errors(y, predicted) ** 2, weights)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: Any, classes: Any) -> Any:
    errors, y = _errors(y, predicted), y.astype(np.float64, copy=False)
    weight = 1.0 if weights is None else weights
    spread = (weight * (y - _mean(y, weights)) ** 2).sum()
    _expect(spread > 0)
    return 1 - (weight * errors**2).sum() / spread


_LABELS = ("predict",)
_AVERAGING = {"average", "pos_label", "zero_division"}
#: For each of scikit-learn's functions: its formula, and the responses and options that it takes.
_FORMULAS: dict[int, tuple[Callable[..., Any], tuple[str, ...], set[str]]] = {
    id(metrics.accuracy_score): (_accuracy, _LABELS, set()),
    id(metrics.balanced_accuracy_score): (_balanced_accuracy, _LABELS, set()),
    id(metrics.recall_score): (partial(_retrieval, 1, 0), _LABELS, _AVERAGING),
    id(metrics.precision_score): (partial(_retrieval, 0, 1), _LABELS, _AVERAGING),
    id(metrics.f1_score): (partial(_retrieval, 1, 1), _LABELS, _AVERAGING),
    id(metrics.roc_auc_score): (_roc_auc, ("decision_function", "predict_proba"), set()),
    id(metrics.log_loss): (_log_loss, ("predict_proba",), set()),
    id(metrics.r2_score): (_r2, _LABELS, set()),
    id(metrics.mean_absolute_error): (_absolute_error, _LABELS, set()),
    id(metrics.mean_squared_error): (_squared_error, _LABELS, set()),
    id(metrics.root_mean_squared_error): (lambda *a: np.sqrt(_squared_error(*a)), _LABELS, set()),
}

_RANGES = {
    name: limits
    for limits, names in {
        (0.0, 1.0): """accuracy_score average_precision_score balanced_accuracy_score
            completeness_score f1_score fbeta_score fowlkes_mallows_score hamming_loss
            homogeneity_score jaccard_score normalized_mutual_info_score precision_score rand_score
            recall_score roc_auc_score top_k_accuracy_score v_measure_score zero_one_loss""",
        (-1.0, 1.0): "adjusted_rand_score cohen_kappa_score matthews_corrcoef",
        (-np.inf, 1.0): """adjusted_mutual_info_score d2_absolute_error_score d2_brier_score
            d2_log_loss_score d2_pinball_score d2_tweedie_score explained_variance_score
            r2_score""",
        (0.0, np.inf): """brier_score_loss hinge_loss log_loss max_error mean_absolute_error
            mean_absolute_percentage_error mean_gamma_deviance mean_pinball_loss
            mean_poisson_deviance mean_squared_error mean_squared_log_error mean_tweedie_deviance
            median_absolute_error mutual_info_score root_mean_squared_error
            root_mean_squared_log_error""",
    }.items()
    for name in names.split()
}
