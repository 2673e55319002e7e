"""Lets a family speed up the winner's own ``fit``."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

from ..._compat.fit_inputs import has_callbacks
from ..._compat.versions import untested_release
from ...data.predictions import defensive_copy
from .contract import Family, has_valid_parameters, unknown_parameter
from .registry import nearest_families

T = TypeVar("T")


class RefittingFamily(Family):
    """A family that can also make the real estimator's ``fit`` quicker."""

    def refitting(self, estimator: Any) -> AbstractContextManager[None] | None:
        """A block within which ``estimator.fit`` sets the very attributes that it always does.

        It is ``None`` if nothing would be quicker.
        """
        raise NotImplementedError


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


def quick_members(members: Iterable[Any]) -> AbstractContextManager[None] | None:
    """A block within which a wrapper's clones of these estimators are refitted quickly."""
    return _together(_quick_clones(each) for each in members if _quicker(each) is not None)


@contextmanager
def _quick_clones(member: Any) -> Iterator[None]:
    """Each clone gets a ``fit`` of its own for one call, and passes that on to its own clones."""
    equipped: dict[int, Any] = {}

    def equip(estimator: Any) -> Any:
        @wraps(estimator.fit)  # wrappers read its signature
        def fit(*args: Any, **kwargs: Any) -> Any:
            with quick_refit(restore(estimator)):
                return estimator.fit(*args, **kwargs)

        usual_clone = estimator.__sklearn_clone__
        vars(estimator).update(fit=fit, __sklearn_clone__=lambda: equip(usual_clone()))
        equipped[id(estimator)] = estimator
        return estimator

    def restore(estimator: Any) -> Any:
        del equipped[id(estimator)], estimator.fit, estimator.__sklearn_clone__
        return estimator

    equip(member)
    try:
        yield
    finally:
        for estimator in list(equipped.values()):
            restore(estimator)


def _together(blocks: Iterable[Any]) -> AbstractContextManager[None] | None:
    """One block for all that are not ``None``, if there are any."""

    @contextmanager
    def all_entered() -> Iterator[None]:
        with ExitStack() as stack:
            for block in present:
                stack.enter_context(block)
            yield

    present = [block for block in blocks if block is not None]
    return all_entered() if present else None


def _quicker(winner: Any) -> AbstractContextManager[None] | None:
    """The block of a family that applies, or those of a pipeline's steps."""
    if _is_known_pipeline(winner):
        # With a memory, a pipeline pickles all steps but the last.
        steps = winner.steps if winner.memory is None else winner.steps[-1:]
        return _together(_quicker(step) for _, step in steps)
    for family in nearest_families(type(winner)):
        if isinstance(family, RefittingFamily) and _may_refit(family, winner):
            return family.refitting(winner)
    return None


def _is_known_pipeline(estimator: Any) -> bool:
    """These fit their steps themselves. A user's subclass might fit copies of them."""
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
