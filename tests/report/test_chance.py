"""The chance level, against values derived by hand."""

from dataclasses import replace

import numpy as np
import pytest

from flowopt import NodeChain
from flowopt.chain.evaluation import Variant, evaluate
from flowopt.data import Dataset, FeatureVector
from flowopt.node.roles import SinkNode
from flowopt.report.chance import chance
from flowopt.report.facts import Score
from flowopt.report.held_out import run_facts
from flowopt.report.tuning import scope

TWO = np.repeat(["Standard", "Target"], [48, 12])
THREE = np.repeat(["a", "b", "c"], [30, 18, 12])


def evaluation_of(y, model="LogisticRegression", splitter="CV_Splitter", **annotations):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    X[:, 0] += 20 * np.unique(y, return_inverse=True)[1]
    splitter = {"node": splitter, "parameters": {"splits": 3} if splitter == "CV_Splitter" else {}}
    nodes = NodeChain([splitter, model if isinstance(model, dict) else {"node": model}])
    data = Dataset("made up", FeatureVector(X, y, **annotations))
    return evaluate([Variant({}, nodes.planned_nodes())], data, [0])[0]


def chance_of(evaluation, metric):
    return chance(evaluation.sink, metric, [s.predictions for s in evaluation.splits.values()])


@pytest.mark.parametrize(
    ("y", "metric", "expected"),
    [
        (TWO, "Balanced_accuracy", 0.5),
        (TWO, "AUC", 0.5),
        (TWO, "Percent_correct", 80),
        (TWO, "F_measure", 2 * 0.2 / 1.2),
        (TWO, "average_precision", 0.2),
        (TWO, "Matthews_correlation_coefficient", 0),
        (TWO, "neg_log_loss", 0.2 * np.log(0.2) + 0.8 * np.log(0.8)),
        (TWO, "loss_balanced_L2_SVM", 1),
        (THREE, "Balanced_accuracy", 1 / 3),
        (THREE, "Accuracy", 0.5),
        (THREE, "f1_macro", 1 / 3),
    ],
)
def test_each_metric_has_its_own_chance_level(y, metric, expected):
    assert chance_of(evaluation_of(y), metric) == pytest.approx(expected, abs=1e-9)


def test_sample_weights_count():
    evaluation = evaluation_of(TWO, weights=np.where(TWO == "Target", 12.0, 1.0))
    assert chance_of(evaluation, "Percent_correct") == pytest.approx(75)


def test_a_sink_that_counts_and_ignores_weights_is_not_misled():
    class Hits(SinkNode):
        def metrics(self, test, train=None):
            return {"hits": int((test.y == test.predicted).sum())}

    assert chance_of(replace(evaluation_of(TWO), sink=Hits()), "hits") == 16


@pytest.mark.parametrize(
    ("value", "is_loss", "expected"),
    [(0.6, False, False), (0.5, False, True), (0.4, False, True), (0.4, True, False)],
)
def test_no_better_than_chance(value, is_loss, expected):
    assert Score("any", is_loss, value, [value], 0.5, False).is_at_chance == expected


def test_one_class_against_the_rest():
    model = {"node": "LibSVM_Classifier", "parameters": {"class_labels": ["REST", "c"]}}
    assert chance_of(evaluation_of(THREE, model), "Percent_correct") == pytest.approx(80)


def test_a_regression_is_set_beside_the_mean_or_the_median():
    y = np.random.default_rng(1).exponential(size=60)
    evaluation = evaluation_of(y, "Ridge")
    assert chance_of(evaluation, "Mean_squared_error") == pytest.approx(y.var())
    assert chance_of(evaluation, "Mean_absolute_error") == pytest.approx(
        np.abs(y - np.median(y)).mean()
    )


def test_folds_that_lack_a_class_are_pooled():
    y = np.repeat(["ill", "well"], 12)
    [facts] = run_facts("", 0, [evaluation_of(y, groups=np.arange(24) // 8)]).evaluations
    [score] = facts.scores
    assert (score.value, score.chance, score.spread) == (1, 0.5, None)
    assert scope(facts) == "pooled over 3 splits, since 2 have no score alone"


def test_without_held_out_data_there_is_no_number():
    [facts] = run_facts("", 0, [evaluation_of(TWO, splitter="All_Train_Splitter")]).evaluations
    assert (facts.scores[0].value, facts.scores[0].chance) == (None, None)
    assert scope(facts) == "the splitter holds no data out"
