"""Nearest neighbours: one query at the largest k serves every k and both weightings."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ...._compat.cloning import changed
from ...._compat.neighbors import (
    brute_force_samples,
    takes_labels_for_indices,
    vote_weights,
    weighted_means,
)
from .. import StepAside, Training, settings
from ..contract import real_estimator
from ..kernels import has_exact_products
from . import ScikitLearnFamily, ScikitLearnRule

_VARIED = ("n_neighbors", "weights")

_PARAMETERS = "n_neighbors weights algorithm leaf_size p metric metric_params n_jobs"
_METRIC_BY_POWER = {1: "manhattan", 2: "euclidean"}


class NeighborsRule(ScikitLearnRule):
    """Different algorithms and leaf sizes are not equal, since they break ties differently."""

    classes = (KNeighborsClassifier, KNeighborsRegressor)
    parameters = _PARAMETERS
    merges = "algorithm leaf_size p metric"

    def effect(self, knn: Any, data: Training) -> Any:
        metric = _METRIC_BY_POWER.get(knn.p) if knn.metric == "minkowski" else knn.metric
        if metric not in _METRIC_BY_POWER.values() or knn.metric_params or not knn.n_neighbors:
            raise StepAside("another metric")
        n_samples, n_features = data.array(data.X, "numeric").shape
        algorithm = knn.algorithm
        if algorithm == "auto":
            is_wide = n_features > 15 or knn.n_neighbors >= n_samples // 2
            algorithm = "brute" if is_wide else "kd_tree"
        return [metric, algorithm, None if algorithm == "brute" else knn.leaf_size]


class NeighborsFamily(ScikitLearnFamily):
    classes = (KNeighborsClassifier, KNeighborsRegressor)
    parameters = _PARAMETERS

    def fit(self, knn: Any, data: Training) -> "_Neighbors":
        if knn.weights not in ("uniform", "distance"):
            raise StepAside("weights other than uniform or distance")
        if callable(knn.metric) or knn.metric == "precomputed":
            raise StepAside("a callable or precomputed metric")
        if data.weights is not None:
            raise StepAside("sample weights")
        if type(knn) is KNeighborsClassifier:
            return _Classifier(knn, data.with_flat_targets())
        return _Regressor(knn, data, data.targets())


class _Neighbors:
    """Which of two equally distant samples a query finds depends on k. Where that could change
    the answer, the estimator itself is asked."""

    def __init__(self, knn: Any, data: Training, targets: np.ndarray) -> None:
        if knn.n_neighbors is None or knn.n_neighbors >= len(targets):
            raise StepAside("n_neighbors is not below the number of samples")
        self._knn, self._data, self._targets, self._k = knn, data, targets, int(knn.n_neighbors)
        # The estimator chooses its algorithm by whether k is at least half the samples.
        self._key = (settings(knn, *_VARIED), self._k >= len(targets) // 2)
        self._index = data.memo(self._key, lambda: data.fitted(knn))
        data.take_path("tree" if brute_force_samples(self._index) is None else "brute force")

    def _query_size(self) -> int:
        """More than the k of any candidate so far, and of any in the round."""
        data, n_samples = self._data, len(self._targets)
        key = ("query size", self._key)
        size = data.any_fold().memo(key, int)
        if size <= self._k:
            sizes = (peer.n_neighbors or 0 for peer in data.peers(self._knn, *_VARIED))
            largest = int(max(k for k in sizes if k < n_samples))
            # If later rounds ask for more and more, powers of two keep the queries few.
            size = max(16, 2 ** largest.bit_length()) if size else largest + 1
            data.any_fold().keep(key, size)
        return min(size, n_samples)

    def _nearest(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the targets of more than k neighbours."""
        count, n_rows = self._query_size(), np.shape(X)[0]
        if not self._data.has_room_for(4 * count * n_rows):
            count = self._k + 1

        def query() -> tuple[np.ndarray, np.ndarray]:
            self._data.make_room_for(3 * count * n_rows)
            with real_estimator():
                distances, rows = self._index.kneighbors(X, count)
            return distances, self._targets[rows]

        return self._data.about(X, (self._key, count), query)

    def _weights(self, distances: np.ndarray) -> np.ndarray | None:
        return vote_weights(distances[:, : self._k], self._knn.weights)

    def _mended(self, answers: np.ndarray, doubtful: np.ndarray, method: str, X: Any) -> np.ndarray:
        """The answers, with those of the doubtful rows replaced by the estimator's own."""
        if not doubtful.any():
            return answers
        model = changed(self._index, n_neighbors=self._k, weights=self._knn.weights)
        if not self._data.about(X, ("rows alone", self._key), lambda: self._treats_rows_alone(X)):
            return getattr(model, method)(X)
        answers[doubtful] = getattr(model, method)(X[doubtful])
        return answers

    def _treats_rows_alone(self, X: Any) -> bool:
        """A brute-force query rounds, and divides its work, by the rows that it is given."""
        index, samples = self._index, brute_force_samples(self._index)
        if type(X) is not np.ndarray or samples is None:
            return type(X) is np.ndarray
        is_one_share = len(X) <= min(
            index.n_samples_fit_, 4 * get_config()["pairwise_dist_chunk_size"]
        )
        is_exact = has_exact_products(X) and has_exact_products(samples)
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
        if knn.weights == "uniform" and takes_labels_for_indices(self._index):
            raise StepAside("labels that this release of scikit-learn may miscount")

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
        if self._knn.weights == "distance":  # rounding decides a vote this close
            doubtful |= (votes >= votes.max(axis=1, keepdims=True) * (1 - 1e-6)).sum(axis=1) > 1
        return self._mended(self.classes_[votes.argmax(axis=1)], doubtful, "predict", X)

    def predict_proba(self, X: Any) -> np.ndarray:
        votes, doubtful = self._votes(X)
        return self._mended(votes / votes.sum(axis=1, keepdims=True), doubtful, "predict_proba", X)


class _Regressor(_Neighbors):
    def predict(self, X: Any) -> np.ndarray:
        distances, targets = self._nearest(X)
        weights, nearest = self._weights(distances), targets[:, : self._k].copy()
        means = nearest.mean(axis=1) if weights is None else weighted_means(nearest, weights)
        # The order of the terms rounds a sum, so a tie among the k counts too.
        swappable = (np.diff(distances[:, : self._k]) == 0) & (nearest[:, 1:] != nearest[:, :-1])
        doubtful = self._is_cut_in_a_tie(distances, targets) | swappable.any(axis=1)
        return self._mended(means, doubtful, "predict", X)
