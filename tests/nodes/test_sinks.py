import json

import numpy as np
import pytest
from shared_files import SHARED, needs_shared
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge

from flowopt import FeatureVector, InputError, NodeChain, PredictionVector, SpecError
from flowopt.data import Fold, ModelPrediction
from flowopt_nodes import AllTrainSplitterNode, CrossValidationSplitterNode, LibSVMClassifierNode
from flowopt_nodes import PerformanceSinkNode as Sink
from flowopt_nodes import SlidingWindowSinkNode as Sliding


def scored(scores, y, classes=("Standard", "Target"), **more):
    scores, classes = np.array(scores, dtype=float), np.array(classes)
    if scores.ndim == 2:
        predicted = scores.argmax(axis=1)
    else:
        predicted = (scores > 0.5 * more.get("is_probability", 0)).astype(int)
    return PredictionVector(scores, y, predicted=classes[predicted], classes=classes, **more)


def random_scores(seed, n=60, **more):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n)
    scores = (truth + rng.normal(size=n)).round(1) - 0.45
    return scored(scores, np.array(["Standard", "Target"])[truth], **more)


@needs_shared
def test_metrics_follow_from_the_scores_as_in_pyspace():
    case = json.loads((SHARED / "pyspace/cases/chain_metrics/expected.json").read_text())
    sink = Sink(calc_soft_metrics=True, weight=0.3)
    for given, row in zip(case["scores"], case["rows"], strict=True):
        test = scored(given["score"], given["true"])
        actual = sink.metrics(test)
        for name, value in row["values"].items():
            if not name.startswith("train_"):
                wanted = pytest.approx(value, abs=case["tolerance"].get(name, 1e-8))
                assert actual[name] == sink.metric(name, test) == wanted, name


@pytest.mark.parametrize("seed", range(5))
def test_weights_count_as_repeated_samples(seed):
    test, weights = random_scores(seed), np.random.default_rng(seed).integers(0, 4, 60)
    sink = Sink(calc_soft_metrics=True, scorers=["f1", "average_precision"])
    repeated = sink.metrics(test[np.repeat(np.arange(60), weights)])
    assert sink.metrics(test.annotate(weights=weights)) == pytest.approx(repeated)


@pytest.mark.parametrize("is_probability", [False, True])
@pytest.mark.parametrize("ir_class", ["Standard", "Target"])
def test_the_order_of_the_classifiers_labels_changes_nothing(ir_class, is_probability):
    base = random_scores(0)
    scores = 1 / (1 + np.exp(-base.X)) if is_probability else base.X
    sink = Sink(ir_class, calc_soft_metrics=True, scorers=["f1", "average_precision", "roc_auc"])
    row = sink.metrics(scored(scores, base.y, is_probability=is_probability))
    turned = scored(
        is_probability - scores, base.y, ["Target", "Standard"], is_probability=is_probability
    )
    assert sink.metrics(turned) == pytest.approx(row)
    assert row["AUC"] == pytest.approx(metrics.roc_auc_score(base.y, scores))
    assert row["f1"] == pytest.approx(metrics.f1_score(base.y, base.predicted, pos_label=ir_class))
    assert row["F_measure"] == pytest.approx(row["f1"])
    for name, value in row.items():
        low, high = sink.metric_range(name)
        assert low <= value <= high, name


def test_auc_is_neither_rounded_nor_mirrored():
    y = ["Standard", "Standard", "Target"]
    assert Sink().metric("AUC", scored([1e-9, 2e-9, 3e-9], y)) == 1
    assert Sink().metric("AUC", scored([3, 2, 1], y)) == 0


def test_soft_metrics_and_losses_know_the_kind_of_score():
    y, sink = ["Target", "Standard"], Sink(calc_soft_metrics=True)
    signed = sink.metrics(scored([0.25, -3], y))
    assert (signed["pol_True_positives"], signed["pol_True_negatives"]) == (0.15625, 1)
    likely = sink.metrics(scored([0.75, 0.125], y, is_probability=True))
    assert (likely["k_True_positives"], likely["k_True_negatives"]) == (0.75, 0.875)
    assert (likely["soft_True_negatives"], likely["loss_L1"]) == (0.875, 0.375)


@pytest.mark.parametrize("seed", range(5))
def test_a_metric_that_needs_an_absent_class_is_nan(seed):
    everything = random_scores(seed)
    sink = Sink(scorers=["balanced_accuracy", "f1", "accuracy"], calc_soft_metrics=True)
    sink = sink.for_data(everything, is_regression=False)
    row = sink.metrics(everything[everything.y == "Standard"])
    absent = """AUC Balanced_accuracy F_measure Gmean IR_precision IR_recall Kappa f1
        Matthews_correlation_coefficient Mutual_information False_negative_rate loss_balanced_L1
        balanced_accuracy soft_Balanced_accuracy k_F_measure Weighted_accuracy(0.5)"""
    present = "True_negative_rate Non_IR_F_measure Percent_correct loss_L1 accuracy Positives"
    assert np.isnan([row[name] for name in absent.split()]).all()
    assert np.isfinite([row[name] for name in present.split()]).all()


def test_predicting_no_positive_gives_zero_precision():
    row = Sink().metrics(scored([-1, -1], ["Standard", "Target"]))
    assert row["IR_precision"] == row["F_measure"] == row["Matthews_correlation_coefficient"] == 0


def test_a_fold_per_person_pools_to_a_perfect_score():
    people = np.repeat(np.arange(6), 5)
    y = np.where(people % 2, "patient", "control")
    X = (people % 2 * 10 + np.linspace(0, 1, 30))[:, None]
    chain = NodeChain([CrossValidationSplitterNode(), LibSVMClassifierNode(), Sink()])
    table = chain.evaluate(X, y, groups=people)
    assert len(table) == 6 and table["Balanced_accuracy"].isna().all()
    summary = table.attrs["summary"]
    assert [summary[name] for name in ("Balanced_accuracy", "AUC", "IR_precision")] == [1, 1, 1]


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_summed_splits_give_the_metrics_of_the_summed_counts(kind):
    weight = {"Target": 3, "Standard": 1}
    test, sink = random_scores(1), Sink(weight=weight, evaluation_type=kind, sum_up_splits=True)
    parts = [test[:15], test[15:]]
    summed = sink.summary([sink.metrics(part) for part in parts], parts)
    assert summed == pytest.approx(sink.metrics(test))


def test_without_test_data_only_training_has_scores():
    test = random_scores(0)
    chain = NodeChain([AllTrainSplitterNode(), LibSVMClassifierNode(), Sink(scorers=["f1"])])
    [row] = chain.evaluate(test.X[:, None], test.y).to_dict("records")
    assert np.isnan([row["Balanced_accuracy"], row["AUC"], row["f1"], row["loss_L1"]]).all()
    assert row["Positives"] == 0 and row["train_AUC"] > 0.6


def test_several_classes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, weights = rng.choice(list("abc"), 90), rng.uniform(1, 2, 90)
    likely = rng.dirichlet([1, 1, 1], 90)
    test = scored(likely, y, list("cab"), is_probability=True, weights=weights)
    row = Sink(weight={"a": 3, "b": 1}, scorers=["neg_log_loss"]).metrics(test)
    arguments = {"y_true": y, "y_pred": test.predicted, "sample_weight": weights}
    expected = {
        "Accuracy": metrics.accuracy_score(**arguments),
        "Balanced_accuracy": metrics.balanced_accuracy_score(**arguments),
        "Weighted_accuracy": metrics.recall_score(**arguments, average=None) @ [0.75, 0.25, 0],
        "macro_average_F_measure": metrics.f1_score(**arguments, average="macro"),
        "Matthews_correlation_coefficient": metrics.matthews_corrcoef(**arguments),
        "T:a_P:c": metrics.confusion_matrix(**arguments)[0, 2],
        "neg_log_loss": -metrics.log_loss(y, likely[:, [1, 2, 0]], sample_weight=weights),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    against_others = Sink("a", evaluation_type="binary").metric("AUC", test)
    expected_auc = metrics.roc_auc_score(y == "a", likely[:, 1], sample_weight=weights)
    assert against_others == pytest.approx(expected_auc)


def test_folds_whose_training_lacked_a_class_can_be_pooled():
    tests = [
        scored([-1, 1], ["a", "c"], ["a", "b"]),
        scored(np.eye(3)[1:], ["b", "c"], list("abc")),
    ]
    sink = Sink().for_data(FeatureVector(np.eye(3), list("abc")), is_regression=False)
    summary = sink.summary([sink.metrics(test) for test in tests], tests)
    assert summary["Balanced_accuracy"] == pytest.approx(2.5 / 3)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [4, 5, 6]])
def test_one_class_against_the_rest_is_scored_as_two(labels):
    y = np.repeat(labels, 10)
    svm = LibSVMClassifierNode(10, class_labels=[labels[0], "REST"])
    chain = NodeChain([CrossValidationSplitterNode(2), svm, Sink()])
    table = chain.evaluate(np.repeat([[0.0], [5], [6]], 10, axis=0), y)
    assert (
        table[["True_positives", "True_negatives", "AUC"]].to_numpy().tolist() == [[5, 10, 1]] * 2
    )


def test_a_regression_with_one_test_sample_a_fold_pools_r2():
    X = np.arange(8.0)[:, None]
    chain = NodeChain([CrossValidationSplitterNode(8), Ridge(1e-9), Sink()])
    table = chain.evaluate(X, 0.5 * X[:, 0])
    assert table["R2"].isna().all() and (table["Mean_absolute_error"] < 1e-6).all()
    assert table.attrs["summary"]["R2"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("labels", "parameters", "positives"),
    [
        (["Target", "Z", "Z"], {}, 1),
        (["a", "b", "b"], {}, 2),
        (["a", "b", "b"], {"classes_names": ["b", "a"]}, 1),
        (["a", "b", "b"], {"sec_class": "b"}, 1),
        (["1", "2", "2"], {"ir_class": 1}, 1),
    ],
)
def test_the_positive_class(labels, parameters, positives):
    test = scored([1, 1, 1], labels, np.unique(labels))
    assert Sink(**parameters).metric("Positives", test) == positives


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("Balanced_accuracy", "predict"),
        ("f1", "predict"),
        ("AUC", "decision_function"),
        ("loss_L2", "decision_function"),
    ],
)
def test_a_metric_asks_the_model_only_for_what_it_needs(name, method):
    test = random_scores(0)
    data = FeatureVector(test.X[:, None], test.y)
    output = LibSVMClassifierNode().fit(data).transform(data)
    Sink().for_data(data, is_regression=False).metric(name, output)
    assert isinstance(output, ModelPrediction) and list(output._responses) == [method]


def test_metrics_are_checked_before_any_fit():
    with pytest.raises(SpecError, match="Did you mean 'Balanced_accuracy'"):
        Sink().check_metric("Balanced_acuracy")
    data = FeatureVector(np.eye(4), list("aabc"))
    sink = Sink().for_data(data, is_regression=False)
    folds = [Fold(np.arange(4), np.arange(4)), Fold(np.arange(2, 4), np.arange(2))]
    sink.check_folds("Accuracy", data, folds)
    for name in ("Balanced_accuracy", "roc_auc_ovr"):
        with pytest.raises(InputError, match=r"undefined on fold 2 of 2.*labels: a\."):
            sink.check_folds(name, data, folds)
    with pytest.raises(SpecError, match="R2 needs evaluation_type regression"):
        sink.check_folds("R2", data, folds)
    with pytest.raises(SpecError, match="AUC needs evaluation_type binary"):
        sink.check_folds("AUC", data, folds)
    with pytest.raises(InputError, match="f1 does not suit"):
        sink.check_folds("f1", data, folds)
    with pytest.raises(InputError, match="ir_class is 'x'"):
        Sink("x").for_data(data, is_regression=False)


def test_what_is_no_classification_is_not_scored_as_one():
    with pytest.raises(InputError, match="continuous"):
        Sink().for_data(FeatureVector(np.eye(2), [0.5, 0.7]), is_regression=False)
    chain = NodeChain([CrossValidationSplitterNode(2), KMeans(2), Sink()])
    with pytest.raises(ValueError, match="predicts no classes"):
        chain.evaluate(np.eye(8), np.arange(8) % 2)


def test_losses_are_known_as_such():
    names = ["loss_L2", "Percent_incorrect", "Mean_squared_error", "AUC", "neg_log_loss"]
    assert [Sink().is_loss(name) for name in names] == [True, True, True, False, False]


def trials(*patterns, step=50.0):
    """Trials whose last window is a Target; + and - are the predictions."""
    scores = [1 if sign == "+" else -1 for pattern in patterns for sign in pattern]
    y = [label for p in patterns for label in ["Standard"] * (len(p) - 1) + ["Target"]]
    end = np.concatenate([9000 * i + step * np.arange(len(p)) for i, p in enumerate(patterns)])
    return scored(scores, y, start_ms=end - 1000, end_ms=end)


@pytest.mark.parametrize(
    ("pattern", "change"),
    [("++--+++++", 4), ("++--+--++", 6), ("---+-++++", 3), ("+++++++++", 2), ("--+--+-++", 5)],
)
def test_the_label_changes_after_the_last_run_of_negatives(pattern, change):
    sink = Sliding(uncertain_area=[(-300, -100)], determine_labels=2)
    row = sink.metrics(trials(pattern, pattern))
    assert row["~~Avg_Label_Change_Index~~"] == change
    assert (row["Negatives"], row["Positives"]) == (2 * change, 2 * (9 - change))


def test_uncertain_windows_are_left_out_of_each_trial():
    test, area = trials("-+++", "--+++", "+", step=50.8), [(-100, -50)]
    for sink, given in (
        (Sliding(uncertain_area=area), test),
        (
            Sliding(uncertain_area=area, sort=True),
            test[::-1],
        ),
    ):
        row = sink.metrics(given, train=test)
        assert (row["Negatives"], row["Positives"], row["Balanced_accuracy"]) == (3, 3, 1)
        assert row["train_Negatives"] == 7


def test_a_label_may_end_a_trial_and_definitions_may_be_left_out_of_training():
    end = 50.0 * np.arange(6)
    y, names = ["Standard", "Standard", "Target"] * 2, list("abcabc")
    test = scored([-1] * 6, y, start_ms=end - 1000, end_ms=end, window_names=names)
    sink = Sliding(uncertain_area=[(-50, -50)], epoch_signal="Target", unused_win_defs=["a", "b"])
    row = sink.metrics(test, train=test)
    assert (row["Negatives"], row["train_Negatives"]) == (2, 0)


def test_switches_give_figures():
    test = trials("--+", "-++")
    assert Sliding().curves([test]) == []
    switches = {name: True for name in Sliding().get_params() if name.startswith("save_")}
    lines = {each["title"]: each["lines"] for each in Sliding(**switches).curves([test])}
    assert len(lines) == len(switches)
    assert lines["Mean score over a trial"] == {"Split 1": ([0, -50, -100], [1, 0, -1])}
    assert lines["ROC curve"] == {"Split 1": ([0, 0.25, 1], [0, 1, 1])}


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        (Sliding(epoch_eval=True), "not supported"),
        (Sliding(determine_labels=3), "needs an uncertain_area"),
        (Sliding(uncertain_area=[(-100, -300)]), "uncertain_area must be"),
        (Sink(weight=2), "weight must be"),
        (Sink(scorers=["rocauc"]), "Did you mean 'roc_auc'"),
    ],
)
def test_bad_parameters_are_named(sink, message):
    with pytest.raises(SpecError, match=message):
        sink.validate()
