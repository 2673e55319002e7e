"""The engine holds a family to what it declares, and counts every fit that is not shared."""

import re
import subprocess
import sys
import textwrap
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from shared_files import ROOT
from sklearn import model_selection
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, NuSVC

from flowopt import GridSearchCV
from flowopt.engine.families import Family, StepAside, registry, self_check, serving
from flowopt.engine.families.contract import STRICT_VARIABLE, FamilyError

X, y = make_classification(60, 5, n_informative=3, flip_y=0.1, random_state=0)
SHIFTS = {"shift": [0.1, 0.2, 0.3]}
FITS = []


@pytest.fixture(autouse=True)
def _start_afresh():
    FITS.clear()
    yield
    self_check.self_check_of.cache_clear()


class Shifted(RegressorMixin, BaseEstimator):
    """A third party's estimator. It predicts the weighted mean target, shifted."""

    def __init__(self, shift=0.0, scale=1.0):
        self.shift, self.scale = shift, scale

    def fit(self, X, y, sample_weight=None):
        FITS.append(self.shift)
        if self.shift < 0:
            raise ValueError("the shift is negative")
        self.mean_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return np.full(X.shape[0], self.scale * self.mean_ + self.shift)


class Constant:
    def __init__(self, value):
        self.value = value

    def predict(self, X):
        return np.full(X.shape[0], self.value)


class ShiftFamily(Family):
    classes = (Shifted,)
    parameters = "shift"
    tested: ClassVar = {"numpy": ("2.0", "99.0")}

    def fit(self, estimator, data):
        mean = data.memo("mean", lambda: np.average(data.y, weights=data.weights))
        return Constant(mean + estimator.shift)


class UntestedFamily(ShiftFamily):
    tested: ClassVar = {"numpy": ("1.0", "1.26")}


@pytest.fixture
def install(monkeypatch):
    def install(kind):
        family = kind()
        monkeypatch.setattr(
            serving, "families_of", lambda met: iter([family] if met is Shifted else [])
        )

    return install


def fold_scores(search):
    return [search.cv_results_[f"split{fold}_test_score"] for fold in range(2)]


def searched(estimator, grid, data=X, *, fit=None, **options):
    """The rows of ``sharing_`` by estimator, after checking the scores against scikit-learn's."""
    ours = GridSearchCV(estimator, grid, cv=2, refit=False, **options).fit(data, y, **fit or {})
    fits = FITS.copy()
    theirs = model_selection.GridSearchCV(estimator, grid, cv=2, refit=False)
    np.testing.assert_array_equal(fold_scores(ours), fold_scores(theirs.fit(data, y, **fit or {})))
    FITS[:] = fits
    return ours.sharing_.set_index("estimator")


def test_sharing_counts_each_step_and_says_why_it_was_not_shared():
    pipeline = make_pipeline(MinMaxScaler(), SVC())
    table = searched(pipeline, {"svc__C": [1, 2, 3], "svc__break_ties": [False, True]})
    assert table.reset_index().to_numpy().tolist() == [
        ["MinMaxScaler", 12, 10, 2, "no family (2)"],
        ["SVC", 12, 6, 6, "break_ties is not at its default (6)"],
    ]


def test_without_sharing_every_step_is_fitted_for_every_candidate(install):
    install(ShiftFamily)
    pipeline = make_pipeline(StandardScaler(), Shifted())
    table = searched(pipeline, {"shifted__shift": [0.1, 0.2]}, share=False)
    assert list(table.reasons) == ["share=False (4)"] * 2 and len(FITS) == 4


def test_an_unknown_parameter_is_served_only_at_its_default(install):
    install(ShiftFamily)
    [row] = searched(Shifted(), {**SHIFTS, "scale": [1.0, 2.0]}).itertuples()
    assert (row.shared, row.reasons) == (6, "scale is not at its default (6)") and len(FITS) == 6


def test_an_untested_family_is_compared_for_each_form_of_data(install):
    install(UntestedFamily)
    forms = [
        (X, {}),
        (X.astype(np.float32), {}),
        (sparse.csr_array(X), {}),
        (X, {"sample_weight": np.arange(1.0, 61)}),
    ]
    for n_comparisons in (2, 0):  # a fold's first fit, and the first that uses its work
        for data, fit in forms:
            [row] = searched(Shifted(), SHIFTS, data, fit=fit).itertuples()
            assert row.not_shared == n_comparisons
            assert ("compared with the plain estimator on numpy" in row.reasons) == (
                n_comparisons > 0
            )
    assert len(FITS) == 2 * len(forms)


class ForgetsWeights(UntestedFamily):
    def fit(self, estimator, data):
        return Constant(np.mean(data.y) + estimator.shift)


class WrongOnOnePath(UntestedFamily):
    def fit(self, estimator, data):
        if estimator.shift < 0.25:
            return super().fit(estimator, data)
        data.take_path("large shift")
        return Constant(0.0)


@pytest.mark.parametrize(
    ("kind", "fit"), [(ForgetsWeights, {"sample_weight": np.arange(1.0, 61)}), (WrongOnOnePath, {})]
)
def test_a_mismatch_turns_a_family_off_and_lets_no_wrong_score_through(install, kind, fit):
    install(kind)
    assert searched(Shifted(), {"shift": [0.1, 0.2]}).shared.item() == 2
    with pytest.warns(UserWarning, match="Shifted was not tested on numpy .* turned off") as warned:
        searched(Shifted(), SHIFTS, fit=fit)
        [row] = searched(Shifted(), SHIFTS).itertuples()
    assert row.shared == 0 and row.reasons.startswith("turned off on numpy")
    assert sum("turned off" in str(each.message) for each in warned) == 1


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (make_pipeline(StandardScaler(), PCA(), SVC()), {"svc__C": [0.1, 0.2, 2, 3, 4, 5]}),
        (RandomForestClassifier(random_state=0), {"n_estimators": [2, 3, 4]}),
        (GradientBoostingClassifier(random_state=0), {"n_estimators": [2, 3, 4]}),
        (LogisticRegression(), {"tol": [1e-2, 1e-3, 1e-5]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 2, 3]}),
    ],
)
def test_built_in_families_prove_themselves_on_a_later_release(monkeypatch, estimator, grid):
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    with warnings.catch_warnings(action="error", category=UserWarning):
        table = searched(estimator, grid)
        assert searched(estimator, grid).not_shared.sum() == 0
    assert table.shared.all()
    assert table.reasons.str.startswith("compared with the plain estimator on sklearn 1.99").all()


@pytest.mark.parametrize(
    "first_step", [SelectKBest(mutual_info_classif, k=2), PCA(2, svd_solver="randomized")]
)
def test_random_numbers_are_no_mismatch(monkeypatch, first_step):
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    union = make_column_transformer((first_step, [0, 1, 2, 3, 4]))
    pipeline = make_pipeline(union, RandomForestClassifier())
    search = GridSearchCV(pipeline, {"randomforestclassifier__n_estimators": [2, 3]}, cv=3)
    with warnings.catch_warnings(action="error", category=UserWarning):
        table = search.fit(X, y).sharing_
    assert not table.reasons.str.contains("turned off").any() and table.shared.all()


class FailsToFit(ShiftFamily):
    def fit(self, estimator, data):
        raise KeyError("oops")


class FailsToAnswer(ShiftFamily):
    def fit(self, estimator, data):
        model = Constant(0.0)
        model.predict = lambda X: {}["oops"]
        return model


@pytest.mark.parametrize("kind", [FailsToFit, FailsToAnswer])
def test_an_unexpected_exception_is_counted_and_in_strict_mode_raised(install, monkeypatch, kind):
    install(kind)
    with pytest.raises(FamilyError, match=kind.__name__):
        searched(Shifted(), SHIFTS)
    monkeypatch.delenv(STRICT_VARIABLE)
    assert (
        searched(Shifted(), SHIFTS).reasons.item() == "the family failed with KeyError: 'oops' (6)"
    )


def test_a_family_may_step_aside_while_it_answers(install):
    class Undecided(ShiftFamily):
        def fit(self, estimator, data):
            return self

        def predict(self, X):
            raise StepAside("a tie")

    install(Undecided)
    assert searched(Shifted(), SHIFTS).reasons.item() == "a tie (6)"


def test_a_family_sees_the_candidates_that_get_the_same_input(install):
    seen = set()

    class Curious(ShiftFamily):
        parameters = "shift scale"

        def fit(self, estimator, data):
            seen.add(frozenset(peer.shift for peer in data.peers(estimator, "shift")))
            raise StepAside("only looking")

    install(Curious)
    grid = [
        {"shifted__shift": [1, 2]},
        {"shifted__shift": [3], "shifted__scale": [2.0]},
        {"shifted__shift": [4, 5], "minmaxscaler__clip": [True]},
    ]
    searched(make_pipeline(MinMaxScaler(), Shifted()), grid)
    assert seen == {frozenset({1, 2}), frozenset({3}), frozenset({4, 5})}


def count_fits(monkeypatch, kind, note=lambda model: None):
    def fit(self, *args, usual=kind.fit, **kwargs):
        FITS.append(note(self))
        return usual(self, *args, **kwargs)

    monkeypatch.setattr(kind, "fit", fit)


def test_the_longest_run_of_boosting_is_fitted_first(monkeypatch):
    count_fits(monkeypatch, AdaBoostClassifier, lambda model: model.n_estimators)
    searched(AdaBoostClassifier(random_state=0), {"n_estimators": [1, 2, 5, 3]})
    assert FITS == [5, 5]


class FailingStep(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError("this step fails")

    def transform(self, X):
        return X


GAPS = np.where(np.eye(60, 5) + np.eye(60, 5, -50), np.nan, X)


@pytest.mark.parametrize("as_table", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    ("kind", "estimator", "data"),
    [
        (Shifted, make_pipeline(StandardScaler(), Shifted(-1)), X),
        (SVC, SVC(C=-1), X),
        (NuSVC, NuSVC(nu=1.0), X),
        (SGDClassifier, SGDClassifier(), GAPS),
        (LogisticRegression, LogisticRegression(), GAPS),
        (MultinomialNB, MultinomialNB(), X),
        (GradientBoostingClassifier, GradientBoostingClassifier(), GAPS),
        (KNeighborsClassifier, KNeighborsClassifier(40), X),  # it fails only when it predicts
        (FailingStep, make_pipeline(make_column_transformer((FailingStep(), [0])), SVC()), X),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_failed_candidate_is_fitted_once_per_fold(monkeypatch, kind, estimator, data, as_table):
    if kind is not Shifted:
        count_fits(monkeypatch, kind)
    with pytest.raises(ValueError) as plain:
        model_selection.cross_val_score(estimator, as_table(data), y, cv=2, error_score="raise")
    FITS.clear()
    with pytest.raises(ValueError, match=re.escape(str(plain.value)[:20])):
        GridSearchCV(estimator, {}, cv=2, error_score=0).fit(as_table(data), y)
    assert len(FITS) == 2


def test_a_longer_run_that_fails_does_not_fail_the_shorter_ones(monkeypatch):
    def note(model):
        if model.n_estimators > 3:
            FITS.append(model.n_estimators)
            raise ValueError("too late")
        return model.n_estimators

    count_fits(monkeypatch, AdaBoostClassifier, note)
    search = GridSearchCV(AdaBoostClassifier(), {"n_estimators": [2, 9]}, cv=2, refit=False)
    with pytest.warns(match="too late"):
        scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert list(np.isfinite(scores)) == [True, False] and FITS == [9, 2, 9, 2]


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize(
    "steps",
    [
        [LogisticRegression()],
        [Ridge()],
        [SVC()],
        [RandomForestClassifier(2)],
        [GaussianNB()],
        [SGDClassifier()],
        [StandardScaler(), Shifted()],
        [PCA(), Shifted()],
        [SelectKBest(k=2), Shifted()],
    ],
    ids=lambda steps: type(steps[0]).__name__,
)
def test_held_out_columns_are_not_matched_by_position(library, steps):
    def named_by_size(rows):
        names = "abcde" if len(rows) > 20 else "edcba"
        return library.DataFrame(dict(zip(names, rows.T, strict=True)))

    if not hasattr(StandardScaler().fit(named_by_size(X)), "feature_names_in_"):
        pytest.skip("this scikit-learn cannot read the names of this library's columns")
    pipeline = make_pipeline(FunctionTransformer(named_by_size), *steps)
    with pytest.raises(ValueError, match="feature names should match"):
        GridSearchCV(pipeline, {}, cv=3, error_score="raise").fit(X, y)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Installs a module as the families of another package."""

    def plug_in(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        (folder := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[flowopt.families]\nmine = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    def forget():
        registry._plug_ins.cache_clear()
        registry._from_plug_ins.cache_clear()

    yield plug_in
    forget()


def test_the_manuals_family_is_found_through_its_entry_point(plug_in, monkeypatch):
    page = (ROOT / "docs" / "architecture.rst").read_text(encoding="utf-8")
    example = re.search(r"Writing a family.*?python\n\n(.*?)\n\n(?=\S)", page, re.DOTALL)[1]
    plug_in("bagging_family", textwrap.dedent(example))
    monkeypatch.setattr(registry, "_built_in", lambda kind: [])  # flowopt's own would come first
    count_fits(monkeypatch, BaggingRegressor, lambda model: model.n_estimators)
    grid = {"n_estimators": [1, 4, 2], "max_features": [1.0, 2]}
    assert searched(BaggingRegressor(random_state=0), grid).shared.item() == 12
    assert FITS == [4] * 4


def test_a_plug_in_that_cannot_be_imported_costs_time_only(plug_in, monkeypatch):
    plug_in("broken_family", "from sklearn import what_was_removed")
    with pytest.raises(FamilyError, match="broken_family cannot be loaded"):
        searched(Shifted(), SHIFTS)
    monkeypatch.delenv(STRICT_VARIABLE)
    with pytest.warns(UserWarning, match="broken_family cannot be loaded.*what_was_removed"):
        assert searched(Shifted(), SHIFTS).not_shared.item() == 6


def test_a_search_imports_only_the_families_of_its_estimators():
    script = """
        import sys
        from sklearn.svm import SVC
        from flowopt import GridSearchCV
        from flowopt.engine.families import registry
        del registry.entry_points  # reading the metadata of all packages takes long too
        GridSearchCV(SVC(), {"C": [1]}, cv=2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
        print(*(name for name in sys.modules if ".families.sklearn." in name or "ensemble" in name))
    """
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True)
    assert printed.split() == ["flowopt.engine.families.sklearn.svm"]
