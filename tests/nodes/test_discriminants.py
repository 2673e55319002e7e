import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.linear_model import BayesianRidge

from flowopt import FeatureVector, NodeChain
from flowopt.errors import InputError, SpecError
from flowopt.testing import sample_features

NAMES = ["LDA", "QDA", "BLDA_Classifier"]
LABELS = ["Target", "Standard"]  # Not sorted, so that Standard is the second class.


def chain(name, **parameters):
    return NodeChain([{"node": name, "parameters": {"class_labels": LABELS, **parameters}}])


@pytest.fixture
def data():
    whole = sample_features(120)
    return whole[(whole.y == "Standard") | (np.arange(120) < 60)]


def test_lda_uses_the_total_covariance_and_the_priors(data):
    X, second = data.X, data.y == "Standard"
    weights = np.linalg.solve(np.cov(X.T, ddof=0), X[second].mean(0) - X[~second].mean(0))
    expected = (X - X.mean(0)) @ weights + np.log(3 / 2)
    output = chain("LDA", prior_probability=[2, 3]).fit(data).transform(data)
    assert_allclose(output.X, expected, atol=1e-10)
    assert_array_equal(output.predicted, np.where(expected >= 0, "Standard", "Target"))


def test_qda_gives_twice_the_log_odds(data):
    first, second = (
        multivariate_normal(part.mean(0), np.cov(part.T, ddof=0)).logpdf(data.X)
        for part in (data.X[data.y == label] for label in LABELS)
    )
    fitted = chain("QDA", prior_probability=[1, 4]).fit(data)
    odds = second - first + np.log(4)
    assert_allclose(fitted.transform(data).X, 2 * odds, atol=1e-9)
    assert_allclose(fitted.predict_proba(data)[:, 0], 1 / (1 + np.exp(-odds)), atol=1e-9)


@pytest.mark.parametrize("noise_features", [0, 150])
def test_blda_is_bayesian_ridge_with_the_positive_target_for_the_second(data, noise_features):
    X = np.hstack([data.X, np.random.default_rng(0).normal(size=(len(data), noise_features)) / 9])
    second = data.y == "Standard"
    targets = np.where(second, len(X) / second.sum(), -len(X) / (~second).sum())
    scores = chain("BLDA_Classifier").fit(X, data.y).transform(FeatureVector(X)).X
    assert_allclose(scores, BayesianRidge().fit(X, targets).predict(X), atol=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_units_do_not_matter(name, data):
    volts = data.replace(X=data.X * 1e-7)
    expected = chain(name).fit(data).transform(data).X
    assert_allclose(chain(name).fit(volts).transform(volts).X, expected, atol=1e-8)


@pytest.mark.parametrize("name", ["LDA", "QDA"])
def test_constant_and_redundant_features_change_nothing(name, data):
    padded = FeatureVector(np.c_[data.X, np.full(len(data), 0.1), data.X.sum(1)], data.y)
    expected = chain(name).fit(data).transform(data).X
    assert_allclose(chain(name).fit(padded).transform(padded).X, expected, atol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_a_discriminant_is_saved_exported_and_retrained(name, data, tmp_path):
    fitted = chain(name).fit(data.X, data.y)
    fitted.save(tmp_path / "model.flowopt")
    loaded = NodeChain.load(tmp_path / "model.flowopt")
    assert_array_equal(loaded.decision_function(data.X), fitted.decision_function(data.X))
    assert_array_equal(fitted.to_sklearn().predict(data.X), fitted.predict(data.X))
    grown = chain(name, retrain=True).fit(data.X[:50], data.y[:50])
    grown.partial_fit(data.X[50:], data.y[50:])
    assert_allclose(grown.decision_function(data.X), fitted.decision_function(data.X))


def test_what_a_discriminant_cannot_learn_is_named(data):
    with pytest.raises(InputError, match=r"takes two classes.*Shrinkage_LDA"):
        NodeChain([{"node": "LDA"}]).fit(data.X, np.arange(len(data)) % 3)
    with pytest.raises(InputError, match="fewer features"):
        chain("QDA").fit(data[:12])
    with pytest.raises(SpecError, match="prior_probability"):
        chain("LDA", prior_probability=[1, 0]).fit(data)
