"""What the steps that get the same input on one fold have in common."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from .._compat.cloning import check_parameters
from .._utils.keys import freeze
from .cache import Cache
from .families import families_of
from .families.base import Training
from .problem import Stage

T = TypeVar("T")


class FoldWork(NamedTuple):
    """The engine's :class:`~flowopt.context.SharedWork`."""

    cache: Cache
    stage: Stage
    #: Stands for this very stage: after an unseeded step, one that is computed again differs.
    identity: Hashable
    #: The key of the step that made the stage, on this fold and on the others.
    upstream: int

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.cache.get((self.identity, key), compute)

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        kind: Any = type(estimator)
        families = families_of(kind)
        if (
            not families
            or set(fit_params) - {"sample_weight"}
            or hasattr(estimator, "_skl_callbacks")
        ):
            return None
        # Nodes convert the same input in their own ways, and may be given weights of their own.
        weights = fit_params.get("sample_weight")
        origin: Any = (self.upstream, scope, type(X), getattr(X, "dtype", None))
        fold = (self.identity, freeze(weights))
        data = Training(X, y, weights, self.stage.test.X, self.cache, fold, origin)
        for family in families:
            with suppress(Exception):  # the estimator itself copes with this, or says what is wrong
                check_parameters(estimator)
                if (stand_in := family(estimator, data)) is not None:
                    return stand_in
        return None
