"""Branches and gates, against pySPACE's results and against scikit-learn's own unions."""

import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shared_files import SHARED, needs_shared
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from flowopt import BaseNode, FeatureVector, NodeChain, PredictionVector, TimeSeries
from flowopt.chain.evaluation import Variant, evaluate
from flowopt.data import Dataset
from flowopt.data.votes import Votes
from flowopt.errors import InputError, SpecError
from flowopt.node.registry import node_classes
from flowopt.testing import sample_features, sample_windows
from flowopt_nodes import CrossValidationSplitterNode, LabelVotingGatingNode, ProbVotingGatingNode


def node(name, **parameters):
    return {"node": name, "parameters": parameters}


def layer(*branches, **parameters):
    return node("Same_Input_Layer", nodes=list(branches), **parameters)


def search(nodes, ranges, **options):
    return node(
        "Grid_Search",
        nodes=nodes,
        optimization={"ranges": ranges, **options},
        validation_set={"splits": 3},
        evaluation={"metric": "AUC"},
    )


def fold_scores(chain):
    [record] = chain.search_records()
    return [[trial.outcomes[fold].score for fold in range(3)] for trial in record.trials]


class Counting(BaseNode):
    """Multiplies the data, and counts how often it is trained."""

    factor: float = 1.0

    calls = Counter()  # noqa: RUF012

    def _train(self, data):
        self.calls[self.factor] += 1

    def _execute(self, data):
        return data.replace(X=data.X * self.factor)


class CountingRowWise(BaseNode):
    factor: float = 1.0

    row_wise = True

    def _execute(self, data):
        Counting.calls["row-wise", self.factor] += 1
        return data.replace(X=data.X * self.factor)


class Overwriting(BaseNode):
    def _train(self, data):
        pass

    def _execute(self, data):
        data.X[:, 0] = 0
        return data


GATE = node("Voting_Gating_Function")
UNION = layer(
    node("SelectKBest", k="~~K~~"), [node("StandardScaler"), node("PCA", n_components="~~N~~")]
)
RANGES = {"~~K~~": [1, 3], "~~N~~": [2, 4]}


@needs_shared
@pytest.mark.parametrize(("name", "needed"), [("filter_bank", "Devariancing"), ("voting", "LDA")])
def test_results_equal_those_of_pyspace(name, needed):
    folder = SHARED / "pyspace/more_cases" / name
    given, wanted = np.load(folder / "input.npz"), np.load(folder / "expected.npz")
    case = json.loads((folder / "expected.json").read_text())
    windows = TimeSeries(
        given["X"], given["y"], sfreq=float(given["sfreq"]), channel_names=given["channel_names"]
    )
    if needed not in node_classes():
        pytest.skip(f"{needed} is not installed")
    chain = NodeChain.from_yaml(folder / "spec.yaml")
    output = chain.fit(windows).transform(windows)
    assert_allclose(output.X, wanted["X"], atol=case["tolerance"])
    if name == "voting":
        assert_array_equal(output.predicted, wanted["predicted"])
    else:
        assert (output.channel_names, output.sfreq) == (case["channel_names"], case["sfreq"])


def test_features_are_joined_as_by_a_feature_union_and_exported_as_one(tmp_path):
    data = sample_features()
    X = pd.DataFrame(data.X, columns=list("abcdefgh"))
    branches = [SelectKBest(k=2), node("Flow_Node", nodes=[StandardScaler(), PCA(3)]), node("Noop")]
    chain = NodeChain([layer(*branches), LogisticRegression()]).fit(X, data.y)
    union = make_union(SelectKBest(k=2), make_pipeline(StandardScaler(), PCA(3)), "passthrough")
    wanted = make_pipeline(union, LogisticRegression()).fit(X, data.y).decision_function(X)
    assert_allclose(chain.decision_function(X), wanted)
    names = chain.nodes_[1].estimator_.feature_names_in_.tolist()
    assert names[2:7] == ["1_0", "1_1", "1_2", "2_a", "2_b"]
    exported = chain.to_sklearn()
    assert b"flowopt" not in pickle.dumps(exported)
    assert_allclose(exported.decision_function(X), wanted)
    chain.save(tmp_path / "model")
    assert_allclose(NodeChain.load(tmp_path / "model").decision_function(X), wanted)


def test_sparse_features_stay_sparse():
    texts = ["red apple", "green pear", "red cherry", "green lime"]
    words, letters = node("CountVectorizer"), node("CountVectorizer", analyzer="char")
    assert NodeChain([layer(words, letters)]).fit_transform(texts).tocsr().shape == (4, 6 + 14)


def test_windows_are_joined_along_their_channels():
    data, bands = sample_windows(6), [[4, 8], [8, None]]
    output = NodeChain([node("Filter_Bank", bands=bands)]).fit(data).transform(data)
    assert output.channel_names[3:5] == ["4-8Hz_Pz", "8-infHz_C3"]
    assert output.sfreq == 128
    high = NodeChain([node("Butterworth_Filter", pass_band=bands[1])]).fit_transform(data)
    assert_array_equal(output.X[:, 4:], high.X)


def test_a_branch_is_fitted_once_per_fold_whatever_the_others_are():
    Counting.calls.clear()
    branches = layer(Counting("~~A~~"), [CountingRowWise(7), Counting("~~B~~")])
    ranges = {"~~A~~": [1, 2, 3], "~~B~~": [4, 5]}
    chain = NodeChain([search([branches, node("GaussianNB")], ranges)]).fit(sample_features())
    refits = dict.fromkeys(chain.best_params_.values(), 1)
    assert Counting.calls.pop(("row-wise", 7)) == 1 + 1
    assert Counting.calls == {factor: 3 + refits.get(factor, 0) for factor in range(1, 6)}


def test_families_serve_the_steps_of_a_branch():
    voters = layer(node("KNeighborsClassifier", n_neighbors="~~K~~"), node("GaussianNB"))
    chain = NodeChain([search([voters, GATE], {"~~K~~": [1, 3, 5]})]).fit(sample_features())
    row = chain.nodes_[0].sharing_.set_index("estimator").loc["KNeighborsClassifier"]
    assert (row.fits, row.not_shared) == (9, 0)


@pytest.mark.parametrize(
    "nodes",
    [
        [UNION, node("SVC")],
        [node("StandardScaler"), layer(UNION, Overwriting(), node("Noop")), node("SVC")],
        [
            node("SelectKBest", k="~~K~~"),
            layer([node("SVC", C="~~N~~"), node("PSF")], [node("SMOTE"), node("GaussianNB")]),
            GATE,
        ],
    ],
    ids=["features", "nested, with a step that writes", "votes"],
)
def test_sharing_changes_no_score(nodes):
    data = sample_features()
    shared, plain = (
        fold_scores(NodeChain([search(nodes, RANGES, share=share)]).fit(data))
        for share in (True, False)
    )
    assert shared == plain


def test_the_engine_trains_a_branch_as_a_chain_does():
    """PSF learns from out-of-fold scores, for which the steps before the layer run again."""
    voters = layer([node("SVC"), node("PSF")], [node("SMOTE"), node("GaussianNB")])
    nodes, data = [node("SelectKBest", k=3), voters, GATE], sample_features()
    split = NodeChain([node("TrainTestSplitter", train_ratio=0.5), *nodes])
    [result] = evaluate([Variant({}, split.planned_nodes())], Dataset("", data), [0])
    [fold] = result.folding.folds
    alone = NodeChain(nodes).fit(data[fold.train]).transform(data[fold.test])
    assert_allclose(result.splits[0, 1].predictions.X, alone.X)


def test_workers_and_the_journal_give_the_same_scores(tmp_path):
    data, nodes = sample_features(), [UNION, node("SVC")]
    wanted = fold_scores(NodeChain([search(nodes, RANGES)]).fit(data))
    on_workers = NodeChain([search(nodes, RANGES, fit_timeout=60)], journal=tmp_path / "journal")
    assert fold_scores(on_workers.fit(data)) == wanted
    resumed = NodeChain([search(nodes, RANGES)], journal=tmp_path / "journal").fit(data)
    assert fold_scores(resumed) == wanted
    assert resumed.nodes_[0].sharing_.set_index("estimator").fits.get("SVC", 0) < 12


def test_auto_ranges_reach_into_branches():
    tuned = search([layer([node("KNeighborsClassifier")], node("GaussianNB")), GATE], "auto")
    assert "~~n_neighbors~~" in NodeChain([tuned]).fit(sample_features()).best_params_


def member(scores, classes=("a", "b"), *, is_probability=False):
    scores, classes = np.array(scores), np.array(classes)
    chosen = scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > 0.5 * is_probability)
    return PredictionVector(
        scores, predicted=classes[chosen], classes=classes, is_probability=is_probability
    )


def test_the_majority_wins_and_a_tie_goes_to_the_surer_side():
    gate = LabelVotingGatingNode()
    output = gate.execute(Votes.of([member([1.0]), member([1.0]), member([-5.0])]))
    assert (output.predicted.tolist(), output.X.tolist()) == (["b"], [-1])
    tied = Votes.of([member([1.0, 3.0]), member([2.0, 2.0], ("b", "a"))])
    assert gate.execute(tied).predicted.tolist() == ["a", "b"]


def test_distances_count_for_both_labels_alike():
    signed = ProbVotingGatingNode().execute(Votes.of([member([0.5]), member([-2.0])]))
    assert (signed.predicted.tolist(), signed.X.tolist()) == (["a"], [-1.5])
    shares = Votes.of([member([p], is_probability=True) for p in (0.6, 0.1)])
    output = ProbVotingGatingNode().execute(shares)
    assert (output.predicted.tolist(), output.X.tolist()) == (["a"], [pytest.approx(-0.3)])
    assert_allclose(LabelVotingGatingNode().execute(shares).probabilities, [[0.65, 0.35]])


def test_gates_take_several_classes():
    votes = Votes.of([member([[3.0, 1, 0]], list("abc")), member([[4.0, 1, 0]], list("cab"))])
    output = ProbVotingGatingNode().execute(votes)
    assert (output.predicted.tolist(), output.X.tolist()) == (["c"], [[2, 0, 3]])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([layer(node("PCA"), node("SVC"))], "one gives FeatureVector and another PredictionVector"),
        ([node("CV_Splitter"), layer(node("SVC"), node("SVC"))], "Put a gate"),
        ([layer(node("SVC"), node("SVC")), node("PSF")], "Put a gate"),
        ([layer(node("PCA"), node("SVC", gama=1))], r"branch 1 > nodes\[0\] \(SVC\).*'gamma'"),
        ([layer([node("CV_Splitter"), node("SVC")])], "belongs in the chain"),
        ([layer(node("PCA")), node("CV_Splitter")], "before the splitter"),
        ([layer()], "a list of nodes"),
        ([node("Filter_Bank", bands=[[8, 4]])], r"the band \[8, 4\]"),
        ([node("Filter_Bank", bands=[8, 12])], "each entry is a list"),
    ],
)
def test_a_wrong_spec_is_refused(nodes, message):
    with pytest.raises(SpecError, match=message):
        NodeChain(nodes).fit(sample_features())


def test_windows_of_different_rates_are_not_joined():
    unequal = layer(node("Noop"), node("Decimation", target_frequency=64))
    with pytest.raises(InputError, match="128 samples at 128 Hz, and another of 64 samples at 64"):
        NodeChain([unequal]).fit(sample_windows(4))


@pytest.mark.parametrize("is_regression", [False, True], ids=["classes", "numbers"])
def test_a_model_after_branches_learns_as_stacking_does(is_regression):
    if is_regression:
        X, y = make_regression(80, 4, noise=30, random_state=0)
        members, final = [DecisionTreeRegressor(random_state=0), Ridge()], Ridge()
    else:
        X, y = make_classification(80, 5, flip_y=0.2, random_state=0)
        members = [DecisionTreeClassifier(random_state=0), RidgeClassifier()]
        final = LogisticRegression()
    data = FeatureVector(X, y, groups=np.arange(80) // 10)
    folds = CrossValidationSplitterNode(5).split(data.replace(y=None) if is_regression else data)
    final = make_pipeline(StandardScaler(), final)
    peer = (StackingRegressor if is_regression else StackingClassifier)(
        [(str(number), each) for number, each in enumerate(members)],
        final,
        cv=[fold[:2] for fold in folds],
    ).fit(X, y)
    chain = NodeChain([layer(*members), final]).fit(data)
    method = "predict" if is_regression else "predict_proba"
    assert_allclose(getattr(chain, method)(X + 0.3), getattr(peer, method)(X + 0.3), atol=1e-6)


@pytest.mark.parametrize("passes_input", [False, True])
def test_a_branch_that_learns_by_heart_does_not_win_over_the_next_classifier(passes_input):
    X, y = make_classification(300, 5, n_clusters_per_class=1, flip_y=0.3, random_state=0)
    tree, linear = DecisionTreeClassifier(), LogisticRegression()
    both = layer([tree, StandardScaler()], node("Noop")) if passes_input else layer(tree, linear)

    def score(*nodes):
        table = NodeChain([node("CV_Splitter", splits=2), *nodes]).evaluate(X, y)
        return table.attrs["summary"]["Balanced_accuracy"]

    assert score(both, StandardScaler(), linear) > score(linear) - 0.02 > score(tree)


def test_sensors_are_ranked_through_branches_and_bands():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 3, 64))
    X[:, 1] /= 1 + 2 * y[:, None]
    windows = TimeSeries(X, y, sfreq=64, channel_names=["C3", "Cz", "C4"])
    power, lda, bands = node("Log_Variance_Features"), node("Shrinkage_LDA"), [[4, 12], [12, 24]]
    voters = layer(lda, node("LogisticRegression", C="~~C~~"))
    for nodes in [
        [search([power, voters, node("Voting_Gating_Function")], {"~~C~~": [1, 10]})],
        [node("Filter_Bank", bands=bands, nodes=[power]), lda],
        [node("Filter_Bank", bands=bands), power, lda],
        [node("Band_Power", bands=bands), lda],
        [node("Filter_Bank", bands=bands, nodes=[node("CSP", retained_channels=2)]), power, lda],
    ]:
        sensors = [name for name, _ in NodeChain(nodes).fit(windows).get_sensor_ranking()]
        assert (set(sensors[:2]), sensors[2:]) == ({"C3", "C4"}, ["Cz"])
