"""What the terminal and the page say about folds, and about features that give away the label."""

import re

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from flowopt.data import as_batch
from flowopt.report.giveaways import giveaway_warnings


def giveaways(X, y, groups=None, is_regression=False):
    warnings = giveaway_warnings(as_batch(X, y), groups, is_regression=is_regression)
    return sorted(re.search("'(.*)'", each)[1] for each in warnings)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_classes_that_separate_well_are_no_giveaway(load):
    assert giveaways(*load(return_X_y=True)) == []


def test_numbers_text_and_gaps_can_give_away_a_class_and_an_id_cannot():
    rng = np.random.default_rng(0)
    y = rng.random(5000) < 0.02
    columns = {
        "amount": y + rng.normal(0, 0.1, 5000),
        "gaps": np.where(y, rng.random(5000), np.nan),
        "status": np.where(y, "closed", rng.choice(["new", "open"], 5000)),
        "remark": np.where(y, [f"left on day {day}" for day in range(5000)], None),
        "id": [f"case {number}" for number in range(5000)],
        "noise": rng.normal(size=5000),
        "constant": 1,
    }
    assert giveaways(pd.DataFrame(columns), y) == ["amount", "gaps", "remark", "status"]


def test_a_giveaway_is_found_among_many_features():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 2000)), rng.normal(size=100)
    X[:, 7], X[:, 8] = np.exp(y), y + rng.normal(0, 0.5, 100)
    assert giveaways(X, y, is_regression=True) == ["7"]
    assert giveaways(sparse.csr_matrix(X[:, :20] > 1), y > 0) == ["7"]


def test_a_trait_of_a_person_is_no_giveaway_across_persons():
    person = np.arange(200) // 20
    X = np.random.default_rng(0).random((10, 1))[person]
    assert giveaways(X, person % 2) == ["0"]
    assert giveaways(X, person % 2, groups=person) == []


@pytest.fixture
def run(tmp_path):
    def texts(table, splitter, model="ExtraTreeClassifier", more=""):
        table.to_csv(tmp_path / "table.csv", index=False)
        (spec := tmp_path / "spec.yaml").write_text(
            f"input_path: table.csv\n{more}\nnode_chain:\n"
            f"- {{node: CV_Splitter, parameters: {splitter}}}\n- {{node: {model}}}"
        )
        finished = flowopt("run", spec, "--output", tmp_path / "out")
        assert finished.status == 0, finished.err
        again = flowopt("report", tmp_path / "out").out
        return [finished.out, again, (tmp_path / "out" / "report.html").read_text("utf-8")]

    return texts


def noise(n):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return table.assign(label=rng.choice(["p", "n"], n))


def test_dropped_copies_and_a_giveaway_are_told(run):
    table = noise(60)
    table.insert(0, "<outcome>", table["label"].map({"p": 1.5, "n": 7.5}))
    texts = run(pd.concat([table, table]), "{splits: 4, stratified: False, by_time: True}")
    for text in texts:
        assert "Forward folds" in text
        assert "copies a test sample: 60 of 240 over all splits" in text
        assert "alone gives away the label" in text
    assert "<outcome>" in texts[0] and "<outcome>" not in texts[2]


def test_runs_with_the_same_folds_are_not_counted_as_more_splits(run, tmp_path):
    table = noise(80)
    table.insert(0, "site", np.arange(80) % 4)
    texts = run(table, "{}", more="runs: 3\ngroup_column: site")
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    by_site = results.groupby("__Held_Out__")["Balanced_accuracy"].mean()
    assert len(results) == 12
    assert f"{by_site.mean():.3f} ± {by_site.std():.3f}" in texts[0]
    for text in texts:
        assert "over 4 splits" in text
        assert "recur in 2 of 3 runs" in text
