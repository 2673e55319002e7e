"""The private classes behind scikit-learn's scorers, which tell what a scorer asks for."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.metrics import _classification
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.utils.validation import _check_response_method

#: The logarithm in ``log_loss``. Newer releases take NumPy's, which rounds otherwise than C's.
loss_logarithm: Any = np.log if hasattr(_classification, "_xlogy") else partial(xlogy, 1.0)


def is_metric_scorer(scorer: Any) -> bool:
    """Whether it applies a metric to predictions: one by name, or from ``make_scorer``."""
    return type(scorer) is _Scorer


def calls_own_score(scorer: Any) -> bool:
    """Whether it stands for ``scoring=None``, and so calls the estimator's ``score``."""
    return type(scorer) is _PassthroughScorer


def by_name(scorer: Any) -> dict[str, Any] | None:
    """The scorers that a scorer of several metrics holds; ``None`` for any other."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else None


def check_model_responds(model: Any, scorer: Any) -> None:
    """Raise scikit-learn's error if the model lacks the method that a metric scorer calls."""
    _check_response_method(model, scorer._response_method)


class ScorerParts(NamedTuple):
    metric: Callable[..., Any]
    #: 1, or -1 if a smaller value of the metric is better.
    sign: int
    #: The keyword arguments of the metric.
    options: Mapping[str, Any]
    #: The estimator's methods that the metric can read, the preferred one first.
    methods: tuple[str, ...]


def scorer_parts(scorer: Any) -> ScorerParts | None:
    """``None`` for any other kind of scorer, a subclass included."""
    if not is_metric_scorer(scorer):
        return None
    asked = scorer._response_method
    methods = (asked,) if isinstance(asked, str) else tuple(asked)
    return ScorerParts(scorer._score_func, scorer._sign, scorer._kwargs, methods)
