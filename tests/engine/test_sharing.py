"""Sharing changes the time of a whole search, and nothing else."""

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from flowopt import AdaptiveGreedySearch, BaseNode, GridSearchCV, NodeChain, RowWise
from flowopt.context import shared
from flowopt.engine.cache import Cache

X, y = make_classification(120, 8, n_informative=4, flip_y=0.1, random_state=0)
CALLS = []


@pytest.fixture(autouse=True)
def _forget_calls():
    CALLS.clear()


def fold_scores(search):
    results = search.fit(X, y).cv_results_
    return np.array([results[name] for name in sorted(results) if name.startswith("split")])


def assert_scores_equal(estimator, grid, *, cache_mb=1024, **options):
    ours = fold_scores(GridSearchCV(estimator, grid, cv=3, cache_mb=cache_mb, **options))
    calls = len(CALLS)
    theirs = fold_scores(model_selection.GridSearchCV(estimator, grid, cv=3, **options))
    np.testing.assert_array_equal(ours, theirs)
    return calls


@pytest.mark.parametrize("cache_mb", [1024, 0.2, 0.02])
def test_families_that_follow_each_other_give_equal_scores(cache_mb):
    pipeline = Pipeline([("scale", StandardScaler()), ("reduce", PCA()), ("model", SVC())])
    reduce = {"reduce": [PCA(3), PCA(5, whiten=True), SelectKBest(k=4)]}
    forest = RandomForestClassifier(random_state=0)
    grid = [
        {**reduce, "model__C": [10, 0.1, 1], "model__kernel": ["rbf", "linear"]},
        {**reduce, "model": [KNeighborsClassifier()], "model__n_neighbors": [9, 2]},
        {"model": [forest], "model__n_estimators": [4, 2]},
        {**reduce, "model": [LogisticRegression(), RidgeClassifier()]},
    ]
    assert_scores_equal(
        pipeline, grid, cache_mb=cache_mb, scoring="roc_auc", return_train_score=True
    )


def counted_scores(X, y):
    CALLS.append(len(X))
    return f_classif(X, y)


def counted_identity(X):
    CALLS.append(len(X))
    return X


def test_features_are_scored_once_per_fold():
    pipeline = make_pipeline(SelectKBest(counted_scores), SVC())
    assert assert_scores_equal(pipeline, {"selectkbest__k": [2, 4, 6]}, refit=False) == 3


def test_a_row_wise_step_runs_once():
    pipeline = make_pipeline(RowWise(counted_identity), SVC())
    assert assert_scores_equal(pipeline, {"svc__C": [1, 2]}, refit=False) == 1


def test_a_branch_of_a_union_runs_once_on_each_part_of_a_fold():
    union = make_union(FunctionTransformer(counted_identity), PCA())
    grid = {"featureunion__pca__n_components": [1, 2, 3]}
    assert assert_scores_equal(make_pipeline(union, SVC()), grid, refit=False) == 3 * 2


def test_a_scorer_that_takes_the_estimator_gets_a_pipeline_of_shared_steps():
    def sparse_accuracy(pipeline, X, y):
        assert pipeline["spare"] == "passthrough"
        return pipeline.score(X, y) - 0.01 * pipeline["inner"]["svc"].n_support_.sum()

    steps = [("select", SelectKBest(counted_scores, k=4)), ("spare", "passthrough")]
    pipeline = Pipeline([*steps, ("inner", make_pipeline(StandardScaler(), SVC()))])
    options = {"scoring": sparse_accuracy, "refit": False, "return_train_score": True}
    assert (
        assert_scores_equal(pipeline, {"inner__svc__C": [1, 2, 3]}, error_score="raise", **options)
        == 3
    )


class Centre(BaseNode):
    scale: float = 1.0

    def _train(self, data):
        self.mean_ = shared("mean", lambda: counted_identity(data.X).mean(axis=0))

    def _execute(self, data):
        return data.replace(X=(data.X - self.mean_) * self.scale)


def test_a_node_shares_its_work_as_a_step_of_a_pipeline():
    pipeline = make_pipeline(Centre(), SVC(gamma=0.1))
    assert assert_scores_equal(pipeline, {"centre__scale": [1.0, 2.0, 3.0]}, refit=False) == 3


def test_nodes_inside_a_step_do_not_take_each_others_work():
    union = make_union(Centre(), make_pipeline(FunctionTransformer(np.exp), Centre()))
    pipeline = make_pipeline(union, SVC(kernel="poly"))
    assert_scores_equal(pipeline, {"svc__C": [1, 2]}, scoring="roc_auc")


class RandomShift(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.shift_ = 100.0 * len(CALLS)
        CALLS.append(self.shift_)
        return self

    def transform(self, X):
        return X + self.shift_


def test_work_on_a_forgotten_stage_is_not_used_with_its_replacement(monkeypatch):
    def keep_all_but_stages(cache, key, value, seconds=0.0, put=Cache.put):
        if not (isinstance(value, tuple) and hasattr(value[0], "fitted")):
            put(cache, key, value, seconds)

    monkeypatch.setattr(Cache, "put", keep_all_but_stages)
    pipeline = make_pipeline(RandomShift(), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": list(range(1, 40, 2))}
    search = AdaptiveGreedySearch(pipeline, grid, cv=3, n_jobs=1, enable_pruning=False).fit(X, y)
    assert len(CALLS) > 3 + 1
    for trial in search.history:
        plain = pipeline.set_params(**trial["params"])
        folds = model_selection.StratifiedKFold(3, shuffle=True, random_state=42)
        scores = model_selection.cross_val_score(plain, X, y, cv=folds)
        assert trial["score"] == pytest.approx(scores.mean())


def test_a_fit_that_does_not_converge_still_warns():
    with pytest.warns(ConvergenceWarning):
        GridSearchCV(LogisticRegression(max_iter=1), {"C": [1, 2]}, refit=False).fit(X, y)


def test_a_chain_with_text_labels_and_single_precision_is_served_alike():
    spec = """
    - node: Grid_Search
      parameters:
        optimization: {ranges: {~~C~~: %s}}
        evaluation: {metric: AUC, ir_class: b}
        nodes:
          - node: LibSVM_Classifier
            parameters: {complexity: ~~C~~, kernel_type: RBF, class_labels: [b, a]}
    """

    def objectives(values):
        chain = NodeChain.from_yaml(spec % values).fit(X.astype("f4"), np.array(["a", "b"])[y])
        return [trial.objective for trial in chain.search_records()[0].trials]

    assert objectives([0.1, 1, 10, 100]) == [objectives([C])[0] for C in (0.1, 1, 10, 100)]
