"""Settings that come to the same model are fitted once, and no others."""

import re
import textwrap
import warnings

import numpy as np
import pytest
import sklearn
from shared_files import ROOT
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.metrics import make_scorer
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from flowopt import GridSearchCV
from flowopt.engine.families import Equivalence, self_check, serving
from flowopt.engine.families.contract import FamilyError

X, y = make_classification(60, 5, n_informative=3, flip_y=0.1, random_state=0)
MLP = MLPClassifier(3, tol=0.1, n_iter_no_change=2, random_state=0)


@pytest.fixture(autouse=True)
def _start_afresh():
    with warnings.catch_warnings(action="ignore"):
        yield
    self_check.self_check_of.cache_clear()


def searched(estimator, grid, scoring="neg_log_loss", **options):
    """``sharing_``, after checking the scores against scikit-learn's."""
    common = {"cv": 2, "refit": False, "scoring": scoring, "return_train_score": True}
    ours = GridSearchCV(estimator, grid, **common, **options).fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        theirs = model_selection.GridSearchCV(estimator, grid, **common).fit(X, y)
    for key in (key for key in theirs.cv_results_ if key.startswith("split")):
        np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key])
    return ours.sharing_


@pytest.fixture
def install(monkeypatch):
    def install(kind):
        rule = kind()
        monkeypatch.setattr(serving, "families_of", lambda _: iter([rule]))

    return install


def test_a_parameter_that_the_solver_ignores_needs_no_fit():
    grid = {"solver": ["adam", "sgd"], "learning_rate": ["constant", "invscaling"]}
    [row] = searched(MLP, grid).itertuples()
    assert (row.fits, row.shared, row.reasons) == (8, 2, "no family (6)")


def test_no_fit_is_kept_while_all_settings_have_effects_of_their_own(monkeypatch):
    kept, keep = [], Equivalence.keep
    monkeypatch.setattr(Equivalence, "keep", lambda *given: kept.append(given) or keep(*given))
    searched(LogisticRegression(), {"C": [1, 2]})
    assert not kept
    searched(LogisticRegression(), {"C": [1, 2], "random_state": [0, 1]})
    assert len(kept) == 4


@pytest.mark.parametrize("limits", [[2, 50, 100], [100, 50, 2]])
def test_a_limit_that_was_not_reached_needs_no_fit_and_one_that_was_still_warns(limits):
    with pytest.warns(ConvergenceWarning, match=r"Maximum iterations \(2\)"):
        assert searched(MLP, {"max_iter": limits}).shared.item() == 2


def test_an_invalid_value_fails_although_it_would_be_ignored():
    search = GridSearchCV(SVC(kernel="linear"), {"gamma": [1, -1, 2]}, cv=2)
    with pytest.warns(match="'gamma' parameter of SVC"):
        scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert list(np.isnan(scores)) == [False, True, False]


def test_a_rule_is_not_applied_beside_a_parameter_that_it_does_not_know():
    grid = {"momentum": [0.1, 0.2], "warm_start": [True]}
    assert searched(MLP, grid).shared.item() == 0


def test_a_forgotten_fit_is_made_again():
    assert searched(MLP, {"momentum": [0.1, 0.2]}, cache_mb=0.002).shared.item() == 0


def test_a_metric_cannot_spoil_the_answers_for_the_next_candidate():
    def spoiling(y, shares):
        shares *= 2
        return shares.sum()

    scorer = make_scorer(spoiling, response_method="predict_proba")
    assert searched(MLP, {"momentum": [0.1, 0.2, 0.3]}, scorer).shared.item() == 4


def test_a_rule_proves_itself_on_a_later_release(monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    [row] = searched(MLP, {"momentum": [0.1, 0.2, 0.3, 0.4]}).itertuples()
    assert row.shared and "compared with the plain estimator on sklearn 1.99" in row.reasons


class IgnoresAlpha(Equivalence):
    classes = (MLPClassifier,)
    parameters = tuple(MLP.get_params())
    merges = "alpha"


def test_an_untested_rule_that_is_wrong_is_turned_off(install):
    install(IgnoresAlpha)
    with pytest.warns(UserWarning, match="turned off"):
        assert searched(MLP, {"alpha": [0.1, 1, 10]}).shared.item() == 0


@pytest.mark.parametrize("method", ["effect", "needed"])
def test_a_rule_that_raises_costs_time_only(install, monkeypatch, method):
    install(IgnoresAlpha)
    monkeypatch.setattr(IgnoresAlpha, method, lambda *_: {}["oops"])
    with pytest.raises(FamilyError, match="IgnoresAlpha"):
        searched(MLP, {"alpha": [0.1, 1]})
    monkeypatch.delenv("FLOWOPT_STRICT")
    assert searched(MLP, {"alpha": [0.1, 1]}).shared.item() == 0


def test_the_manuals_rule(install):
    page = (ROOT / "docs" / "architecture.rst").read_text(encoding="utf-8")
    example = re.search(r"Writing a rule for.*?python\n\n(.*?)\n\n(?=\S)", page, re.DOTALL)[1]
    exec(textwrap.dedent(example), names := {})
    install(names["TweedieRule"])
    grid = {"link": ["auto", "identity", "log"], "max_iter": [1, 100, 200]}
    assert searched(TweedieRegressor(), grid, "r2").shared.item() == 2 * (9 - 4)
