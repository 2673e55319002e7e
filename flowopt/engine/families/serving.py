"""Offers one fit to the families of its estimator, and holds them to their contract."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, cast

from ..._compat.fit_inputs import feature_names, has_callbacks
from ..._compat.versions import untested_release
from ...errors import describe
from ..seeding import seeded
from .contract import (
    EstimatorFailed,
    Family,
    StepAside,
    has_valid_parameters,
    raise_if_strict,
    unknown_parameter,
)
from .equivalence import Equivalence, NotFittedYet
from .plain import fit_quickly, has_quick_fit
from .registry import Unavailable, families_of
from .self_check import case_of, self_check_of
from .stand_in import OTHER_COLUMNS, StandIn, training_names
from .training import Training

NO_FAMILY = "no family"


def serve(estimator: Any, data: Training, restart: Callable[[], None]) -> tuple[Any | None, str]:
    """What answers for the fitted estimator, and why no family served it if none did.

    The first is ``None`` if the estimator is yet to be fitted. ``restart`` sets the random numbers
    back to the beginning of the step. An error that this raises is the estimator's own.
    """
    try:
        return _serve(families_of(type(estimator)), estimator, data, restart)
    except EstimatorFailed as failure:
        raise failure.error from failure.error.__cause__


def _serve(
    families: Iterator[Family | Unavailable],
    estimator: Any,
    data: Training,
    restart: Callable[[], None],
) -> tuple[Any | None, str]:
    reasons = []
    clock = data.cache.clock
    # Importing a family takes time that the candidate would not need alone.
    while (family := clock.measure(partial(next, families, None))[0]) is not None:
        if isinstance(family, Equivalence) and (
            data.sizes or not family.may_apply(estimator, data)
        ):
            continue
        try:
            if isinstance(family, Unavailable):
                raise StepAside(family.reason)
            attempt = _Attempt(family, estimator, data, restart)
            stand_in = attempt.stand_in()
            return stand_in, stand_in.reason
        except NotFittedYet as miss:
            place = miss.args
        except StepAside as aside:
            if not isinstance(family, Equivalence):
                reasons.append(str(aside))
            data.paths.clear()
            restart()
            continue
        # Outside the handler, so that an error of the estimator is not chained to the miss.
        return attempt.fit_and_keep(partial(_serve, families, estimator, data, restart), place)
    reason = reasons[0] if reasons else NO_FAMILY
    if has_quick_fit(estimator) and _obstacle(estimator, data) is None:
        return fit_quickly(estimator, data), reason
    return None, reason


def _obstacle(estimator: Any, data: Training) -> str | None:
    """What keeps every family from this fit. The estimator has its own message for a fault."""
    if has_callbacks(estimator):
        return "callbacks"
    if not has_valid_parameters(estimator):
        return "an invalid parameter"
    return data.memo("column names", lambda: _fault_in_names(data))


def _fault_in_names(data: Training) -> str | None:
    try:
        names, held_out_names = training_names(data), feature_names(data.held_out)
    except (TypeError, ValueError):
        return "column names that scikit-learn refuses"
    # A node may turn its input into a table, which it then does for the held-out rows too.
    is_same_kind = type(data.held_out) is type(data.X)
    return OTHER_COLUMNS if names != held_out_names and (is_same_kind or held_out_names) else None


class _Attempt:
    """One family's try at one fit."""

    def __init__(
        self, family: Family, estimator: Any, data: Training, restart: Callable[[], None]
    ) -> None:
        self._family, self._estimator, self._data, self._restart = family, estimator, data, restart
        release = untested_release(family.tested)
        self._check = None if release is None else self_check_of(family, release)

    def stand_in(self) -> StandIn:
        """Raises ``StepAside`` if the estimator is left to others."""
        self._require_known_fit()
        if self._family.is_random:
            self._estimator = seeded(self._estimator)
        clock, check = self._data.cache.clock, self._check
        started, fault = clock.now(), None
        try:
            ours = self._fitted_by_family()
            if check is None or (case := case_of(self._estimator, self._data)) in check.proven:
                return ours
        except (StepAside, EstimatorFailed):
            raise
        except Exception as error:
            fault = error
        clock.charge(started - clock.now())  # only the plain fit counts for the candidate
        self._restart()
        # If this fails too, the input was at fault, and the estimator's own error says how.
        plain = self._fitted_plainly()
        if fault is not None:
            plain.reason = self._report(fault)
        elif check is not None:
            compare = partial(check.compare, case, ours, plain, self._data, self._fitted_plainly)
            plain.reason, _ = clock.measure(compare)
        return plain

    def fit_and_keep(
        self, fit: Callable[[], tuple[Any | None, str]], place: tuple[Any, ...]
    ) -> tuple[StandIn, str]:
        """For a rule that found no equal fit: what ``fit`` gives, kept for later candidates."""
        clock = self._data.cache.clock
        started = clock.now()
        model, reason = fit()
        if not isinstance(model, StandIn):
            model = StandIn(self._estimator, self._data, None, self._report, plain=model)
            model.fit_plain()
        try:
            cast(Equivalence, self._family).keep(place, model, clock.now() - started, self._data)
        except Exception as fault:
            self._report(fault)
        return model, reason

    def _require_known_fit(self) -> None:
        estimator = self._estimator
        if self._check is not None and self._check.turned_off:
            raise StepAside(self._check.turned_off)
        if (obstacle := _obstacle(estimator, self._data)) is not None:
            raise StepAside(obstacle)
        if (name := unknown_parameter(self._family, estimator)) is not None:
            raise StepAside(f"{name} is not at its default")
        if self._family.is_random and not isinstance(estimator.random_state, Integral | None):
            raise StepAside("a generator as random_state")

    def _fitted_by_family(self) -> StandIn:
        family, data, sizes = self._family, self._data, self._data.sizes
        if not sizes or not family.size:
            return self._answering_with(family.fit(self._estimator, data))
        data.take_path("grown")
        # A check sees only the first size, which must then show that growing changes nothing.
        before = [sizes[0] // 2] if self._check is not None and sizes[0] > 1 else []
        models = islice(family.grow(self._estimator, data, [*before, *sizes]), len(before), None)
        stand_in = self._answering_with(next(models))
        stand_in.larger = models
        return stand_in

    def _answering_with(self, model: Any) -> StandIn:
        return StandIn(self._estimator, self._data, model, self._report)

    def _fitted_plainly(self) -> StandIn:
        stand_in = self._answering_with(None)
        stand_in.fit_plain()
        return stand_in

    def _report(self, fault: Exception) -> str:
        """The family raised something unexpected where the plain estimator works."""
        raise_if_strict(f"{type(self._family).__name__} failed on {self._estimator!r}", fault)
        if self._check is not None:
            return self._check.turn_off(self._estimator, f"it failed with {describe(fault)}")
        return f"the family failed with {describe(fault)}"
