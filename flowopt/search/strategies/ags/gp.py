"""A Gaussian process on single fold scores.

A candidate x scores ``f(x) + h_k(x)`` on fold k: ``f`` is common to all folds, and each fold
has its own ``h_k``. So one fold of a candidate says something about all its folds, and about its
neighbours'. Since the ``h_k`` are independent, the fold scores condense exactly into one noisy
value per candidate, and the cost depends on the number of candidates, not of fits.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from ...trial import Trial
from .evidence import Targets
from .lattice import Lattice

#: Prior medians of the variances: of f's smooth, additive and rough parts, then of h's smooth
#: and rough parts.
_VARIANCES = (0.15, 0.75, 0.005, 0.05, 0.005)
#: Neighbours in ranges are nearly the same model, so f's rough part is smaller there.
_ROUGH_IN_RANGES = 0.001
_SCALE_LENGTH, _CATEGORY_LENGTH = 0.8, 1.5
#: The standard deviation of the priors of their logarithms.
_PRIOR_WIDTH = 0.6
#: Far from all candidates the mean is this much below their level: they were chosen to be good.
_PESSIMISM = 0.275
#: What is left of a fold's difficulty after the targets were corrected for it.
_FOLD_VARIANCE = 0.03
#: h changes so many times faster than f.
_FOLD_ROUGHNESS = 2.5
_FREQUENCIES, _AMPLITUDES = np.array([1.0, 3.5]), np.sqrt([0.65, 0.35])


class GaussianProcess:
    """Predicts a candidate's mean over all folds. ``fit`` also adapts the kernel a little."""

    def __init__(self, lattice: Lattice, exploration_weight: float) -> None:
        self.exploration_weight = exploration_weight
        self._directions = lattice.directions
        self._n_scales = len(lattice.n_steps)
        self._n_directions = len(np.unique(lattice.directions))
        lengths = np.full(self._n_directions, _CATEGORY_LENGTH)
        lengths[: self._n_scales] = _SCALE_LENGTH
        self._prior = np.log([*_VARIANCES, *lengths])
        if lattice.has_ranges:
            self._prior[2] = np.log(_ROUGH_IN_RANGES)
        self._log_parameters = self._prior.copy()
        self._steps = np.full_like(self._prior, 0.2)
        self._signs = np.zeros_like(self._prior)
        self._fits_when_adapted = 0

    def fit(self, targets: Targets) -> None:
        self.targets = targets
        self._waves = self._additive_features(targets.coordinates)
        known = targets.values == targets.values
        self._folds = [np.flatnonzero(column) for column in known.T]
        self._condition()
        n_fits = int(known.sum())
        if len(known) >= 6 and n_fits >= 1.25 * self._fits_when_adapted:
            self._fits_when_adapted = n_fits
            for _ in range(3 if n_fits <= 80 else 2 if n_fits <= 160 else 1):
                self._adapt()
                self._condition()
        self.expect(targets.coordinates[:0])
        #: The posterior of each target candidate's mean.
        self.means, self.deviations = self._posterior(self._f + self._h / len(self._folds))

    def expect(self, coordinates: np.ndarray) -> None:
        """Count these candidates, whose first folds are being run, as less uncertain.

        They are taken to score as predicted, so that the next proposals go elsewhere.
        """
        if not len(coordinates):
            self._known = (self._points, self._waves, self._precision)
            return
        points = np.concatenate([self._points, coordinates * self._stretch])
        waves = np.concatenate([self._waves, self._additive_features(coordinates)])
        smooth, additive, rough, _, _ = self._variances
        f = smooth * _matern(cdist(points, points)) + additive * (waves @ waves.T)
        n_old, diagonal = len(self._noise), f.ravel()[:: len(f) + 1]
        diagonal += rough
        f[:n_old, :n_old] += self._noise
        diagonal[n_old:] += self._h[0, 0]
        self._known = (points, waves, _inverse(f))

    def mean_of(self, trial: Trial) -> float:
        return float(self.means[self.targets.indices[trial]])

    def acquisition(self, coordinates: np.ndarray) -> np.ndarray:
        """The upper confidence bound of unvisited candidates."""
        means, deviations = self.predict(coordinates)
        return means + self.exploration_weight * deviations

    def uncertainty(self, coordinates: np.ndarray) -> np.ndarray:
        return self.predict(coordinates)[1]

    def predict(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of unvisited candidates' mean scores."""
        smooth, additive, _, fold_smooth, _ = self._variances
        points, waves, _ = self._known
        distances = cdist(coordinates * self._stretch, points)
        f = smooth * _matern(distances)
        f += additive * (self._additive_features(coordinates) @ waves.T)
        h = fold_smooth * _matern(distances * _FOLD_ROUGHNESS) + _FOLD_VARIANCE
        return self._posterior(f + h / len(self._folds))

    def fold_posterior(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The joint mean and covariance of one target candidate's scores on all folds."""
        n_folds = len(self._folds)
        mixing = np.zeros((n_folds, len(self._f)))  # how each score depends on f
        mixing[:, index] = 1
        means, own_variances = np.zeros(n_folds), np.full(n_folds, self._h[index, index])
        for fold, members, precision, scores in self._blocks:
            weights = precision @ self._h[index, members]
            mixing[fold, members] -= weights
            means[fold] = weights @ scores
            own_variances[fold] -= weights @ self._h[index, members]
        cross = mixing @ self._f
        covariance = cross @ mixing.T - cross @ self._precision @ cross.T + np.diag(own_variances)
        return means + mixing @ (self._level + self._f @ self._weights), covariance

    def fold_use(self, coordinates: np.ndarray) -> np.ndarray:
        """How much each fold has been run near each of these candidates."""
        distances = cdist(coordinates * self._stretch, self._points)
        return _matern(2 * distances) @ ~np.isnan(self.targets.values)

    def _condition(self) -> None:
        parameters = np.exp(self._log_parameters)
        self._variances = parameters[: len(_VARIANCES)]
        smooth, additive, rough, fold_smooth, fold_rough = self._variances
        self._stretch = 3**0.5 / parameters[len(_VARIANCES) :][self._directions]
        self._points = self.targets.coordinates * self._stretch
        self._between = cdist(self._points, self._points)
        identity = np.eye(len(self._points))
        self._parts = (
            smooth * _matern(self._between),
            additive * (self._waves @ self._waves.T),
            fold_smooth * _matern(self._between * _FOLD_ROUGHNESS),
        )
        self._f = self._parts[0] + self._parts[1] + rough * identity
        self._h = self._parts[2] + _FOLD_VARIANCE + fold_rough * identity

        self._blocks = []
        information, weighted = np.zeros_like(identity), np.zeros(len(identity))
        for fold, members in enumerate(self._folds):
            if len(members):
                # Indices into the flat matrices are twice as quick as rows and columns.
                block = members[:, None] * len(identity) + members
                precision = _inverse(self._h.take(block))
                scores = self.targets.values[members, fold]
                information.ravel()[block] += precision
                weighted[members] += precision @ scores
                self._blocks.append((fold, members, precision, scores))
        self._noise = noise = _inverse(information)
        condensed = noise @ weighted
        self._precision = _inverse(self._f + noise)
        shares = self._precision.sum(axis=0)
        self._level = shares @ condensed / shares.sum() - _PESSIMISM
        self._weights = self._precision @ (condensed - self._level)

    def _posterior(self, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior = self._f[0, 0] + self._h[0, 0] / len(self._folds)
        variances = prior - np.einsum("ij,ij->i", covariances @ self._known[2], covariances)
        means = self._level + covariances[:, : len(self._weights)] @ self._weights
        return means, np.sqrt(np.maximum(variances, 1e-12))

    def _adapt(self) -> None:
        """One Rprop step uphill on the kernel's log posterior, under log-normal priors."""
        signs = np.sign(self._gradient() - (self._log_parameters - self._prior) / _PRIOR_WIDTH**2)
        self._steps = np.clip(self._steps * np.where(signs * self._signs < 0, 0.5, 1.2), 0.05, 0.4)
        self._signs = signs
        self._log_parameters = np.clip(
            self._log_parameters + signs * self._steps, self._prior - 7, self._prior + 4
        )

    def _gradient(self) -> np.ndarray:
        """Of the log likelihood, by the logarithms of the variances and lengths."""
        by_f = np.outer(self._weights, self._weights) - self._precision
        f_mean = self._level + self._f @ self._weights
        f_covariance = self._f - self._f @ self._precision @ self._f
        by_h = np.zeros_like(by_f)
        for _, members, precision, scores in self._blocks:
            block = members[:, None], members
            weights = precision @ (scores - f_mean[members])
            explained = precision @ f_covariance[block] @ precision
            by_h[block] += np.outer(weights, weights) - precision + explained

        smooth, _, rough, fold_smooth, fold_rough = self._variances
        by_variances = [
            np.vdot(by_f, self._parts[0]),
            np.vdot(by_f, self._parts[1]),
            rough * by_f.trace(),
            np.vdot(by_h, self._parts[2]),
            fold_rough * by_h.trace(),
        ]
        slopes = smooth * by_f * _matern_slope(self._between)
        fold_slopes = _FOLD_ROUGHNESS**2 * _matern_slope(self._between * _FOLD_ROUGHNESS)
        slopes += fold_smooth * by_h * fold_slopes
        x = self._points
        by_columns = 2 * (slopes.sum(axis=0) @ x**2 - np.einsum("ij,ij->j", slopes @ x, x))
        return np.concatenate([by_variances, np.bincount(self._directions, by_columns)]) / 2

    def _additive_features(self, coordinates: np.ndarray) -> np.ndarray:
        """Their products are the covariance of a sum of one smooth effect per parameter."""
        angles = coordinates[:, : self._n_scales, None] * _FREQUENCIES
        waves = (np.exp(1j * angles) * _AMPLITUDES).reshape(len(angles), -1).view(float)
        flags = coordinates[:, self._n_scales :] * 2**0.5
        return np.concatenate([waves, flags], axis=1) / self._n_directions**0.5


def _matern(r: np.ndarray) -> np.ndarray:
    """The Matern 3/2 correlation, at distances that already have its factor of sqrt(3)."""
    return (1 + r) * np.exp(-r)


def _matern_slope(r: np.ndarray) -> np.ndarray:
    """Its derivative by the logarithm of a length, per squared distance in that direction."""
    return np.exp(-r)


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix, in a third of the time of a general inverse."""
    root = lapack.dtrtri(lapack.dpotrf(matrix, lower=True)[0], lower=True, overwrite_c=True)[0]
    return root.T @ root
