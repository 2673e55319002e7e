"""imbalanced-learn's samplers as nodes, and its Pipeline in the search estimators."""

import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from flowopt import FeatureVector, GridSearchCV, InputError, NodeChain, SamplerNode, SpecError
from flowopt.node.registry import find_class
from flowopt.testing import sample_windows
from flowopt_nodes import CrossValidationSplitterNode as CV
from flowopt_nodes import GridSearchNode, LibSVMClassifierNode
from flowopt_nodes import PlattsSigmoidFitNode as PSF

X, Y = make_classification(200, 6, weights=[0.85], flip_y=0.05, random_state=0)
SEARCH = GridSearchNode([SVC(C="~~C~~")], optimization={"ranges": {"~~C~~": [1, 2]}})


@pytest.mark.parametrize("kind", [SMOTE, SMOTEENN, RandomOverSampler, RandomUnderSampler])
def test_a_chain_predicts_as_imbalanced_learns_pipeline_also_after_saving(kind, tmp_path):
    table, labels = pd.DataFrame(X, columns=list("abcdef")), np.array(["no", "yes"])[Y]
    expected = make_pipeline(kind(random_state=3), LogisticRegression()).fit(table, labels)
    for sampler in (kind(), NodeChain([kind()])):
        chain = NodeChain([sampler, LogisticRegression()], run=3).fit(table, labels)
        assert_allclose(chain.predict_proba(table), expected.predict_proba(table))
    chain.save(tmp_path / "model.flowopt")
    loaded = NodeChain.load(tmp_path / "model.flowopt")
    assert_allclose(loaded.predict_proba(table), expected.predict_proba(table))


def test_rows_that_are_drawn_keep_their_groups_and_weights():
    data = FeatureVector(X, Y, groups=np.arange(200), weights=np.arange(200) + 1)
    drawn = SamplerNode(RandomOverSampler()).train_and_execute(data)
    assert_array_equal(drawn.X, X[drawn.groups])
    assert_array_equal(drawn.weights, drawn.groups + 1)
    with pytest.raises(InputError, match="SMOTE makes new samples, which have no sample weight"):
        SamplerNode(SMOTE()).train_and_execute(data)
    with pytest.raises(InputError, match="List its steps as nodes"):
        NodeChain([make_pipeline(RandomOverSampler(), SVC())]).fit(data)
    made = SamplerNode(SMOTE()).train_and_execute(data.replace(weights=None))
    assert made.groups is None
    assert np.bincount(made.y).tolist() == [sum(Y == 0)] * 2


def test_samplers_are_nodes_by_name_or_say_what_to_install(monkeypatch):
    assert find_class("Random_Under_Sampler") is RandomUnderSampler
    monkeypatch.setitem(sys.modules, "imblearn.over_sampling", None)
    with pytest.raises(SpecError, match="pip install imbalanced-learn"):
        NodeChain([{"node": "SMOTE"}, SVC()]).validate()


def test_an_evaluation_scores_real_rows_only():
    results = NodeChain([CV(2), SMOTE(), LogisticRegression()]).evaluate(X, Y)
    for fold, (_, row) in zip(CV(2).split(FeatureVector(X, Y)), results.iterrows(), strict=True):
        model = make_pipeline(SMOTE(random_state=0), LogisticRegression())
        model.fit(X[fold.train], Y[fold.train])
        for prefix, rows in (("", fold.test), ("train_", fold.train)):
            expected = 100 * model.score(X[rows], Y[rows])
            assert row[f"{prefix}Percent_correct"] == pytest.approx(expected)


def test_tables_with_text_and_lists_of_documents_are_resampled():
    table = pd.DataFrame({"n": pd.array(range(200), "Int64"), "kind": np.resize(["u", "v"], 200)})
    made = SamplerNode(SMOTENC("auto")).train_and_execute(FeatureVector(table, Y))
    assert (len(made), set(made.X.kind)) == (2 * sum(Y == 0), {"u", "v"})
    drawn = SamplerNode(RandomOverSampler()).train_and_execute(FeatureVector(table.kind, Y))
    assert_array_equal(drawn.X, table.kind[drawn.row_numbers])


def test_windows_are_resampled_whole():
    windows = sample_windows().annotate(y=np.arange(60) < 10)
    drawn = SamplerNode(RandomUnderSampler()).train_and_execute(windows)
    assert_array_equal(drawn.X, windows.X[drawn.row_numbers])
    assert SamplerNode(SMOTE()).train_and_execute(windows).shape == (100, 4, 128)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([SMOTE(), CV(), SVC()], "Move it after the splitter"),
        ([SMOTE(), StandardScaler(), SEARCH], "Move SMOTE into the nodes of Grid_Search"),
        ([NodeChain([RandomUnderSampler()]), NodeChain([SEARCH])], "Move RandomUnderSampler"),
        ([SMOTE(), NodeChain([SVC(), PSF()])], "Move SMOTE into the nodes of NodeChain"),
        ([SMOTE(), LogisticRegressionCV()], "rows that SMOTE made up"),
        ([SMOTE(), LibSVMClassifierNode(multinomial=True)], "rows that SMOTE made up"),
        ([RandomOverSampler(), HistGradientBoostingClassifier(early_stopping=True)], "made up"),
    ],
)
def test_made_up_rows_are_never_validated_on(nodes, message):
    with pytest.raises(SpecError, match=message):
        NodeChain(nodes).validate()


@pytest.mark.parametrize("classifier", [LogisticRegression(), LibSVMClassifierNode()])
def test_the_sigmoid_learns_the_real_share_of_the_classes(classifier):
    chain = NodeChain([SMOTE(), classifier, PSF()]).fit(X, Y)
    assert chain.predict_proba(X)[:, 1].mean() == pytest.approx(Y.mean(), abs=0.04)


def accuracy(pipeline, X, y):
    assert "smote" in pipeline.named_steps
    return pipeline.score(X, y)


@pytest.mark.parametrize(
    ("model", "grid", "scoring"),
    [
        (SVC(), {"svc__C": [1, 10], "smote__k_neighbors": [2, 4]}, "roc_auc"),
        (SVC(), {"smote": [RandomUnderSampler(random_state=0), "passthrough"]}, accuracy),
        (LogisticRegression(), {"pca__n_components": [2, 4]}, "neg_log_loss"),
        (KNeighborsClassifier(), {"kneighborsclassifier__n_neighbors": [1, 5]}, None),
        (
            RandomForestClassifier(random_state=0),
            {"randomforestclassifier__n_estimators": [2, 4]},
            "f1",
        ),
    ],
)
def test_a_search_of_its_pipeline_gives_scikit_learns_scores(model, grid, scoring):
    pipeline = make_pipeline(StandardScaler(), SMOTE(random_state=0), PCA(), model)
    ours, theirs = (
        kind(pipeline, grid, scoring=scoring, cv=2, return_train_score=True, error_score="raise")
        .fit(X, Y)
        .cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    for name in ("mean_test_score", "mean_train_score"):
        assert_allclose(ours[name], theirs[name], rtol=1e-9)


@pytest.mark.parametrize("scoring", [None, accuracy])
def test_candidates_share_the_resampling(scoring, monkeypatch):
    calls, resample = [], SMOTE.fit_resample
    monkeypatch.setattr(SMOTE, "fit_resample", lambda *given: calls.append(1) or resample(*given))
    pipeline = make_pipeline(SMOTE(random_state=0), SVC())
    GridSearchCV(pipeline, {"svc__C": [1, 2, 3]}, scoring=scoring, cv=2, refit=False).fit(X, Y)
    assert len(calls) == 2
