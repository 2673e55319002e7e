"""Settings that come to the same model are fitted once.

The first such candidate is fitted as it is, by its family or as usual, with its own errors and
warnings. The others take its answers.
"""

import math
from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

from ..._utils.keys import freeze
from .contract import Family, StepAside, names_in, settings
from .stand_in import StandIn
from .training import Training


class Equivalence(Family):
    """A rule that tells which settings of a classifier or regressor give the very same answers.

    It declares ``classes``, ``parameters`` and ``tested`` as any family does, and is held to the
    same contract. It is asked before the estimator's other families, and does not define ``fit``.

    Attributes
    ----------
    merges : str or collection of str
        The parameters whose values need not be the same. Only their :meth:`effect` has to be, so
        one that it does not read, such as ``verbose``, is ignored.
    limits : str or collection of str
        The parameters that change nothing unless the fit reaches them, such as ``max_iter``.

    Examples
    --------
    The section "Writing a rule for equal settings" of the architecture page has a complete one.
    """

    merges: ClassVar[str | Collection[str]] = ()
    limits: ClassVar[str | Collection[str]] = ()

    def effect(self, estimator: Any, data: Training) -> Any:
        """What the parameters in ``merges`` come to on this data, as plain values or a tuple.

        A setting that the estimator refuses must not have the effect of one that it accepts.
        Values that break its declared constraints never get here. It may raise ``StepAside``.
        """
        return None

    def needed(self, estimator: Any, model: Any, data: Training) -> Mapping[str, float]:
        """For each of the ``limits``, a value from which on it would not have been reached.

        ``model`` is the fitted estimator, or the object that its family made. A limit counts as
        reached if it is left out, or if the estimator's own is less than this value.
        """
        return {}

    def limit(self, estimator: Any, name: str) -> float:
        """The value of one of the ``limits``. ``None`` and negative numbers mean no limit."""
        value = getattr(estimator, name, None)
        return math.inf if value is None or value < 0 else value

    @cached_property
    def _free(self) -> tuple[str, ...]:
        return (*names_in(self.merges), *names_in(self.limits))

    def may_apply(self, estimator: Any, data: Training) -> bool:
        """Whether the search varies any of the rule's parameters. If not, no fit need be kept."""
        seen: set[Hashable] = data.any_fold().memo((self, "values"), set)
        if len(seen) < 2:
            seen |= data.round.values_of(estimator, self._free)
        return len(seen) > 1

    def fit(self, estimator: Any, data: Training) -> StandIn:
        """The fit of an earlier candidate that comes to the same model."""
        if not isinstance(getattr(estimator, "random_state", None), Integral | None):
            raise StepAside("a generator as random_state")
        key = (self, settings(estimator, *self._free), freeze(self.effect(estimator, data)))
        limits = {name: self.limit(estimator, name) for name in names_in(self.limits)}
        others = (fit.limits for fit in _unlimited_fits(key, data) if fit.serves(limits))
        for earlier in (limits, *others):
            found: list[Any] = data.memo((key, *earlier.values()), list)
            if found:
                stand_in, seconds = found
                data.take_path("equal settings" if earlier is limits else "a limit not reached")
                data.charge(seconds)
                return stand_in
        raise NotFittedYet(key, limits)

    def keep(
        self, place: tuple[Any, ...], stand_in: StandIn, seconds: float, data: Training
    ) -> None:
        """Offer a fit to later candidates. ``place`` holds the arguments of ``NotFittedYet``."""
        key, limits = place
        model = stand_in.fit_plain() if stand_in.model is None else stand_in.model
        needed = self.needed(stand_in.stands_for, model, data)
        stand_in.share_answers()
        data.keep((key, *limits.values()), [stand_in, seconds])
        if (fit := UnlimitedFit.of(limits, needed)).unreached:
            _unlimited_fits(key, data).append(fit)


class NotFittedYet(StepAside):
    """No earlier candidate came to this model. The arguments are its key and its limits."""


class UnlimitedFit(NamedTuple):
    """A fit that did not reach some of its limits."""

    limits: Mapping[str, float]
    #: The least value that is known to do as well, for each of those.
    unreached: Mapping[str, float]

    @classmethod
    def of(cls, limits: Mapping[str, float], needed: Mapping[str, float]) -> Self:
        return cls(limits, {name: least for name, least in needed.items() if least <= limits[name]})

    def serves(self, limits: Mapping[str, float]) -> bool:
        return all(
            value >= self.unreached[name] if name in self.unreached else value == self.limits[name]
            for name, value in limits.items()
        )


def _unlimited_fits(key: Hashable, data: Training) -> list[UnlimitedFit]:
    return data.memo((key, "unlimited"), list)
