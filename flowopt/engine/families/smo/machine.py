"""C-support vector classification and epsilon regression, put together from dual problems."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from ..contract import StepAside
from ..kernels import BLOCK, Kernel, slices
from ..training import Training
from . import probabilities, steps
from .dual import Dual, solve
from .matrices import LazyMatrix, Samples, TrainingKernel, exact_values

#: A sigmoid is fitted to the scores of a cross-validation with so many folds.
_N_FOLDS = 5


class _Terms(NamedTuple):
    """What a score is made of."""

    support: np.ndarray
    coefficients: np.ndarray
    intercept: float

    @classmethod
    def of(cls, rows: np.ndarray, dual: Dual) -> "_Terms":
        is_used = dual.coefficients != 0
        return cls(rows[is_used], dual.coefficients[is_used], dual.intercept)


class CompiledMachine:
    """Has the arguments, attributes and methods of ``LibsvmMachine``, and gives probabilities."""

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

        self._svm, self._X, matrix = svm, X, self._training_kernel()
        weights, seconds_before = data.positive_weights(), matrix.seconds
        weights, C = np.ones(len(y)) if weights is None else weights, float(svm.C)
        if self._n_classes:
            self._bounds = weights * (C * class_weight)[y.astype(int)]
            self._members = [np.flatnonzero(y == code) for code in range(self._n_classes)]
            solved = [self._separate(matrix, *pair) for pair in combinations(self._members, 2)]
        else:
            solved = [_regress(svm, matrix, y, weights * C)]
        #: Those of each pair of classes.
        self._terms = [_Terms.of(*each) for each in solved]
        self._sigmoids: np.ndarray | None = None
        duals = [dual for _, dual in solved]
        self.n_iterations = max(dual.n_iterations for dual in duals)
        self.has_converged = all(dual.has_converged for dual in duals)
        self.is_finite = all(np.isfinite(d.coefficients.sum() + d.intercept) for d in duals)
        self.least_C = C * max(dual.peak for dual in duals) * (1 + 1e-6)
        self._support = _support_of(self._terms)
        self._charge(matrix, self._support, seconds_before)

    def _training_kernel(self) -> TrainingKernel:
        def new_matrix() -> TrainingKernel:
            self._data.make_room_for(len(self._samples.squares) ** 2 / 2)
            return TrainingKernel(self._samples, self._kernel)

        return self._data.memo(("SVM kernel", self._kernel), new_matrix)

    def _separate(
        self, matrix: TrainingKernel, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, Dual]:
        """The samples of two classes, and the solution that gives the first positive scores."""
        rows, signs = np.concatenate([first, second]), np.ones(len(first) + len(second))
        signs[len(first) :] = -1
        return rows, solve(self._svm, matrix, rows, signs, signs, self._bounds[rows])

    def _charge(self, matrix: LazyMatrix, support: np.ndarray, seconds_before: float) -> None:
        """Alone, the candidate would compute the rows of its own support vectors."""
        self._data.charge(matrix.seconds_for(support) - (matrix.seconds - seconds_before))

    def decision_function(self, X: Any, new: Any) -> np.ndarray:
        return np.ascontiguousarray(self._scores(self._terms, self._support, X, new).T)

    @np.errstate(all="ignore")
    def _scores(self, terms: list[_Terms], support: np.ndarray, X: Any, new: Any) -> np.ndarray:
        scores = np.zeros((len(terms), new.shape[0]))
        for columns, matrix, places in self._kernel_blocks(support, X, new):
            for totals, (rows, coefficients, intercept) in zip(scores, terms, strict=True):
                steps.add_rows(totals[columns], coefficients, matrix, places[rows])
                totals[columns] += intercept
        return scores

    def predict_proba(self, X: Any, new: Any) -> np.ndarray:
        if self._sigmoids is None:
            seed = check_random_state(self._svm.random_state).randint(np.iinfo(np.int32).max)
            pairs = combinations(self._members, 2)
            self._sigmoids = np.array([self._sigmoid(*pair, seed) for pair in pairs]).T
        (slopes, offsets), size = self._sigmoids, self._n_classes
        exponents = self.decision_function(X, new) * slopes + offsets
        if not np.isfinite(exponents).all():
            raise StepAside("scores that are not finite")
        shares = np.empty((len(exponents), size))
        probabilities.couple(exponents, np.empty((size + 1, size)), shares)
        return shares

    @np.errstate(all="ignore")
    def _sigmoid(self, first: np.ndarray, second: np.ndarray, seed: int) -> tuple[float, float]:
        """It is fitted to scores that each sample gets from a machine which has not seen it."""
        rows, matrix = np.concatenate([first, second]), self._training_kernel()
        order = self._data.memo(("shuffled", len(rows), seed), partial(_shuffled, len(rows), seed))
        edges = [number * len(rows) // _N_FOLDS for number in range(_N_FOLDS + 1)]
        terms, folds = [], np.empty(len(rows), np.intp)
        for number, (start, end) in enumerate(pairwise(edges)):
            folds[order[start:end]], seen = number, np.concatenate([order[:start], order[end:]])
            is_first = seen < len(first)
            if is_first.all() or not is_first.any():
                raise StepAside("a class with too few samples for probabilities")
            # Here libsvm takes the classes in the other order.
            solved = self._separate(matrix, rows[seen[~is_first]], rows[seen[is_first]])
            terms.append(_Terms.of(*solved))
        if self._can_share_kernel_of(self._X):  # then all pairs of classes use the same matrix
            scores = self._scores(terms, _support_of(terms), self._data.X, self._X)[folds, rows]
        else:
            own, columns = self._X[rows], np.arange(len(rows))
            scores = self._scores(terms, _support_of(terms), own, own)[folds, columns]
        return probabilities.fit_sigmoid(-scores, len(first))

    def _can_share_kernel_of(self, new: Any) -> bool:
        """Its matrices must not push those of training out of the cache."""
        n_training = self._X.shape[0]
        return self._data.has_room_for(4 * n_training * (n_training / 2 + 2 * new.shape[0]))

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

    def _kernel_blocks(
        self, support: np.ndarray, X: Any, new: Any
    ) -> Iterator[tuple[slice, np.ndarray, Any]]:
        """Some new samples, their kernel with training samples, and the row of each of those."""
        data, kernel = self._data, self._kernel
        shape = n_training, n_new = len(self._samples.squares), new.shape[0]
        distances = kernel.kernel == "rbf"
        pairs_with = partial(self._samples.pairs_with, distances=distances)
        if not self._can_share_kernel_of(new):
            places = support.searchsorted(np.arange(n_training))
            for columns in slices(n_new, max(1, 4 * BLOCK // max(len(support), 1))):
                yield columns, exact_values(kernel, pairs_with(new[columns], support)), places
            return

        def shared(key: Hashable, compute: Callable[[np.ndarray], np.ndarray]) -> LazyMatrix:
            matrix = data.about(X, ("SVM prediction", key), lambda: LazyMatrix(shape))
            seconds_before = matrix.seconds
            matrix.fill(support, compute)
            self._charge(matrix, support, seconds_before)
            return matrix

        values = pairs = shared(distances, partial(pairs_with, new))
        if kernel.kernel != "linear":
            values = shared(kernel, lambda rows: exact_values(kernel, pairs.take(rows)))
        yield slice(None), values.stored, values.places


def _support_of(terms: list[_Terms]) -> np.ndarray:
    return np.unique(np.concatenate([each.support for each in terms]))


def _shuffled(size: int, seed: int) -> np.ndarray:
    """libsvm's shuffle, which seeds as NumPy's old generator does and draws as the new one."""
    twister = np.random.MT19937(0)
    np.random.RandomState(twister).seed(seed)
    jumps = np.random.Generator(twister).integers(np.arange(size, 0, -1), dtype=np.uint32)
    order = list(range(size))
    for place, jump in enumerate(jumps.tolist()):
        order[place], order[place + jump] = order[place + jump], order[place]
    return np.array(order)


def _regress(
    svm: Any, matrix: TrainingKernel, y: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, Dual]:
    """Each sample has two variables, for errors in either direction."""
    rows, signs = np.arange(len(y)), np.repeat([1.0, -1.0], len(y))
    slopes = np.concatenate([y - svm.epsilon, y + svm.epsilon])
    dual = solve(svm, matrix, np.tile(rows, 2), signs, slopes, np.tile(bounds, 2))
    return rows, dual._replace(coefficients=dual.coefficients.reshape(2, -1).sum(axis=0))
