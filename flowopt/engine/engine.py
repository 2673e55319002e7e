"""The evaluator behind every search: from (candidate, fold) jobs to outcomes."""

import math
import multiprocessing
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from sklearn import get_config

from ..context import Context, Progress, current_context, use_context
from ..errors import FlowoptError, SpecError, describe
from ..node.base import BaseNode
from ..search.trial import Outcome, Point
from .journal.fingerprint import Fingerprinter
from .journal.resume import Memory
from .journal.store import Codec, Journal
from .parallel.backends import Crew, LocalCrew, cluster_crew, worker_count
from .parallel.dispatch import Dispatcher
from .parallel.worker import Briefing, Unsendable
from .plan import Chain, Job, Planner, job_id, tasks_for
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
    candidate. With ``delegates``, searches inside the chains own the journal, the cluster, and
    the local workers that whole splits leave idle.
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
        codec: Codec | None = None,
        delegates: bool = False,
    ) -> None:
        self.n_folds = len(problem.folds)
        self.savings = Savings()
        self._problem, self._nodes_for, self._cache_mb = problem, nodes_for, cache_mb
        self._delegates = delegates
        # No thread can wait longer, and so that is no limit.
        self._timeout = fit_timeout if (fit_timeout or 0) < threading.TIMEOUT_MAX else None
        self._context = context = current_context()
        self._progress = Progress() if context.nested else context.progress
        self._n_workers = worker_count(n_jobs, context)
        self._cluster = cluster_crew(use_cluster, n_jobs, context, has_timeout=bool(self._timeout))
        self._journal_path = None if context.nested else journal or context.journal
        self._codec = codec or Codec()
        self._planner = Planner()
        self._runner = Runner(problem, cache_mb)
        self._fingerprints = Fingerprinter()
        self._chains: dict[int, tuple[Chain | Outcome, Point]] = {}
        self._outcomes: dict[tuple[int, int], Outcome] = {}
        self._journal: Journal | None = None
        self._memory: Memory | None = None
        self._cleanup = ExitStack()
        self._can_send = True
        self._thread, self._unreported = threading.get_ident(), 0
        # Whoever asks for several workers is shielded from crashes, even with one core to spare.
        is_main = multiprocessing.parent_process() is None
        has_share = context.cores is not None and is_main and n_jobs != 1 and not context.nested
        self._shields = self._n_workers > 1 or has_share

    @contextmanager
    def running(self, title: str, total_fits: int | None) -> Iterator[Self]:
        """The block within which the engine is called."""
        with self._cleanup:
            if self._journal_path is not None:
                self._journal = journal = Journal(self._journal_path, self._codec)
                self._cleanup.callback(journal.close)
                if not self._delegates:
                    self._memory = Memory(journal, self._problem, self._fingerprints, self._timeout)
            self._progress.begin(title, total_fits)
            self._cleanup.callback(self._progress.end)
            try:
                yield self
            except SystemExit:  # a fit that calls sys.exit would do so on every resume
                if self._journal is not None:
                    self._journal.close(keeps_marks=True)
                raise

    def __call__(
        self, jobs: Sequence[tuple[Point, int]], deadline: float = math.inf
    ) -> list[Outcome | None]:
        planned = [(self._chain(point), fold) for point, fold in jobs]
        valid = [(chain, fold) for chain, fold in planned if not isinstance(chain, Outcome)]
        self.savings.steps_asked += sum(len(chain) for chain, _ in valid)
        if self._memory is not None:
            self._outcomes |= self._memory.recall(self._unknown(valid))
        unknown = self._unknown(valid)
        self._progress.advance(len(planned) - len(unknown))
        with use_context(nested=self._context.nested or not self._delegates):
            self._run(unknown, deadline)
        return [
            chain if isinstance(chain, Outcome) else self._outcomes.get(job_id(chain, fold))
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

    def _unknown(self, jobs: Sequence[Job]) -> list[Job]:
        distinct = {job_id(*job): job for job in jobs}
        return [job for key, job in distinct.items() if key not in self._outcomes]

    # Where the fits run

    def _run(self, jobs: list[Job], deadline: float) -> None:
        if jobs and self._can_send:
            try:
                if self._delegates:
                    jobs = self._spread_splits(jobs)
                else:
                    jobs = self._spread_fits(jobs, deadline)
            except Unsendable as error:
                self._do_without_workers(error)
                jobs = self._unknown(jobs)
        for task in tasks_for(jobs) if jobs else ():
            for chain in task.chains:
                if time.monotonic() < deadline:
                    self.begin(task.fold, [chain])
                    self.finish(task.fold, chain, self._runner.run(chain, task.fold))
        self.flush()

    def _spread_fits(self, jobs: list[Job], deadline: float) -> list[Job]:
        """Run the jobs with workers if there is a reason to, and return those that remain."""
        starts = self._memory.starts if self._memory else {}
        is_wary = self._memory is not None and self._memory.is_wary
        must_send = bool(self._cluster or self._timeout or is_wary)
        must_send = must_send or (self._shields and self._is_risky(jobs))
        if not must_send and self._n_workers == 1:
            return jobs
        # A fit that was running when a run ended goes singly; after two ends, with none beside it.
        if suspects := [job for job in jobs if job_id(*job) in starts]:
            alone = [[job] for job in suspects if starts[job_id(*job)] > 1]
            for some in alone:
                self._dispatcher.run(tasks_for(some), deadline, None)
            self._dispatcher.suspect(chain for chain, _ in suspects)
            jobs = self._unknown(jobs)
        self._dispatcher.run(tasks_for(jobs), deadline, None if must_send else self._runner.run)
        return []

    def _spread_splits(self, jobs: list[Job]) -> list[Job]:
        """Give whole splits to workers, since the rounds of a search may be too small to share.

        What remains is a last split that would leave the others idle, and any that killed their
        worker. They run here, and their searches have all the workers.
        """
        spread = jobs[:-1] if len(jobs) % self._n_workers == 1 else jobs
        if self._cluster or self._n_workers == 1 or len(spread) < 2:
            return jobs
        size = min(self._n_workers, len(spread))
        cores = self._n_workers // size
        # The pool's first workers are left to the searches of the splits that run here.
        crew = LocalCrew(size - 1, first=cores, has_all_cores=False)
        with use_context(cores=cores), self._sharing_journal():
            self._new_dispatcher(crew).run(tasks_for(spread), math.inf, self._runner.run)
        return self._unknown(jobs)

    @contextmanager
    def _sharing_journal(self) -> Iterator[None]:
        if self._journal is not None:
            self._journal.owns_all_marks = True
        yield
        if self._journal is not None:
            self._journal.owns_all_marks = False

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        has_all_cores = self._context.cores is None and not self._context.nested
        crew = self._cluster or LocalCrew(self._n_workers, has_all_cores=has_all_cores)
        return self._new_dispatcher(crew)

    def _new_dispatcher(self, crew: Crew) -> Dispatcher:
        now = current_context()
        journal = self._journal_path if self._delegates else None
        context = Context(nested=now.nested, n_jobs=now.n_jobs, cores=now.cores, journal=journal)
        briefing = Briefing(
            self._problem,
            self._cache_mb,
            context,
            get_config(),
            np.geterr(),
            list(warnings.filters),
        )
        self._fingerprints(self._problem.judging())  # workers need the values that it reads
        dispatcher = Dispatcher(
            crew,
            briefing,
            self,
            self._fingerprints,
            timeout=self._timeout,
            delegates=self._delegates,
        )
        self._cleanup.callback(dispatcher.close)
        return dispatcher

    def _is_risky(self, jobs: Sequence[Job]) -> bool:
        return self._judge_is_risky or self._fingerprints.is_risky(chain for chain, _ in jobs)

    @cached_property
    def _judge_is_risky(self) -> bool:
        return self._fingerprints(self._problem.judging()).is_risky

    def _do_without_workers(self, error: Unsendable) -> None:
        message = f"The search cannot be sent to worker processes ({error})."
        if self._timeout or self._cluster:
            raise SpecError(
                f"{message} fit_timeout and clusters need objects that can be pickled, from "
                "modules that the workers can import."
            ) from None
        warnings.warn(f"{message} It goes on in this process.", stacklevel=2)
        self._can_send = False

    # The dispatcher's ledger

    def begin(self, fold: int, chains: Sequence[Chain]) -> None:
        if self._memory is not None:
            self._memory.begin(fold, chains)

    def finish(self, fold: int, chain: Chain, work: Work) -> None:
        self._outcomes[job_id(chain, fold)] = work.outcome
        if self._memory is not None:
            self._memory.finish(fold, chain, work.outcome)
        self.savings.steps_trained += work.steps_trained
        self.savings.seconds_spent += work.seconds
        self._unreported += 1
        self._report()

    def flush(self) -> None:
        if self._memory is not None:
            self._memory.flush()
        self._report()

    def _report(self) -> None:
        """Only the caller's thread knows that no search inside a split is reporting just now."""
        if self._unreported and threading.get_ident() == self._thread:
            fits, self._unreported = self._unreported, 0
            self._progress.advance(fits)
