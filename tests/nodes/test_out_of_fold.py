"""PSF and Threshold_Optimization learn from scores of rows that the classifier has not seen."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import Normalizer
from sklearn.tree import DecisionTreeClassifier

from flowopt import BaseNode, FeatureVector, InputError, NodeChain, TimeSeries
from flowopt_nodes import CrossValidationSplitterNode as CV
from flowopt_nodes import GridSearchNode, LibSVMClassifierNode, TimeDomainFeaturesNode
from flowopt_nodes import PlattsSigmoidFitNode as PSF
from flowopt_nodes import ThresholdOptimizationNode as Threshold

X, Y = make_classification(200, 6, flip_y=0.4, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)  # It is always right about its training rows.
NEAREST = KNeighborsClassifier(1)


def search(nodes, values):
    return GridSearchNode(
        nodes, optimization={"ranges": {"~~V~~": values}}, validation_set={"splits": 2}
    )


def confidence(nodes, data):
    """How far the chain's probabilities get from 0.5. On noise they should stay near it."""
    return np.abs(NodeChain(nodes).fit(data).predict_proba(data) - 0.5).max()


@pytest.mark.parametrize(
    "nodes",
    [
        [TREE, PSF()],
        [NodeChain([TREE]), PSF()],
        [TREE, NodeChain([PSF()])],
        [search([DecisionTreeClassifier(max_depth="~~V~~", random_state=0)], [99]), PSF()],
        [search([DecisionTreeClassifier(max_depth="~~V~~", random_state=0), PSF()], [99])],
        [TREE, search([PSF(oversampling="~~V~~")], [False])],
    ],
)
def test_the_sigmoid_is_that_of_cross_validated_scores(nodes):
    scores = np.empty(len(X))
    for train, test, _ in CV(5).split(FeatureVector(X, Y)):
        scores[test] = clone(TREE).fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
    chain = NodeChain(nodes).fit(X, Y)
    sigmoid = chain.flat_steps()[-1]
    expected = PSF().fit(
        NodeChain([TREE]).fit(X, Y).transform(FeatureVector(X, Y))[:].replace(X=scores)
    )
    assert_allclose([sigmoid.A_, sigmoid.B_], [expected.A_, expected.B_], atol=1e-6)


def test_a_threshold_after_the_sigmoid_gets_the_same_scores():
    model = KNeighborsClassifier(15, weights="distance")
    alone = NodeChain([model, Threshold()]).fit(X[:150], Y[:150])
    for nodes in ([model, PSF(), Threshold()], [NodeChain([model]), PSF(), Threshold()]):
        assert_array_equal(
            NodeChain(nodes).fit(X[:150], Y[:150]).predict(X[150:]), alone.predict(X[150:])
        )


def test_pyspaces_classifiers_pass_on_their_training_scores():
    data, svm = FeatureVector(X, Y), LibSVMClassifierNode(kernel_type="RBF")
    expected = PSF().fit(clone(svm).fit(data).transform(data))
    for first in (svm, search([LibSVMClassifierNode(kernel_type="~~V~~")], ["RBF"])):
        assert NodeChain([first, PSF()]).fit(data).nodes_[-1].A_ == expected.A_


def test_feature_selection_before_the_classifier_is_repeated_in_each_fold():
    noise = FeatureVector(np.random.default_rng(0).normal(size=(100, 2000)), Y[:100])
    chain = NodeChain([SelectKBest(k=20), LogisticRegression(), PSF()]).fit(noise)
    new = np.random.default_rng(1).normal(size=(100, 2000))
    assert log_loss(Y[100:], chain.predict_proba(new)) < 0.8


def test_the_folds_keep_groups_and_overlapping_windows_apart():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    rows = rng.normal(size=(60, 4))[groups] + rng.normal(size=(300, 4)) / 100
    labels = groups % 2
    assert confidence([NEAREST, PSF()], FeatureVector(rows, labels)) > 0.45
    assert confidence([NEAREST, PSF()], FeatureVector(rows, labels, groups=groups)) < 0.2
    start = 1000.0 * groups + np.arange(300) % 5
    windows = TimeSeries(rows[:, None], labels, sfreq=8, start_ms=start, end_ms=start + 500)
    assert confidence([TimeDomainFeaturesNode(), NEAREST, PSF()], windows) < 0.2


@pytest.mark.parametrize(
    "nodes",
    [
        [TREE, PSF()],
        [Normalizer(), SelectKBest(k=3), TREE, PSF(), Threshold()],
        [search([DecisionTreeClassifier(max_depth="~~V~~")], [3, 99]), PSF()],
    ],
)
def test_an_evaluation_gives_the_results_of_fitting_each_split(nodes):
    results = NodeChain([CV(2), *nodes]).evaluate(X, Y)
    folds = CV(2).split(FeatureVector(X, Y))
    for (train, test, _), (_, row) in zip(folds, results.iterrows(), strict=True):
        chain = NodeChain(nodes).fit(X[train], Y[train])
        for prefix, rows in (("", test), ("train_", train)):
            expected = 100 * chain.score(X[rows], Y[rows])
            assert row[f"{prefix}Percent_correct"] == pytest.approx(expected)


def test_candidates_share_the_out_of_fold_scores_and_keep_their_own_results(monkeypatch):
    def held_out_loss(nodes):
        folds = CV(2).split(FeatureVector(X, Y))
        chains = [NodeChain(nodes).fit(X[fold.train], Y[fold.train]) for fold in folds]
        return np.mean(
            [
                log_loss(Y[f.test], c.predict_proba(X[f.test]))
                for c, f in zip(chains, folds, strict=True)
            ]
        )

    lasts = [PSF(), BaseNode(), PSF(oversampling=True)]
    expected = [held_out_loss([GaussianNB(), last]) for last in lasts]
    sizes, fit = [], GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda nb, X, y: sizes.append(len(X)) or fit(nb, X, y))
    node = search([GaussianNB(), NodeChain("~~V~~")], [[last] for last in lasts])
    node.evaluation = {"metric": "neg_log_loss"}
    found = [-trial.objective for trial in node.fit(X, Y).record_.trials]
    assert_allclose(found, expected)
    assert sum(size < 90 for size in sizes) == 2 * 5


def test_rows_in_order_of_time_are_scored_by_models_of_their_past():
    drifting = np.arange(200) // 10 % 2  # Only the neighbours in time tell a row's label.
    data = FeatureVector(np.arange(200.0)[:, None], drifting)
    assert confidence([NEAREST, PSF()], data) > 0.35
    assert confidence([NEAREST, PSF()], data.annotate(times=np.arange(200))) < 0.2


def test_too_few_samples_are_refused():
    with pytest.raises(InputError, match="PSF learns from the scores of samples that"):
        NodeChain([TREE, PSF()]).fit(X[:9], [0] * 8 + [1])
    with pytest.raises(InputError, match="more samples or groups of each class"):
        NodeChain([TREE, PSF()]).fit(X, Y, groups=Y)


def test_data_that_cannot_be_split_can_use_its_training_scores():
    with pytest.raises(InputError, match="out_of_fold: False"):
        NodeChain([TREE, PSF()]).fit(X, Y, groups=Y)
    chain = NodeChain([TREE, PSF(out_of_fold=False)]).fit(X, Y, groups=Y)
    assert (chain.predict(X) == NodeChain([TREE]).fit(X, Y).predict(X)).all()
