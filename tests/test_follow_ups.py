"""The test against chance, importance and the learning curve."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSSVD
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from flowopt import BaseNode, FeatureVector, Fold, NodeChain, SpecError, TimeSeries
from flowopt.chain.evaluation import Variant, evaluate
from flowopt.chain.follow_ups import Requests, follow_up
from flowopt.chain.relabelling import Relabelling
from flowopt.data import Dataset
from flowopt.node.guards import Dependence
from flowopt.node.label_free import LabelFreeWork

SPLITTER = {"node": "CV_Splitter", "parameters": {"splits": 2}}
ROWS = np.arange(120)


def drifting(rng):
    return np.convolve(rng.normal(size=134), np.ones(15), "valid")


def unequal_shares(rng):
    subjects = ROWS // 20
    labels = rng.random(120) < rng.random(6)[subjects]
    return FeatureVector(
        3 * rng.normal(size=6)[subjects] + rng.normal(size=120), labels, subjects=subjects
    )


def patients_and_controls(rng):
    subjects = ROWS // 10
    return FeatureVector(
        rng.normal(size=12)[subjects], rng.permutation(12)[subjects] < 6, subjects=subjects
    )


def slow_in_time(rng):
    order = rng.permutation(120)
    return FeatureVector(drifting(rng)[order], drifting(rng)[order], times=order)


def windows_of_trials(rng):
    trials = ROWS // 6
    starts = 5000 * trials + 100 * (ROWS % 6)
    labels = rng.permutation(20)[trials] < 10
    return FeatureVector(rng.normal(size=20)[trials], labels, start_ms=starts, end_ms=starts + 500)


def blocks_of_windows(rng):
    starts = 1000 * ROWS
    return FeatureVector(drifting(rng), drifting(rng) > 0, start_ms=starts, end_ms=starts + 500)


NULLS = {
    unequal_shares: "shuffled within each subject",
    patients_and_controls: "shuffled among whole subjects",
    slow_in_time: "rotated in time",
    windows_of_trials: "shuffled among whole trials",
    blocks_of_windows: "rotated in time",
}


def rejects(data, draw):
    """A permutation test of the covariance, which is quick enough to be simulated."""
    labels = np.array([data.y, *(draw(number) for number in range(19))], float)
    sizes = np.abs(labels @ (data.X - data.X.mean()))
    return (sizes[1:] < sizes[0] - 1e-9).all()


def test_labels_that_stay_in_their_test_parts_keep_the_level():
    rng, n_rejected = np.random.default_rng(0), 0
    halves = StratifiedKFold(2, shuffle=True, random_state=0)
    for seed in range(100):
        data = unequal_shares(rng)
        folds = [Fold(*rows) for rows in halves.split(ROWS, data.y)]
        scheme = Relabelling.of(data, Dependence()).within(folds, data)
        n_rejected += rejects(data, lambda n: scheme.draw(data, (seed, n))["y"])  # noqa: B023
    assert scheme.scheme == "shuffled within each subject and test part"
    assert n_rejected <= 10
    single_rows = [Fold(*rows) for rows in LeaveOneOut().split(ROWS)]
    assert Relabelling.of(data, Dependence()).within(single_rows, data) is None


@pytest.mark.parametrize("null", NULLS, ids=lambda null: null.__name__)
def test_the_permutations_keep_the_level_where_a_plain_shuffle_does_not(null):
    rng, ours, plain = np.random.default_rng(0), 0, 0
    for seed in range(100):
        data = null(rng)
        scheme = Relabelling.of(data, Dependence())
        ours += rejects(data, lambda n: scheme.draw(data, (seed, n))["y"])  # noqa: B023
        plain += rejects(data, lambda n: rng.permutation(data.y))  # noqa: B023
    assert scheme.scheme == NULLS[null]
    assert ours <= 10  # a test at exactly 5% exceeds this once in 90 simulations
    assert plain > 25


def test_weights_that_balance_the_classes_move_with_the_labels():
    data = FeatureVector(ROWS, ROWS < 30, weights=np.where(ROWS < 30, 3, 1))
    drawn = Relabelling.of(data, Dependence()).draw(data, (0, 0))
    assert (drawn["y"] != data.y).any()
    assert (drawn["weights"] == np.where(drawn["y"], 3, 1)).all()


def tuned(*nodes):
    neighbors = {"node": "KNeighborsClassifier", "parameters": {"n_neighbors": "~~K~~"}}
    search = {
        "optimization": {"ranges": {"~~K~~": [1, 9]}},
        "validation_set": {"splits": 2},
        "nodes": [*nodes, neighbors],
    }
    return {"node": "Grid_Search", "parameters": search}


class Centering(TransformerMixin, BaseEstimator):
    """It declares nothing about labels. Its subclasses use them, each in another way."""

    def fit(self, X, y=None):
        self.shift_ = X.mean(axis=0)
        return self

    def transform(self, X):
        return X - self.shift_


class Weighing(Centering):
    def fit(self, X, y=None):
        self.weights_ = 1
        if isinstance(y, np.ndarray):
            self.weights_ = np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
        return self

    def transform(self, X):
        return X * self.weights_


class WeighingLater(Centering):
    def fit(self, X, y=None):
        self.examples_ = X, y
        return self

    def fit_transform(self, X, y=None):
        self.fit(X, y)
        return X

    def transform(self, X):
        return Weighing().fit(*self.examples_).transform(X)


class Distrusting(BaseNode):
    """Outliers get little weight."""

    def _execute(self, data):
        return data.replace(weights=1 / (1 + np.square(data.X).sum(axis=1)))


class Balancing(BaseNode):
    row_wise = True

    def _execute(self, data):
        return data.replace(weights=np.where(data.y == 1, 5.0, 1.0))


def layer(*branches):
    return {"node": "Same_Input_Layer", "parameters": {"nodes": list(branches)}}


@pytest.mark.parametrize(
    "nodes",
    [
        [StandardScaler(), tuned(Centering(), PCA(2))],
        [StandardScaler(), tuned(Weighing(), PCA(2))],
        [StandardScaler(), tuned(WeighingLater(), PCA(2))],
        [StandardScaler(), PLSSVD(1), GaussianNB()],
        [Distrusting(), GaussianNB()],
        [Balancing(), GaussianNB()],
    ],
    ids=["no labels", "labels", "labels later", "PLS", "weights", "weights by label"],
)
def test_a_permutation_is_a_whole_evaluation_with_its_folds_and_its_tuning(nodes):
    X, y = make_classification(60, 5, class_sep=2, random_state=0)
    data = FeatureVector(X, y, subjects=ROWS[:60] // 20)
    chain = NodeChain([SPLITTER, *nodes])
    test = chain.evaluate(data, permutations=3).attrs["permutation_test"]
    for number, score in enumerate(test["scores"]):
        permuted = data.replace(**Relabelling.of(data, Dependence()).draw(data, (0, number)))
        assert score == chain.evaluate(permuted).attrs["summary"]["Balanced_accuracy"]
    assert "at least 19" in test["verdict"]


@pytest.mark.parametrize("subjects", [None, ROWS // 30], ids=["stratified", "by subject"])
def test_more_permutations_train_no_more_nodes_that_ignore_labels(monkeypatch, subjects):
    X, y = make_classification(120, 5, class_sep=2, random_state=0)
    calls, counts = [], []
    for kind, method in [(Centering, "fit"), (Centering, "transform"), (PCA, "_fit")]:
        real = getattr(kind, method)
        monkeypatch.setattr(kind, method, lambda *a, real=real: calls.append(1) or real(*a))
    steps = [StandardScaler(), layer(Centering(), PCA(3)), PCA(2)]
    # The folds of a search are stratified by the permuted labels, unless they go by subject.
    rest = [*steps, tuned()] if subjects is None else [tuned(*steps)]
    for permutations in (1, 3):
        calls.clear()
        table = NodeChain([SPLITTER, *rest]).evaluate(
            FeatureVector(X, y, subjects=subjects), permutations=permutations
        )
        counts.append(len(calls))
    assert counts[0] == counts[1] > 0
    assert table.attrs["permutation_test"]["p_value"] == 1 / 4


def test_stored_test_parts_keep_their_share_of_each_class():
    folds = {0: [Fold(ROWS[:80], ROWS[80:])]}
    dataset = Dataset("", FeatureVector(ROWS[:, None], ROWS % 4 == 0), folds)
    nodes = NodeChain([DummyClassifier(), {"node": "Classification_Performance_Sink"}])
    [evaluation] = evaluate([Variant({}, nodes.planned_nodes())], dataset, [0])
    evaluation.sink.default_metric = lambda: "Accuracy"
    follow_up([evaluation], Requests(permutations=5))
    assert evaluation.follow_ups.permutation_test.scores == [0.75] * 5


class CountingNode(BaseNode):
    row_wise, rows = True, []

    def _execute(self, data):
        self.rows.append(len(data))
        return data.replace(X=2 * data.X)


def test_more_permutations_filter_no_more_windows():
    rng, counts = np.random.default_rng(0), []
    data = TimeSeries(rng.normal(size=(40, 2, 16)), ROWS[:40] % 2)
    chain = NodeChain([SPLITTER, CountingNode(), {"node": "Log_Variance_Features"}, GaussianNB()])
    for permutations in (1, 4):
        CountingNode.rows.clear()
        chain.evaluate(data, permutations=permutations)
        counts.append(sum(rows for rows in CountingNode.rows if rows > 1))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("count", [-1, 2.5, True, 10**6])
def test_a_wrong_number_of_permutations_is_refused(count):
    with pytest.raises(SpecError, match="permutations"):
        NodeChain([SPLITTER, GaussianNB()]).evaluate(ROWS[:, None], ROWS % 2, permutations=count)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_importance_is_what_the_score_loses(form):
    X = np.random.default_rng(0).normal(size=(400, 3))
    chain = NodeChain([SPLITTER, Ridge(1e-6)])
    found = chain.evaluate(form(X), X @ [0, 2, 1], importance=True).attrs["importance"]
    assert list(found["feature"]) == ["1", "2", "0"]
    # Shuffling a term adds twice its variance to the squared error.
    assert list(found["importance"]) == pytest.approx([8 / 5, 2 / 5, 0], abs=0.15)


def test_a_learning_curve_ends_at_the_real_score():
    X, y = make_classification(200, 20, random_state=0)
    table = NodeChain([SPLITTER, GaussianNB()]).evaluate(X, y, learning_curve=True)
    curve, summary = table.attrs["learning_curve"], table.attrs["summary"]
    assert list(curve["n_train"]) == pytest.approx([10, 25, 50, 75, 100], abs=2)
    real = [summary["Balanced_accuracy"], summary["train_Balanced_accuracy"]]
    assert list(curve.iloc[-1, 1:]) == pytest.approx(real)
    assert curve["held_out"][0] < real[0]


def test_only_the_real_data_is_warned_about():
    class WarningNB(GaussianNB):
        def fit(self, X, y):
            warnings.warn(f"Only {len(X)} samples.", stacklevel=1)
            return super().fit(X, y)

    X, y = make_classification(80, 5, random_state=0)
    with pytest.warns(UserWarning, match="Only") as caught:
        NodeChain([SPLITTER, WarningNB()]).evaluate(X, y, learning_curve=True, permutations=2)
    assert [str(each.message) for each in caught] == ["Only 40 samples."] * 2


def test_no_other_batch_inherits_a_name_under_which_work_is_shared():
    data = LabelFreeWork(None).named(FeatureVector(ROWS[:, None]), "data")
    others = [data.replace(X=2 * data.X), data[:5], pickle.loads(pickle.dumps(data))]
    assert [hasattr(each, "lineage") for each in (data, *others)] == [True, False, False, False]
