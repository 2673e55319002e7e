"""Random search and its ranges."""

import math
import pickle

import numpy as np
import pytest
from numpy.random.mtrand import get_bit_generator, set_bit_generator
from scipy import stats
from sklearn import model_selection
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from flowopt import AdaptiveGreedySearch, Integer, RandomizedSearchCV, Real, SpecError
from flowopt.spec.variables import fill

X, Y = load_iris(return_X_y=True)
FOREST = RandomForestClassifier(random_state=0)
CASES = {
    "ranges": (
        SVC(),
        {"C": Real(0.01, 100, log=True), "degree": Integer(1, 3), "kernel": ["poly"]},
    ),
    "scipy": (SVC(), {"gamma": stats.loguniform(1e-3, 1), "C": stats.expon()}),
    "lists": (FOREST, {"n_estimators": range(2, 6), "max_depth": np.array([1, 2, 9])}),
    "repeated draws": (FOREST, {"n_estimators": Integer(2, 3)}),
    "alternatives": (SVC(), [{"kernel": ["linear"]}, {"gamma": Real(0, 1), "C": (1, 5)}]),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", [lambda: 7, lambda: np.random.RandomState(1), lambda: None])
def test_draws_and_scores_equal_scikit_learns(name, seed):
    def fitted(kind):
        np.random.seed(5)
        return kind(*CASES[name], n_iter=6, cv=3, random_state=seed()).fit(X, Y)

    ours, theirs = fitted(RandomizedSearchCV), fitted(model_selection.RandomizedSearchCV)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in ("split0_test_score", "mean_test_score", "rank_test_score"):
        np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key])
    assert (ours.best_index_, ours.best_score_) == (theirs.best_index_, theirs.best_score_)


@pytest.mark.parametrize(
    ("given", "distribution"),
    [(Real(-2, 6), stats.uniform(-2, 8)), (Real(1e-3, 10, log=True), stats.loguniform(1e-3, 10))],
)
def test_a_real_range_is_even_on_its_scale(given, distribution):
    assert stats.kstest(given.rvs(5000, np.random.default_rng(0)), distribution.cdf).pvalue > 0.01
    assert type(given.rvs(random_state=0)) is float


@pytest.mark.parametrize(
    ("given", "shares"),
    [
        (Integer(-1, 2), [0.25] * 4),
        (Integer(1, 3, log=True), [math.log((n + 1) / n, 4) for n in (1, 2, 3)]),
    ],
)
def test_an_integer_range_has_both_ends(given, shares):
    values, counts = np.unique(given.rvs(20_000, 0), return_counts=True)
    assert values.tolist() == list(range(given.low, given.high + 1))
    np.testing.assert_allclose(counts / 20_000, shares, atol=0.01)
    assert type(given.rvs(random_state=0)) is int


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Real(5, 1)", "the lower first"),
        ("Real(0, 1, log=True)", "positive on a log scale"),
        ("Real(0, inf)", "two finite numbers"),
        ("Integer(1, 2.5)", "two whole numbers"),
        ("Integer('1', 3)", "two whole numbers"),
    ],
)
def test_a_wrong_range_is_refused(text, cause):
    with pytest.raises(SpecError, match=cause):
        fill(f"eval({text})", {})


def test_a_range_in_a_spec_is_the_one_in_python():
    written = fill(["eval(Real(0.01, 10**2, log=True))", "eval(Integer(2, 1e3))"], {})
    assert pickle.loads(pickle.dumps(written)) == [Real(0.01, 100, log=True), Integer(2, 1000)]
    assert repr(written) == "[Real(0.01, 100.0, log=True), Integer(2, 1000)]"


def test_ags_keeps_within_ranges_and_distributions():
    space = {"C": Real(0.5, 8, log=True), "degree": stats.randint(1, 4), "coef0": stats.norm()}
    search = AdaptiveGreedySearch(SVC(kernel="poly"), space, max_fits=40).fit(X, Y)
    tried = search.cv_results_["params"]
    assert all(0.5 <= each["C"] <= 8 and math.isfinite(each["coef0"]) for each in tried)
    assert {repr(each["degree"]) for each in tried} == {"1", "2", "3"}


def test_candidates_and_folds_from_one_generator_are_scikit_learns():
    results = []
    for kind in (RandomizedSearchCV, model_selection.RandomizedSearchCV):
        np.random.seed(4)
        cv = model_selection.KFold(3, shuffle=True)
        results.append(kind(SVC(), {"C": Real(0.1, 9)}, n_iter=3, cv=cv).fit(X, Y).cv_results_)
    for key in ("params", "split0_test_score"):
        assert list(results[0][key]) == list(results[1][key])


def test_a_script_that_never_seeds_resumes_with_the_same_candidates(tmp_path):
    search = RandomizedSearchCV(SVC(), {"C": Real(0.1, 9)}, n_iter=4, journal=tmp_path / "j")
    results, before = [], get_bit_generator()
    for _ in range(2):
        set_bit_generator(np.random.MT19937())  # as in a new process
        results.append(search.fit(X, Y).cv_results_)
    set_bit_generator(before)
    for key in ("params", "mean_fit_time"):
        assert list(results[0][key]) == list(results[1][key])
