"""C-support vector classification and epsilon regression, put together from dual problems."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ..kernels import BLOCK, Kernel, slices
from ..training import Training
from . import steps
from .dual import Dual, solve
from .matrices import LazyMatrix, Samples, TrainingKernel, exact_values


class CompiledMachine:
    """Has the arguments, attributes and methods of ``LibsvmMachine``."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        svm: Any,
        data: Training,
        X: Any,
        y: np.ndarray,
        class_weight: np.ndarray,
        kernel: Kernel,
    ) -> None:
        self._data, self._kernel, self._n_classes = data, kernel, len(class_weight)
        data.take_path("compiled solver")
        self._samples = data.memo("SVM samples", lambda: Samples(X))

        def new_matrix() -> TrainingKernel:
            data.make_room_for(len(y) ** 2 / 2)
            return TrainingKernel(self._samples, kernel)

        matrix = data.memo(("SVM kernel", kernel), new_matrix)
        weights, seconds_before = data.positive_weights(), matrix.seconds
        weights, C = np.ones(len(y)) if weights is None else weights, float(svm.C)
        if self._n_classes:
            solved = list(_classify(svm, matrix, y, weights * (C * class_weight)[y.astype(int)]))
        else:
            solved = [_regress(svm, matrix, y, weights * C)]
        #: The support vectors, their coefficients and the intercept, for each pair of classes.
        self._terms = [
            (
                rows[dual.coefficients != 0],
                dual.coefficients[dual.coefficients != 0],
                dual.intercept,
            )
            for rows, dual in solved
        ]
        self._support = np.unique(np.concatenate([rows for rows, _, _ in self._terms]))
        duals = [dual for _, dual in solved]
        self.n_iterations = max(dual.n_iterations for dual in duals)
        self.has_converged = all(dual.has_converged for dual in duals)
        self.is_finite = all(np.isfinite(d.coefficients.sum() + d.intercept) for d in duals)
        self.least_C = C * max(dual.peak for dual in duals) * (1 + 1e-6)
        self._charge(matrix, seconds_before)

    def _charge(self, matrix: LazyMatrix, seconds_before: float) -> None:
        """Alone, the candidate would compute the rows of its own support vectors."""
        self._data.charge(matrix.seconds_for(self._support) - (matrix.seconds - seconds_before))

    @np.errstate(all="ignore")
    def decision_function(self, X: Any, new: Any) -> np.ndarray:
        scores = np.zeros((len(self._terms), new.shape[0]))
        for columns, matrix, places in self._kernel_blocks(X, new):
            for totals, (rows, coefficients, intercept) in zip(scores, self._terms, strict=True):
                steps.add_rows(totals[columns], coefficients, matrix, places[rows])
                totals[columns] += intercept
        return np.ascontiguousarray(scores.T)

    def predict(self, X: Any, new: Any) -> np.ndarray:
        scores = self.decision_function(X, new)
        if not self._n_classes:
            return scores[:, 0]
        if self._n_classes == 2:
            return ~(scores[:, 0] > 0)
        winners = np.where(scores > 0, *np.triu_indices(self._n_classes, 1))
        cells = winners + self._n_classes * np.arange(len(scores))[:, None]
        votes = np.bincount(cells.ravel(), minlength=len(scores) * self._n_classes)
        return votes.reshape(len(scores), -1).argmax(axis=1)

    def _kernel_blocks(self, X: Any, new: Any) -> Iterator[tuple[slice, np.ndarray, Any]]:
        """Some new samples, their kernel with training samples, and the row of each of those."""
        data, kernel, support = self._data, self._kernel, self._support
        shape = n_training, n_new = len(self._samples.squares), new.shape[0]
        distances = kernel.kernel == "rbf"
        pairs_with = partial(self._samples.pairs_with, distances=distances)
        # These matrices must not push those of training out of the cache.
        if not data.has_room_for(4 * n_training * (n_training / 2 + 2 * n_new)):
            places = support.searchsorted(np.arange(n_training))
            for columns in slices(n_new, max(1, 4 * BLOCK // max(len(support), 1))):
                yield columns, exact_values(kernel, pairs_with(new[columns], support)), places
            return

        def shared(key: Hashable, compute: Callable[[np.ndarray], np.ndarray]) -> LazyMatrix:
            matrix = data.about(X, ("SVM prediction", key), lambda: LazyMatrix(shape))
            seconds_before = matrix.seconds
            matrix.fill(support, compute)
            self._charge(matrix, seconds_before)
            return matrix

        values = pairs = shared(distances, partial(pairs_with, new))
        if kernel.kernel != "linear":
            values = shared(kernel, lambda rows: exact_values(kernel, pairs.take(rows)))
        yield slice(None), values.stored, values.places


def _classify(
    svm: Any, matrix: TrainingKernel, y: np.ndarray, bounds: np.ndarray
) -> Iterator[tuple[np.ndarray, Dual]]:
    """The samples and the solution for each pair of classes."""
    members = [np.flatnonzero(y == code) for code in range(int(y.max()) + 1)]
    for first, second in combinations(members, 2):
        rows, signs = np.concatenate([first, second]), np.ones(len(first) + len(second))
        signs[len(first) :] = -1
        yield rows, solve(svm, matrix, rows, signs, signs, bounds[rows])


def _regress(
    svm: Any, matrix: TrainingKernel, y: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, Dual]:
    """Each sample has two variables, for errors in either direction."""
    rows, signs = np.arange(len(y)), np.repeat([1.0, -1.0], len(y))
    slopes = np.concatenate([y - svm.epsilon, y + svm.epsilon])
    dual = solve(svm, matrix, np.tile(rows, 2), signs, slopes, np.tile(bounds, 2))
    return rows, dual._replace(coefficients=dual.coefficients.reshape(2, -1).sum(axis=0))
