import json
import math

import numpy as np
import pytest
from samples import Constant, Spy
from sklearn.base import clone, is_regressor
from sklearn.datasets import load_diabetes, load_iris
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from flowopt import FeatureVector, InputError, NodeChain, SearchError, SpecError
from flowopt.spec import parse_yaml
from flowopt.testing import sample_features
from flowopt_nodes import (
    CrossValidationSplitterNode,
    GridSearchNode,
    ParameterOptimizationBase,
    PatternSearchNode,
)

ZEROS = np.zeros((10, 1)), np.zeros(10)
ERROR = {"metric": "neg_mean_absolute_error"}


def grid(nodes, ranges, **more):
    more.setdefault("validation_set", {"splits": 3})
    return GridSearchNode(nodes=nodes, optimization={"ranges": ranges}, **more)


def test_scores_equal_a_plain_cross_validation_on_the_splitters_folds():
    data = sample_features()
    ranges = {"~~K~~": [2, 6], "~~C~~": [0.1, 10]}
    node = grid([SelectKBest(k="~~K~~"), SVC(C="~~C~~")], ranges).fit(data)
    folds = [(f.train, f.test) for f in CrossValidationSplitterNode(splits=3).split(data, 0)]
    for trial in node.record_.trials:
        plain = make_pipeline(SelectKBest(k=trial.params["~~K~~"]), SVC(C=trial.params["~~C~~"]))
        scores = cross_val_score(plain, data.X, data.y, cv=folds, scoring="balanced_accuracy")
        assert trial.objective == pytest.approx(scores.mean(), abs=1e-12)
    best = node.best_params_
    refit = make_pipeline(SelectKBest(k=best["~~K~~"]), SVC(C=best["~~C~~"])).fit(data.X, data.y)
    np.testing.assert_array_equal(node.decision_function(data.X), refit.decision_function(data.X))
    assert type(node._get_flow().nodes_[1].estimator_) is SVC


def test_a_shared_step_is_fitted_once_per_fold():
    Spy.fits.clear()
    ranges = {"~~TAG~~": ["a", "b"], "~~C~~": [0.1, 1, 10]}
    grid([Spy(tag="~~TAG~~"), SVC(C="~~C~~")], ranges).fit(sample_features())
    assert len(Spy.fits) == 2 * 3 + 1


def test_ties_go_to_the_smallest_values():
    ranges = {"~~A~~": [1, -1], "~~U~~": ["b", "a"]}
    node = grid([Constant(a="~~A~~", unused="~~U~~")], ranges, evaluation=ERROR).fit(*ZEROS)
    assert node.best_params_ == {"~~A~~": -1, "~~U~~": "a"}


def test_a_failing_candidate_is_recorded_and_the_search_goes_on():
    node = grid([SVC(C="~~C~~")], {"~~C~~": [1, 10, -1]}).fit(sample_features())
    assert [trial.status for trial in node.record_.trials] == ["complete", "complete", "failed"]
    assert "'C' parameter of SVC" in node.record_.trials[2].error


def test_no_finite_score_is_an_error_with_the_causes():
    node = grid([Constant(a="~~A~~")], {"~~A~~": ["x", "y"]}, evaluation=ERROR)
    with pytest.raises(SearchError, match=r"(?s)None of the 2 candidates.*2 x TypeError"):
        node.fit(*ZEROS)


def test_a_metric_that_a_fold_cannot_have_is_an_error_before_any_fit():
    Spy.fits.clear()
    data = sample_features()
    node = grid([Spy(), SVC(C="~~C~~")], {"~~C~~": [1]})
    with pytest.raises(InputError, match="Balanced_accuracy"):
        node.fit(data.X, data.y, groups=data.y)
    assert Spy.fits == []


def test_a_loss_is_minimized_and_its_spread_counts_against_it():
    X, y = np.zeros((4, 1)), np.array([0.0, 0.0, 4.0, 4.0])
    node = grid(
        [Constant(a="~~A~~")],
        {"~~A~~": [0, 2, 9]},
        validation_set={
            "split_node": {"node": "CV_Splitter", "parameters": {"splits": 2, "random": False}}
        },
        evaluation={"metric": "Mean_absolute_error", "std_weight": 1},
    ).fit(X, y)
    assert [trial.objective for trial in node.record_.trials] == [-4, -2, -9]


def test_regression_and_several_classes_need_no_settings():
    X, y = load_diabetes(return_X_y=True)
    node = grid([Ridge(alpha="~~A~~")], {"~~A~~": [0.1, 1000]}).fit(X, y)
    assert is_regressor(node)
    assert (node.record_.metric, node.best_params_) == ("R2", {"~~A~~": 0.1})
    X, y = load_iris(return_X_y=True)
    node = grid([SVC(C="~~C~~")], {"~~C~~": [0.01, 10]}).fit(X, y)
    assert node.best_params_ == {"~~C~~": 10}
    assert node.score(X, y) > 0.95


NESTED = """
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~A~~: [1, 3, 7]}}
    validation_set: {splits: 2}
    evaluation: {metric: Mean_absolute_error}
    nodes:
      - node: Pattern_Search
        parameters:
          variables: [~~B~~]
          optimization: {start: [-3.5], min_bound: [-4], max_bound: [-2], stop_step_size: 0.1}
          validation_set: {splits: 2}
          evaluation: {metric: Mean_absolute_error}
          nodes:
            - node: samples.Constant
              parameters: {a: eval(~~A~~ + ~~B~~)}
"""


def test_optimizers_nest_and_each_replaces_its_own_variables():
    chain = NodeChain.from_yaml(NESTED).fit(*ZEROS)
    chosen = chain.result_columns()
    assert (chosen["~~A~~"], chosen["~~B~~"]) == (3, -3.0)
    assert chain.predict(ZEROS[0][:1]) == [0]


def test_an_optimizer_works_on_the_output_of_another():
    first = grid([SVC(C="~~C~~")], {"~~C~~": [0.5, 1]})
    second = grid([LogisticRegression(C="~~L~~")], {"~~L~~": [1, 10]})
    data = sample_features()
    chain = clone(NodeChain([first, second])).fit(data)
    assert chain.best_params_.keys() == {"~~C~~", "~~L~~"}
    columns = chain.result_columns()
    values = [columns["~~Pon_value~~"], columns["~~Pon_value~~ (2)"]]
    assert values == [node.best_score_ for node in chain.nodes_]
    assert chain.nodes_[1].nodes_[0].estimator_.n_features_in_ == 1
    assert chain.score(data) > 0.8


class Bisection(ParameterOptimizationBase):
    def get_best_parametrization(self):
        low, high = self.optimization["interval"]
        seen = {}
        for _ in range(12):
            thirds = [{"~~A~~": low + (high - low) * share} for share in (1 / 3, 2 / 3)]
            left, right = self.evaluate_parametrizations(thirds)
            seen |= dict(zip(map(self.p2key, thirds), (left, right), strict=True))
            low, high = (thirds[0]["~~A~~"], high) if left < right else (low, thirds[1]["~~A~~"])
        return self.get_best_dict_entry(seen)


@pytest.mark.parametrize("variables", [None, ["~~A~~"]])
def test_a_users_subclass_needs_one_method(variables):
    node = Bisection(
        nodes=[Constant(a="~~A~~", b="~~B~~")],
        variables=variables,
        optimization={"interval": [0, 5]},
        nominal_ranges={"~~B~~": [10, -2]},
        evaluation=ERROR,
    ).fit(*ZEROS)
    assert node.best_params_ == {"~~A~~": pytest.approx(2, abs=0.02), "~~B~~": -2}
    assert node.result_columns()["~~Pon_Iterations~~"] == 48


def pattern(subflow, **options):
    variables = ["~~A~~", "~~B~~"]
    return PatternSearchNode([subflow], options, {"splits": 2}, ERROR, variables=variables)


def test_pattern_search_ends_on_a_plateau_by_shrinking_its_step():
    node = pattern(Constant(unused=["~~A~~", "~~B~~"]), stop_step_size=0.1).fit(*ZEROS)
    assert [step["step_size"] for step in node.steps_] == [1, 1, 0.5, 0.25, 0.125]
    assert {tuple(step["centre"]) for step in node.steps_} == {(1, 1)}


def test_pattern_search_counts_each_point_once_and_stops_at_max_iter():
    subflow = Constant(a="~~A~~", b="~~B~~")
    node = pattern(subflow, start=[0.3, 0.3], start_step_size=0.1, max_iter=15).fit(*ZEROS)
    points = [tuple(np.round(list(t.params.values()), 9)) for t in node.record_.trials]
    assert len(points) == len(set(points)) == 15


def test_pattern_search_rejects_a_start_outside_its_bounds():
    with pytest.raises(SpecError, match="start must be strictly between"):
        pattern(Constant(a="~~A~~", b="~~B~~"), max_bound={"~~B~~": 1}).validate()


def test_the_documented_helpers():
    node = pattern(Constant(a="~~A~~", b="~~B~~"))
    assert node.get_vector({"~~B~~": 2, "~~A~~": 1}).tolist() == [1, 2]
    assert node.v2d((3, 4)) == {"~~A~~": 3, "~~B~~": 4}
    assert node.p2key({"b": [1], "a": 2}) == (("a", 2), ("b", (1,)))
    assert node.search_grid({"a": [1, 2], "b": "eval([3])"}) == [{"a": 1, "b": 3}, {"a": 2, "b": 3}]
    assert node.get_best_dict_entry({(("a", 1),): math.nan, (("a", 2),): -5.0}) == ({"a": 2}, -5)
    assert node.get_output_type("FeatureVector") == "PredictionVector"
    assert node.get_output_type("FeatureVector", as_string=False).__name__ == "PredictionVector"
    [entry] = parse_yaml(NESTED)
    assert GridSearchNode.node_from_yaml(entry).optimization == {"ranges": {"~~A~~": [1, 3, 7]}}
    with pytest.raises(SpecError, match="'nodes' is required"):
        GridSearchNode.check_parameters({"optimization": {}})


def test_debug_prints_each_candidate(capsys):
    grid([Constant(a="~~A~~")], {"~~A~~": [1, 2]}, evaluation=ERROR, debug=True).fit(*ZEROS)
    assert capsys.readouterr().err.splitlines()[1].endswith("{'~~A~~': 2}: -2")


ONLINE = """
- node: Grid_Search
  parameters:
    buffering: true
    store: true
    optimization: {ranges: {~~K~~: [1]}}
    validation_set: {splits: 2}
    nodes:
      - node: Grid_Search
        parameters:
          optimization: {ranges: {~~C~~: [0.1, 1]}}
          validation_set: {splits: 2}
          validation_parameter_settings: {~~ONLINE~~: false}
          final_training_parameter_settings: {~~ONLINE~~: true}
          nodes:
            - node: LibSVM_Classifier
              parameters: {complexity: eval(~~K~~ * ~~C~~), retrain: ~~ONLINE~~, store: true}
"""


def test_presented_labels_reach_a_classifier_inside_nested_optimizers():
    data, later = sample_features(), sample_features(3, seed=1)
    chain = NodeChain.from_yaml(ONLINE).fit(data)
    assert chain.is_retrainable()
    chain.predict(later.X)
    chain.present_label([later.y[0], "null", later.y[2]])
    C = chain.result_columns()["~~C~~"]
    seen = FeatureVector(np.r_[data.X, later.X[[0, 2]]], np.r_[data.y, later.y[[0, 2]]])
    refit = NodeChain([{"node": "LibSVM_Classifier", "parameters": {"complexity": C}}]).fit(seen)
    np.testing.assert_allclose(chain.decision_function(data.X), refit.decision_function(data.X))
    with pytest.raises(InputError, match="samples wait"):
        NodeChain.from_yaml(ONLINE).fit(data).present_label("Target")


def test_stored_state_is_readable_through_nested_optimizers(tmp_path):
    NodeChain.from_yaml(ONLINE).fit(sample_features()).store_state(tmp_path, 0)
    states = {path.name: json.loads(path.read_text()) for path in tmp_path.rglob("*.*")}
    assert states["Grid_Search_sp0.json"]["best_parameters"] == {"~~K~~": 1}
    assert np.shape(states["LibSVM_Classifier_sp0.json"]["coef"]) == (1, 8)
