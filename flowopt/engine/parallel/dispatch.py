"""Feeds the fits of a round to workers, from one thread for each worker."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition, Event, Thread
from time import monotonic
from typing import Any

from ...errors import SearchError
from ..failures import CRASHED, failed_work, timed_out
from ..journal.fingerprint import Fingerprinter
from ..plan import Chain, Task, distinct_chains
from ..recorder import Recorder
from .backends import Backend, Worker
from .connection import Connection, PickledSetup
from .crashes import CrashTracker
from .pool import TimedOut, WorkerDied
from .protocol import Reply, SessionLost, Setup
from .schedule import TaskQueue

#: How often the caller looks for new workers, and at the clock, while it waits.
POLL_SECONDS = 0.1
#: Data of this size is worth some milliseconds to free it at once.
LARGE_BYTES = 2**20
#: A search stops when its workers have been lost so often each, with no fit finished in between.
_MOST_LOSSES = 3
#: Seconds that the end of a search waits, at most, for the workers to free its data.
_CLOSE_SECONDS = 10


@dataclass(eq=False)
class Slot:
    """The dispatcher's view of one worker."""

    connection: Connection
    #: Whether the worker has the setup.
    is_ready: bool = False
    #: The fits that it is working on.
    batch: Task | None = None
    #: Set when the worker has freed the data.
    is_closed: Event = field(default_factory=Event)


class Dispatcher:
    """Runs all fits of a search on workers. It lasts for the search, over all of its rounds."""

    def __init__(
        self,
        backend: Backend,
        setup: Setup,
        recorder: Recorder,
        fingerprints: Fingerprinter,
        timeout: float | None = None,
    ) -> None:
        self._backend, self._setup = backend, PickledSetup(setup, backend)
        self._fingerprints, self._timeout = fingerprints, timeout
        self._is_closed = Event()
        # This condition guards all the attributes below it, and announces changes to them.
        self._changed = Condition()
        self._recorder = recorder
        self._queue = TaskQueue()
        self._crashes = CrashTracker()
        self._slots: dict[Worker, Slot] = {}
        self._round: Sequence[Chain] = ()
        self._deadline = math.inf
        self._n_losses = self._most_workers = 0
        self._errors: list[BaseException] = []
        self._warnings: list[Any] = []
        self._warning_registry: dict[Any, Any] = {}

    def run(self, tasks: Sequence[Task], deadline: float) -> None:
        """Do one round. No fit starts after the deadline."""
        with self._running_round(tasks, deadline):
            self._wait_for_workers()

    def start(self, tasks: Sequence[Task], deadline: float) -> None:
        """Hand fits to the workers, behind those that they have, and return at once."""
        with self._changed:
            self._queue.append(tasks)
            self._deadline = deadline
            self._round = distinct_chains(self._unfinished_tasks())
            self._connect_new_workers()
            self._changed.notify_all()

    def wait_until(self, is_done: Callable[[], bool], deadline: float) -> None:
        """Wait for some of the started fits. Those that outlast the deadline are left running."""
        with self._running_round([], deadline):
            self._wait_for_workers(lambda: is_done() or monotonic() > deadline + POLL_SECONDS)

    @property
    def n_workers(self) -> int:
        return len(self._backend.workers())

    def suspect(self, chains: Iterable[Chain]) -> None:
        """Send these singly, so that it is clear which one is to blame for a crash."""
        with self._changed:
            self._crashes.suspect(chains)

    def close(self) -> None:
        """Stop what is running, and free the data here and in the workers."""
        with self._changed:
            self._is_closed.set()
            self._queue.clear()
            slots, self._slots = list(self._slots.values()), {}
            busy = [slot for slot in slots if slot.batch]
            self._errors.clear()
            self._changed.notify_all()
        for slot in busy:
            slot.connection.worker.kill()
        self._setup.release()
        if self._setup.n_bytes > LARGE_BYTES and not busy:
            until = monotonic() + _CLOSE_SECONDS
            for slot in slots:
                if slot.connection.has_session:
                    slot.is_closed.wait(until - monotonic())

    # The caller's thread

    @contextmanager
    def _running_round(self, tasks: Sequence[Task], deadline: float) -> Iterator[None]:
        with self._changed:
            self._queue.add(tasks)
            self._deadline = deadline
            if tasks:
                self._round = distinct_chains(self._unfinished_tasks())
        try:
            yield
        except BaseException:
            self.close()
            raise
        finally:
            while self._warnings:
                text, category, file, line = self._warnings.pop(0)
                warnings.warn_explicit(text, category, file, line, registry=self._warning_registry)

    def _unfinished_tasks(self) -> list[Task]:
        return [*(slot.batch for slot in self._slots.values() if slot.batch), *self._queue.tasks()]

    def _wait_for_workers(self, is_done: Callable[[], bool] = lambda: False) -> None:
        with self._changed:
            if self._queue.size:
                self._changed.notify_all()
            while True:
                self._recorder.flush()
                if self._errors:
                    raise self._errors[0]
                if is_done():
                    return
                if not self._has_waiting_fits() and not any(s.batch for s in self._slots.values()):
                    return
                self._connect_new_workers()
                self._changed.wait(POLL_SECONDS)

    def _has_waiting_fits(self) -> bool:
        if self._errors or monotonic() >= self._deadline:
            self._queue.clear()
        return self._queue.size > 0

    def _connect_new_workers(self) -> None:
        for worker in self._backend.workers():
            if worker not in self._slots and not self._is_closed.is_set():
                self._slots[worker] = slot = Slot(Connection(self._backend, worker, self._timeout))
                Thread(target=self._serve, args=[slot], daemon=True).start()
        self._most_workers = max(self._most_workers, len(self._slots))

    # The thread of each worker

    def _serve(self, slot: Slot) -> None:
        """Keep a worker busy until the search ends, or the worker leaves its cluster."""
        worker = slot.connection.worker
        try:
            while self._wait_until(lambda: self._assign_work(slot)):
                if slot.batch:
                    self._run_batch(slot, slot.batch)
                elif worker in self._backend.workers():
                    self._open(slot)
                else:
                    break
        except BaseException as error:
            with self._changed:
                if not self._is_closed.is_set():
                    self._errors.append(error)
        with self._changed:
            self._slots.pop(worker, None)
            self._queue.release(slot)
            self._changed.notify_all()
        slot.connection.close()
        slot.is_closed.set()

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        """False if the search has ended instead."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed.is_set() or condition())
            return not self._is_closed.is_set()

    def _assign_work(self, slot: Slot) -> bool:
        """Whether the worker must be given the setup, or has now been assigned a batch."""
        if not slot.is_ready:
            return True
        if not self._has_waiting_fits():
            return False
        most = 1 if self._timeout else self._queue.batch_size(len(self._slots))
        if (batch := self._queue.take(slot, most)) is None:
            return False
        size = self._crashes.batch_size(batch.chains)
        if batch.chains[size:]:
            self._queue.release(slot, batch._replace(chains=batch.chains[size:]))
        slot.batch = batch._replace(chains=batch.chains[:size])
        self._recorder.started(batch.fold, slot.batch.chains)
        return True

    def _open(self, slot: Slot) -> None:
        try:
            slot.connection.open(self._setup)
        except (WorkerDied, SessionLost):
            self._count_loss()
            return
        with self._changed:
            slot.is_ready = True
            self._changed.notify_all()

    def _count_loss(self) -> None:
        """A worker was lost between fits. If the data itself is the cause, that would never end."""
        with self._changed:
            self._n_losses += 1
            if self._n_losses > _MOST_LOSSES * self._most_workers:
                raise SearchError(
                    f"The workers died {self._n_losses} times before they could start a fit. If "
                    "memory is short, use fewer workers or give each of them more."
                )

    def _run_batch(self, slot: Slot, batch: Task) -> None:
        reply, is_ready, sent_at = Reply([], [], None), False, monotonic()
        try:
            reply, is_ready = slot.connection.score(batch, self._round, self._fingerprints), True
        except SessionLost:
            self._count_loss()
        except TimedOut:
            reply.works.append(failed_work(timed_out(self._timeout), self._timeout or 0.0))
        except WorkerDied:
            with self._changed:
                batch = self._after_death(batch, reply)
        with self._changed:
            slot.batch, slot.is_ready = None, is_ready
            if self._is_closed.is_set():
                return
            if is_ready:
                self._record_latency(monotonic() - sent_at - sum(w.seconds for w in reply.works))
            self._record(slot, batch, reply)
            self._changed.notify_all()

    def _record(self, slot: Slot, batch: Task, reply: Reply) -> None:
        """Keep what the worker has done, and put the rest of its batch back into the queue."""
        for chain, work in zip(batch.chains, reply.works, strict=False):
            self._queue.record_time(slot, work.seconds)
            self._recorder.finished(batch.fold, chain, work)
            self._n_losses = 0
        self._recorder.flush()
        if (undone := batch.chains[len(reply.works) :]) or not slot.is_ready:
            self._queue.release(slot, batch._replace(chains=undone))
        self._warnings += reply.warnings
        if reply.error is not None:
            self._errors.append(reply.error)

    def _after_death(self, batch: Task, reply: Reply) -> Task:
        """The batch to account for. Its fits run again, unless ``reply`` is given a failure."""
        if self._crashes.record_death(batch):
            reply.works.append(failed_work(CRASHED))
        return batch

    def _record_latency(self, seconds: float) -> None:
        """Hears how long a batch took beyond its fits."""
