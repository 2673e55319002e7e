"""Which searches take groups and times from a DataFrame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from flowopt import (
    AdaptiveGreedySearch,
    FeatureVector,
    GridSearchCV,
    PatternSearchCV,
    StrategySearchCV,
)
from flowopt.errors import InputError
from flowopt.search.strategies.grid import GridSearch

RNG = np.random.default_rng(0)
PATIENTS = np.tile(np.arange(40), 5)
#: The features tell the patient, and the label is arbitrary for each patient.
X = pd.DataFrame(RNG.normal(size=(40, 3))[PATIENTS] + RNG.normal(0, 0.01, (200, 3)))
X = X.add_prefix("x").assign(patient_id=PATIENTS)
Y = RNG.integers(2, size=40)[PATIENTS]
GRID = {"n_neighbors": [1]}


def adaptive(model, **options):
    return AdaptiveGreedySearch(model, GRID, n_jobs=1, **options)


def pattern(model):
    return PatternSearchCV(model, {"n_neighbors": (1, 2)})


def custom(model):
    return StrategySearchCV(model, GRID, GridSearch())


@pytest.mark.parametrize("make", [adaptive, pattern, custom])
def test_a_repeating_id_gives_the_groups(make):
    search = make(KNeighborsClassifier())
    given = search.fit(X.to_numpy(), Y, groups=PATIENTS).best_score_
    assert search.fit(X, Y).best_score_ == given < 0.75
    assert search.fit(pl.DataFrame(X.to_dict("list")), Y).best_score_ == given


@pytest.mark.parametrize("make", [adaptive, pattern, custom])
def test_dated_rows_get_the_same_forward_folds_in_any_order(make):
    walks = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=0)
    table = pd.DataFrame(walks, pd.date_range("2020", periods=200), [*"abcy"])
    in_order, shuffled = (
        make(KNeighborsRegressor()).fit(rows[[*"abc"]], rows.y).best_score_
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert shuffled == pytest.approx(in_order)
    assert in_order < 0


def test_the_drop_in_keeps_the_folds_of_scikit_learn():
    ours, theirs = (
        kind(KNeighborsClassifier(), GRID).fit(X, Y).best_score_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert ours == theirs == 1


def test_an_unclear_id_stops_the_search_and_the_advice_works():
    unclear, model = X.rename(columns={"patient_id": "shop_id"}), KNeighborsClassifier()
    with pytest.raises(InputError, match=r"groups=X\['shop_id'\].*as cv"):
        adaptive(model).fit(unclear, Y)
    assert adaptive(model).fit(unclear, Y, groups=unclear["shop_id"]).best_score_ < 0.75
    assert adaptive(model, cv=model_selection.KFold()).fit(unclear, Y).best_score_ == 1


def test_an_id_under_any_name_stops_the_search_if_it_decides_the_labels():
    with pytest.raises(InputError, match="column 'kennung' have the same label"):
        adaptive(KNeighborsClassifier()).fit(X.rename(columns={"patient_id": "kennung"}), Y)


@pytest.mark.parametrize("make", [adaptive, pattern, custom])
@pytest.mark.parametrize("n_copies", [2, 12])
def test_no_copy_of_a_held_out_row_is_trained_on(make, n_copies):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.arange(100).repeat(n_copies))
    noise, labels = rng.normal(size=(100, 3))[rows], rng.integers(2, size=100)[rows]
    assert 0.35 < make(KNeighborsClassifier()).fit(noise, labels).best_score_ < 0.65
    assert GridSearchCV(KNeighborsClassifier(), GRID).fit(noise, labels).best_score_ > 0.85


@pytest.mark.parametrize(
    "samples",
    [FeatureVector(X), [np.ones((2, n)) for n in range(200)], pl.Series([*map(str, range(200))])],
    ids=["batch", "ragged", "polars series"],
)
def test_the_search_for_copies_takes_any_samples(samples):
    search = AdaptiveGreedySearch(DummyClassifier(), {"strategy": ["prior"]}, n_jobs=1)
    assert search.fit(samples, np.arange(200) % 2).best_score_ == 0.5
