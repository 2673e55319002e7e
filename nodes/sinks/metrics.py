"""Every metric by name. Each is computed from an outcome and the sink's settings."""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from flowopt.data import PredictionVector
from flowopt.node.scoring import roc_area, score, score_range

from .confusion import confusion_count
from .counts import COUNT_METRICS, INFORMATION_METRICS, SOFT_PREFIXES, Counts, Metric
from .outcome import Outcome

WEIGHTED_ACCURACY = "Weighted_accuracy"
#: How the names of scikit-learn's regression scorers begin.
_FOR_NUMBERS = ("d2_absolute", "explained_", "neg_max", "neg_mean", "neg_median", "neg_root", "r2")
#: Scorers that are defined if the positive class occurs, and those that need no class at all.
_NEED_POSITIVES = {"average_precision", "f1", "jaccard", "precision", "recall"}
_NEED_NO_CLASS = {"accuracy", "f1_micro", "jaccard_micro", "precision_micro", "recall_micro"}


@cache
def find_metric(kind: str, name: str) -> Metric | None:
    """The metric of this name for ``binary``, ``multiclass`` or ``regression`` outcomes."""
    if name in METRICS[kind]:
        return METRICS[kind][name]
    weighted = re.fullmatch(rf"(soft_|pol_|k_|){WEIGHTED_ACCURACY}\((\d*\.?\d+(?:e-\d+)?)\)", name)
    if kind == "binary" and weighted and float(weighted[2]) <= 1:
        rate = partial(Counts.weighted_accuracy, weight=float(weighted[2]))
        return Metric(partial(_of_counts, rate, weighted[1]))
    if kind == "multiclass" and re.fullmatch("T:.*_P:.*", name):
        return Metric(partial(confusion_count, name), high=np.inf)
    if name in get_scorer_names() and name.startswith(_FOR_NUMBERS) == (kind == "regression"):
        if (kind, name) == ("binary", "roc_auc"):
            return METRICS[kind]["AUC"]
        scorer = get_scorer(name)
        compute = _regression_score if kind == "regression" else _class_score
        return Metric(partial(compute, name, scorer), *score_range(scorer))
    return None


def _score(scorer: Any, predictions: PredictionVector) -> float:
    if predictions.weights is None:
        return score(scorer, predictions)
    return score(scorer, predictions, sample_weight=predictions.weights)


def _class_score(name: str, scorer: Any, outcome: Outcome, sink: Any) -> float:
    needed = outcome.class_sizes[-1:] if name in _NEED_POSITIVES else outcome.class_sizes
    is_defined = needed.any() if name in _NEED_NO_CLASS else needed.all()
    return _score(scorer, outcome) if is_defined else np.nan


def _regression_score(name: str, scorer: Any, outcome: PredictionVector, sink: Any) -> float:
    is_relative = name in ("r2", "explained_variance") or name.startswith("d2_")
    if not len(outcome) or (is_relative and not np.ptp(outcome.y, axis=0).all()):
        return np.nan
    return _score(scorer, outcome)


def _regression_metric(name: str) -> Metric:
    compute = partial(_regression_score, name, get_scorer(name))
    if name.startswith("neg_"):
        return Metric(lambda *arguments: -compute(*arguments), 0.0, np.inf, is_loss=True)
    return Metric(compute, -np.inf, 1.0)


def _of_counts(compute: Callable[[Counts], Any], prefix: str, outcome: Outcome, sink: Any) -> Any:
    return compute(outcome.counts(prefix))


def _binary_weighted_accuracy(prefix: str, outcome: Outcome, sink: Any) -> Any:
    return outcome.counts(prefix).weighted_accuracy(sink.positive_weight())


def _auc(outcome: Outcome, sink: Any) -> float:
    if not outcome.class_sizes.all() or np.isnan(scores := outcome.ranking).any():
        return np.nan
    positive = outcome.y == 1
    if outcome.weights is not None:
        return roc_area(positive, scores, outcome.weights)
    # Counting the pairs that are in the right order is quicker than tracing the curve.
    high, low = np.sort(scores[positive]), np.sort(scores[~positive])
    pairs = (low.searchsorted(high, "left") + low.searchsorted(high, "right")).sum()
    return pairs / (2 * len(high) * len(low))


def _loss(name: str, outcome: Outcome, sink: Any) -> Any:
    errors = 1 - outcome.margins
    errors = np.maximum(errors, 0) if name.endswith(("_SVM", "_RMM")) else np.abs(errors)
    if "restr_" in name:
        errors = np.minimum(errors, sink.loss_restriction)
    sums, sizes = outcome.class_sums(errors**2 if "L2" in name else errors), outcome.class_sizes
    return (sums / sizes).sum() / 2 if "balanced_" in name else sums.sum() / sizes.sum()


def _recalls(outcome: Outcome) -> np.ndarray:
    return outcome.hits / outcome.class_sizes


def _accuracy(outcome: Outcome, sink: Any) -> Any:
    return outcome.hits.sum() / outcome.class_sizes.sum()


def _weighted_accuracy(outcome: Outcome, sink: Any) -> Any:
    weights = sink.class_weights(outcome.names)
    return _recalls(outcome)[weights > 0] @ weights[weights > 0]


def _macro_f_measure(outcome: Outcome, sink: Any) -> Any:
    sizes = outcome.class_sizes
    return (2 * _recalls(outcome) * sizes / (sizes + outcome.predicted_sizes)).mean()


def _matthews(outcome: Outcome, sink: Any) -> Any:
    true, predicted = outcome.class_sizes, outcome.predicted_sizes
    if np.count_nonzero(true) < 2:
        return np.nan
    if np.count_nonzero(predicted) < 2:
        return 0.0
    total = true.sum()
    spread = np.sqrt((total**2 - true @ true) * (total**2 - predicted @ predicted))
    return (outcome.hits.sum() * total - true @ predicted) / spread


def _binary_metrics() -> dict[str, Metric]:
    found = {}
    for prefix in ("", *SOFT_PREFIXES):
        for name, metric in (COUNT_METRICS | ({} if prefix else INFORMATION_METRICS)).items():
            compute = partial(_of_counts, metric.compute, prefix)
            found[prefix + name] = metric._replace(compute=compute)
        found[prefix + WEIGHTED_ACCURACY] = Metric(partial(_binary_weighted_accuracy, prefix))
        found["AUC"] = Metric(_auc)
    for parts in product(("", "balanced_"), ("", "restr_"), ("L1", "L2"), ("", "_SVM", "_RMM")):
        name = "loss_" + "".join(parts)
        found[name] = Metric(partial(_loss, name), high=np.inf, is_loss=True)
    return found


METRICS = {
    "binary": _binary_metrics(),
    "multiclass": {
        "Balanced_accuracy": Metric(lambda outcome, _: _recalls(outcome).mean()),
        "Accuracy": Metric(_accuracy),
        "Percent_correct": Metric(lambda *arguments: 100 * _accuracy(*arguments), high=100.0),
        WEIGHTED_ACCURACY: Metric(_weighted_accuracy),
        "macro_average_F_measure": Metric(_macro_f_measure),
        "micro_average_F_measure": Metric(_accuracy),
        "Matthews_correlation_coefficient": Metric(_matthews, low=-1.0),
    },
    "regression": {
        "R2": _regression_metric("r2"),
        "Explained_variance": _regression_metric("explained_variance"),
        "Mean_squared_error": _regression_metric("neg_mean_squared_error"),
        "Root_mean_squared_error": _regression_metric("neg_root_mean_squared_error"),
        "Mean_absolute_error": _regression_metric("neg_mean_absolute_error"),
        "Median_absolute_error": _regression_metric("neg_median_absolute_error"),
    },
}
