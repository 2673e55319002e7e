"""Held-out predictions, and the figures that are made from them."""

import json
import pickle

import mne
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix, roc_auc_score

from flowopt import NodeChain, PredictionVector, SinkNode
from flowopt.chain.predictions import prediction_columns
from flowopt.report.diagnostics import diagnose
from flowopt.report.scalp import position

SPLITTER = {"node": "CV_Splitter", "parameters": {"splits": 3}}
X, CODES = make_classification(150, 5, random_state=0)
Y = np.array(["ill", "well"])[CODES]


def evaluated(**sink):
    entry = {"node": "Classification_Performance_Sink", "parameters": sink}
    return NodeChain([SPLITTER, LogisticRegression(), entry]).evaluate(X, Y)


def line(table, figure):
    return table.attrs["curves"].query("figure == @figure")[["x", "y"]].to_numpy().T


def test_each_sample_is_predicted_by_a_model_that_has_not_seen_it():
    rows = evaluated().attrs["predictions"]
    assert sorted(rows["row"]) == list(range(150))
    assert list(rows["label"]) == list(Y[rows["row"]])
    for _, own in rows.groupby("__Key_Fold__"):
        model = LogisticRegression().fit(np.delete(X, own["row"], 0), np.delete(Y, own["row"]))
        expected = model.predict_proba(X[own["row"]])[:, 1]
        assert list(own["probability_well"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_the_figures_equal_scikit_learns(positive):
    table = evaluated(ir_class=positive)
    rows = table.attrs["predictions"]
    truth, claimed = rows["label"] == positive, rows[f"probability_{positive}"]
    expected = confusion_matrix(rows["label"], rows["prediction"])
    assert table.attrs["confusion"].to_numpy().tolist() == expected.tolist()
    x, y = line(table, "ROC")
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(truth, claimed), abs=1e-3)
    assert line(table, "Precision and recall")[:, -1] == pytest.approx([1, truth.mean()], abs=1e-3)
    observed, predicted = calibration_curve(truth, claimed, n_bins=10)
    assert line(table, "Calibration") == pytest.approx(np.array([predicted, observed]), abs=1e-4)


def test_a_regression_has_residuals():
    table = NodeChain([SPLITTER, Ridge()]).evaluate(*make_regression(50, 3, random_state=0))
    rows = table.attrs["predictions"]
    residuals = rows["label"] - rows["prediction"]
    assert line(table, "Residuals")[1] == pytest.approx(residuals, abs=1e-2)


def test_the_results_stay_an_ordinary_table():
    first, second = evaluated(measure_times=False), evaluated(measure_times=False)
    assert "predictions" in first.attrs
    assert len(pd.concat([first, second])) == 6
    assert "__Key_Run__" in repr(first)
    assert pickle.loads(pickle.dumps(first)).equals(first)
    assert "summary" in json.loads(json.dumps(first.attrs))  # as to_parquet writes them


@pytest.mark.parametrize(("n_rows", "n_classes"), [(1_000_000, 2), (3000, 1000)])
def test_many_rows_or_classes_give_small_figures(n_rows, n_classes):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(n_classes, size=n_rows), rng.random((n_rows, n_classes))
    scores[np.arange(n_rows), y] += 0.5
    output = PredictionVector(scores, y, predicted=scores.argmax(axis=1), classes=range(n_classes))
    confusion, curves = diagnose([output], SinkNode())
    assert np.sum(confusion.counts) == n_rows
    assert len(json.dumps([vars(confusion), curves])) < 50_000
    assert len(prediction_columns(output, 40)) <= 3
    areas = [np.trapezoid(y, x) for x, y in curves[0]["lines"].values()]
    assert np.mean(areas) == pytest.approx(0.875, abs=0.005 if n_classes == 2 else 0.1)


def test_electrodes_lie_where_mne_has_them():
    if "spherical_1005" not in mne.channels.get_builtin_montages():
        pytest.skip("this MNE has no spherical montage")
    places = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    for name, (x, y, z) in places.items():
        radius, angle = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
        assert position(name) == pytest.approx(
            (radius * np.cos(angle), radius * np.sin(angle)), abs=0.05
        ), name
    assert position("EEG T3-REF") == position("t7.") is not None
    assert position("csp000") is position("Fp1-F7") is position("EOG1") is None
