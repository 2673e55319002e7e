"""The test against chance, importance and the learning curve."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from flowopt import BaseNode, FeatureVector, Fold, NodeChain, SpecError, TimeSeries
from flowopt.chain.evaluation import Variant, evaluate
from flowopt.chain.follow_ups import Requests, follow_up
from flowopt.chain.relabelling import Relabelling
from flowopt.data import Dataset
from flowopt.node.guards import Dependence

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


def test_a_permutation_is_a_whole_evaluation_with_its_folds_and_its_tuning():
    X, y = make_classification(60, 5, class_sep=2, random_state=0)
    search = {
        "optimization": {"ranges": {"~~K~~": [1, 9]}},
        "validation_set": {"splits": 2},
        "nodes": [{"node": "KNeighborsClassifier", "parameters": {"n_neighbors": "~~K~~"}}],
    }
    chain = NodeChain([SPLITTER, {"node": "Grid_Search", "parameters": search}])
    test, data = chain.evaluate(X, y, permutations=3).attrs["permutation_test"], FeatureVector(X, y)
    for number, score in enumerate(test["scores"]):
        labels = Relabelling.of(data, Dependence()).draw(data, (0, number))["y"]
        assert score == chain.evaluate(X, labels).attrs["summary"]["Balanced_accuracy"]
    assert test["p_value"] == 1 / 4
    assert "at least 19" in test["verdict"]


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
