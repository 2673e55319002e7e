"""Optimizers whose nodes only transform, and optimizers inside and beside branches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin

from flowopt import NodeChain
from flowopt.errors import SpecError
from flowopt.testing import sample_features
from flowopt_nodes import SyntheticEEGSourceNode

DATA = sample_features()
SELECTION, MODEL = {"node": "SelectKBest", "parameters": {"k": "~~K~~"}}, {"node": "GaussianNB"}


def node(name, **parameters):
    return {"node": name, "parameters": parameters}


def search(*nodes, values=(1, 3, 8), **parameters):
    ranges = {"ranges": {"~~K~~": list(values)}}
    return node("Grid_Search", nodes=list(nodes), optimization=ranges, **parameters)


def objectives(chain):
    return [[trial.objective for trial in record.trials] for record in chain.search_records()]


@pytest.mark.parametrize(
    "nodes",
    [
        [search(SELECTION), MODEL, node("Classification_Performance_Sink")],
        [node("Flow_Node", nodes=[search(SELECTION)]), MODEL],
        [node("Same_Input_Layer", nodes=[search(SELECTION)]), MODEL],
    ],
    ids=["in the chain", "in a flow", "in a branch"],
)
def test_steps_that_transform_are_scored_through_the_model_that_follows(nodes, tmp_path):
    wanted, chain = NodeChain([search(SELECTION, MODEL)]).fit(DATA), NodeChain(nodes).fit(DATA)
    assert objectives(chain) == objectives(wanted)
    assert chain.best_params_ == wanted.best_params_
    chain.save(tmp_path / "model")
    for model in (NodeChain.load(tmp_path / "model"), chain.to_sklearn()):
        assert_allclose(model.predict_proba(DATA.X), wanted.predict_proba(DATA.X))


def test_scored_by_names_another_model():
    chain = NodeChain([search(SELECTION, scored_by=[MODEL])]).fit(DATA)
    assert objectives(chain) == objectives(NodeChain([search(SELECTION, MODEL)]).fit(DATA))
    assert chain.transform(DATA.X).shape == (60, chain.best_params_["~~K~~"])
    assert not hasattr(chain, "predict")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([search(SELECTION), node("PCA")], "one must follow the optimizer"),
        ([search(SELECTION, MODEL, scored_by=[MODEL])], "remove scored_by"),
    ],
)
def test_an_optimizer_needs_exactly_one_model(nodes, message):
    with pytest.raises(SpecError, match=message):
        NodeChain(nodes).fit(DATA)


def test_optimizers_in_branches_know_the_groups_the_rate_and_the_channels():
    data = SyntheticEEGSourceNode("motor_imagery", recordings=4, windows=12).generate()
    steps = [
        node("Channel_Selection", selected_channels=["C3", "Cz", "C4", "Pz"]),
        node("Crop", start_ms=100),
        node("CSP", retained_channels="~~K~~"),
        node("Log_Variance_Features"),
    ]
    bank = node("Filter_Bank", bands=[[8, 12], [12, 30]], nodes=[search(*steps, values=[2, 4])])
    chain = NodeChain([node("CV_Splitter", splits=2), bank, node("Shrinkage_LDA")])
    assert {"~~K~~", "~~K~~ (2)"} <= set(chain.evaluate(data).columns)
    assert [record.n_folds for record in chain.fit(data).search_records()] == [4, 4]


class OwnSelection(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.columns_ = np.abs((2 * y - 1) @ X).argsort()[-5:]
        return self

    def transform(self, X):
        return X[:, self.columns_]


@pytest.mark.parametrize(
    "selection",
    [
        node("SelectKBest", k=5),
        node("SelectFromModel", estimator=node("RidgeClassifier"), max_features=5),
        OwnSelection(),
        node("PLSRegression"),
        node("Same_Input_Layer", nodes=[OwnSelection(), node("PCA", n_components=1)]),
    ],
    ids=["declares its labels", "holds an estimator", "demands y", "PLS", "in a branch"],
)
def test_earlier_steps_that_read_labels_have_not_seen_the_validation_rows(selection):
    X, y = np.random.default_rng(0).normal(size=(60, 500)), np.arange(60) % 2
    scaler, nearest = node("StandardScaler"), node("KNeighborsClassifier", n_neighbors="~~K~~")
    before = NodeChain([selection, scaler, search(nearest)]).fit(X, y)
    inside = NodeChain([search(selection, scaler, nearest)]).fit(X, y)
    assert objectives(before) == objectives(inside)
    assert max(objectives(before)[0]) < 0.7
    assert (before.predict(X) == inside.predict(X)).all()


def test_csp_has_not_seen_the_validation_rows():
    X, y = np.random.default_rng(0).normal(size=(40, 20, 10)), np.arange(40) % 2
    steps = [node("CSP", retained_channels=4), node("Log_Variance_Features")]
    nearest = node("KNeighborsClassifier", n_neighbors="~~K~~")
    before = NodeChain([*steps, search(nearest)]).fit(X, y)
    assert objectives(before) == objectives(NodeChain([search(*steps, nearest)]).fit(X, y))


@pytest.mark.parametrize(
    "around",
    [
        NodeChain,
        lambda nodes: node("Grid_Search", nodes=nodes, optimization={"ranges": {"~~N~~": [2]}}),
    ],
    ids=["chain", "optimizer"],
)
def test_a_search_inside_another_node_trains_the_steps_before_that_node_again(around):
    X, y = np.random.default_rng(0).normal(size=(60, 100)), np.arange(60) % 2
    selection, pca = node("SelectKBest", k=5), node("PCA", n_components=2)
    inner = search(node("KNeighborsClassifier", n_neighbors="~~K~~"), values=[3])
    own = pca if around is NodeChain else node("PCA", n_components="~~N~~")
    nested = NodeChain([selection, around([own, inner])]).fit(X, y)
    assert objectives(nested)[-1:] == objectives(NodeChain([selection, pca, inner]).fit(X, y))
