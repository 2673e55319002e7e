"""Estimators without a ``random_state`` draw from NumPy's global generator."""

import numpy as np
import pytest
from numpy.random import MT19937, normal
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import ExtraTreeClassifier
from troublemakers import X, fold_scores, y

from flowopt import BaseNode, GridSearchCV, NodeChain
from flowopt.context import shared


@pytest.fixture(autouse=True)
def new_script():
    """Calling it leaves the global generator as it is in a script that has just started."""
    original = np.random.get_bit_generator()
    np.random.set_bit_generator(MT19937())
    yield lambda: np.random.set_bit_generator(MT19937())
    np.random.set_bit_generator(original)


class Noise(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X + normal(size=X.shape)


class SharedNoise(BaseNode):
    gain: float = 1

    def _train(self, data):
        first, second = (shared(name, lambda: normal(size=6)) for name in "ab")
        assert not np.array_equal(first, second)
        self.weights_ = self.gain * first + second + normal(size=6)

    def _execute(self, data):
        return data.replace(X=data.X @ self.weights_[:, None])


def search(model, **grid):
    return GridSearchCV(model, grid, cv=2, scoring="neg_brier_score", error_score="raise")


def fitted(search, seed=None, **options):
    if seed is not None:
        np.random.seed(seed)
    return clone(search).set_params(**options).fit(X, y)


def noisy(**options):
    model = make_pipeline(Noise(), GaussianNB())
    return search(model, gaussiannb__var_smoothing=[0.1, 1]).set_params(**options)


PROJECTIONS = make_union(GaussianRandomProjection(2), GaussianRandomProjection(2))
RANDOM_SEARCHES = {
    "own step": noisy(),
    "forest": search(RandomForestClassifier(), n_estimators=[2, 4], max_depth=[2, None]),
    "tree": search(ExtraTreeClassifier(), max_depth=[1, 3, 2]),
    "boosting": search(GradientBoostingClassifier(subsample=0.5), n_estimators=[2, 4]),
    "plain": search(SGDClassifier("log_loss", max_iter=2, tol=None), alpha=[0.1, 1]),
    "pca": search(
        make_pipeline(
            PCA(svd_solver="randomized", iterated_power=0, n_oversamples=1), GaussianNB()
        ),
        pca__n_components=[1, 2],
    ),
    "shared by a node": search(
        make_pipeline(SharedNoise(), GaussianNB()), sharednoise__gain=[1, 2]
    ),
    "branches": search(
        make_pipeline(PROJECTIONS, GaussianNB()),
        **{"featureunion__gaussianrandomprojection-1__n_components": [1, 2]},
    ),
}


@pytest.mark.parametrize("name", RANDOM_SEARCHES)
def test_a_seed_decides_the_scores_and_the_refit_and_nothing_else_does(name):
    random = RANDOM_SEARCHES[name]
    first = fitted(random, 0)
    scores, predicted = fold_scores(first), first.predict_proba(X)
    assert not np.array_equal(fold_scores(fitted(random)), scores)  # the next search in a row
    assert not np.array_equal(fold_scores(fitted(random, 1)), scores)
    for options in ({"cache_mb": 0}, {"fit_timeout": 60, "n_jobs": 2}):
        again = fitted(random, 0, **options)
        assert_array_equal(fold_scores(again), scores)
        assert_array_equal(again.predict_proba(X), predicted)
    backwards = {key: values[::-1] for key, values in random.param_grid.items()}
    assert_array_equal(fold_scores(fitted(random, 0, param_grid=backwards))[::-1], scores)


def test_the_winner_keeps_its_random_state_unset():
    assert fitted(RANDOM_SEARCHES["forest"], 0).best_estimator_.random_state is None


def test_searches_without_a_refit_draw_anew_too():
    first, second = fitted(noisy(refit=False), 0), fitted(noisy(refit=False))
    assert not np.array_equal(fold_scores(first), fold_scores(second))


def test_folds_do_not_share_their_numbers():
    drawn = fitted(noisy(scoring=lambda *_: np.random.random()), 0)
    assert len(set(fold_scores(drawn)[0])) == 2


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(2, random_state=0), LogisticRegression()], ids=type
)
def test_a_search_that_draws_nothing_leaves_the_generator_alone(model):
    np.random.seed(0)
    expected = normal(size=4)
    np.random.seed(0)
    drawn = [normal()]  # normal deviates come in pairs, and the spare one must survive too
    fitted(search(model, class_weight=[None, "balanced"]))
    assert_array_equal([*drawn, *normal(size=3)], expected)


def test_the_journal_keeps_seeds_apart(tmp_path, fits):
    forest = RANDOM_SEARCHES["forest"]
    for seed, n_fits in [(0, 8), (1, 8), (0, 0), (1, 0)]:
        whole, next_number, _ = fitted(forest, seed), np.random.random(), fits()
        resumed = fitted(forest, seed, journal=tmp_path / "journal")
        assert (fits(), np.random.random()) == (n_fits, next_number)
        assert_array_equal(fold_scores(resumed), fold_scores(whole))


def test_fits_that_draw_nothing_are_reused_under_any_seed(tmp_path, fits):
    for seed, n_fits in [(0, 2), (1, 0)]:
        fitted(search(GaussianNB(), var_smoothing=[1]), seed, journal=tmp_path / "journal")
        assert fits() == n_fits


def test_a_script_that_never_seeds_resumes(tmp_path, fits, new_script):
    first, _ = fitted(noisy(journal=tmp_path / "journal")), fits()
    new_script()
    assert_array_equal(fold_scores(fitted(first)), fold_scores(first))
    assert fits() == 1  # the check of the user's step
    assert_array_equal(fold_scores(fitted(first, 0)), fold_scores(fitted(noisy(), 0)))


NESTED = """
- node: CV_Splitter
  parameters: {splits: 2}
- node: test_seeding.Noise
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~S~~: [0.1, 1]}}
    validation_set: {splits: 2}
    nodes:
      - node: test_seeding.Noise
      - node: GaussianNB
        parameters: {var_smoothing: ~~S~~}
- node: Classification_Performance_Sink
  parameters: {measure_times: False}
"""


def test_an_unseeded_evaluation_around_searches_resumes(tmp_path, fits, new_script, monkeypatch):
    monkeypatch.syspath_prepend(__file__.removesuffix("test_seeding.py"))
    chain = NodeChain.from_yaml(NESTED, journal=tmp_path / "journal")
    first, _ = chain.evaluate(X, y), fits()
    new_script()
    assert chain.evaluate(X, y).equals(first)
    assert fits() == 2 + 2  # the splits, and one check in each
