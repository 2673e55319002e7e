"""The Parzen estimator: is a candidate nearer to the good ones than to the others?"""

import math

import numpy as np
from scipy.spatial.distance import cdist

from .lattice import Lattice


class ParzenEstimator:
    """Two kernel densities, of the best ``gamma`` of the candidates and of the rest."""

    def __init__(
        self, lattice: Lattice, exploration_weight: float, gamma: float, bandwidth: float
    ) -> None:
        self.exploration_weight = exploration_weight
        self.gamma = gamma
        widths = np.full(len(lattice.directions), 0.8)
        widths[: len(lattice.n_steps)] = np.maximum(0.1, 0.5 / lattice.n_steps)
        self._widths = bandwidth * widths

    def fit(self, coordinates: np.ndarray, estimates: np.ndarray) -> None:
        self._points = coordinates[np.argsort(-estimates, kind="stable")] / self._widths
        self._n_good = math.ceil(self.gamma * len(estimates))

    def acquisition(self, coordinates: np.ndarray) -> np.ndarray:
        """The log ratio of the densities, and a bonus where little is known."""
        kernels = self._kernels(coordinates)
        good, bad = kernels[:, : self._n_good].sum(axis=1), kernels[:, self._n_good :].sum(axis=1)
        bonus = 0.1 * self.exploration_weight / np.sqrt(1 + good + bad)
        return np.log((0.2 + good) / (0.2 + bad)) + bonus

    def uncertainty(self, coordinates: np.ndarray) -> np.ndarray:
        return -self._kernels(coordinates).sum(axis=1)

    def _kernels(self, coordinates: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * cdist(coordinates / self._widths, self._points, "sqeuclidean"))
