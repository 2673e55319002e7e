"""The evaluator behind every search: from (candidate, fold) jobs to outcomes."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..context import Progress, current_context, use_context
from ..errors import FlowoptError, describe
from ..node import BaseNode
from ..search.trial import Outcome, Point
from .plan import Chain, Planner, tasks_for
from .problem import Problem
from .runner import Runner, Work


@dataclass
class Savings:
    """What sharing saved."""

    steps_asked: int = 0
    steps_trained: int = 0
    #: Seconds spent on training and scoring, over all workers.
    seconds_spent: float = 0.0


class Engine:
    """Scores candidates on the folds of a problem, each distinct chain once per fold.

    ``nodes_for`` gives a candidate's unfitted nodes; a ``FlowoptError`` from it fails just that
    candidate. With ``delegates``, searches inside the chains own the workers and the journal.
    """

    def __init__(
        self,
        problem: Problem,
        nodes_for: Callable[[Point], Sequence[BaseNode]],
        *,
        n_jobs: int | None = None,
        use_cluster: bool = False,
        fit_timeout: float | None = None,
        cache_mb: float = 1024,
        journal: Path | None = None,
        delegates: bool = False,
    ) -> None:
        self.n_folds = len(problem.folds)
        self.savings = Savings()
        self._nodes_for = nodes_for
        self._context = current_context()
        self._progress = Progress() if self._context.nested else self._context.progress
        self._delegates = delegates
        self._planner = Planner()
        self._runner = Runner(problem, cache_mb)
        self._chains: dict[int, tuple[Chain | Outcome, Point]] = {}
        self._outcomes: dict[tuple[int, int], Outcome] = {}

    @contextmanager
    def running(self, title: str, total_fits: int | None) -> Iterator[Self]:
        """The block within which the engine is called."""
        self._progress.begin(title, total_fits)
        try:
            yield self
        finally:
            self._progress.end()

    def __call__(
        self, jobs: Sequence[tuple[Point, int]], deadline: float = math.inf
    ) -> list[Outcome | None]:
        planned = [(self._chain(point), fold) for point, fold in jobs]
        unknown = {
            (chain[-1].key, fold): (chain, fold)
            for chain, fold in planned
            if not isinstance(chain, Outcome) and (chain[-1].key, fold) not in self._outcomes
        }
        self.savings.steps_asked += sum(len(c) for c, _ in planned if not isinstance(c, Outcome))
        self._progress.advance(len(planned) - len(unknown))
        with use_context(nested=self._context.nested or not self._delegates):
            for task in tasks_for(unknown.values()):
                for chain in task.chains:
                    if time.monotonic() < deadline:
                        self._finish(chain, task.fold, self._runner.run(chain, task.fold))
        return [
            chain if isinstance(chain, Outcome) else self._outcomes.get((chain[-1].key, fold))
            for chain, fold in planned
        ]

    def _chain(self, point: Point) -> Chain | Outcome:
        """The candidate's steps, or its failure. The point is kept so that its id stays its own."""
        if id(point) not in self._chains:
            try:
                self._chains[id(point)] = (self._planner.chain(self._nodes_for(point)), point)
            except FlowoptError as error:
                self._chains[id(point)] = (Outcome(error=describe(error)), point)
        return self._chains[id(point)][0]

    def _finish(self, chain: Chain, fold: int, work: Work) -> None:
        self._outcomes[chain[-1].key, fold] = work.outcome
        self.savings.steps_trained += work.steps_trained
        self.savings.seconds_spent += work.seconds
        self._progress.advance(1)
