import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from flowopt import NodeChain, TimeSeries
from flowopt.errors import SpecError
from flowopt.spec.variables import fill
from flowopt.testing import sample_features

DATA = sample_features()
LABELS = ["Target", "Standard"]


def chain(name, **parameters):
    return NodeChain([{"node": name, "parameters": parameters}])


def test_a_classifiers_score_is_the_second_labels_probability(tmp_path):
    fitted = chain("LogisticRegressionClassifierSklearnNode", C=0.3, class_labels=LABELS).fit(DATA)
    fitted.save(tmp_path / "model.flowopt")
    output = NodeChain.load(tmp_path / "model.flowopt").transform(DATA)
    plain = LogisticRegression(C=0.3).fit(DATA.X, DATA.y)
    assert_allclose(output.X, plain.predict_proba(DATA.X)[:, 0], atol=1e-6)
    assert_array_equal(output.predicted, plain.predict(DATA.X))
    assert_allclose(fitted.predict_proba(DATA), plain.predict_proba(DATA.X), atol=1e-6)


def test_without_probabilities_the_score_is_the_decision_function():
    output = chain("SVCClassifierSklearn", gamma=0.2).fit(DATA).transform(DATA)
    assert_allclose(output.X, SVC(gamma=0.2).fit(DATA.X, DATA.y).decision_function(DATA.X))


def test_such_a_classifier_learns_single_samples():
    fitted = chain("GaussianNBClassifierSklearn", retrain=True, class_labels=LABELS).fit(DATA[:50])
    for row in range(50, 60):
        fitted.partial_fit(DATA[row])
    expected = GaussianNB().fit(DATA.X, DATA.y).predict_proba(DATA.X)[:, 0]
    assert_allclose(fitted.transform(DATA).X, expected, atol=1e-6)


def test_the_name_says_whether_it_transforms_or_regresses():
    name = "LinearDiscriminantAnalysisTransformerSklearnNode"
    output = chain(name).fit(DATA).transform(DATA)
    assert output.feature_names == [f"{name}_0"]
    assert_allclose(output.X, LinearDiscriminantAnalysis().fit_transform(DATA.X, DATA.y))
    X, y = DATA.X[:, 1:], DATA.X[:, 0]
    predicted = chain("RidgeRegressorSklearnNode", alpha=3).fit(X, y).predict(X)
    assert_allclose(predicted, Ridge(3).fit(X, y).predict(X))


@pytest.mark.parametrize("name", ["SVCRegressorSklearnNode", "GMMClassifierSklearnNode"])
def test_a_name_of_the_wrong_kind_or_of_no_class_is_unknown(name):
    with pytest.raises(SpecError, match="unknown node"):
        chain(name).validate()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("eval(__import__('pylab').detrend_mean)", "detrend_mean"),
        ('eval( __import__("matplotlib").mlab.detrend_linear )', "detrend_linear"),
        ("eval(__import__('numpy').var)", "var"),
        ("eval(__import__('numpy').logspace(0, 2, 3))", [1, 10, 100]),
    ],
)
def test_imports_are_read_as_text(text, value):
    assert fill(text, {}) == value


@pytest.mark.parametrize("text", ["__import__('numpy').load", "__import__('random').std"])
def test_other_imports_are_refused(text):
    with pytest.raises(SpecError, match="cannot evaluate"):
        fill(f"eval({text})", {})


def test_missing_and_infinite_values_become_numbers():
    X = np.array([[[np.nan, np.inf, -np.inf, 2.5]]])
    output = chain("NaN2Number", homogenous=False).fit(TimeSeries(X)).transform(TimeSeries(X))
    largest = np.finfo(float).max
    assert output.X.tolist() == [[[0, largest, -largest, 2.5]]]
    assert np.isnan(X[0, 0, 0])
    frame = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [np.nan, 2]})
    assert chain("NaN2Number").fit_transform(frame).tolist() == [[1, 0], [0, 2]]


@pytest.mark.parametrize(("name", "dtype"), [("float64", np.float64), ("single", np.float32)])
def test_whole_numbers_become_floats(name, dtype):
    output = chain("Int2Float", type=name).fit_transform(TimeSeries(np.ones((2, 1, 3), np.int16)))
    assert output.X.dtype == dtype


def test_keep_in_history_and_debug_change_nothing():
    kept = {"keep_in_history": True}
    nodes = [
        {"node": "External_Generator_Source_Node", "parameters": kept},
        {"node": "StandardScaler", "parameters": kept},
        {"node": "2SVM", "parameters": {"debug": True, **kept}},
    ]
    plain = NodeChain([{"node": "StandardScaler"}, {"node": "2SVM"}]).fit(DATA)
    assert_array_equal(NodeChain(nodes).fit(DATA).transform(DATA).X, plain.transform(DATA).X)
