"""Dispatchers that begin a round in the caller, and use workers only where that pays."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from threading import Thread
from time import monotonic
from typing import Any

from threadpoolctl import ThreadpoolController

from ..isolation import IsolatedRunner
from ..plan import Task
from .costs import CostModel
from .dispatch import LARGE_BYTES, POLL_SECONDS, Dispatcher, Slot
from .protocol import Reply

#: Stands for the caller among the workers of the queue.
_CALLER = "caller"

# Finding the native libraries takes milliseconds.
_native_libraries = cache(ThreadpoolController)


class LocalFirstDispatcher(Dispatcher):
    """The caller fits while the workers start, and leaves the round to them when all are ready."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._costs = CostModel(self._backend)
        self._watcher: Thread | None = None
        self._caller_takes_fits = False
        self._workers_take_fits = True
        self._local_fit_started_at = 0.0

    def run_locally_first(
        self, tasks: Sequence[Task], deadline: float, runner: IsolatedRunner
    ) -> None:
        """Do one round, with ``runner`` for the fits in this process."""
        with self._changed:
            self._caller_takes_fits, self._workers_take_fits = True, False
            self._local_fit_started_at = monotonic()
        if self._watcher is None:
            self._watcher = Thread(target=self._watch, daemon=True)
            self._watcher.start()
        with self._running_round(tasks, deadline):
            runner.begin_round(self._round)
            with runner.seeded():
                while fit := self._next_local_fit():
                    self._fit_locally(fit, runner)
            if self._queue.size and self._setup.n_bytes > 16 * LARGE_BYTES:
                runner.clear()  # the workers carry on, and need the memory
            self._wait_for_workers()

    def workers_have_taken_over(self, n_fits: int) -> bool:
        """Whether so many more fits are best left to the workers, with none in this process."""
        with self._changed:
            per_fit = self._queue.seconds_per_fit
            # Beside the fits that are outstanding, even a single one is worth sending.
            pays = self._costs.workers_pay(per_fit, n_fits + 1)
            return bool(self._slots) and self._is_relieved() and pays

    def _next_local_fit(self) -> Task | None:
        with self._changed:
            self._local_fit_started_at = monotonic()
            self._consider_workers(n_running=0)
            goes_on = not self._is_relieved() and self._has_waiting_fits()
            if goes_on and (fit := self._queue.take(_CALLER, 1)):
                self._recorder.started(fit.fold, fit.chains)
                return fit
            self._queue.release(_CALLER)
            self._caller_takes_fits, self._workers_take_fits = False, True
            return None

    def _fit_locally(self, fit: Task, runner: IsolatedRunner) -> None:
        with self._native_thread_limit():
            work = runner.run(fit.chains[0], fit.fold)
        with self._changed:
            self._queue.record_time(_CALLER, work.seconds)
            self._recorder.finished(fit.fold, fit.chains[0], work)
            waiting = self._queue.size * self._queue.seconds_per_fit
            self._costs.record_local_fit(work.seconds, waiting)

    def _native_thread_limit(self) -> AbstractContextManager[Any]:
        """While it fits beside workers, the caller keeps to a worker's share of the cores."""
        if not self._shares_cores():
            return nullcontext()
        return _native_libraries().limit(limits=self._backend.workers()[0].threads)

    def _watch(self) -> None:
        """Runs in a thread, to call in the workers when a fit in the caller turns out long."""
        while not self._is_closed.wait(POLL_SECONDS):
            with self._changed:
                if self._caller_takes_fits:
                    self._consider_workers(n_running=1)

    def _consider_workers(self, n_running: int) -> None:
        if self._workers_take_fits or not self._queue.size:
            return
        per_fit = max(self._queue.seconds_per_fit, monotonic() - self._local_fit_started_at)
        if self._costs.workers_pay(per_fit, self._queue.size + n_running):
            self._workers_take_fits = True
            self._connect_new_workers()
            self._changed.notify_all()

    def _connect_new_workers(self) -> None:
        super()._connect_new_workers()
        self._costs.record_connection()

    def _assign_work(self, slot: Slot) -> bool:
        # No more fits may run than were asked for, so one worker waits for the caller's place.
        is_waiting = self._caller_takes_fits and self._replaces_caller(slot)
        if slot.is_ready:
            return self._workers_take_fits and not is_waiting and super()._assign_work(slot)
        # Starting a process takes a core as well. That worker's start waits for the first other.
        is_any_ready = any(other.is_ready for other in self._slots.values())
        return not is_waiting or slot.connection.worker.is_running or is_any_ready

    def _record_latency(self, seconds: float) -> None:
        if not self._caller_takes_fits:  # a fit in this process holds up the threads
            self._costs.record_latency(seconds)

    def _replaces_caller(self, slot: Slot) -> bool:
        return slot is next(iter(self._slots.values()))

    def _is_relieved(self) -> bool:
        return self._workers_take_fits and all(slot.is_ready for slot in self._slots.values())

    def _shares_cores(self) -> bool:
        return self._workers_take_fits


class SplitDispatcher(LocalFirstDispatcher):
    """For the splits of an outer evaluation, where each fit holds a whole search.

    The caller counts as one of the workers and takes splits to the end, which saves starting a
    process. A split that kills its worker is left undone: the engine then runs it in the caller,
    where its search can tell which candidate is to blame.
    """

    def _replaces_caller(self, slot: Slot) -> bool:
        return False

    def _is_relieved(self) -> bool:
        return False

    def _shares_cores(self) -> bool:
        return True

    def _after_death(self, batch: Task, reply: Reply) -> Task:
        return batch._replace(chains=[])
