"""The Gaussian process against the textbook formulas on every (candidate, fold) pair."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from flowopt.search.space import Space
from flowopt.search.strategies.ags.climber import climb
from flowopt.search.strategies.ags.evidence import MAX_POINTS, Evidence
from flowopt.search.strategies.ags.gp import GaussianProcess
from flowopt.search.strategies.ags.lattice import Lattice
from flowopt.search.trial import Trial

N_FOLDS = 4
SPACE = Lattice(Space({"x": range(30), "y": [1, 2, "auto", None], "z": ["a", "b", "c"]}))


def evidence_of(count):
    rng, evidence = np.random.default_rng(0), Evidence(SPACE, N_FOLDS, std_weight=0)
    for state in SPACE.sample(1000, rng, ())[:count]:
        evidence.add(state, trial := Trial(SPACE.params(state)))
        folds = rng.permutation(N_FOLDS)[: rng.integers(1, N_FOLDS + 1)]
        evidence.tell(trial, {fold: state[1] / 10 + rng.normal() for fold in folds})
    return evidence


@pytest.fixture
def model():
    model = GaussianProcess(SPACE, exploration_weight=2)
    model.fit(evidence_of(15).targets([]))
    return model


def dense(model):
    """The covariance of all fold scores, which of them are known, and their values."""
    covariance = np.kron(model._f, np.ones((N_FOLDS,) * 2)) + np.kron(model._h, np.eye(N_FOLDS))
    values = model.targets.values.ravel()
    return covariance, ~np.isnan(values), values[~np.isnan(values)]


def test_condensing_the_folds_is_exact(model):
    covariance, known, values = dense(model)
    gain = covariance[:, known] @ np.linalg.inv(covariance[known][:, known])
    means = model._level + gain @ (values - model._level)
    covariance = covariance - gain @ covariance[known]
    for index in range(15):
        own = slice(N_FOLDS * index, N_FOLDS * (index + 1))
        fold_means, fold_covariance = model.fold_posterior(index)
        assert fold_means == pytest.approx(means[own], abs=1e-9)
        assert fold_covariance == pytest.approx(covariance[own, own], abs=1e-9)
        assert model.means[index] == pytest.approx(means[own].mean(), abs=1e-9)
        assert model.deviations[index] ** 2 == pytest.approx(covariance[own, own].mean(), abs=1e-9)


def test_the_gradient_is_that_of_the_likelihood(model):
    level, start, gradient = model._level, model._log_parameters, model._gradient()

    def likelihood(shift):
        model._log_parameters = start + shift
        model._condition()
        covariance, known, values = dense(model)
        return multivariate_normal(cov=covariance[known][:, known]).logpdf(values - level)

    slopes = [(likelihood(step) - likelihood(-step)) / 2e-5 for step in 1e-5 * np.eye(len(start))]
    assert gradient == pytest.approx(slopes, abs=1e-4)


def test_the_surrogate_is_bounded_but_keeps_what_is_needed():
    evidence = evidence_of(MAX_POINTS + 100)
    dropped = next(trial for trial in evidence.trials if trial not in evidence.targets([]).indices)
    targets = evidence.targets([dropped])
    assert len(targets.values) == MAX_POINTS
    assert dropped in targets.indices


def test_a_climb_moves_along_many_ranges_at_once():
    class Slope:
        def acquisition(self, coordinates):
            return coordinates.sum(axis=1)

    lattice = Lattice(Space({f"x{axis}": range(34) for axis in range(12)}))
    [(end, _)] = climb(lattice, Slope(), [[(0,) * 13]], visited=set())
    assert end == (0,) + (33,) * 12
