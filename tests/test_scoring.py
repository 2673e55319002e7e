import warnings
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.neighbors import KNeighborsClassifier

from flowopt import FeatureVector, PredictionVector
from flowopt.data import ModelPrediction
from flowopt.node.scoring import score, score_range

AVERAGED = [
    f"{metric}_{average}"
    for metric in ("f1", "precision", "recall")
    for average in ("macro", "micro", "weighted")
]
FOR_CLASSES = ["accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc"]
FOR_CLASSES += ["neg_log_loss", *AVERAGED]
FOR_NUMBERS = ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error"]
FOR_NUMBERS += ["neg_mean_absolute_error"]


def predictions(model, X, y):
    inputs, classes = FeatureVector(X), getattr(model, "classes_", None)
    return inputs.derive(ModelPrediction, model=model, inputs=inputs, classes=classes, y=y)


def result(compute):
    """The value or the kind of error, and the kinds of warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = float(compute()).hex()
        except (ValueError, AttributeError, TypeError) as error:
            value = type(error)
    return value, {warning.category for warning in caught}


def assert_same(scorer, model, X, y, **params):
    ours = result(lambda: score(scorer, predictions(model, X, y), **params))
    assert ours == result(lambda: scorer(model, X, y, **params)), scorer


@pytest.mark.parametrize("seed", range(36))
def test_class_scores_equal_those_of_scikit_learn_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    labels = [[0, 1], ["a", "b"], [1, 2], [0, 1, 2], [False, True], [-1.0, 1.0]][seed % 6]
    n = int(rng.choice([3, 30, 200]))
    X = rng.normal(size=(60 + n, 2)).round(1).astype(rng.choice(["float64", "float32"]))
    y = np.array(labels)[rng.integers(len(labels), size=60 + n)]
    model = [LogisticRegression(), KNeighborsClassifier(), RidgeClassifier()][seed // 6 % 3]
    model.fit(X[:60], y[:60])
    truth = [np.asarray, pd.Series, list, pd.DataFrame][rng.integers(4)](y[60:])
    params = {"sample_weight": rng.uniform(0.1, 2, n)} if seed >= 24 else {}
    own = [make_scorer(metrics.f1_score, pos_label=labels[0])]
    for scorer in [*map(get_scorer, FOR_CLASSES), *own]:
        assert_same(scorer, model, X[60:], truth, **params)


@pytest.mark.parametrize("seed", range(24))
def test_regression_scores_equal_those_of_scikit_learn_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 20, 500]))
    X = rng.normal(size=(20 + n, 2)).astype("float32" if seed % 5 == 4 else "float64")
    y = X @ [3, 1] + rng.normal(size=20 + n)
    y = [y, y.astype(int), y.astype("float32"), 0 * y, y[:, None], np.c_[y, -y]][seed % 6]
    params = {"sample_weight": rng.integers(1, 4, n)} if seed >= 12 else {}
    model = LinearRegression().fit(X[:20], y[:20])
    for name in FOR_NUMBERS:
        assert_same(get_scorer(name), model, X[20:], y[20:], **params)


@pytest.mark.parametrize("kind", ["float64", "float32", "int64"])
def test_answers_in_single_precision_score_as_in_scikit_learn(kind):
    X = np.random.default_rng(0).normal(size=(50, 2)).astype("float32")
    model, y = LinearRegression().fit(X, X[:, 0]), (9.1 * X.sum(axis=1, dtype=float)).astype(kind)
    for name in FOR_NUMBERS:
        for form in (np.asarray, pd.Series, pd.DataFrame, list):
            assert_same(get_scorer(name), model, X, form(y))
        assert_same(get_scorer(name), model, X, y[:, None], sample_weight=np.arange(1, 51))


def test_the_log_loss_of_sure_answers_is_rounded_as_in_scikit_learn():
    """A mean of many different terms mostly hides the last digit of each."""
    y = np.array([0, 1])
    for doubt in [0, *np.logspace(-15, -1, 60)]:
        answers = np.array([[1 - doubt, doubt], [doubt, 1 - doubt]])
        model = SimpleNamespace(classes_=y, predict_proba=np.asarray)
        ours = score(get_scorer("neg_log_loss"), predictions(model, answers, y))
        assert ours == -metrics.log_loss(y, answers[:, 1])


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    y = (X[:, 0] + rng.normal(size=80) > 0).astype(int)
    return LogisticRegression().fit(X, y), X, y


def test_every_named_scorer_agrees_and_stays_in_its_range(fitted):
    for name in get_scorer_names():
        assert_same(get_scorer(name), *fitted)
        value, _ = result(lambda name=name: get_scorer(name)(*fitted))
        low, high = score_range(get_scorer(name))
        assert not isinstance(value, str) or low <= float.fromhex(value) <= high, name


def test_odd_truth_and_weights_are_left_to_the_scorer(fitted):
    model, X, y = fitted
    for name in FOR_CLASSES:
        for truth in (0 * y, y + (X[:, 1] > 1), y.astype(str), pd.DataFrame(y), y.astype(object)):
            assert_same(get_scorer(name), model, X, truth)
        assert_same(get_scorer(name), model, X, y, sample_weight=y)


def test_common_metrics_do_not_call_the_scorer(fitted):
    with patch("sklearn.metrics._scorer._Scorer._score", side_effect=AssertionError):
        for name in FOR_CLASSES + FOR_NUMBERS:
            model = fitted[0] if name in FOR_CLASSES else LinearRegression().fit(*fitted[1:])
            assert np.isfinite(score(get_scorer(name), predictions(model, *fitted[1:])))


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1", "neg_log_loss"])
def test_classes_in_reverse_order_score_the_same(name, fitted):
    model, X, y = fitted
    first = model.predict_proba(X)[:, 0]
    reverse = PredictionVector(
        first, y, predicted=model.predict(X), classes=[1, 0], is_probability=True
    )
    assert score(get_scorer(name), reverse) == pytest.approx(get_scorer(name)(model, X, y))


def test_ranges_follow_sign_and_options():
    assert score_range(get_scorer("accuracy")) == (0, 1)
    assert score_range(get_scorer("neg_log_loss")) == (-np.inf, 0)
    assert score_range(make_scorer(metrics.accuracy_score, normalize=False)) == (0, np.inf)
    assert score_range(make_scorer(lambda y, predicted: 3.0)) == (-np.inf, np.inf)
    assert score_range(len) == (-np.inf, np.inf)
