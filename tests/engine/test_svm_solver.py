"""The compiled solver takes libsvm's very steps."""

import tracemalloc
import warnings

import numpy as np
import pytest
from family_checks import QUIRKS, awkward_data, compare, new_fold
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterSampler
from sklearn.svm import SVC, SVR

from flowopt import GridSearchCV
from flowopt.engine.families import loading
from flowopt.engine.families.kernels import Kernel, training_pairs
from flowopt.engine.families.peers import Peers
from flowopt.engine.families.smo import choice
from flowopt.engine.families.smo.checking import compile_and_check
from flowopt.engine.families.training import Training

GRID = {
    "kernel": ["linear", "poly", "rbf", "sigmoid"],
    "C": [0.01, 1, 20],
    "gamma": ["scale", "auto"],
    "coef0": [0, -0.5],
    "degree": [0, 1, 2, 3],
    "shrinking": [True, True, False],
    "max_iter": [7, 150, 5000, 5000],
    "tol": [1e-3, 1e-6],
}


@pytest.fixture(scope="module")
def _machine():
    usual = choice.LOADER.code
    assert compile_and_check() == loading.PASSED
    yield choice.LOADER.code
    choice.LOADER.code = usual


@pytest.fixture
def solved(_machine, monkeypatch):
    """The estimators that the compiled solver has been given."""
    solved = []
    monkeypatch.setattr(choice, "LEAST_CLASS_SIZE", 1)
    monkeypatch.setattr(choice.LOADER, "code", lambda *a: solved.append(a[0]) or _machine(*a))
    with warnings.catch_warnings(action="ignore"):
        yield solved


def check_solver(estimator, quirk, seed):
    rng = np.random.default_rng([seed, list(QUIRKS).index(quirk)])
    train, y, test, fit_params = awkward_data(quirk, estimator, rng)
    fold = new_fold(train, test, rng.choice([100, 0.1]))  # the smaller predicts in blocks
    for point in ParameterSampler(GRID, 4, random_state=int(rng.integers(1000))):
        candidate = clone(estimator).set_params(**point)
        assert compare(fold, candidate, y, fit_params) is not False, (quirk, point)


@pytest.mark.parametrize("estimator", [SVC(), SVC(class_weight="balanced"), SVR()], ids=repr)
def test_it_answers_as_libsvm(solved, estimator):
    for seed in range(2):
        for quirk in QUIRKS:
            check_solver(estimator, quirk, seed)
    assert len(solved) > 100


@pytest.mark.parametrize("seed", range(2))
def test_its_probabilities_are_libsvms(solved, monkeypatch, seed):
    monkeypatch.setitem(GRID, "max_iter", [-1])
    monkeypatch.setitem(GRID, "tol", [1e-3, 0.1])
    monkeypatch.setattr(Training, "fitted", None)  # the estimator itself is never asked
    svm = SVC(probability=True, class_weight=[None, "balanced"][seed], random_state=seed)
    left_out = ("offset", "integers", "missing")  # libsvm would take minutes, or refuse
    for quirk in [each for each in QUIRKS if each not in left_out][seed::2]:
        check_solver(svm, quirk, seed)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_answers_as_libsvm_on_many_rows(solved, kernel):
    X, y = make_classification(1500, 9, flip_y=0.1, random_state=0)
    assert compare(new_fold(X[:1300], X[1300:]), SVC(kernel=kernel, C=3), y[:1300], {}) and solved


@pytest.mark.parametrize("offset", [0, 30])
@pytest.mark.parametrize("name", ["linear", "poly", "rbf", "sigmoid"])
def test_every_entry_of_the_kernel_is_rounded_as_in_libsvm(solved, name, offset):
    from flowopt.engine.families.smo.matrices import Samples, TrainingKernel, exact_values

    X = np.random.default_rng(0).normal(size=(700, 60)) + offset
    kernel = Kernel(name, 0.1 if name == "rbf" else 1e-5, 2, -0.54 * bool(offset))
    matrix = TrainingKernel(Samples(X), kernel)
    matrix.add(np.arange(len(X)))
    expected = exact_values(kernel, training_pairs(X, distances=name == "rbf"))
    np.testing.assert_array_equal(matrix.stored, expected.astype(np.float32))


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_that_no_coefficient_ever_reached_needs_no_fit(solved, seed):
    X, y = make_classification(80, 6, random_state=seed)
    values = np.random.default_rng(seed).permutation([*np.geomspace(1, 30, 25), 1e3, 1e4])
    candidates = [SVC(gamma=0.5, C=C) for C in values]
    fold = new_fold(X[:60], X[60:])._replace(peers=Peers(candidates))
    assert all(compare(fold, candidate, y[:60], {}) for candidate in candidates)
    free = clone(candidates[0]).set_params(C=1e9).fit(X[:60], y[:60]).dual_coef_
    assert sum(np.array_equal(svm.fit(X[:60], y[:60]).dual_coef_, free) for svm in solved) == 1


@pytest.mark.parametrize(("seconds_that_pay", "is_loaded"), [(1e-6, True), (1e6, False)])
def test_a_search_loads_it_only_if_that_pays(solved, monkeypatch, seconds_that_pay, is_loaded):
    monkeypatch.setattr(choice, "LOADER", choice.SolverLoader())
    monkeypatch.setattr(loading, "SECONDS_THAT_PAY", seconds_that_pay)
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    grid = {"C": [0.1, 10], "kernel": ["linear", "rbf", "sigmoid"], "gamma": [0.1, 1]}
    ours, theirs = (
        kind(SVC(), grid, cv=2, return_train_score=True).fit(X, y).cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    for key in ("split0_test_score", "split1_test_score", "split0_train_score"):
        np.testing.assert_array_equal(ours[key], theirs[key])
    assert (choice.LOADER.code is not None) == is_loaded


def test_it_warns_if_it_is_stopped(solved):
    X, y = make_classification(60, 6, random_state=0)
    with pytest.warns(ConvergenceWarning, match=r"Solver terminated early \(max_iter=3\)"):
        new_fold(X, X).step_work().fit(SVC(max_iter=3), X, y, {}, None)
    assert solved


@pytest.mark.parametrize(("megabytes", "is_used"), [(18, True), (10, False)])
def test_its_matrices_stay_within_the_cache(solved, megabytes, is_used):
    X, y = make_classification(2000, 6, random_state=0)
    fold = new_fold(X, X[:500], megabytes)
    tracemalloc.start()
    for gamma in (0.1, 0.2, 0.3):
        fold.step_work().fit(SVC(gamma=gamma), X, y, {}, None).predict(fold.test)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert bool(solved) == is_used and peak < (megabytes + 10) * 2**20
