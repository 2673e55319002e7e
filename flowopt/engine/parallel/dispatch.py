"""Spreads the rounds of a search over workers, where that pays."""

import math
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from statistics import median
from threading import Condition, Event, Lock, Thread
from time import monotonic
from typing import Any, Protocol

from sklearn.utils.parallel import _get_threadpool_controller

from ...search.trial import Outcome
from ..journal.fingerprint import Fingerprinter
from ..plan import Chain, Task, job_id
from ..runner import Work
from . import worker as service
from .backends import Crew, Worker
from .connection import Lane
from .pool import TimedOut, WorkerDied
from .schedule import Backlog

CRASH = "the fit killed its worker process: it crashed, or ran out of memory"

#: Seconds of work for which it pays to start workers, to brief running ones, to send them a round.
_WORTH_STARTING, _WORTH_BRIEFING, _WORTH_SENDING = 1.0, 0.1, 0.008
#: On a busy machine messages are slow, and a round must be longer than so many of them.
_DELAYS_PER_ROUND = 8
_WATCH_SECONDS = 0.1
_HERE = "this process"


class Ledger(Protocol):
    """Hears of each fit, one call at a time."""

    def begin(self, fold: int, chains: Sequence[Chain]) -> None: ...

    def finish(self, fold: int, chain: Chain, work: Work) -> None: ...

    def flush(self) -> None: ...


def timed_out(limit: float | None) -> str:
    return f"the fit took longer than fit_timeout, {limit} seconds"


class Dispatcher:
    """A thread per worker draws from the backlog. So does the caller, until they are all ready.

    With ``delegates`` the fits are whole searches: the caller keeps drawing to the end, which
    saves starting a worker, and a fit that kills its worker is left undone rather than failed.
    """

    #: Seconds of work that this process has done while no workers were running.
    _unaided_seconds = 0.0

    def __init__(
        self,
        crew: Crew,
        briefing: service.Briefing,
        ledger: Ledger,
        fingerprints: Fingerprinter,
        *,
        timeout: float | None,
        delegates: bool,
    ) -> None:
        self._crew, self._ledger, self._timeout, self._delegates = crew, ledger, timeout, delegates
        self._briefing = cache(lambda: service.dumps(briefing))
        self._fingerprints, self._pickling = fingerprints, Lock()
        self._backlog = Backlog()
        self._lanes: dict[Worker, Lane] = {}
        # Guards all that follows, the backlog and the ledger.
        self._changed = Condition()
        self._closed = Event()
        self._deadline = math.inf
        self._error: BaseException | None = None
        self._is_shared = False  # whether the workers may take from this round
        self._helps = False  # whether the caller does
        self._helping_since = 0.0  # when its running fit began
        self._shareable_seconds = 0.0
        self._delays = deque([0.0], maxlen=9)  # what recent batches took beyond their fits
        self._deaths: Counter[tuple[int, int]] = Counter()
        self._suspects: set[int] = set()
        self._convicted: set[int] = set()
        self._warned: list[Any] = []
        self._warning_registry: dict[Any, Any] = {}
        self._watcher = Thread(target=self._watch, daemon=True)

    def run(
        self, tasks: Sequence[Task], deadline: float, here: Callable[[Chain, int], Work] | None
    ) -> None:
        """Do one round. ``here`` does a fit in this process, if that is allowed."""
        with self._changed:
            self._backlog.add(tasks)
            self._deadline, self._helps, self._is_shared = deadline, bool(here), not here
            if self._is_shared:
                self._changed.notify_all()
            if self._watcher.ident is None:
                self._watcher.start()
        try:
            while here and (fit := self._next_here()):
                self._help(here, fit)
            self._wait()
        except BaseException:
            self.close()
            raise
        finally:
            while self._warned:
                text, category, file, line = self._warned.pop(0)
                warnings.warn_explicit(text, category, file, line, registry=self._warning_registry)

    def suspect(self, chains: Iterable[Chain]) -> None:
        """Send these singly, so that it is clear who is to blame for a crash."""
        with self._changed:
            self._suspects.update(chain[-1].key for chain in chains)

    def close(self) -> None:
        """Stop what is running. The workers forget the search in the background."""
        with self._changed:
            self._closed.set()
            self._backlog.clear()
            busy = [lane for lane in self._lanes.values() if lane.batch]
            self._lanes = {}
            self._changed.notify_all()
        for lane in busy:
            lane.worker.kill()

    # The caller's part

    def _next_here(self) -> Task | None:
        with self._changed:
            self._helping_since = monotonic()
            self._consider_sharing()
            is_staffed = self._is_shared and self._ready_lanes() == len(self._lanes)
            is_relieved = is_staffed and not self._delegates
            if not (is_relieved or self._is_over()) and (fit := self._backlog.take(_HERE, 1)):
                self._ledger.begin(fit.fold, fit.chains)
                return fit
            self._backlog.release(_HERE)
            self._helps = False
            if self._backlog.size:
                self._changed.notify_all()
            return None

    def _help(self, here: Callable[[Chain, int], Work], fit: Task) -> None:
        with self._native_threads():
            work = here(fit.chains[0], fit.fold)
        with self._changed:
            self._backlog.note(_HERE, work.seconds)
            self._ledger.finish(fit.fold, fit.chains[0], work)
            if self._backlog.size * self._backlog.seconds_per_fit > _WORTH_SENDING:
                self._shareable_seconds += work.seconds
                Dispatcher._unaided_seconds += 0 if self._lanes else work.seconds

    def _native_threads(self) -> AbstractContextManager[Any]:
        """Beside workers, this process keeps to a worker's share of the cores."""
        if not (self._delegates or self._is_shared):
            return nullcontext()
        return _get_threadpool_controller().limit(limits=self._crew.workers()[0].threads)

    def _wait(self) -> None:
        while True:
            with self._changed:
                self._ledger.flush()
                if self._error is not None:
                    raise self._error
                if self._is_over() and not any(lane.batch for lane in self._lanes.values()):
                    return
                self._hire()
                self._changed.wait(_WATCH_SECONDS)

    def _is_over(self) -> bool:
        if self._error is not None or monotonic() >= self._deadline:
            self._backlog.clear()
        return not self._backlog.size

    def _watch(self) -> None:
        """Calls in the workers when a fit in this process turns out to be long."""
        while not self._closed.wait(_WATCH_SECONDS):
            with self._changed:
                if self._helps:
                    self._consider_sharing(running=1)

    def _consider_sharing(self, running: int = 0) -> None:
        if self._is_shared or not self._backlog.size:
            return
        per_fit = max(self._backlog.seconds_per_fit, monotonic() - self._helping_since)
        gain = per_fit * (self._backlog.size + running - 1)
        if self._lanes:  # even a lone fit goes where its shared work is, if it is long
            worth_sending = max(_WORTH_SENDING, _DELAYS_PER_ROUND * median(self._delays))
            self._is_shared = gain > worth_sending or per_fit > service.SLICE
        elif gain > _WORTH_SENDING and all(worker.is_warm for worker in self._crew.workers()):
            self._is_shared = gain + self._shareable_seconds > _WORTH_BRIEFING
        elif gain > _WORTH_SENDING:
            self._is_shared = gain + Dispatcher._unaided_seconds > _WORTH_STARTING
        if self._is_shared:
            self._hire()
            self._changed.notify_all()

    def _hire(self) -> None:
        for worker in self._crew.workers():
            if worker not in self._lanes and not self._closed.is_set():
                Dispatcher._unaided_seconds = 0.0
                lane = Lane(self._crew, worker, self._timeout, self._fingerprints)
                relieves_caller = not (self._lanes or self._delegates)
                Thread(target=self._serve, args=[lane, relieves_caller], daemon=True).start()
                self._lanes[worker] = lane

    # A lane's part

    def _serve(self, lane: Lane, relieves_caller: bool) -> None:
        """The first lane takes the caller's place, so that no more fits run than were asked for."""
        try:
            if relieves_caller and not lane.worker.is_warm:
                self._wait_until(lambda: not self._helps or self._ready_lanes() > 0)
            while self._wait_until(lambda: self._has_work(lane, relieves_caller)):
                if lane.batch:
                    self._run_batch(lane, lane.batch)
                else:
                    self._brief(lane)
        except BaseException as error:
            with self._changed:
                self._lanes.pop(lane.worker, None)
                if not isinstance(error, WorkerDied):  # which only says that it left the cluster
                    self._error = self._error or error
                self._changed.notify_all()
        lane.end()

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._closed.is_set() or condition())
            return not self._closed.is_set()

    def _ready_lanes(self) -> int:
        return sum(lane.is_ready for lane in self._lanes.values())

    def _has_work(self, lane: Lane, relieves_caller: bool) -> bool:
        """Whether the lane must be briefed, or has now been given a batch."""
        if not lane.is_ready:
            return True
        if not self._is_shared or self._is_over() or (relieves_caller and self._helps):
            return False
        most = 1 if self._timeout else self._backlog.batch_size(len(self._lanes))
        if (batch := self._backlog.take(lane, most)) is None:
            return False
        chains = batch.chains
        size = next((i for i, c in enumerate(chains) if c[-1].key in self._suspects), most) or 1
        if chains[size:]:
            self._backlog.release(lane, batch._replace(chains=chains[size:]))
        lane.batch = batch._replace(chains=chains[:size])
        self._ledger.begin(batch.fold, lane.batch.chains)
        return True

    def _brief(self, lane: Lane) -> None:
        with self._pickling:
            briefing = self._briefing()
        lane.begin(briefing)
        with self._changed:
            lane.is_ready = True
            self._changed.notify_all()

    def _run_batch(self, lane: Lane, batch: Task) -> None:
        report, is_ready, sent_at = service.Report([], [], None), False, monotonic()
        with suppress(service.Forgotten):
            try:
                report, is_ready = lane.score(batch), True
            except TimedOut:
                report.works.append(_failure(timed_out(self._timeout), self._timeout or 0.0))
            except WorkerDied:
                batch = self._blame(batch, report.works)
        with self._changed:
            lane.batch, lane.is_ready = None, is_ready
            if self._closed.is_set():
                return
            if is_ready and not self._helps:  # a fit in this process delays its threads
                self._delays.append(monotonic() - sent_at - sum(w.seconds for w in report.works))
            for chain, work in zip(batch.chains, report.works, strict=False):
                self._backlog.note(lane, work.seconds)
                self._ledger.finish(batch.fold, chain, work)
            self._ledger.flush()
            if (undone := batch.chains[len(report.works) :]) or not is_ready:
                self._backlog.release(lane, batch._replace(chains=undone))
            self._warned += report.warnings
            self._error = self._error or report.error
            self._changed.notify_all()

    def _blame(self, batch: Task, works: list[Work]) -> Task:
        """After a death. A worker may be killed from outside, so a fit gets a second try."""
        if self._delegates:
            return batch._replace(chains=[])
        with self._changed:
            self.suspect(batch.chains)
            self._deaths.update(job_id(chain, batch.fold) for chain in batch.chains)
            key, _ = job = job_id(batch.chains[0], batch.fold)
            if len(batch.chains) == 1 and (self._deaths[job] > 1 or key in self._convicted):
                self._convicted.add(key)
                works.append(_failure(CRASH, 0.0))
        return batch


def _failure(cause: str, seconds: float) -> Work:
    return Work(Outcome(error=cause, fit_time=seconds), seconds=seconds)
