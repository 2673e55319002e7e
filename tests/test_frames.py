"""Chains that are given a pandas or polars frame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from flowopt import FeatureVector, NodeChain
from flowopt.errors import InputError
from flowopt_nodes import DateFeaturesNode, GridSearchNode

RNG = np.random.default_rng(0)
MICE = np.repeat(np.arange(30), 6)
#: The features tell the mouse, and the label is arbitrary for each mouse.
PER_MOUSE = pd.DataFrame(RNG.normal(size=(30, 4))[MICE] + RNG.normal(0, 0.05, (180, 4)))
PER_MOUSE = PER_MOUSE.add_prefix("x").assign(mouse_id=[f"m{mouse}" for mouse in MICE])
LABELS = MICE % 2
SPLITTER = {"node": "CV_Splitter", "parameters": {"splits": 3}}


def as_polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


@pytest.mark.parametrize("convert", [pd.DataFrame, as_polars])
def test_a_repeating_id_gives_the_groups_and_the_model_still_takes_the_frame(convert):
    chain, X = NodeChain([SPLITTER, KNeighborsClassifier(1)]), convert(PER_MOUSE)
    assert chain.evaluate(X, LABELS)["Accuracy"].mean() < 0.75
    assert (chain.fit(X, LABELS).predict(X) == LABELS).all()
    assert (chain.predict(convert(PER_MOUSE[["x3", "x2", "x1", "x0"]])) == LABELS).all()


def test_an_optimizer_node_keeps_the_groups_apart():
    def score(X, **groups):
        ranges = {"ranges": {"~~K~~": [1]}}
        search = GridSearchNode(nodes=[KNeighborsClassifier("~~K~~")], optimization=ranges)
        return search.fit(X, LABELS, **groups).best_score_

    features = PER_MOUSE.drop(columns="mouse_id")
    assert score(PER_MOUSE) == score(features, groups=PER_MOUSE.mouse_id) < score(features)


def test_a_step_that_picks_columns_sees_all_of_them():
    picking = ColumnTransformer([("kept", "passthrough", [1, 2, 3, 4])])
    X = PER_MOUSE[PER_MOUSE.columns[::-1]]
    chain = NodeChain([SPLITTER, picking, KNeighborsClassifier(1)])
    assert chain.evaluate(X, LABELS)["Accuracy"].mean() < 0.75


def test_an_unclear_id_stops_a_split_and_the_advice_works():
    X = PER_MOUSE.drop(columns="mouse_id").assign(cage_id=MICE)
    chain = NodeChain([SPLITTER, KNeighborsClassifier(1)])
    with pytest.raises(InputError, match=r"'cage_id'.*as groups.*FeatureVector"):
        chain.evaluate(X, LABELS)
    assert chain.evaluate(X.iloc[:, :-1], LABELS, groups=MICE)["Accuracy"].mean() < 0.75
    assert chain.evaluate(FeatureVector(X), LABELS)["Accuracy"].mean() == 1


@pytest.mark.parametrize("form", ["index", "column", "polars"])
def test_rows_in_order_of_time_are_tested_on_what_follows(form):
    walks = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0)
    X = pd.DataFrame(walks[:, :3], pd.date_range("2020", periods=300, name="day"), [*"abc"])
    X = X if form == "index" else X.reset_index()
    X = as_polars(X) if form == "polars" else X
    chain = NodeChain([SPLITTER, KNeighborsRegressor(1)])
    assert chain.evaluate(X, walks[:, 3])["R2"].mean() < 0.2
    assert chain.fit(X, walks[:, 3]).score(X, walks[:, 3]) == 1


@pytest.mark.parametrize("as_text", [False, True])
def test_the_order_of_dated_rows_changes_no_score_and_no_date_is_a_feature(as_text):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 4)).cumsum(axis=0), columns=[*"abcy"])
    days = pd.date_range("2020", periods=120)
    days = days.strftime("%F") if as_text else days
    table = table.assign(date=days, born=days[rng.permutation(120)])
    chain = NodeChain([SPLITTER, KNeighborsRegressor(1)])
    in_order, shuffled = (
        chain.evaluate(rows.drop(columns="y"), rows.y)["R2"].tolist()
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert shuffled == pytest.approx(in_order)
    X = table.drop(columns=["y", "date"])
    assert chain.fit(X, table.y).score(X, table.y) == 1


def test_polars_text_and_gaps_go_through_a_chain():
    X = pl.DataFrame({"city": ["Oslo", "Rome", None] * 4, "age": [1, None, 3] * 4})
    y = pl.Series(["a", "b", "c"] * 4)
    names = ["One_Hot_Encoding", "SimpleImputer", "GaussianNB"]
    chain = NodeChain([{"node": name} for name in names]).fit(X, y)
    later = X.select("age", pl.col("city").cast(pl.Categorical)).lazy()
    assert chain.predict(later).tolist() == y.to_list()


def test_date_features():
    X = pd.DataFrame({"at": ["2024-02-29 13:00", None], "n": [1, 2]})
    made = DateFeaturesNode().fit_transform(X)
    assert list(made) == ["n", "at_year", "at_month", "at_day", "at_weekday", "at_hour"]
    np.testing.assert_array_equal(made, [[1, 2024, 2, 29, 3, 13], [2, *[np.nan] * 5]])
