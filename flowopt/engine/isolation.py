"""Keeps fits from affecting the process that runs them, be it the caller or a worker."""

import signal
import traceback
from collections.abc import Sequence
from contextlib import AbstractContextManager
from time import perf_counter

from ..errors import SearchError
from .failures import called_exit, failed_work
from .journal.fingerprint import Fingerprinter
from .plan import Chain
from .problem import Problem
from .runner import Runner
from .savings import Work
from .seeding import RandomStreams


class IsolatedRunner:
    """A runner whose fits have their own random numbers, and cannot exit the process."""

    def __init__(
        self, problem: Problem, cache_mb: float, seed: int, fingerprints: Fingerprinter | None
    ) -> None:
        """With ``fingerprints``, fits of the user's own code get checksums for the journal."""
        self._problem, self._cache_mb, self._fingerprints = problem, cache_mb, fingerprints
        self._streams = RandomStreams(seed)
        self.clear()

    def clear(self) -> None:
        """Free all that is cached."""
        self._runner = Runner(self._problem, self._cache_mb)

    def seeded(self) -> AbstractContextManager[None]:
        """The block within which ``run`` is called. Enter it once for many fits."""
        return self._streams.installed()

    def begin_round(self, chains: Sequence[Chain]) -> None:
        self._runner.begin_round(chains)

    def forget_folds(self) -> None:
        self._runner.forget_folds()

    def run(self, chain: Chain, fold: int) -> Work:
        started, known = perf_counter(), self._fingerprints
        with_checksums = known is not None and any(known.of_step(s).has_user_code for s in chain)
        try:
            work = self._runner.run(chain, fold, with_checksums)
        except SystemExit as request:
            if _comes_from_signal_handler(request):
                raise
            if self._problem.raises_failures():
                raise SearchError(f"A candidate failed: {called_exit(request)}.") from request
            work = failed_work(called_exit(request), perf_counter() - started)
        return work._replace(has_drawn=True) if self._streams.has_drawn() else work


def _comes_from_signal_handler(request: SystemExit) -> bool:
    """A program that exits on SIGTERM does so in the middle of a fit, and means it."""
    handlers = {getattr(signal.getsignal(n), "__code__", None) for n in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(request.__traceback__))
