import numpy as np
import pandas as pd
import pytest
from samples import Spy
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC

from flowopt import BaseNode, FeatureVector, InputError, NodeChain, SearchError, SpecError
from flowopt.testing import sample_features
from flowopt_nodes import AGSSearchNode, CrossValidationSplitterNode, GridSearchNode


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(copy=False), LogisticRegression()],
        [LinearDiscriminantAnalysis(), LogisticRegression()],
        [StandardScaler(), LinearDiscriminantAnalysis()],
        [TargetEncoder(cv=KFold(2)), LogisticRegression()],
    ],
)
def test_a_chain_of_estimators_equals_their_pipeline(steps):
    data = sample_features()
    X = data.X.round()
    chain = NodeChain(steps).fit(X, data.y)
    np.testing.assert_array_equal(X, data.X.round())
    pipeline = clone(make_pipeline(*steps)).fit(X.copy(), data.y)
    for method in ("predict", "decision_function", "predict_proba"):
        expected = getattr(pipeline, method)(X.copy())
        np.testing.assert_array_equal(getattr(chain, method)(X), expected)
    assert chain.score(X, data.y) == pipeline.score(X.copy(), data.y)
    assert not hasattr(steps[-1], "classes_")


def test_scores_follow_sorted_classes_whatever_class_labels_say():
    data = sample_features()
    scores = [
        NodeChain([{"node": "2SVM", "parameters": {"class_labels": order, "tolerance": 1e-9}}])
        .fit(data)
        .decision_function(data.X)
        for order in (["Standard", "Target"], ["Target", "Standard"])
    ]
    np.testing.assert_allclose(*scores, atol=1e-5)


@pytest.mark.parametrize("names", [["yes", "no"], ["on", "off"], ["010", "020"], ["1", "2"]])
def test_labels_that_yaml_could_misread_match_the_data(names):
    data = sample_features()
    table = NodeChain.from_yaml(f"""
        - {{node: CV_Splitter, parameters: {{splits: 2, stratified: yes}}}}
        - {{node: LibSVM_Classifier, parameters: {{class_labels: [{names[0]}, {names[1]}]}}}}
        - {{node: Classification_Performance_Sink, parameters: {{ir_class: {names[0]}}}}}
    """).evaluate(data.X[:50], np.where(data.y[:50] == "Target", *names))
    assert table["Positives"].sum() == (data.y[:50] == "Target").sum()
    assert table["AUC"].min() > 0.7


def test_columns_are_matched_by_name():
    data = sample_features()
    frame = pd.DataFrame(data.X, columns=list("abcdefgh"))
    chain = NodeChain([make_column_transformer((StandardScaler(), ["a", "c"])), SVC()])
    expected = chain.fit(frame, data.y).decision_function(frame)
    np.testing.assert_array_equal(chain.decision_function(frame.iloc[:, ::-1]), expected)
    with pytest.raises(InputError, match="lacks the column c"):
        chain.predict(frame.drop(columns="c"))


def test_a_missing_value_is_named_by_row_and_column():
    data = sample_features()
    frame = pd.DataFrame(data.X, columns=list("abcdefgh"))
    frame.loc[7, "c"] = np.nan
    with pytest.raises(InputError, match="7, column 'c' is missing"):
        NodeChain([StandardScaler(), SVC()]).fit(frame, data.y)
    with pytest.raises(SearchError, match="7, column 'c' is missing"):
        NodeChain([CrossValidationSplitterNode(splits=2), SVC()]).evaluate(frame, data.y)


def test_misuse_is_explained():
    data = sample_features()
    with pytest.raises(NotFittedError):
        NodeChain([SVC()]).predict(data.X)
    with pytest.raises(SpecError, match="no splitter"):
        NodeChain([SVC()]).evaluate(data)
    with pytest.raises(InputError, match="needs labels"):
        NodeChain([SVC()]).fit(data.X)
    with pytest.raises(InputError, match=r"y has shape \(3,\), but X has 60"):
        NodeChain([SVC()]).fit(data.X, data.y[:3])


def test_an_unset_random_state_comes_from_the_run_number():
    data = sample_features()

    def scores(**options):
        chain = NodeChain([RandomForestClassifier(5)], **options)
        return chain.fit(data).decision_function(sample_features(seed=1).X).tolist()

    assert scores() == scores(run=0) != scores(run=1)


class Doubling(BaseNode):
    def _execute(self, data):
        return data.replace(X=np.multiply(data.X, 2, out=data.X))


def test_a_node_that_writes_to_shared_data_spoils_no_other_candidate():
    def scores(doubling):
        search = GridSearchNode([StandardScaler(), doubling, SVC(gamma="~~G~~")], optimization)
        return [trial.values for trial in search.fit(sample_features()).record_.trials]

    optimization = {"ranges": {"~~G~~": [0.01, 0.03, 0.1]}}
    assert scores(Doubling()) == scores(FunctionTransformer(lambda X: 2 * X))


def with_row_ids(n=120):
    data = sample_features(n)
    return np.c_[np.arange(n), data.X], data.y, np.arange(n) // 10


def tuned(kind=GridSearchNode):
    return kind([Spy("inner"), SVC(C="~~C~~")], {"ranges": {"~~C~~": [1, 2]}}, {"splits": 3})


def assert_whole_groups(fits):
    assert fits
    for fit in fits:
        assert set(np.bincount(fit["rows"] // 10)) <= {0, 10}


@pytest.mark.parametrize("kind", [GridSearchNode, AGSSearchNode])
def test_nothing_that_learns_sees_held_out_rows_or_part_of_a_group(kind):
    X, y, groups = with_row_ids()
    Spy.fits.clear()
    chain = NodeChain([CrossValidationSplitterNode(splits=3), Spy("outer"), tuned(kind)])
    chain.evaluate(X, y, groups=groups)
    assert_whole_groups(Spy.fits)
    outer_parts = []
    for fit in Spy.fits:
        if fit["tag"] == "outer":
            outer_parts.append(set(fit["rows"]))
        assert set(fit["rows"]) <= outer_parts[-1]
    assert [len(part) for part in outer_parts] == [80, 80, 80]


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_inner_folds_through_cross_val_score(routing):
    X, y, groups = with_row_ids()
    Spy.fits.clear()
    outer = {} if routing else {"groups": groups}
    with config_context(enable_metadata_routing=routing):
        chain = NodeChain([tuned()])
        cross_val_score(chain, X, y, cv=GroupKFold(2), params={"groups": groups}, **outer)
    assert_whole_groups(Spy.fits)


def test_weights_reach_training_and_scoring():
    X, y, _ = with_row_ids()
    weights = 1.0 + np.arange(len(y)) % 7
    Spy.fits.clear()
    splitter = CrossValidationSplitterNode(splits=2)
    table = NodeChain([splitter, Spy(), SVC()]).evaluate(X, y, sample_weight=weights)
    train = Spy.fits[0]["rows"]
    test = np.setdiff1d(np.arange(len(y)), train)
    np.testing.assert_array_equal(Spy.fits[0]["weights"], weights[train])
    predicted = SVC().fit(X[train], y[train], weights[train]).predict(X[test])
    expected = balanced_accuracy_score(y[test], predicted, sample_weight=weights[test])
    assert table["Balanced_accuracy"][0] == pytest.approx(expected)


def test_selecting_among_noise_features_scores_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 2000)), np.resize([0, 1], 100)
    search = GridSearchNode([SelectKBest(k="~~K~~"), SVC()], {"ranges": {"~~K~~": [5, 20, 50]}})
    table = NodeChain([CrossValidationSplitterNode(splits=5), search]).evaluate(X, y, runs=2)
    leaky = cross_val_score(SVC(), SelectKBest(k=20).fit_transform(X, y), y).mean()
    assert leaky > 0.8
    assert abs(table.attrs["summary"]["Balanced_accuracy"] - 0.5) < 0.12


def test_a_fold_per_person_pools_the_folds():
    groups = np.arange(60) // 10
    y = np.where(groups % 2, "patient", "control")
    X = (groups % 2 + np.random.default_rng(0).normal(0, 0.01, 60))[:, None]
    table = NodeChain([CrossValidationSplitterNode(), SVC()]).evaluate(X, y, groups=groups)
    assert len(table) == 6
    assert table["Balanced_accuracy"].isna().all()
    assert table.attrs["summary"]["Balanced_accuracy"] == 1


def test_scores_are_per_class_even_if_the_svm_gives_them_per_pair():
    X, y = load_iris(return_X_y=True)
    scores = NodeChain([SVC(decision_function_shape="ovo")]).fit(X, y).decision_function(X)
    np.testing.assert_allclose(scores, SVC().fit(X, y).decision_function(X))


def test_an_optimizer_hidden_in_an_estimator_is_refused_since_its_folds_would_leak():
    with pytest.raises(SpecError, match="inside Pipeline, Grid_Search would not know the groups"):
        NodeChain([make_pipeline(StandardScaler(), tuned())]).fit(sample_features())


@pytest.mark.filterwarnings("error")
def test_named_columns_may_come_as_an_array_or_a_frame_whatever_they_were_in_training():
    data, names = sample_features(), list("abcdefgh")
    forms = [pd.DataFrame(data.X, columns=names), FeatureVector(data.X, feature_names=names)]
    expected = SVC().fit(data.X, data.y).predict(data.X)
    for trained, given in (forms, forms[::-1]):
        np.testing.assert_array_equal(
            NodeChain([SVC()]).fit(trained, data.y).predict(given), expected
        )
