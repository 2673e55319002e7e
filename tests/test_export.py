"""Exports: plain scikit-learn estimators that predict what the chain does."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from tables_with_text import customers, node

from flowopt import GridSearchCV, NodeChain, RowWise, SpecError
from flowopt.io import load_input
from flowopt.testing import sample_features, sample_windows

SPECS = Path(__file__).parent.parent / "specs"
NUMBERS = [node("One_Hot_Encoding", max_categories=3), node("SimpleImputer")]
TURNED = ["yes", "no"]


def two_classes(seed=0):
    table, y = customers(seed=seed)
    return table, np.where((y == "yes") ^ (table["age [years]"] > 45), "yes", "no")


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Gaussian_Feature_Normalization"), node("LogisticRegression")],
        [node("Feature_Normalization"), node("LibSVM_Classifier", class_labels=TURNED)],
        [node("Euclidean_Feature_Normalization"), node("Shrinkage_LDA")],
        [node("G_FN"), node("SorSvm", kernel_type="RBF"), node("PSF")],
        [node("GaussianNB"), node("PSF", class_labels=TURNED), node("Threshold_Optimization")],
        [node("GaussianNB"), node("Threshold_Optimization", class_labels=TURNED)],
        [node("G_FN"), node("LibSVM_Classifier", multinomial=True)],
        [RowWise(np.tanh), GridSearchCV(make_pipeline(RowWise(np.abs), SVC()), {"svc__C": [1, 2]})],
    ],
    ids=range(8),
)
def test_an_export_predicts_the_same_without_flowopt(nodes):
    chain = NodeChain([node("Feature_Vector_Source"), *NUMBERS, *nodes]).fit(*two_classes())
    stored = pickle.dumps(chain.to_sklearn())
    assert b"flowopt" not in stored
    exported, new = pickle.loads(stored), two_classes(seed=1)[0]
    new = new.assign(unused=1, town=new.town.replace({"Oslo": " oslo", "Rome": "Bern"})).iloc[
        :, ::-1
    ]
    new["doors"] = pd.to_numeric(new.doors, errors="coerce")  # as pandas reads "02" and "4"
    assert_array_equal(exported.predict(new), chain.predict(new))
    if hasattr(chain, "predict_proba"):
        order = np.argsort(exported.classes_)
        assert_allclose(exported.predict_proba(new)[:, order], chain.predict_proba(new))


@pytest.mark.parametrize("columns", [["story"], ["town", "story", "is_new"]])
def test_prose_is_exported(columns):
    table, y = customers()
    table["story"] = [f"it was a {label} from me on day {day}" for day, label in enumerate(y)]
    table.loc[5, "story"] = None
    chain = NodeChain([node("TfidfVectorizer"), LogisticRegression()]).fit(table[columns], y)
    assert_allclose(chain.to_sklearn().predict_proba(table), chain.predict_proba(table))


@pytest.mark.parametrize("form", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y", "%m/%d/%y"])
def test_dates_are_exported(form):
    days = pd.Series(pd.date_range("1998-01-01", periods=40, freq="1111h"))
    table = pd.DataFrame({"day": days.dt.strftime(form) if form else days, "number": 1.5})
    table.iloc[3, 0] = None
    chain = NodeChain([node("Date_Features", parts=["month", "weekday", "hour", "elapsed"])])
    exported = chain.fit(table).to_sklearn()
    assert_allclose(exported.transform(table), chain.transform(table))


def test_a_table_without_a_header_is_taken_by_position(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = sample_features()
    pd.DataFrame(data.X).assign(label=data.y).to_csv("table.csv", header=False, index=False)
    Path("spec.yaml").write_text("- node: GaussianNB")
    assert flowopt("fit spec.yaml --input table.csv --label-column -1 --model m").status == 0
    chain = NodeChain.load("m")
    predicted = chain.to_sklearn().predict(pd.read_csv("table.csv", header=None))
    assert_array_equal(predicted, chain.predict(data.X))


@pytest.mark.parametrize("mark", [".", ","])
def test_numbers_are_taken_as_they_were_written(mark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draws = np.random.default_rng(0).uniform(1, 99, (60, 5)).round(1)
    lines = [
        f"{a}%;${b * 100:,.2f};{c} kg;{d};{e * 1000:,.1f};{bool(a > b)};{'yes' if c > d else 'no'}"
        for a, b, c, d, e in draws
    ]
    lines.append("-3%;($1,200.50);500 g;?;-;True;no")
    swapped = "\n".join(lines).translate(str.maketrans(".,", ".," if mark == "." else ",."))
    Path("table.csv").write_text("rate;price;mass;size;total;is_new;label\n" + swapped)
    Path("spec.yaml").write_text("- node: SimpleImputer\n- node: GaussianNB")
    assert (done := flowopt("fit spec.yaml --input table.csv --model m")).status == 0, done.err
    stored = pickle.dumps(NodeChain.load("m").to_sklearn())
    assert b"flowopt" not in stored
    exported, numbers = pickle.loads(stored), load_input("table.csv")[0].data
    expected = NodeChain.load("m").predict_proba(numbers)
    assert_allclose(exported.predict_proba(pd.read_csv("table.csv", sep=";")), expected)
    already_read = pd.DataFrame(numbers.X, columns=numbers.feature_names)
    assert_allclose(exported.predict_proba(already_read), expected)
    with pytest.raises(ValueError, match="3lb"):
        exported.predict(already_read.assign(mass="3 lb"))


def test_a_polars_frame_is_taken():
    pytest.importorskip("pandas", minversion="2.3")
    table, y = two_classes()
    frame = pytest.importorskip("polars").from_pandas(table)
    chain = NodeChain([*NUMBERS, SVC()]).fit(frame, y)
    assert_allclose(chain.to_sklearn().decision_function(frame), chain.decision_function(frame))


def test_a_selection_by_catboost_outlives_the_pickle():
    booster = pytest.importorskip("catboost").CatBoostClassifier(iterations=3)
    chain = NodeChain([SelectFromModel(booster), SVC()]).fit(data := sample_features())
    exported = pickle.loads(pickle.dumps(chain.to_sklearn()))
    assert_allclose(exported.decision_function(data.X), chain.decision_function(data))


def test_an_optimizers_best_estimator_is_its_trained_winner():
    inner = [node("G_FN"), node("RidgeClassifier", alpha="~~A~~")]
    search = node("Grid_Search", nodes=inner, optimization={"ranges": {"~~A~~": [1e4, 2]}})
    data = sample_features()
    chain = NodeChain([search])
    assert not hasattr(chain.planned_nodes()[0], "best_estimator_")
    best = chain.fit(data).nodes_[0].best_estimator_
    assert best[-1].alpha == chain.best_params_["~~A~~"]
    for estimator in (best, clone(best).fit(data.X, data.y)):
        assert_allclose(estimator.decision_function(data.X), chain.decision_function(data))


@pytest.mark.parametrize(
    ("nodes", "data", "message"),
    [
        ([node("Log_Variance_Features"), SVC()], sample_windows(), "Log_Variance_Features cannot"),
        (
            [node("BaggingClassifier", estimator=NodeChain([SVC()]), n_estimators=1)],
            sample_features(),
            "BaggingClassifier cannot.*holds a NodeChain",
        ),
        (
            [node("KBinsDiscretizer", strategy="uniform"), node("E_FN"), SVC()],
            sample_features(),
            "Euclidean_Feature_Normalization cannot.*[Ss]parse",
        ),
    ],
)
def test_the_node_in_the_way_is_named(nodes, data, message):
    with pytest.raises(SpecError, match=message):
        NodeChain(nodes).fit(data).to_sklearn()


USER = """
import sys
sys.modules["flowopt"] = sys.modules["flowopt_nodes"] = None
import joblib, pandas
print(*joblib.load("tuned.joblib").predict(pandas.read_csv(sys.argv[1])))
"""


def test_from_a_table_to_a_tuned_booster_for_someone_without_flowopt(tmp_path, monkeypatch):
    pytest.importorskip("xgboost")
    monkeypatch.chdir(tmp_path)
    table = SPECS / "data" / "visits.csv"
    for command in (
        ["fit", SPECS / "boosting.yaml", "--model", "tuned.flowopt"],
        ["predict tuned.flowopt --output predictions.csv --input", table],
        ["export tuned.flowopt --output tuned.joblib"],
    ):
        assert (done := flowopt(*command)).status == 0, done.err
    printed = subprocess.check_output([sys.executable, "-c", USER, table], text=True)
    assert printed.split() == pd.read_csv("predictions.csv").prediction.tolist()
    assert set(printed.split()) == {"relapse", "stable"}

    before = Path("tuned.flowopt").read_bytes()
    assert flowopt("export tuned.flowopt --output ./tuned.flowopt").status == 2
    assert Path("tuned.flowopt").read_bytes() == before
    assert "Pickles are not opened" in flowopt("export tuned.joblib --output again").err
