"""Nearest neighbours: one query at the largest k serves every k and both weightings."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neighbors._base import _get_weights

from ..._compat.cloning import changed
from .base import StandIn, Training, has_exact_products, settings


class _Neighbors(StandIn):
    """Which of two equally distant samples a query finds depends on k. Where that could change
    the answer, the estimator itself is asked."""

    def __init__(self, knn: Any, data: Training, targets: np.ndarray) -> None:
        super().__init__(knn, data)
        self._targets, self._k = targets, int(knn.n_neighbors)
        # The second part decides on the algorithm.
        self._key = (settings(knn, "n_neighbors", "weights"), self._k >= len(targets) // 2)
        self._index = data.memo(self._key, lambda: data.fitted(knn))

    def _nearest(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the targets of more than k neighbours."""
        sizes: set[int] = self.data.any_fold().memo("neighbours", set)
        sizes.add(self._k)
        # In powers of two, so that ascending values of k take few queries.
        count = self._k + 1 if len(sizes) == 1 else max(16, 2 ** max(sizes).bit_length())
        count = min(count, len(self._targets))
        if not self.data.has_room_for(4 * count * np.shape(X)[0]):
            count = self._k + 1

        def query() -> tuple[np.ndarray, np.ndarray]:
            distances, rows = self._index.kneighbors(X, count)
            return distances, self._targets[rows]

        return self.data.about(X, (self._key, count), query)

    def _weights(self, distances: np.ndarray) -> np.ndarray | None:
        return _get_weights(distances[:, : self._k], self.stands_for.weights)

    def _mended(self, answers: np.ndarray, doubtful: np.ndarray, method: str, X: Any) -> np.ndarray:
        if not doubtful.any():
            return answers
        model = changed(self._index, n_neighbors=self._k, weights=self.stands_for.weights)
        if not self.data.about(X, ("rows alone", self._key), lambda: self._treats_rows_alone(X)):
            return getattr(model, method)(X)
        answers[doubtful] = getattr(model, method)(X[doubtful])
        return answers

    def _treats_rows_alone(self, X: Any) -> bool:
        """A brute-force query rounds, and divides its work, by the rows that it is given."""
        index = self._index
        if type(X) is not np.ndarray or index._fit_method != "brute":
            return type(X) is np.ndarray
        is_one_share = len(X) <= min(
            index.n_samples_fit_, 4 * get_config()["pairwise_dist_chunk_size"]
        )
        is_exact = has_exact_products(X) and has_exact_products(index._fit_X)
        return is_one_share and is_exact and index.effective_metric_ in ("euclidean", "manhattan")

    def _is_cut_in_a_tie(self, distances: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The rows whose k-th neighbour could as well be one with another target."""
        last = slice(self._k - 1, self._k)
        doubtful = distances[:, self._k - 1] == distances[:, self._k]
        rows = np.flatnonzero(doubtful)
        tied = distances[rows] == distances[rows, last]
        doubtful[rows] = tied[:, -1] | (tied & (targets[rows] != targets[rows, last])).any(axis=1)
        return doubtful | ~np.isfinite(distances[:, self._k])


class _Classifier(_Neighbors):
    def __init__(self, knn: Any, data: Training) -> None:
        self.classes_, codes = data.labels()
        super().__init__(knn, data, codes)

    def _votes(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        distances, codes = self._nearest(X)
        weights, shape = self._weights(distances), (len(codes), len(self.classes_))
        cells = codes[:, : self._k] + shape[1] * np.arange(shape[0])[:, None]
        votes = np.bincount(
            cells.ravel(), None if weights is None else weights.ravel(), shape[0] * shape[1]
        )
        return votes.reshape(shape), self._is_cut_in_a_tie(distances, codes)

    def predict(self, X: Any) -> np.ndarray:
        votes, doubtful = self._votes(X)
        if self.stands_for.weights == "distance":  # rounding decides a vote this close
            doubtful |= (votes >= votes.max(axis=1, keepdims=True) * (1 - 1e-6)).sum(axis=1) > 1
        return self._mended(self.classes_[votes.argmax(axis=1)], doubtful, "predict", X)

    def predict_proba(self, X: Any) -> np.ndarray:
        votes, doubtful = self._votes(X)
        return self._mended(votes / votes.sum(axis=1, keepdims=True), doubtful, "predict_proba", X)


class _Regressor(_Neighbors):
    def predict(self, X: Any) -> np.ndarray:
        distances, targets = self._nearest(X)
        weights, nearest = self._weights(distances), targets[:, : self._k].copy()
        if weights is None:
            means = nearest.mean(axis=1)
        else:
            means = ((nearest * weights).sum(axis=1) / weights.sum(axis=1)).astype(np.float64)
        # The order of the terms rounds a sum, so a tie among the k counts too.
        swappable = (np.diff(distances[:, : self._k]) == 0) & (nearest[:, 1:] != nearest[:, :-1])
        doubtful = self._is_cut_in_a_tie(distances, targets) | swappable.any(axis=1)
        return self._mended(means, doubtful, "predict", X)


def _fit(knn: Any, data: Training) -> StandIn | None:
    if callable(knn.weights) or knn.weights is None or data.weights is not None:
        return None
    if callable(knn.metric) or knn.metric == "precomputed" or knn.n_neighbors >= len(data.y):
        return None
    if type(knn) is KNeighborsClassifier:
        return _Classifier(knn, data)
    return _Regressor(knn, data, data.targets())


FAMILY = {KNeighborsClassifier: _fit, KNeighborsRegressor: _fit}
