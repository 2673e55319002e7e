"""The engine behind every search: it resumes from the journal, and spreads fits over workers."""

import multiprocessing
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ..context import use_context
from ..errors import SpecError
from ..node.base import BaseNode
from ..search.trial import Point
from .base import BaseEngine
from .journal.resume import Resume
from .journal.store import Codec, Journal
from .parallel.backends import LocalBackend, cluster_backend
from .parallel.local_first import LocalFirstDispatcher
from .parallel.pickling import Unsendable
from .plan import Job, job_id, tasks_for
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

    def _use_journal(self, journal: Journal) -> None:
        self._recorder.resume = Resume(
            journal, self._problem, self._fingerprints, self._seed, self._timeout
        )

    def _score(self, jobs: list[Job], deadline: float) -> None:
        if (resume := self._recorder.resume) is not None:
            self._fit(resume.look_up(jobs), deadline)
            jobs, reused = self._recorder.pending(jobs), resume.reusable()
            self._recorder.outcomes |= reused
            self._recorder.has_drawn |= resume.has_drawn
            self._progress.advance(sum(job_id(*job) in reused for job in jobs))
            jobs = self._recorder.pending(jobs)
        self._fit(jobs, deadline)

    def _fit(self, jobs: list[Job], deadline: float) -> None:
        if not jobs:
            return
        with use_context(nested=True):
            if self._can_use_workers and (self._n_workers > 1 or self._needs_workers(jobs)):
                try:
                    self._fit_with_workers(jobs, deadline)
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
