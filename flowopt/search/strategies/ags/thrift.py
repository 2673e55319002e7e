"""Under a time limit, cheap candidates come first: more of them fit into the time."""

from collections.abc import Sequence

import numpy as np

from .climber import Surrogate

#: What a candidate's rating loses at first for taking e times as long, on the targets' scale.
_WEIGHT = 0.15
#: After this share of the time only the score counts, since the best are often the slowest.
_UNTIL = 0.7
_RIDGE, _LEAST_SECONDS = 0.3, 1e-4


class Thrifty:
    """A surrogate's ratings, less a penalty for the time that a fit is expected to take.

    The logarithm of that time is taken to be linear in the coordinates.
    """

    def __init__(
        self,
        surrogate: Surrogate,
        coordinates: np.ndarray,
        seconds: Sequence[float],
        share_spent: float,
    ) -> None:
        """``seconds`` is what a fit took at each row of ``coordinates``."""
        self._surrogate = surrogate
        x = coordinates - coordinates.mean(axis=0)
        costs = np.log(np.maximum(seconds, _LEAST_SECONDS))
        slopes = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ costs)
        self._penalties = _WEIGHT * max(0.0, 1 - share_spent / _UNTIL) * slopes

    def acquisition(self, coordinates: np.ndarray) -> np.ndarray:
        return self._surrogate.acquisition(coordinates) - coordinates @ self._penalties

    def uncertainty(self, coordinates: np.ndarray) -> np.ndarray:
        return self._surrogate.uncertainty(coordinates)
