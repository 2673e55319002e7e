"""Private parts of scikit-learn's nearest neighbours."""

from typing import Any

import numpy as np
from sklearn.neighbors._base import _get_weights

from .versions import SKLEARN_RELEASE


def vote_weights(distances: np.ndarray, weights: str) -> np.ndarray | None:
    """The weight of each neighbour, or ``None`` if all are equal."""
    return _get_weights(distances, weights)


def weighted_means(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean of each row, added up as ``KNeighborsRegressor`` does."""
    if SKLEARN_RELEASE >= (1, 10):
        return np.einsum("ijk,ij->ik", targets[:, :, None], weights)[:, 0] / weights.sum(axis=1)
    return ((targets * weights).sum(axis=1) / weights.sum(axis=1)).astype(np.float64)


def brute_force_samples(knn: Any) -> Any | None:
    """The training samples of a fitted model that searches them all, else ``None``."""
    return knn._fit_X if knn._fit_method == "brute" else None


def takes_labels_for_indices(knn: Any) -> bool:
    """Whether a fitted classifier may go wrong with labels other than 0, 1, 2 and so on.

    Before scikit-learn 1.9, the compiled vote of a brute-force search is given the raw labels.
    """
    is_compiled = knn._fit_method == "brute" and knn.effective_metric_ != "euclidean"
    are_indices = knn.classes_.tolist() == list(range(len(knn.classes_)))
    return SKLEARN_RELEASE < (1, 9) and is_compiled and not are_indices
