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
from .contract import Family, StepAside, has_valid_parameters, names_in, settings
from .peers import Peers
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

    >>> from sklearn.linear_model import Lasso
    >>> from flowopt.engine.families import Equivalence, Training
    >>> class LassoRule(Equivalence):
    ...     classes = (Lasso,)
    ...     parameters = "alpha selection random_state"
    ...     merges = "random_state"
    ...
    ...     def effect(self, lasso, data):
    ...         return lasso.random_state if lasso.selection == "random" else None
    >>> data = Training.alone([[1.0], [3.0]], [0, 1])
    >>> [LassoRule().effect(Lasso(random_state=seed), data) for seed in (1, 2)]
    [None, None]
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
        """Whether the search varies a limit, or has met two settings with the same effect.

        Until then no fit is kept. One fold tells, since this decides nothing but the time.
        """
        seen: _Seen = data.any_fold().memo((self, "seen"), _Seen)
        if not seen.may_be_equal and seen.round is not data.round:
            peers = data.round.of_class(type(estimator))
            seen.round = data.round if peers else None  # a wrapper's members are in no round
            seen.may_be_equal = any(self._may_repeat(e, seen, data) for e in peers or [estimator])
        return seen.may_be_equal

    def _may_repeat(self, estimator: Any, seen: "_Seen", data: Training) -> bool:
        """Note a candidate, and tell whether it may come to the model of another."""
        if not has_valid_parameters(estimator):
            return False
        try:
            effect = freeze(self.effect(estimator, data))
        except StepAside:
            return False
        except Exception:  # fit will meet it again, and there it is counted
            return True
        merged, limits = (
            freeze([getattr(estimator, name, None) for name in names_in(names)])
            for names in (self.merges, self.limits)
        )
        seen.limits.add(limits)
        return len(seen.limits) > 1 or seen.merged.setdefault(effect, merged) != merged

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


class _Seen:
    """What one rule has noted of a search's candidates."""

    def __init__(self) -> None:
        #: The latest round, all of whose candidates have been noted.
        self.round: Peers | None = None
        #: For each effect, the first values of ``merges`` that had it.
        self.merged: dict[Hashable, Hashable] = {}
        self.limits: set[Hashable] = set()
        self.may_be_equal = False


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
