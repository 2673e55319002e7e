"""Lets a family speed up the winner's own ``fit``."""

import math
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

from ..._compat.fit_inputs import has_callbacks
from ..._compat.versions import untested_release
from ...data.predictions import defensive_copy
from ..cache import Cache
from .contract import Family, has_valid_parameters, unknown_parameter
from .peers import Peers
from .registry import families_of
from .training import Training

T = TypeVar("T")


class RefittingFamily(Family):
    """A family that can also make the real estimator's ``fit`` quicker."""

    def refitting(self, estimator: Any) -> AbstractContextManager[None]:
        """A block within which ``estimator.fit`` sets the very attributes that it always does."""
        raise NotImplementedError


def training_alone(X: Any, y: Any, weights: Any) -> Training:
    """The data of one fit outside a search. Nothing is held out, and there are no peers."""
    return Training(X, y, weights, None, Cache(math.inf), None, None, Peers(), set())


def quick_refit(winner: Any) -> AbstractContextManager[None]:
    """A block within which to call ``winner.fit``."""
    return _quicker(winner) or nullcontext()


class RefitWork:
    """The :class:`~flowopt.context.SharedWork` for the final training of an optimizer's winner."""

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        return compute()

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        """The real estimator, fitted, if a family can make that quicker."""
        if (block := _quicker(estimator)) is None:
            return None
        with block:
            return estimator.fit(defensive_copy(X, estimator), y, **fit_params)


def _quicker(winner: Any) -> AbstractContextManager[None] | None:
    """The block of a family that applies. Of a pipeline, the last step may be quicker."""
    while _is_known_pipeline(winner) and winner.steps:
        winner = winner.steps[-1][1]
    for family in families_of(type(winner)):
        if isinstance(family, RefittingFamily) and _may_refit(family, winner):
            return family.refitting(winner)
    return None


def _is_known_pipeline(estimator: Any) -> bool:
    """These fit their last step itself. A user's subclass might fit a copy of it."""
    library = type(estimator).__module__.partition(".")[0]
    return isinstance(estimator, Pipeline) and library in ("sklearn", "imblearn")


def _may_refit(family: Family, estimator: Any) -> bool:
    """The self-check compares answers only, so on an untested release the refit is left alone."""
    return (
        not untested_release(family.tested)
        and not has_callbacks(estimator)
        and has_valid_parameters(estimator)
        and unknown_parameter(family, estimator) is None
        and isinstance(getattr(estimator, "random_state", None), Integral | None)
    )
