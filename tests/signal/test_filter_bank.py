"""Filter-bank CSP, its shared covariances, and signal chains in scikit-learn's ensembles."""

import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from scipy.linalg import eigh
from scipy.signal import butter, sosfiltfilt
from shared_files import SHARED, needs_shared
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_validate
from sklearn.pipeline import make_pipeline

import flowopt
from flowopt import NodeChain
from flowopt.chain.covariances import with_shared_windows
from flowopt.engine import windows as shared_windows
from flowopt.errors import InputError, SpecError
from flowopt.io.epochs import read_epochs
from flowopt_nodes import (
    ButterworthFilterNode,
    CSPNode,
    LogVarianceFeaturesNode,
    SyntheticEEGSourceNode,
)

DATA = SyntheticEEGSourceNode("motor_imagery", recordings=3, windows=16, effect=0.5).generate()
BANDS = [[8, 12], [12, 20], [20, 30]]


def node(name, **parameters):
    return {"node": name, "parameters": parameters}


def bank_search(splits=2, **options):
    features = [node("CSP", retained_channels="~~N~~"), node("Log_Variance_Features")]
    return node(
        "Grid_Search",
        nodes=[
            node("Filter_Bank", bands=BANDS, nodes=features),
            node("SelectKBest", k="~~K~~"),
            node("Shrinkage_LDA"),
        ],
        optimization={"ranges": {"~~K~~": [2, 5], "~~N~~": [2, 4]}, **options},
        validation_set={"splits": splits},
        evaluation={"metric": "AUC"},
    )


class PlainBankCSP(BaseEstimator):
    """Takes windows x bands x channels x channels, and gives the log power of CSP's components."""

    def __init__(self, n=2):
        self.n = n

    def fit(self, X, y):
        first, second = (X[y == label, 0].mean(axis=0) for label in np.unique(y))
        ends = [*range(self.n // 2), *range(-self.n // 2, 0)]
        self.filters_ = np.array(
            [eigh(a, a + b)[1][:, ends] for a, b in zip(first, second, strict=True)]
        )
        return self

    def transform(self, X):
        return np.log(((X[:, 1] @ self.filters_) * self.filters_).sum(axis=2)).reshape(len(X), -1)


@needs_shared
def test_a_nested_search_scores_as_a_plain_script_does():
    data = read_epochs(SHARED / "eeg/physionet_left_right.npz")
    data = data.with_channels(data.channel_names[:21])
    sections = [butter(4, band, "bandpass", fs=data.sfreq, output="sos") for band in BANDS]
    signals = np.stack([sosfiltfilt(each, data.X.astype(float)) for each in sections], axis=1)
    centred = signals - signals.mean(axis=-1, keepdims=True)
    powers = np.stack([each @ each.mT / each.shape[-1] for each in (signals, centred)], axis=1)
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    grid = {"plainbankcsp__n": [2, 4], "selectkbest__k": [2, 5]}
    pipeline, by_run = make_pipeline(PlainBankCSP(), SelectKBest(), lda), LeaveOneGroupOut()
    wanted = cross_validate(
        GridSearchCV(pipeline, grid, cv=by_run, scoring="roc_auc"),
        powers,
        data.y,
        groups=data.groups,
        cv=by_run,
        scoring="roc_auc",
        params={"groups": data.groups},
        return_estimator=True,
    )
    table = NodeChain([node("CV_Splitter", splits=6), bank_search(5)]).evaluate(data)
    table = table.sort_values("__Held_Out__")
    assert_allclose(table["~~Pon_value~~"], [each.best_score_ for each in wanted["estimator"]])
    assert_allclose(table["AUC"], wanted["test_score"])


def test_each_band_is_filtered_once_for_all_splits_and_permutations(monkeypatch):
    windows, process = Counter(), ButterworthFilterNode._process

    def counting(self, data):
        windows[tuple(self.pass_band)] += len(data)
        return process(self, data)

    monkeypatch.setattr(ButterworthFilterNode, "_process", counting)
    chain = NodeChain([node("CV_Splitter", splits=3), bank_search()])
    data = with_shared_windows(DATA, chain.nodes)
    for y in (DATA.y, np.roll(DATA.y, 1)):
        chain.evaluate(data, y)
    assert windows == {tuple(band): len(DATA) + 1 for band in BANDS}  # one shows the layout


@pytest.mark.parametrize("options", [{}, {"cache_mb": 0}])
def test_shared_covariances_change_no_score(options, monkeypatch):
    monkeypatch.setattr(shared_windows, "_BLOCK_VALUES", 10_000)
    found, wanted = (
        NodeChain([bank_search(**each)]).fit(DATA).search_records()[0].trials
        for each in (options, {"share": False})
    )
    assert [trial.objective for trial in found] == [trial.objective for trial in wanted]


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("last", ["Log_Variance_Features", "Time_Domain_Features"])
def test_shared_windows_give_what_plain_ones_give(center, last):
    nodes = [
        node("Channel_Selection", selected_channels=["C4", "Cz", "C3", "Pz"]),
        node("Crop", start_ms=125),
        node("Butterworth_Filter", pass_band=[None, 30], target_frequency=64),
        node("CSP", retained_channels=2, center=center),
        node(last),
    ]
    plain, rows = DATA.replace(X=DATA.X + 100), np.arange(40, 5, -1)
    shared = pickle.loads(pickle.dumps(with_shared_windows(plain, nodes)))
    found, wanted = (NodeChain(nodes).fit(d[rows]).transform(d[:5]) for d in (shared, plain))
    assert_allclose(found.X, wanted.X, rtol=1e-8)
    assert found.feature_names == wanted.feature_names


def test_a_missing_value_spoils_only_its_own_window():
    X = DATA.X.copy()
    X[7, 2, 9] = np.nan
    nodes = [node("Average_Reference"), node("CSP"), node("Log_Variance_Features")]
    data = with_shared_windows(DATA.replace(X=X), nodes)
    chain = NodeChain(nodes).fit(data[8:])
    with pytest.raises(InputError, match="row 7, channel FC4 is missing"):
        chain.transform(data[5:9])


def test_a_filter_bank_is_saved_and_loaded(tmp_path):
    chain = NodeChain([bank_search()]).fit(DATA)
    chain.save(tmp_path / "model")
    reordered = DATA.with_channels(DATA.channel_names[::-1])
    assert_allclose(
        NodeChain.load(tmp_path / "model").predict_proba(reordered), chain.predict_proba(DATA)
    )
    with pytest.raises(SpecError, match="Butterworth_Filter cannot be exported"):
        chain.to_sklearn()


def band_steps(band):
    lda = LinearDiscriminantAnalysis()
    return [ButterworthFilterNode(band), CSPNode(2), LogVarianceFeaturesNode(), lda]


def test_voting_takes_chains_and_pipelines_that_need_the_rate(tmp_path):
    members = [
        ("mu", NodeChain(band_steps([8, 12]))),
        ("beta", make_pipeline(*band_steps([12, 30]))),
    ]
    chain = NodeChain([VotingClassifier(members, voting="soft")]).fit(DATA)
    alone = [NodeChain(band_steps(b)).fit(DATA).predict_proba(DATA) for b in ([8, 12], [12, 30])]
    assert_allclose(chain.predict_proba(DATA), np.mean(alone, axis=0))
    chain.save(tmp_path / "model")
    assert_array_equal(NodeChain.load(tmp_path / "model").predict(DATA.X), chain.predict(DATA))


def test_stacking_keeps_the_groups_apart():
    members = [(str(band), NodeChain(band_steps(band))) for band in BANDS[:2]]
    chain = NodeChain([StackingClassifier(members)]).fit(DATA)
    folds = list(LeaveOneGroupOut().split(DATA.X, groups=DATA.groups))
    wanted = StackingClassifier(members, cv=folds).fit(DATA, DATA.y)
    assert_allclose(chain.predict_proba(DATA), wanted.predict_proba(DATA))


def test_covariances_run_once_for_all_folds(monkeypatch):
    sizes, transform = [], Covariances.transform
    monkeypatch.setattr(
        Covariances, "transform", lambda s, X: sizes.append(len(X)) or transform(s, X)
    )
    pipeline, grid = make_pipeline(Covariances(), MDM()), {"mdm__metric": ["euclid", "logeuclid"]}
    found = flowopt.GridSearchCV(pipeline, grid, cv=3, refit=False).fit(DATA.X, DATA.y)
    NodeChain([node("CV_Splitter", splits=3), Covariances(), MDM("euclid")]).evaluate(DATA)
    assert sizes == [len(DATA)] * 2
    wanted = GridSearchCV(pipeline, grid, cv=3, refit=False).fit(DATA.X, DATA.y)
    assert_array_equal(found.cv_results_["mean_test_score"], wanted.cv_results_["mean_test_score"])


def test_covariances_run_once_for_a_nested_search_and_once_for_its_permutations(monkeypatch):
    sizes, transform = [], Covariances.transform
    monkeypatch.setattr(
        Covariances, "transform", lambda s, X: sizes.append(len(X)) or transform(s, X)
    )
    search = node(
        "Grid_Search",
        optimization={"ranges": {"~~M~~": ["euclid", "logeuclid"]}},
        nodes=[ButterworthFilterNode([8, 30]), Covariances(), MDM("~~M~~")],
    )
    table = NodeChain([node("CV_Splitter", splits=3), search]).evaluate(DATA, permutations=2)
    assert [size for size in sizes if size > 1] == [len(DATA)] * 2
    X, folds = ButterworthFilterNode([8, 30]).fit_transform(DATA).X, LeaveOneGroupOut()
    peer = GridSearchCV(
        make_pipeline(Covariances(), MDM()),
        {"mdm__metric": ["euclid", "logeuclid"]},
        cv=folds,
        scoring="balanced_accuracy",
    )
    train, test = next(folds.split(X, groups=DATA.groups))
    peer.fit(X[train], DATA.y[train], groups=DATA.groups[train])
    assert table["Balanced_accuracy"][0] == pytest.approx(peer.score(X[test], DATA.y[test]))
