"""The engine behind every search: it resumes from the journal, and spreads fits over workers."""

import multiprocessing
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ..context import use_context
from ..errors import SpecError
from ..node.base import BaseNode
from ..search.loop import Jobs
from ..search.sizes import Ensemble
from ..search.trial import Outcome, Point
from .base import BaseEngine
from .growth import ensemble_in
from .journal.resume import Resume
from .journal.store import Codec, Journal
from .parallel.backends import LocalBackend, cluster_backend
from .parallel.local_first import LocalFirstDispatcher
from .parallel.pickling import Unsendable
from .plan import Chain, Job, JobId, job_id, tasks_for
from .problem import Problem


class Engine(BaseEngine):
    """Owns the journal, the workers and the cluster. A search inside a candidate gets none."""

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
    ) -> None:
        super().__init__(
            problem, nodes_for, n_jobs=n_jobs, cache_mb=cache_mb, journal=journal, codec=codec
        )
        context = self._context
        # No thread can wait longer than TIMEOUT_MAX, so a larger limit counts as none.
        self._timeout = fit_timeout if (fit_timeout or 0) < threading.TIMEOUT_MAX else None
        self._cluster = cluster_backend(
            use_cluster, n_jobs, context, has_timeout=bool(self._timeout)
        )
        # Whoever asks for several workers is protected from crashes. That holds also where the
        # splits of an outer evaluation have left this search only one core.
        is_main = multiprocessing.parent_process() is None
        is_in_split = context.cores is not None and is_main and not context.nested
        self._isolates_crashes = self._n_workers > 1 or (is_in_split and n_jobs != 1)
        self._has_used_workers = False
        #: The jobs that the workers were handed ahead of being asked for.
        self._started: set[JobId] = set()

    def _use_journal(self, journal: Journal) -> None:
        self._recorder.resume = Resume(
            journal, self._problem, self._fingerprints, self._seed, self._timeout
        )

    def ensemble(self, examples: Sequence[Point], names: Sequence[str]) -> Ensemble | None:
        """The one of these axes that is the size of an ensemble in all the candidates, if any."""
        if not self._problem.allows_stand_ins():
            return None
        found = (ensemble_in(self._valid_chain, examples, name) for name in names)
        return next(filter(None, found), None)

    def _valid_chain(self, point: Point) -> Chain | None:
        return None if isinstance(chain := self._chain(point), Outcome) else chain

    # Fits in the background

    @property
    def n_workers(self) -> int:
        if not self._can_use_workers:
            return 1
        return max(1, self._dispatcher.n_workers) if self._cluster else self._n_workers

    def start(self, jobs: Jobs, deadline: float) -> None:
        """Hand these jobs to the workers now, if that is where they would run later."""
        if not self._has_used_workers or not self._can_use_workers:
            return
        new = [job for job in self._pending(jobs) if job_id(*job) not in self._started]
        if new and self._may_start(new):
            self._start(self._not_in_journal(new, deadline), deadline)

    def wait(self, batches: Sequence[Jobs], deadline: float) -> list[int]:
        """The indices of the batches that are finished, once one is or the deadline has passed."""
        pending = [self._pending(batch) for batch in batches]

        def finished() -> list[int]:
            return [i for i, jobs in enumerate(pending) if not self._recorder.pending(jobs)]

        if waiting := [
            job for jobs in pending for job in jobs if job_id(*job) not in self._started
        ]:
            # Workers are not at hand yet. A round of all these fits shows whether they would pay.
            self._score(self._recorder.pending(waiting), deadline)
        if not finished():
            self._wait_until(lambda: bool(finished()), deadline)
        return finished() or list(range(len(batches)))

    def _pending(self, jobs: Jobs) -> list[Job]:
        planned = ((self._valid_chain(point), fold) for point, fold in jobs)
        return self._recorder.pending((chain, fold) for chain, fold in planned if chain)

    def _may_start(self, jobs: list[Job]) -> bool:
        resume = self._recorder.resume
        if resume is not None and resume.expects_crash:  # then some fits have to run alone
            return False
        if self._needs_workers(jobs) or self._is_busy():
            return True
        return self._dispatcher.workers_have_taken_over(len(jobs))

    def _is_busy(self) -> bool:
        self._started = {name for name in self._started if name not in self._recorder.outcomes}
        return bool(self._started)

    def _start(self, jobs: list[Job], deadline: float) -> None:
        self._started.update(job_id(*job) for job in jobs)
        self._dispatcher.start(tasks_for(jobs), deadline)

    def _wait_until(self, is_done: Callable[[], bool], deadline: float) -> None:
        try:
            if self._started:
                self._dispatcher.wait_until(is_done, deadline)
        except Unsendable as error:
            self._started.clear()
            self._go_on_without_workers(error)

    # Rounds

    def _score(self, jobs: list[Job], deadline: float) -> None:
        new = [job for job in jobs if job_id(*job) not in self._started]
        self._fit(self._not_in_journal(new, deadline), deadline)
        if len(new) < len(jobs):
            self._wait_until(lambda: not self._recorder.pending(jobs), deadline)
            self._started.difference_update(job_id(*job) for job in jobs)
            if not self._can_use_workers:
                self._fit(self._recorder.pending(jobs), deadline)

    def _not_in_journal(self, jobs: list[Job], deadline: float) -> list[Job]:
        """Take what the journal has of these jobs, and return the others."""
        if jobs and (resume := self._recorder.resume) is not None:
            self._fit(resume.look_up(jobs), deadline)
            jobs, reused = self._recorder.pending(jobs), resume.reusable()
            self._recorder.outcomes |= reused
            self._recorder.has_drawn |= resume.has_drawn
            self._progress.advance(sum(job_id(*job) in reused for job in jobs))
            jobs = self._recorder.pending(jobs)
        return jobs

    def _fit(self, jobs: list[Job], deadline: float) -> None:
        if not jobs:
            return
        with use_context(nested=True):
            if self._can_use_workers and (self._n_workers > 1 or self._needs_workers(jobs)):
                try:
                    self._fit_with_workers(jobs, deadline)
                    self._has_used_workers = True
                    return
                except Unsendable as error:
                    self._go_on_without_workers(error)
                    jobs = self._recorder.pending(jobs)
            self._fit_locally(jobs, deadline)

    def _needs_workers(self, jobs: list[Job]) -> bool:
        """Whether none of these fits may run in this process."""
        resume = self._recorder.resume
        if self._cluster or self._timeout or (resume is not None and resume.expects_crash):
            return True
        if not self._isolates_crashes:
            return False
        return self._judge_may_crash or self._fingerprints.may_crash(chain for chain, _ in jobs)

    def _fit_with_workers(self, jobs: list[Job], deadline: float) -> None:
        if not self._needs_workers(jobs):
            self._dispatcher.run_locally_first(tasks_for(jobs), deadline, self._runner)
            return
        # A fit that was running when an earlier run ended is sent singly. If that has happened
        # twice, no other fit runs beside it, so that a third end is certainly its fault.
        starts = self._recorder.resume.starts if self._recorder.resume else {}
        suspects = [job for job in jobs if job_id(*job) in starts]
        self._dispatcher.suspect(chain for chain, _ in suspects)
        for job in suspects:
            if starts[job_id(*job)] > 1:
                self._dispatcher.run(tasks_for([job]), deadline)
        self._dispatcher.run(tasks_for(self._recorder.pending(jobs)), deadline)

    @cached_property
    def _dispatcher(self) -> LocalFirstDispatcher:
        has_all_cores = self._context.cores is None and not self._context.nested
        backend = self._cluster or LocalBackend(self._n_workers, has_all_cores=has_all_cores)
        with use_context(nested=True):  # the workers' fits are inside this search
            return self._new_dispatcher(LocalFirstDispatcher, backend, timeout=self._timeout)

    @cached_property
    def _judge_may_crash(self) -> bool:
        return self._fingerprints(self._problem.judging()).may_crash

    def _go_on_without_workers(self, error: Unsendable) -> None:
        if self._timeout or self._cluster:
            raise SpecError(
                f"The search cannot be sent to worker processes ({error}). fit_timeout and "
                "clusters need objects that can be pickled, from modules that the workers can "
                "import."
            ) from None
        super()._go_on_without_workers(error)
