"""What a family is given: the data of one step on one fold, and the work that is shared on it."""

import math
from collections.abc import Callable, Hashable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import type_of_target

from ..._compat.cloning import changed
from ...data.predictions import defensive_copy
from ..cache import Cache
from .contract import StepAside, real_estimator
from .peers import Peers

T = TypeVar("T")

FLOATS = (np.float64, np.float32)


class Training(NamedTuple):
    """The training data of one step on one fold, and the work that is shared on it.

    The engine makes one for each call of :meth:`Family.fit`. Nobody may write to its data.

    Parameters
    ----------
    X, y, weights
        As the estimator's ``fit`` would get them; ``weights`` is its ``sample_weight`` or ``None``.
    held_out
        The samples that the fitted estimator will be asked about.
    cache, fold, origin, round, paths, sizes, wrapper
        The engine's own. A family uses them through the methods.

    Examples
    --------
    >>> from flowopt.engine.families import Training
    >>> data = Training.alone([[1.0], [3.0]], ["no", "yes"])
    >>> data.memo("mean", lambda: data.array(data.X).mean(axis=0))
    array([2.])
    >>> data.memo("mean", lambda: print("This is not called."))
    array([2.])
    """

    X: Any
    y: Any
    weights: Any
    held_out: Any
    cache: Cache
    #: Stands for these very rows and weights.
    fold: Hashable
    #: Stands for all that made ``X`` and ``y`` from those rows.
    origin: Hashable
    round: Peers
    #: The code paths that the family has named for this fit.
    paths: set[str]
    #: The sizes at which an ensemble is to be scored, if that is more than its own.
    sizes: Sequence[int] = ()
    #: The data of the wrapper that fits this estimator as a member.
    wrapper: "Training | None" = None

    @classmethod
    def alone(cls, X: Any, y: Any = None, weights: Any = None) -> Self:
        """The data of one fit outside a search, as for a test. There are no peers."""
        return cls(X, y, weights, None, Cache(math.inf), None, None, Peers(), set())

    # Shared work

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, or what it gave under this key on this fold.

        The key must hold every parameter that the result depends on. The cache may forget the
        result at any time. Its time counts for each candidate that uses it.
        """
        return self.cache.get((self.fold, self.origin, key), compute)

    def keep(self, key: Hashable, value: Any) -> None:
        """Replace what ``memo`` gives, or weigh it again now that it has grown.

        Its time is then for the family to :meth:`charge`.
        """
        self.cache.put((self.fold, self.origin, key), value)

    def about(self, X: Any, key: Hashable, compute: Callable[[], T]) -> T:
        """Like ``memo``, for work that also depends on the samples ``X``."""
        if X is self.X or X is self.held_out:
            return self.memo((key, X is self.X), compute)
        if type(X) is not np.ndarray or X.dtype == object:
            return compute()
        content = blake2b(np.ascontiguousarray(X).data).digest()
        return self.memo((key, X.shape, X.dtype, X.strides, content), compute)

    def any_fold(self) -> "Training":
        """Its ``memo`` is for all folds. What it keeps may decide how long a fit takes, no more."""
        return self._replace(fold=None)

    def any_targets(self) -> "Training":
        """Its ``memo`` is for work on ``X`` alone, which the members of a wrapper can share."""
        if self.wrapper is not None and self.wrapper.X is self.X:
            return self.wrapper.any_targets()
        return self

    def has_room_for(self, n_numbers: float) -> bool:
        """Whether ``cache_mb`` allows for this many numbers of double precision."""
        return 8 * n_numbers <= self.cache.max_bytes

    def make_room_for(self, n_numbers: float) -> None:
        """Forget older work before a large array is made, so that ``cache_mb`` holds meanwhile."""
        self.cache.make_room(8 * n_numbers)

    def peers(self, estimator: Any, *varied: str) -> list[Any]:
        """The estimator, and the round's other candidates that differ from it only in ``varied``.

        They get the same input and have valid parameters; their seeds may differ. The list may be
        incomplete, so it may decide what is computed first, but never an answer.
        """
        return [estimator, *self.round.like(estimator, varied)]

    def take_path(self, name: str) -> None:
        """Name a code path that the data or the shared work chose, rather than the parameters.

        On an untested release, each path is compared with the plain estimator on its own.
        """
        self.paths.add(name)

    # What the candidate would cost alone

    def measure(self, compute: Callable[[], T]) -> tuple[T, float]:
        """The result and its seconds, which count for no candidate until they are charged."""
        return self.cache.clock.measure(compute)

    def charge(self, seconds: float) -> None:
        """Add the candidate's part of some measured work to its fit time or score time."""
        self.cache.clock.charge(seconds)

    # The data, checked once for all candidates. For anything unusual the family steps aside.

    def array(self, X: Any, dtype: Any = FLOATS, **demands: Any) -> Any:
        """``X`` as scikit-learn's ``check_array`` gives it for these arguments."""

        def checked() -> Any:
            if issparse(X) and not demands.get("accept_sparse"):
                raise StepAside("sparse data")
            array = _checked(X, "data", dtype=dtype, **demands)
            if type(array) is not np.ndarray and not issparse(array):
                raise StepAside(f"data of type {type(array).__name__}")
            if array.shape[1:] != np.shape(self.X)[1:]:
                raise StepAside("held-out data with another number of features")
            return array

        return self.any_targets().about(X, ("array", dtype, *demands.items()), checked)

    def with_flat_targets(self) -> "Training":
        """For an estimator that takes a single column, such as ``table[["y"]]``, as a vector."""
        if getattr(self.y, "shape", ())[1:] != (1,) or issparse(self.y):
            return self
        y = self.memo("flat targets", lambda: np.asarray(self.y)[:, 0])
        return self._replace(y=y, origin=(self.origin, "flat targets"))

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted classes, and each sample's index into them."""

        def coded() -> tuple[np.ndarray, np.ndarray]:
            y = self._per_sample(self.y, "targets", dtype=None)
            if y.dtype.kind not in "biuU" and type_of_target(y) not in ("binary", "multiclass"):
                raise StepAside("targets that are not classes")
            classes, codes = np.unique(y, return_inverse=True)
            if len(classes) < 2:
                raise StepAside("a single class")
            return classes, codes

        return self.memo("labels", coded)

    def targets(self) -> np.ndarray:
        """A finite number for each sample."""

        def numbers() -> np.ndarray:
            y = self._per_sample(self.y, "targets", dtype="numeric")
            if y.dtype.kind not in "iuf":
                raise StepAside(f"targets of type {y.dtype}")
            return y

        return self.memo("targets", numbers)

    def positive_weights(self, dtype: Any = np.float64, or_zero: bool = False) -> np.ndarray | None:
        """A weight for each sample, if any were given. ``dtype`` is as for ``check_array``.

        With ``or_zero``, some of them may be zero.
        """

        def checked() -> np.ndarray:
            weights = self._per_sample(self.weights, "weights", dtype=dtype)
            if weights.min() < 0 or not (weights.any() if or_zero else weights.all()):
                raise StepAside("weights that are not positive")
            return weights

        key = ("weights", dtype, or_zero)
        return None if self.weights is None else self.memo(key, checked).copy()

    def _per_sample(self, values: Any, what: str, dtype: Any) -> np.ndarray:
        array = _checked(values, what, dtype=dtype, ensure_2d=False, order="C")
        if array.shape != np.shape(self.X)[:1]:
            raise StepAside(f"{what} that are not one value per sample")
        return array

    # The real estimator

    def fitted(self, estimator: Any, **changes: Any) -> Any:
        """A shallow copy of the estimator, with some parameters changed, fitted as usual.

        If that fails, the candidate has failed and is not fitted again.
        """
        return self.fit_in_place(changed(estimator, **changes))

    def fit_in_place(self, model: Any, method: str = "fit") -> Any:
        """What the model's ``fit`` or ``fit_transform`` gives. It fails as ``fitted`` does."""
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        with real_estimator():
            return getattr(model, method)(defensive_copy(self.X, model), self.y, **weights)


def _checked(values: Any, what: str, **demands: Any) -> Any:
    if _is_valid(values, **demands):
        return np.asarray(values, order=demands.get("order"))
    try:
        return check_array(values, **demands)
    except (TypeError, ValueError) as error:
        raise StepAside(f"{what} with missing values, text or an unusual shape") from error


def _is_valid(
    values: Any, dtype: Any, ensure_2d: bool = True, order: Any = None, **others: Any
) -> bool:
    """Whether ``check_array``, which is slow beside a small fit, would at most change the order."""
    if type(values) is not np.ndarray or values.ndim != (2 if ensure_2d else 1) or not values.size:
        return False
    if not others.keys() <= {"accept_sparse", "ensure_all_finite"}:
        return False
    if values.dtype.kind in "iuU":
        return dtype is None
    allowed = dtype if isinstance(dtype, tuple) else (dtype,)
    return (
        values.dtype == np.float64
        and any(each in (np.float64, "numeric", None) for each in allowed)
        and bool(np.isfinite(values).all())
    )
