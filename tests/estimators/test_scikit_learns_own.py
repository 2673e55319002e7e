"""scikit-learn's own checks of an estimator, and its own tests of its two searches, on ours."""

import re
import subprocess
import sys

import pytest
import scipy
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

import flowopt
from flowopt._compat.versions import SKLEARN_RELEASE, minor_release
from flowopt.search.strategies.grid import GridSearch

SEARCHES = {
    "grid": flowopt.GridSearchCV,
    "random": lambda *given, **more: flowopt.RandomizedSearchCV(*given, n_iter=2, **more),
    "pattern": lambda *given, **more: flowopt.PatternSearchCV(*given, max_iter=2, **more),
    "adaptive": flowopt.AdaptiveGreedySearch,
    "strategy": lambda *given, **more: flowopt.StrategySearchCV(*given, GridSearch(), **more),
}


def failed_checks(search):
    results = check_estimator(search, on_fail=None)
    assert len(results) > 40
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.fixture(scope="module", params=[(Ridge(), "alpha"), (LogisticRegression(), "C")], ids=repr)
def case(request):
    estimator, name = request.param
    arguments = estimator, {name: [0.1, 1.0]}
    return arguments, failed_checks(model_selection.GridSearchCV(*arguments, cv=2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("search", SEARCHES)
def test_it_passes_the_estimator_checks_that_scikit_learns_own_passes(search, case):
    arguments, excused = case
    failed = failed_checks(SEARCHES[search](*arguments, cv=2))
    assert {name: error for name, error in failed.items() if name not in excused} == {}


#: The tests that assert what the manual lists as a deliberate difference.
DIFFERENCES = {
    "a candidate without a finite score never wins": [
        "test_search_cv_results_none_param",
        "test_unsupported_sample_weight_scorer",
    ],
    "the wording of failures": [
        "test_grid_search_failing_classifier",
        "test_grid_search_classifier_all_fits_fail",
        "test_callable_multimetric_error_failing_clf",
        "test_callable_multimetric_clf_all_fits_fail",
    ],
    "_run_search": ["test_custom_run_search"],
    "verbose": ["test_search_cv_verbose_3"],
    "callbacks": ["test_search_callbacks"],
}
if SKLEARN_RELEASE < (1, 9):  # flowopt words this failure as later releases do
    DIFFERENCES["the wording of failures"].append("test_random_search_bad_cv")
if minor_release(scipy.__version__) < (1, 14):
    DIFFERENCES["scikit-learn itself needs a later SciPy"] = ["test_array_api"]
WITH_OUR_SEARCHES = """
import sys, flowopt, pytest, sklearn.model_selection as theirs
theirs.GridSearchCV, theirs.RandomizedSearchCV = flowopt.GridSearchCV, flowopt.RandomizedSearchCV
sys.exit(pytest.main(sys.argv[1:]))
"""


def test_scikit_learns_tests_of_its_searches_pass(tmp_path):
    excused = " or ".join(name for names in DIFFERENCES.values() for name in names)
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-k", f"not ({excused})"]
    module = ["--pyargs", "sklearn.model_selection.tests.test_search"]
    command = [sys.executable, "-c", WITH_OUR_SEARCHES, *options, *module]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-5000:]
    assert int(re.search(r"(\d+) passed", finished.stdout)[1]) > 90
