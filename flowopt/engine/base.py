"""What the two engines have in common: they turn (candidate, fold) jobs into outcomes."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import Self, TypeVar

import numpy as np
from sklearn import get_config

from ..context import Context, Progress, current_context
from ..errors import FlowoptError, describe
from ..node.base import BaseNode
from ..search.trial import Outcome, Point
from .growth import Grow, growing_nodes, with_curves
from .isolation import IsolatedRunner
from .journal.fingerprint import Fingerprinter
from .journal.store import Codec, Journal
from .parallel.backends import Backend, worker_count
from .parallel.dispatch import Dispatcher
from .parallel.pickling import Unsendable
from .parallel.protocol import Setup
from .plan import Chain, Job, Planner, all_steps, between_folds, distinct_chains, job_id, tasks_for
from .problem import Problem
from .recorder import Recorder
from .savings import Savings
from .seeding import advance_global_generator, current_seed, repeatable

D = TypeVar("D", bound=Dispatcher)


class BaseEngine(ABC):
    """Scores candidates on the folds of a problem, each distinct chain once per fold.

    ``nodes_for`` gives a candidate's unfitted nodes; a ``FlowoptError`` from it fails just that
    candidate. A subclass decides where the fits run.
    """

    def __init__(
        self,
        problem: Problem,
        nodes_for: Callable[[Point], Sequence[BaseNode]],
        *,
        n_jobs: int | None = None,
        cache_mb: float = 1024,
        journal: Path | None = None,
        codec: Codec | None = None,
    ) -> None:
        self.n_folds = len(problem.folds)
        self.savings = Savings()
        self._problem, self._nodes_for, self._cache_mb = problem, nodes_for, cache_mb
        self._context = context = current_context()
        self._progress = Progress() if context.nested else context.progress
        self._n_workers = worker_count(n_jobs, context)
        self._journal_path = None if context.nested else journal or context.journal
        self._codec = with_curves(codec or Codec())
        self._planner = Planner()
        self._fingerprints = Fingerprinter()
        self._recorder = Recorder(self.savings, self._progress)
        self._chains: dict[int, tuple[Chain | Outcome, Point]] = {}
        self._journal: Journal | None = None
        self._cleanup = ExitStack()
        self._can_use_workers = True
        self._n_fits_to_come = math.inf

    @contextmanager
    def running(self, title: str, total_fits: int | None) -> Iterator[Self]:
        """The block within which the engine is called. At its end all caches are freed."""
        self._n_fits_to_come = total_fits or math.inf
        with self._cleanup:
            self._seed, is_chosen = current_seed()
            if self._journal_path is not None:
                self._journal = Journal(self._journal_path, self._codec)
                self._cleanup.callback(self._journal.close)
                if not is_chosen:
                    self._seed = self._journal.default_seed(repeatable(self._seed))
                self._use_journal(self._journal)
            fingerprints = self._fingerprints if self._recorder.resume else None
            self._runner = IsolatedRunner(self._problem, self._cache_mb, self._seed, fingerprints)
            self._cleanup.callback(self._runner.clear)
            self._progress.begin(title, total_fits)
            self._cleanup.callback(self._progress.end)
            yield self
        if self._recorder.has_drawn:
            advance_global_generator()

    def __call__(
        self, jobs: Sequence[tuple[Point, int]], deadline: float = math.inf
    ) -> list[Outcome | None]:
        """The outcome of each job, or ``None`` if it had not started by the deadline."""
        self._n_fits_to_come -= len(jobs)
        planned = [(self._chain(point), fold) for point, fold in jobs]
        valid = [(chain, fold) for chain, fold in planned if not isinstance(chain, Outcome)]
        self.savings.steps_asked += sum(
            not isinstance(step.node, Grow) for chain, _ in valid for step in all_steps(chain)
        )
        pending = self._recorder.pending(valid)
        self._progress.advance(len(planned) - len(pending))
        if pending:
            self._score(pending, deadline)
        outcomes = self._recorder.outcomes
        return [
            chain if isinstance(chain, Outcome) else outcomes.get(job_id(chain, fold))
            for chain, fold in planned
        ]

    @abstractmethod
    def _use_journal(self, journal: Journal) -> None:
        """Called once, before the first round, if there is a journal."""

    @abstractmethod
    def _score(self, jobs: list[Job], deadline: float) -> None:
        """Give the recorder an outcome for each of these distinct jobs."""

    def _chain(self, point: Point) -> Chain | Outcome:
        """The candidate's steps, or its failure. The point is kept so that its id stays its own."""
        if id(point) not in self._chains:
            try:
                nodes = growing_nodes(self._nodes_for, point)
                self._chains[id(point)] = (self._planner.chain(nodes), point)
            except FlowoptError as error:
                self._chains[id(point)] = (Outcome(error=describe(error)), point)
        return self._chains[id(point)][0]

    def _fit_locally(self, jobs: list[Job], deadline: float) -> None:
        tasks = tasks_for(jobs)
        self._runner.begin_round(distinct_chains(tasks))
        # No later round could use the work on a fold, and reusing its memory saves time too.
        fresh_starts = between_folds(tasks) if self._n_fits_to_come <= 0 else ()
        with self._runner.seeded():
            for index, (fold, chains, _) in enumerate(tasks):
                if index in fresh_starts:
                    self._runner.forget_folds()
                for chain in chains:
                    if monotonic() < deadline:
                        self._recorder.started(fold, [chain])
                        self._recorder.finished(fold, chain, self._runner.run(chain, fold))
        self._recorder.flush()

    def _new_dispatcher(
        self,
        kind: type[D],
        backend: Backend,
        journal: Path | None = None,
        timeout: float | None = None,
    ) -> D:
        """``journal`` is for the searches inside the chains that the workers fit."""
        now = current_context()
        context = Context(nested=now.nested, n_jobs=now.n_jobs, cores=now.cores, journal=journal)
        setup = Setup(
            self._problem,
            self._cache_mb,
            self._seed,
            is_journalled=self._recorder.resume is not None,
            context=context,
            sklearn_config=get_config(),
            numpy_errors=np.geterr(),
            warning_filters=list(warnings.filters),
        )
        self._fingerprints(self._problem.judging())  # this finds the variables that a scorer reads
        dispatcher = kind(backend, setup, self._recorder, self._fingerprints, timeout)
        self._cleanup.callback(dispatcher.close)
        return dispatcher

    def _go_on_without_workers(self, error: Unsendable) -> None:
        warnings.warn(
            f"The search cannot be sent to worker processes ({error}). It goes on in this process.",
            stacklevel=2,
        )
        self._can_use_workers = False
