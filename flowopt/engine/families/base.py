"""What a family is given, and what it gives back."""

from collections.abc import Callable, Hashable
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _get_feature_names

from ..._compat.cloning import changed
from ..._utils.keys import freeze
from ...data.predictions import defensive_copy
from ..cache import Cache

T = TypeVar("T")

FLOATS = (np.float64, np.float32)


class Unsupported(Exception):
    """The family cannot reproduce the estimator on this data."""


class Training(NamedTuple):
    """The training data of one step on one fold, and the work that is shared on it."""

    X: Any
    y: Any
    weights: Any
    held_out: Any
    cache: Cache
    #: Stands for these very rows and weights.
    fold: Hashable
    #: Stands for all that made ``X`` and ``y`` from those rows.
    origin: Hashable

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, or what it gave under this key on this fold."""
        return self.cache.get((self.fold, self.origin, key), compute)

    def keep(self, key: Hashable, value: Any) -> None:
        """Replace what ``memo`` gives, or weigh it again now that it has grown."""
        self.cache.put((self.fold, self.origin, key), value)

    def any_fold(self) -> "Training":
        """Its ``memo`` is for all folds: that may decide how long a fit takes, and no more."""
        return self._replace(fold=None)

    def about(self, X: Any, key: Hashable, compute: Callable[[], T]) -> T:
        """Like ``memo``, for work that also depends on the samples ``X``."""
        if X is self.X or X is self.held_out:
            return self.memo((key, X is self.X), compute)
        if type(X) is not np.ndarray or X.dtype == object:
            return compute()
        content = blake2b(np.ascontiguousarray(X).data).digest()
        return self.memo((key, X.shape, X.dtype, X.strides, content), compute)

    def has_room_for(self, n_numbers: float) -> bool:
        return 8 * n_numbers <= self.cache.max_bytes

    def array(self, X: Any, dtype: Any = FLOATS, **demands: Any) -> Any:
        """``X`` as ``check_array`` gives it. Nobody may write to it."""

        def checked() -> Any:
            _get_feature_names(X)  # refuses column names of mixed types
            array = check_array(X, dtype=dtype, **demands)
            if type(array) is not np.ndarray and not issparse(array):
                raise Unsupported
            if array.shape[1:] != np.shape(self.X)[1:]:
                raise Unsupported
            return array

        return self.about(X, ("array", dtype, *demands.items()), checked)

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes, and each sample's index into them."""

        def coded() -> tuple[np.ndarray, np.ndarray]:
            y = check_array(self.y, ensure_2d=False, dtype=None)
            check_classification_targets(y)
            classes, codes = np.unique(y, return_inverse=True)
            if y.shape != np.shape(self.X)[:1] or len(classes) < 2:
                raise Unsupported
            return classes, codes

        return self.memo("labels", coded)

    def targets(self) -> np.ndarray:
        """A finite number for each sample."""
        return self.memo("targets", lambda: self._numbers(self.y))

    def positive_weights(self, dtype: Any = np.float64) -> np.ndarray | None:
        if self.weights is None:
            return None
        weights = self.memo("weights", lambda: self._numbers(self.weights)).astype(dtype)
        if weights.min() <= 0:
            raise Unsupported
        return weights

    def _numbers(self, values: Any) -> np.ndarray:
        numbers = check_array(values, ensure_2d=False, order="C")
        if numbers.shape != np.shape(self.X)[:1] or numbers.dtype.kind not in "iuf":
            raise Unsupported
        return numbers

    def fitted(self, estimator: Any, **changes: Any) -> Any:
        """A copy of the estimator, with some parameters changed, fitted as usual."""
        return self.refitted(changed(estimator, **changes))

    def refitted(self, model: Any) -> Any:
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        return model.fit(defensive_copy(self.X, model), self.y, **weights)


#: Gives what stands in for an estimator once it is fitted, or ``None``.
Family = Callable[[Any, Training], Any]


class StandIn:
    """Answers as the fitted estimator would. What a subclass lacks, the real one is fitted for.

    A transformer whose ``fit_transform`` differs from ``transform`` sets ``training_output``.
    """

    keeps_input_intact = True

    def __init__(self, estimator: Any, data: Training) -> None:
        self.stands_for, self.data = estimator, data

    @cached_property
    def plain(self) -> Any:
        return self.data.fitted(self.stands_for)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("stands_for", "classes_"):
            raise AttributeError(name)
        if name.endswith("_"):
            return getattr(self.plain, name)
        if not callable(value := getattr(self.stands_for, name)):
            return value
        return lambda *args, **kwargs: getattr(self.plain, name)(*args, **kwargs)


def settings(estimator: Any, *but: str) -> Hashable:
    """A key for the estimator's class and its parameters, but for those named."""
    kept = [(name, freeze(v)) for name, v in vars(estimator).items() if name not in but]
    return (type(estimator), *kept)


def has_exact_products(X: Any) -> bool:
    """Whether it holds small whole numbers, such as pixels, whose sums of products never round."""
    if type(X) is not np.ndarray or not (X.round() == X).all():
        return False
    return 4 * X.shape[1] * max(float(X.max()), -float(X.min())) ** 2 < 2**53


def is_repeatable(estimator: Any) -> bool:
    """A generator of random numbers cannot be a key. With no seed, any draw is as good."""
    return isinstance(estimator.random_state, int | np.integer | None)


def gives_arrays(transformer: Any, data: Training) -> bool:
    """Whether nobody has asked a transformer for DataFrames, or given it weights."""
    is_configured = "_sklearn_output_config" in vars(transformer)
    return (
        get_config()["transform_output"] == "default" and not is_configured and data.weights is None
    )
