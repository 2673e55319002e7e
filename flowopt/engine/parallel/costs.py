"""Estimates whether the rest of a round would be done sooner by workers."""

from collections import deque
from statistics import median

from .backends import Backend
from .protocol import REPLY_SECONDS

#: Seconds of work for which it pays to start worker processes.
_WORTH_STARTING = 1.0
#: No process starts before so many seconds of work were seen: a first fit also imports modules.
_LEAST_EVIDENCE = 0.1
#: Seconds of work for which it pays to send the data to workers that are running.
_WORTH_CONNECTING = 0.1
#: Seconds of work for which it pays to send a round to workers that have the data.
_WORTH_SENDING = 0.008
#: On a busy machine messages are slow, and a round must also outlast this many of them.
_LATENCIES_PER_ROUND = 8


class CostModel:
    """Past work counts beside the work ahead: many short rounds, too, make workers pay."""

    #: Seconds that workers could have helped with, over all searches since any last had workers.
    missed_by_process = 0.0

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._is_connected = False
        self._missed_by_search = 0.0
        self._latencies = deque([0.0], maxlen=9)

    def workers_pay(self, seconds_per_fit: float, n_fits: int) -> bool:
        """Whether to use workers for the fits that remain, counting one that is running."""
        saved = seconds_per_fit * (n_fits - 1)
        if self._is_connected:
            least = max(_WORTH_SENDING, _LATENCIES_PER_ROUND * median(self._latencies))
            # Even a single fit goes to the worker that has its shared work, if it is a long one.
            return saved > least or seconds_per_fit > REPLY_SECONDS
        if saved <= _WORTH_SENDING:
            return False
        if all(worker.is_running for worker in self._backend.workers()):
            return saved + self._missed_by_search > _WORTH_CONNECTING
        missed = CostModel.missed_by_process
        return saved + missed > _WORTH_STARTING and seconds_per_fit + missed > _LEAST_EVIDENCE

    def record_connection(self) -> None:
        self._is_connected, CostModel.missed_by_process = True, 0.0

    def record_local_fit(self, seconds: float, seconds_waiting: float) -> None:
        """The caller did a fit, while other fits of about ``seconds_waiting`` were in the queue."""
        if seconds_waiting > _WORTH_SENDING:
            self._missed_by_search += seconds
            if not self._is_connected:
                CostModel.missed_by_process += seconds

    def record_latency(self, seconds: float) -> None:
        """A batch took this long beyond its fits."""
        self._latencies.append(seconds)
