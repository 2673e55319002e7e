"""The one function through which both front ends run a search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from ..context import current_context
from ..node.base import BaseNode
from ..search.loop import Jobs, Search
from ..search.record import SearchRecord
from ..search.sizes import Ensemble
from ..search.space import Space
from ..search.strategies.base import Strategy
from ..search.trial import Objective, Outcome, Point, Trial
from ..search.winner import best_of
from .engine import Engine
from .problem import Problem
from .savings import COLUMNS, Savings

if TYPE_CHECKING:
    import pandas as pd


def run_search(
    strategy: Strategy,
    space: Space,
    problem: Problem,
    nodes_for: Callable[[Point], Sequence[BaseNode]],
    objective: Objective,
    *,
    title: str,
    metric: str,
    nominal: Space | None = None,
    explore: Callable[[Search, Space], None] | None = None,
    **engine_options: Any,
) -> SearchRecord:
    """Let a strategy search a space, and return the trials with their winner, if there is one.

    ``nodes_for`` turns a candidate into the nodes that are scored on the folds of ``problem``.
    Each point of ``nominal`` gets a whole search of its own. ``explore`` is called in place of the
    strategy's method, by a front end that has hooks around it. ``engine_options`` say where the
    fits run and are journalled.
    """
    started, nominal = perf_counter(), nominal or Space({})
    engine = Engine(
        replace(problem, share=strategy.share),
        nodes_for,
        fit_timeout=strategy.fit_timeout,
        cache_mb=strategy.cache_mb,
        **engine_options,
    )
    combinations, searches = nominal.points(), list[Search]()
    fits_each = strategy.most_fits(space, engine.n_folds)
    with engine.running(title, fits_each and fits_each * len(combinations)):
        if not current_context().nested:
            current_context().progress.aim(metric, objective.sign)
        for fixed in combinations:
            evaluator = _WithFixedValues(engine, fixed) if fixed else engine
            search = strategy.new_search(evaluator, objective, space)
            if fixed and search.callback is not None:
                search.callback = partial(_call_with_fixed_values, search.callback, fixed)
            (explore or strategy.explore)(search, space)
            fits_before = sum(earlier.n_fits for earlier in searches)
            for trial in dict.fromkeys([*search.trials, *filter(None, [search.chosen])]):
                trial.params = {**trial.params, **fixed}
                trial.fits_so_far += fits_before
            searches.append(search)
            if search.is_stopped and search.winner() is not None:
                break
    winners = [winner for search in searches if (winner := search.winner()) is not None]
    shape = problem.data.shape
    return SearchRecord(
        title,
        metric,
        objective,
        engine.n_folds,
        [trial for search in searches for trial in search.trials],
        best_of(winners, strategy.ties),
        perf_counter() - started,
        savings=asdict(engine.savings),
        space=space.crossed_with(nominal),
        nominal=nominal.names,
        listing=[trial for search in searches for trial in search.listing or search.trials],
        details=[search.details for search in searches],
        n_features=shape[1] if len(shape) == 2 else None,
    )


def _call_with_fixed_values(callback: Callable[[Trial], Any], fixed: Point, trial: Trial) -> Any:
    return callback(replace(trial, params={**trial.params, **fixed}))


def sharing_table(record: SearchRecord) -> "pd.DataFrame":
    """``sharing_``: for each estimator the fits that were shared, and why the others were not."""
    import pandas as pd

    return pd.DataFrame(Savings(**record.savings).rows(), columns=COLUMNS)


class _WithFixedValues:
    """The engine as the search of one nominal combination sees it."""

    def __init__(self, engine: Engine, values: Point) -> None:
        self.n_folds = engine.n_folds
        self._engine, self._values = engine, values
        self._joined: dict[int, tuple[Point, Point]] = {}

    @property
    def n_workers(self) -> int:
        return self._engine.n_workers

    def __call__(self, jobs: Jobs, deadline: float = math.inf) -> Sequence[Outcome | None]:
        return self._engine(self._whole_jobs(jobs), deadline)

    def start(self, jobs: Jobs, deadline: float) -> None:
        self._engine.start(self._whole_jobs(jobs), deadline)

    def wait(self, batches: Sequence[Jobs], deadline: float) -> list[int]:
        return self._engine.wait(list(map(self._whole_jobs, batches)), deadline)

    def ensemble(self, examples: Sequence[Point], names: Sequence[str]) -> Ensemble | None:
        return self._engine.ensemble(list(map(self._whole, examples)), names)

    def _whole_jobs(self, jobs: Jobs) -> Jobs:
        return [(self._whole(point), fold) for point, fold in jobs]

    def _whole(self, point: Point) -> Point:
        """The engine knows a point by its identity, so each is joined with the values only once."""
        if id(point) not in self._joined:
            self._joined[id(point)] = ({**point, **self._values}, point)
        return self._joined[id(point)][0]
