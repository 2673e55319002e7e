"""The engine of an outer evaluation, whose chains hold searches of their own."""

from contextlib import nullcontext

from ..context import use_context
from .base import BaseEngine
from .journal.store import Journal
from .parallel.backends import LocalBackend, cluster_backend
from .parallel.local_first import SplitDispatcher
from .parallel.pickling import Unsendable
from .plan import Job, tasks_for


class OuterEngine(BaseEngine):
    """Runs whole splits side by side, since the rounds of a search may be too small to divide.

    The searches inside the splits own the journal, the cluster, and the local workers that the
    splits leave idle.
    """

    def _use_journal(self, journal: Journal) -> None:
        """A split is not journalled. On a resume it runs again, and its searches resume."""

    def _score(self, jobs: list[Job], deadline: float) -> None:
        # A last split that would leave the other workers idle runs afterwards, with all of them.
        parallel = jobs[:-1] if len(jobs) % self._n_workers == 1 else jobs
        cluster = cluster_backend(True, self._context.n_jobs, self._context, has_timeout=False)
        if self._can_use_workers and self._n_workers > 1 and len(parallel) > 1 and not cluster:
            try:
                self._fit_side_by_side(parallel, deadline)
            except Unsendable as error:
                self._go_on_without_workers(error)
        self._fit_locally(self._recorder.pending(jobs), deadline)

    def _fit_side_by_side(self, jobs: list[Job], deadline: float) -> None:
        n_splits = min(self._n_workers, len(jobs))
        cores = self._n_workers // n_splits
        # The caller runs one split, whose searches get the first workers of the pool.
        backend = LocalBackend(n_splits - 1, first=cores, has_all_cores=False)
        with use_context(cores=cores), self._journal.shared() if self._journal else nullcontext():
            dispatcher = self._new_dispatcher(SplitDispatcher, backend, self._journal_path)
            dispatcher.run_locally_first(tasks_for(jobs), deadline, self._runner)
