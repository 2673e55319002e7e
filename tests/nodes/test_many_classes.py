"""With many classes the confusion counts are a table, whose size follows the samples."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from sklearn import metrics

from flowopt import NodeChain
from flowopt.data import PredictionVector
from flowopt.report.chance import chance
from flowopt_nodes.sinks import PerformanceSinkNode


def guesses(n_classes, n_samples, seed=0):
    random = np.random.default_rng(seed)
    classes = np.array([f"c{number:04}" for number in range(n_classes)])
    y = classes[np.arange(n_samples) % n_classes]
    predicted = np.where(random.random(n_samples) < 0.5, y, random.choice(classes, n_samples))
    scores = np.broadcast_to(1 / n_classes, (n_samples, n_classes))
    weights = random.uniform(0.5, 2, n_samples)
    return PredictionVector(
        scores, y, predicted=predicted, classes=classes, is_probability=True, weights=weights
    )


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_thousand_classes_lose_no_count():
    test = guesses(1000, 3000)
    sink = PerformanceSinkNode().for_data(test, is_regression=False)
    row = sink.metrics(test)
    arguments = {"y_true": test.y, "y_pred": test.predicted, "sample_weight": test.weights}
    expected = metrics.confusion_matrix(**arguments)
    table = pd.DataFrame(row["Confusion_counts"])
    found = np.zeros_like(expected)
    found[
        test.classes.searchsorted(table["true"]), test.classes.searchsorted(table["predicted"])
    ] = table["count"]
    np.testing.assert_allclose(found, expected)
    assert len(table) == np.count_nonzero(expected)
    assert len(row) < 10
    assert sink.metric("T:c0007_P:c0007", test) == pytest.approx(expected[7, 7])
    assert row["macro_average_F_measure"] == pytest.approx(
        metrics.f1_score(**arguments, average="macro")
    )


def test_the_chance_level_takes_less_memory_than_a_few_copies_of_the_scores():
    whole = guesses(200, 600).replace(weights=None)
    tests = [whole[start : start + 150] for start in range(0, 600, 150)]  # each lacks classes
    sink = PerformanceSinkNode().for_data(whole, is_regression=False)
    tracemalloc.start()
    level = chance(sink, "Balanced_accuracy", tests)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert level == pytest.approx(1 / 200)
    assert peak < 30 * whole.X.size * 8


@pytest.mark.parametrize("sum_up_splits", [False, True])
def test_a_run_writes_the_counts_that_evaluate_gives(tmp_path, monkeypatch, sum_up_splits):
    monkeypatch.chdir(tmp_path)
    codes = np.arange(360) % 60
    table = pd.DataFrame({"x": codes + np.random.default_rng(0).normal(size=360)})
    table.assign(label=[f"=c{code}" for code in codes]).to_csv("t.csv", index=False)
    (tmp_path / "c.yaml").write_text(f"""
        - {{node: CV_Splitter, parameters: {{splits: 3}}}}
        - {{node: GaussianNB}}
        - {{node: Classification_Performance_Sink, parameters: {{sum_up_splits: {sum_up_splits}}}}}
    """)
    for _ in ("fresh", "resumed"):
        assert flowopt("run c.yaml --input t.csv --output o").status == 0
    assert pd.read_csv("o/results.csv").shape[1] < 30
    counts = pd.read_csv("o/confusion_counts.csv")
    assert counts["true"].str.startswith("'=c").all()
    totals = counts.groupby("part")["count"].sum()
    assert dict(totals) == pytest.approx({"test": 360, "train": 240 if sum_up_splits else 720})
    evaluated = NodeChain.from_yaml("c.yaml").evaluate(table, [f"=c{code}" for code in codes])
    expected = pd.concat(map(pd.DataFrame, evaluated["Confusion_counts"]))
    found = counts[counts["part"] == "test"]
    assert list(found["count"]) == list(expected["count"])
    assert list(found["predicted"]) == list("'" + expected["predicted"])
