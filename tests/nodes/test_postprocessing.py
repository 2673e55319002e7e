import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from flowopt import InputError, PredictionVector, SpecError
from flowopt_nodes import PlattsSigmoidFitNode as PSF
from flowopt_nodes import ThresholdOptimizationNode as Threshold

CLASSES = np.array(["a", "b"])
rng = np.random.default_rng(0)
TRUTH = (rng.random(80) < 0.3).astype(int)
SCORES = 2 * TRUTH + rng.normal(size=80)


def scored(scores=SCORES, truth=TRUTH):
    scores = np.array(scores, dtype=float)
    predicted = CLASSES[(scores > 0).astype(int)]
    return PredictionVector(scores, CLASSES[truth], predicted=predicted, classes=CLASSES)


def threshold(data=None, **parameters):
    return Threshold(**parameters).fit(scored() if data is None else data).threshold_


def test_the_threshold_is_the_vertex_around_the_best_cut():
    parabola = np.polyfit([0, 1, 3], [0.75, 1, 0.75], 2)
    assert threshold(scored([0, 1, 3, 4], [0, 0, 1, 1])) == pytest.approx(
        np.roots(np.polyder(parabola))[0]
    )


def test_tied_scores_stay_on_their_best_side():
    data = scored([0, 0.9, 0.9, 1, 1, 1], [0, 0, 0, 1, 1, 1])
    assert_array_equal(Threshold().fit(data).predict(data), data.y)


@pytest.mark.parametrize("kind", [Threshold, PSF])
@pytest.mark.parametrize(("scale", "shift"), [(1, 100), (1e-12, 0)])
def test_predictions_do_not_depend_on_the_scores_origin_or_unit(kind, scale, shift):
    moved = scored(SCORES * scale + shift)
    assert_array_equal(kind().fit(moved).predict(moved), kind().fit(scored()).predict(scored()))


@pytest.mark.parametrize("kind", [Threshold, PSF])
def test_reversed_class_labels_turn_the_score(kind):
    node = kind(class_labels=["b", "a"]).fit(scored())
    assert node.classes_.tolist() == ["a", "b"]
    assert np.corrcoef(node.transform(scored()).X, SCORES)[0, 1] < -0.8
    assert node.score(scored()) > 0.75


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "Percent_incorrect"},
        {"metric": "soft_Percent_correct"},
        {"metric": "-{FP} - {FN}"},
        {"metric": "({False_positives} + {FN}) / 2**2", "inverse_metric": True},
    ],
)
def test_equivalent_metrics_give_one_threshold(parameters):
    assert threshold(**parameters) == pytest.approx(threshold(metric="Accuracy"))
    assert threshold(**parameters) != pytest.approx(threshold(metric="AUC"))


@pytest.mark.parametrize(
    "metric",
    ["F_mesure", "{XY}", "{TP}.real", "abs({TP})", "{TP} +", "{TP} * 'a'", "{TP}" + "+1" * 500],
)
def test_a_metric_is_a_name_or_arithmetic(metric):
    with pytest.raises(SpecError, match=r"metric|formula"):
        Threshold(metric).validate()


def test_the_output_is_shifted_or_preserved():
    shifted = Threshold(classifier_threshold=2).fit_transform(scored())
    assert_allclose(shifted.X, SCORES - threshold() + 2)
    preserved = Threshold(preserve_score=True).fit_transform(scored())
    assert_array_equal(preserved.X, SCORES)
    assert_array_equal(preserved.predicted, shifted.predicted)


@pytest.mark.parametrize(("recalibrate", "first"), [(False, 0), (True, 30)])
def test_retraining_refits_the_threshold(recalibrate, first):
    node = Threshold(retrain=True, recalibrate=recalibrate).fit(scored()[:30])
    for row in range(30, 80):
        node.partial_fit(scored()[row], None)
    assert node.threshold_ == threshold(scored()[first:])


@pytest.mark.parametrize(
    ("parameters", "sizes", "weight"),
    [
        ({}, np.bincount(TRUTH), 1),
        ({"priors": [3, 5]}, [3, 5], 1),
        ({"oversampling": True}, [sum(1 - TRUTH)] * 2, sum(1 - TRUTH) / sum(TRUTH)),
    ],
)
def test_the_sigmoid_is_a_logistic_regression_on_platts_targets(parameters, sizes, weight):
    targets = np.where(TRUTH, (sizes[1] + 1) / (sizes[1] + 2), 1 / (sizes[0] + 2))
    weights = np.r_[1 - targets, targets] * np.tile(np.where(TRUTH, weight, 1), 2)
    model = LogisticRegression(C=1e12, tol=1e-12)
    model.fit(np.tile(SCORES, 2)[:, None], np.repeat([0, 1], 80), weights)
    actual = PSF(**parameters).fit(scored()).predict_proba(scored())
    assert_allclose(actual, model.predict_proba(SCORES[:, None]), atol=1e-6)


def test_constant_scores_give_the_base_rate():
    data = scored(np.full(80, 0.1))
    assert_allclose(PSF().fit_transform(data).X, TRUTH.mean(), atol=0.01)


@pytest.mark.parametrize("kind", [Threshold, PSF])
def test_more_than_two_classes_are_refused(kind):
    labels = list("abc")
    with pytest.raises(InputError, match="two classes, but is given a, b, c"):
        kind().fit(PredictionVector(np.eye(3), labels, predicted=labels, classes=labels))
