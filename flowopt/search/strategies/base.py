"""What a strategy is, and the options that every one has."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import count
from typing import Any, ClassVar, Literal

import numpy as np

from ..._utils.parameters import check_fields, require
from ..choices import Leaders
from ..loop import Evaluator, Search
from ..pruning import Optimistic, Percentile, PruningRule
from ..space import Space
from ..trial import Objective, Point, Trial
from ..winner import Ties

#: A round is the same on any number of workers, so that they never change the answer.
_LARGEST_ROUND = 32


@dataclass(kw_only=True, eq=False, repr=False)
class Strategy:
    """A way to choose candidates. It knows points and scores, never data.

    A subclass is a dataclass that adds its own options and implements :meth:`explore`. It then
    works in both front ends, as ``StrategySearchCV`` and as the node ``Strategy_Search``.

    Parameters
    ----------
    max_time : float, optional
        Seconds after which the search ends with its best candidate so far.
    fit_timeout : float, optional
        Seconds after which one fit counts as failed.
    cache_mb : float, default=1024
        Megabytes of shared work that each process keeps.
    share : bool, default=True
        With ``False``, every candidate is fitted from scratch. That changes only the time.
    ties : {"first", "smallest"}, default="first"
        Which of several equally good candidates wins: the first that was tried, as in
        scikit-learn, or the one with the smallest values, as in pySPACE and the optimizer nodes.
    callback : callable, optional
        Called with the ``Trial`` of each candidate once its folds have run. If it returns
        ``True``, the search ends with its best candidate so far.
    pruning_strategy : {"none", "optimistic", "percentile"}, default="none"
        When to skip the remaining folds of a weak candidate.
    pruning_margin : float, default=0
        How far a candidate may fall short, in units of the score, and still go on.
    pruning_percentile : float, default=25
        ``"percentile"`` stops a candidate that lies below this percentile of the earlier ones.
    min_folds_before_pruning : int or None, default=2
        The least number of folds that a candidate runs before it can be pruned.
    min_history_for_percentile : int, default=10
        The number of earlier candidates that ``"percentile"`` needs for a comparison.
    score_upper_bound : float, optional
        The most that a fold can score, negated for a loss. It is known for the usual metrics.

    Examples
    --------
    >>> from flowopt import Strategy
    >>> class EveryOther(Strategy):
    ...     def explore(self, search, space):
    ...         search.evaluate(space.points()[::2])
    """

    max_time: float | None = None
    fit_timeout: float | None = None
    cache_mb: float = 1024
    share: bool = True
    ties: Ties = "first"
    callback: Callable[[Trial], Any] | None = None
    pruning_strategy: Literal["none", "optimistic", "percentile"] = "none"
    pruning_margin: float = 0.0
    pruning_percentile: float = 25
    min_folds_before_pruning: int | None = 2
    min_history_for_percentile: int = 10
    score_upper_bound: float | None = None

    #: Whether the strategy needs every value to be listed. ``"auto"`` then gives it a small grid.
    is_exhaustive: ClassVar[bool] = False

    # What a subclass implements

    def explore(self, search: Search, space: Space) -> None:
        """Evaluate points of ``space`` with ``search.evaluate``, a round at a time."""
        raise NotImplementedError(f"{type(self).__name__} must implement explore.")

    def check(self, space: Space) -> None:
        """Raise ``SpecError`` for an option or a space that is wrong whatever the data."""
        check_fields(self)
        for name in ("max_time", "fit_timeout"):
            value = getattr(self, name)
            require(value is None or value > 0, name, value, "a positive number of seconds")
        self._require_at_least(0, "cache_mb", "pruning_margin")
        self._require_at_least(1, "min_folds_before_pruning", "min_history_for_percentile")
        percentile, bound = self.pruning_percentile, self.score_upper_bound
        require(0 <= percentile <= 100, "pruning_percentile", percentile, "from 0 to 100")
        require(bound is None or bound > -math.inf, "score_upper_bound", bound, "a number")
        callback = self.callback
        require(callback is None or callable(callback), "callback", callback, "a function")

    def most_fits(self, space: Space, n_folds: int) -> int | None:
        """The most fold fits that the search takes, if that is known. It sizes the progress bar."""
        return None

    def examples(self, space: Space) -> Sequence[Point]:
        """A few candidates, on which a spec is checked before there is data."""
        return space.examples()

    # What the front ends and subclasses call

    def options(self) -> dict[str, Any]:
        """The value of each option."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def new_search(self, evaluator: Evaluator, objective: Objective, space: Space) -> Search:
        """A search with this strategy's budget, pruning rule and tie rule."""
        return Search(
            evaluator,
            objective,
            rule=self._pruning_rule(objective),
            max_time=self.max_time,
            ties=self.ties,
            callback=self.callback,
        )

    def evaluate_in_order(
        self, search: Search, points: Sequence[Point], alternatives: Iterable[Hashable] = ()
    ) -> None:
        """Evaluate a list of candidates, in rounds that are as large as the options allow.

        ``alternatives`` may name the one to which each candidate belongs. Under a time limit they
        then take turns, so that all are reached. The record keeps the order of the list.
        """
        if self.callback is not None:  # it may stop the search after any candidate
            largest = 1
        elif search.rule.prunes or self.max_time is not None:
            largest = _LARGEST_ROUND
        else:
            search.listing = search.evaluate(points)
            return
        order = (self.max_time and _in_turns(alternatives)) or range(len(points))
        trials, done = dict[int, Trial](), 0
        while done < len(points) and search.has_budget:
            # Rounds start small: pruning needs finished ones to compare with, and a deadline needs
            # a winner early.
            indices = order[done : done + min(done + 1, largest)]
            admitted = {i: trial for i in indices if (trial := search.admit(points[i]))}
            search.run(list(admitted.values()))
            trials |= admitted
            done += len(indices)
        search.list_as([trials[index] for index in sorted(trials) if trials[index].outcomes])

    def complete_leaders(self, search: Search, space: Space) -> None:
        """Give each alternative's best candidate the folds that pruning has spared it."""
        if search.rule.prunes and search.has_budget:
            search.run(Leaders(search, space).unfinished(), PruningRule())

    def _require_at_least(self, least: int, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value >= least, name, value, f"{least} or more")

    def _pruning_rule(self, objective: Objective) -> PruningRule:
        if self.pruning_strategy == "percentile":
            return Percentile(
                self.pruning_margin,
                self.min_folds_before_pruning or 2,
                self.pruning_percentile,
                self.min_history_for_percentile,
            )
        if self.pruning_strategy == "optimistic":
            if rule := self._optimistic_rule(objective):
                return rule
            warnings.warn(
                "Optimistic pruning prunes nothing here: the objective has no known upper bound. "
                "It needs score_upper_bound, and a std_weight of 0 or more.",
                stacklevel=2,
            )
        return PruningRule()

    def _optimistic_rule(self, objective: Objective) -> Optimistic | None:
        bound = objective.upper_bound if self.score_upper_bound is None else self.score_upper_bound
        if bound == math.inf or objective.std_weight < 0:
            return None
        return Optimistic(self.pruning_margin, self.min_folds_before_pruning or 2, bound)


def _in_turns(alternatives: Iterable[Hashable]) -> list[int]:
    """The index of each alternative's first entry, then of each one's second, and so on."""
    counters = defaultdict[Hashable, Iterator[int]](count)
    turns = [next(counters[alternative]) for alternative in alternatives]
    return sorted(range(len(turns)), key=turns.__getitem__)


def check_seed(seed: Any) -> None:
    """Raise ``SpecError`` unless this is a valid ``random_state``."""
    is_number = isinstance(seed, int | np.integer) and 0 <= seed < 2**32
    is_valid = is_number or isinstance(seed, np.random.RandomState | None)
    require(is_valid, "random_state", seed, "a whole number from 0 to 2**32 - 1, or None")
