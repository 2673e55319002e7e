"""What the steps that get the same input on one fold have in common."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

from ..keys import freeze
from .cache import Cache
from .families import family_of
from .families.base import Training, check_parameters
from .problem import Stage

T = TypeVar("T")


class FoldWork(NamedTuple):
    """The engine's :class:`~flowopt.context.SharedWork`."""

    cache: Cache
    fold: int
    #: The key of the step that made ``stage``.
    upstream: int
    stage: Stage

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.cache.get(("node", self.fold, self.upstream, key), compute)

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        kind: Any = type(estimator)
        family = family_of(kind)
        if (
            not family
            or fit_params.keys() - {"sample_weight"}
            or "_skl_callbacks" in vars(estimator)
        ):
            return None
        # Nodes convert the same input in their own ways, and may be given weights of their own.
        weights = fit_params.get("sample_weight")
        origin = (self.upstream, scope, type(X), getattr(X, "dtype", None))
        data = Training(
            X, y, weights, self.stage.test.X, self.cache, (self.fold, freeze(weights)), origin
        )
        try:
            check_parameters(estimator)
            return family(estimator, data)
        except Exception:
            return None  # the estimator itself copes with this, or says what is wrong
