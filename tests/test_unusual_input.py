"""Data and specs in forms that people bring, beside the clean form that they must equal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from flowopt import FeatureVector, NodeChain, PredictionVector, TimeSeries
from flowopt.chain.operation import Operation
from flowopt.data import Markers, Recordings, concatenate
from flowopt.errors import InputError, SpecError
from flowopt.io.epochs import read_epochs
from flowopt.spec import collect_advice
from flowopt.testing import sample_features, sample_windows
from flowopt_nodes import (
    GaussianFeatureNormalizationNode,
    GridSearchNode,
    ParameterOptimizationBase,
    PerformanceSinkNode,
)

DATA = sample_features()
X, Y, ONES = DATA.X, DATA.y, np.ones(len(DATA))
GROUPS = np.arange(len(DATA)) % 6
SEARCH = "- node: Grid_Search\n  parameters:\n    nodes: [{node: SVC, parameters: {C: ~~C~~}}]\n"
RANGES = "    optimization: {ranges: {~~C~~: [1]}}\n"
WINDOW = {"markername": "m", "startoffsetms": 0, "endoffsetms": 50}
SOURCE = ("EEG_Source", {"window_defs": {"a": {"classname": "A", **WINDOW}}})


def chain(*nodes, **options):
    pairs = [(node, {}) if isinstance(node, str) else node for node in nodes]
    return NodeChain([{"node": name, "parameters": values} for name, values in pairs], **options)


def scores(*arguments, nodes=("G_FN", "SVC"), **annotations):
    table = chain(("CV_Splitter", {"splits": 3}), *nodes).evaluate(*arguments, **annotations)
    return table["AUC"].tolist()


def recording(channels=2):
    return Recordings([np.ones((channels, 100))], [Markers(["m"], [10])], sfreq=100)


def test_columns_and_objects_equal_plain_arrays():
    codes, weights = (Y == "Target") * 1, 1.0 + GROUPS
    expected = scores(X, codes, groups=GROUPS, sample_weight=weights)
    for form in (pd.DataFrame, lambda values: values.astype(object)):
        table = pd.DataFrame(X).astype(object)
        assert (
            scores(table, form(codes), groups=form(GROUPS), sample_weight=form(weights)) == expected
        )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sample_weight": np.r_[1, -30, ONES[2:]]}, "row 1 has -30"),
        ({"sample_weight": np.r_[np.nan, ONES[1:]]}, "row 0 has nan"),
        ({"sample_weight": Y}, "weights must be numbers"),
        ({"groups": np.c_[GROUPS, GROUPS]}, "one value per sample"),
        ({"y": X[:, 0]}, "Use a regressor"),
        ({"nodes": ["Ridge"]}, "needs numbers as its targets"),
        ({"nodes": ["Ridge"], "y": np.r_[np.nan, ONES[1:]]}, "for 1 of 60 samples"),
    ],
)
def test_wrong_annotations_are_named(given, message):
    with pytest.raises(InputError, match=message):
        scores(X, **{"y": Y, **given})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1, 2], *[[1]] * 59], "one shape"),
        ({"a": ONES}, "must be an array"),
        (X[:, :0], "nothing to learn"),
        (X[:, 0], "samples x features"),
        (X + 1j, "complex"),
        (Y[:, None], "must hold numbers"),
    ],
)
def test_a_wrong_table_is_named(table, message):
    with pytest.raises(InputError, match=message):
        chain("2SVM").fit(table, Y)


@pytest.mark.parametrize("times", [{"start_ms": ONES}, {"start_ms": ONES, "end_ms": 0 * ONES}])
def test_times_that_cannot_tell_overlap_do_not_turn_the_guard_off(times):
    with pytest.raises(InputError, match="end_ms"):
        scores(DATA.annotate(**times))


@pytest.mark.parametrize("name", ["subject", "Subjects", "patient_id"])
def test_the_persons_of_an_archive_are_its_groups(tmp_path, name):
    np.savez(tmp_path / "a.npz", X=X, y=Y, **{name: GROUPS})
    assert read_epochs(tmp_path / "a.npz").groups.tolist() == GROUPS.tolist()


@pytest.mark.parametrize("metric", ["AUC", "roc_auc"])
@pytest.mark.parametrize("ir_class", ["Standard", "Target"])
def test_auc_tells_tiny_probabilities_apart_for_either_class(metric, ir_class):
    wide = np.tile(X, 30)
    expected = roc_auc_score(Y, GaussianNB().fit(wide, Y).predict_proba(wide)[:, 1])
    output = chain("GaussianNB").fit(wide, Y).transform(FeatureVector(wide, Y))
    assert PerformanceSinkNode(ir_class).metric(metric, output) == pytest.approx(expected)


def test_auc_does_not_depend_on_the_decision_boundary():
    output = PredictionVector([2, 3], [0, 1], predicted=[1, 1], classes=[0, 1])
    assert PerformanceSinkNode(decision_boundary=0.5).metric("AUC", output) == 1


def test_classes_names_may_list_rest():
    y, labels = np.r_[["Other"] * 9, Y[9:]], ["REST", "Target"]
    classifier = ("2SVM", {"class_labels": labels})
    sink = ("Classification_Performance_Sink", {"classes_names": labels})
    assert scores(X, y, nodes=[classifier, sink]) == scores(X, y, nodes=[classifier])


def test_score_matches_labels_however_they_are_typed():
    codes = (Y == "Target") * 1
    model = chain("2SVM").fit(X, codes)
    assert model.score(X, codes.astype(str)) == model.score(X, codes)
    with pytest.raises(InputError, match="needs labels"):
        model.score(X)


def test_retraining_on_a_weight_of_zero_changes_nothing():
    node = GaussianFeatureNormalizationNode(retrain=True).fit(X)
    node.partial_fit(FeatureVector(X[:1], weights=[0]))
    np.testing.assert_allclose(node.centre_, X.mean(axis=0))


def test_refused_data_waits_for_no_label():
    model = chain(("2SVM", {"retrain": True}), buffering=True).fit(X, Y)
    with pytest.raises(InputError, match="missing"):
        model.predict(np.full((1, 8), np.nan))
    with pytest.raises(InputError, match="0 samples wait"):
        model.present_label("Target")


def test_a_refused_label_can_be_given_again_and_the_training_array_be_reused():
    classifier = ("2SVM", {"retrain": True, "class_labels": ["Standard", "Target"]})
    reused = X[:-1].copy()
    model = chain(classifier, buffering=True).fit(reused, Y[:-1])
    reused[:] = 0
    model.predict(X[-1:])
    with pytest.raises(InputError, match="'Targt'"):
        model.present_label("Targt")
    model.present_label(Y[-1])
    expected = chain(classifier).fit(X, Y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected)


def test_a_search_for_a_two_class_metric_sets_ir_class_against_the_rest():
    def best(**evaluation):
        search = GridSearchNode([SVC(C="~~C~~")], {"ranges": {"~~C~~": [1]}}, evaluation=evaluation)
        return search.fit(X, np.r_[["Other"] * 15, Y[15:]]).best_score_

    binary = PerformanceSinkNode("Target", evaluation_type="binary")
    for metric in ("AUC", "F_measure"):
        expected = best(metric=metric, performance_sink_node=binary)
        assert best(metric=metric, ir_class="Target") == expected > 0.5
    with pytest.raises(ValueError, match="neg_log_loss needs probabilities"):
        best(metric="neg_log_loss")


def test_a_trained_chain_can_be_given_other_nodes():
    windows, other = sample_windows(), chain("TDF", "SVC")
    model = chain("G_FN", "SVC").fit(X, Y).set_params(nodes=other.nodes).fit(windows)
    assert model.predict(windows).tolist() == other.fit(windows).predict(windows).tolist()


def test_the_best_entry_has_the_values_as_they_were_given():
    class OwnSearch(ParameterOptimizationBase):
        def get_best_parametrization(self):
            points = self.search_grid({"~~W~~": [{"Target": 1e-6}, {"Target": 1}]})
            objectives = self.evaluate_parametrizations(points)
            return self.get_best_dict_entry(
                dict(zip(map(self.p2key, points), objectives, strict=True))
            )

    search = OwnSearch([SVC(class_weight="~~W~~")]).fit(DATA)
    assert search.best_params_ == search.record_.best.params == {"~~W~~": {"Target": 1}}


def test_a_windower_file_is_checked_by_itself():
    text = "window_defs:\n  a: {classname: A, markername: m, startoffsetms: 0, endoffsetms: 9}"
    assert [node.name for node in NodeChain.from_yaml(text).nodes] == ["EEG_Source"]
    with pytest.raises(SpecError, match=r":2: .*endoffsetms must be after the start"):
        NodeChain.from_yaml(text.replace("9", "-9"))


def test_joined_batches_keep_only_what_all_have():
    assert concatenate([DATA.annotate(weights=ONES), DATA]).weights is None


@pytest.mark.parametrize("method", ["get_sensor_ranking", "get_previous_transformations"])
def test_an_untrained_chain_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(chain("G_FN", "2SVM"), method)()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: chain(SOURCE, "TDF").fit(recording(), ["B"]), "Do not pass y"),
        (lambda: chain(SOURCE).fit(recording()).transform(recording(3)), "had 2 channels"),
        (lambda: chain(SOURCE).fit(recording()).transform(np.ones((2, 6))), "given FeatureVector"),
        (lambda: chain(SOURCE, buffering=True).fit_transform(recording()), "whole recordings"),
        (lambda: chain("SVC").fit(recording()), "Put EEG_Source before it"),
    ],
)
def test_recordings_that_do_not_fit(use, message):
    with pytest.raises((InputError, SpecError), match=message):
        use()


def test_a_channel_name_that_occurs_twice_is_not_matched():
    windows = sample_windows()
    model = chain("TDF").fit(TimeSeries(windows.X, channel_names=list("aabc")))
    with pytest.raises(InputError, match="more than one channel called a"):
        model.transform(TimeSeries(windows.X, channel_names=list("baac")))


@pytest.mark.parametrize(
    "candidates",
    [
        'ranges: eval({"~~C~~": [1, ${__TOP__}]})',
        'grid: eval([{"~~C~~": c} for c in [1, $__TOP__]])',
    ],
)
def test_all_candidates_may_come_from_one_expression(candidates):
    model = NodeChain.from_yaml(SEARCH + f"    optimization: {{{candidates}}}", {"TOP": 3})
    trials = model.fit(DATA).nodes_[0].record_.trials
    assert [trial.params["~~C~~"] for trial in trials] == [1, 3]


def test_an_expression_of_outer_and_inner_variables_is_saved(tmp_path):
    spec = SEARCH.replace("~~C~~", "eval(~~C~~ * ${__F__})") + RANGES
    NodeChain.from_yaml(spec, {"F": 3}).fit(DATA).save(tmp_path / "model")
    assert NodeChain.load(tmp_path / "model").fit(DATA).nodes_[0].nodes_[0].estimator_.C == 3


def test_numpy_integers_may_be_negative_exponents():
    search = GridSearchNode([SVC(C="eval(10**~~C~~)")], {"ranges": {"~~C~~": np.arange(-2, -1)}})
    assert search.fit(DATA).nodes_[0].estimator_.C == 0.01


def test_whole_floats_become_integers_only_where_floats_are_refused():
    splitter, points, forest = NodeChain.from_yaml("""
    - {node: CV_Splitter, parameters: {splits: eval(10/2)}}
    - {node: TDF, parameters: {datapoints: eval(linspace(0, 4, 2))}}
    - {node: RandomForestClassifier, parameters: {n_estimators: 1e2, max_features: 1.0}}
    """).nodes
    trees, share = forest.estimator.n_estimators, forest.estimator.max_features
    assert repr([splitter.splits, points.datapoints, trees, share]) == "[5, [0, 4], 100, 1.0]"


@pytest.mark.parametrize("rule", ["__C__ > 1", "${__C__} > 1", "$__C__ > 1", "eval(__C__ > 1)"])
def test_a_constraint_takes_variables_as_a_chain_does(rule):
    operation = Operation.read(f"""
    parameter_ranges: {{__C__: [1, 2]}}
    constraints: ["{rule}"]
    node_chain: [{{node: SVC, parameters: {{C: $__C__}}}}]
    """)
    assert operation.settings == [{"__C__": 2}]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SEARCH + RANGES + "    metric: AUC", ":5: .*metric belongs in the section evaluation"),
        (SEARCH + "    ranges: {~~C~~: [1]}", "under optimization"),
        (SEARCH.replace("}}]", "}}, {node: PerformanceSink}]") + RANGES, "performance_sink_node"),
        ("parameter_ranges: {C: [1]}\nnode_chain: [{node: SVC}]", "write __C__"),
    ],
)
def test_a_misplaced_part_is_shown_its_place(spec, message):
    with pytest.raises(SpecError, match=message):
        NodeChain.from_yaml(spec)


@pytest.mark.parametrize(
    ("spec", "remark"),
    [
        (SEARCH + "    optimization: {ranges: {~~C~~: [1]}, grid: []}", "grid has no effect"),
        (
            SEARCH + RANGES + "    validation_set: {splits: 3, split_node: CV_Splitter}",
            "splits has no effect",
        ),
        (2 * (SEARCH + RANGES), "Two optimizers choose ~~C~~"),
        ("- {node: SVC, parameters: {C: eval(round(2.5))}}", "Python 2"),
    ],
)
def test_check_points_out(spec, remark):
    with collect_advice() as remarks:
        NodeChain.from_yaml(spec)
    assert remark in " ".join(remarks)
