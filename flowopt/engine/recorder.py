"""Collects what the fits of a search give, wherever they ran."""

import threading
from collections.abc import Iterable, Sequence

from ..context import Progress
from ..search.trial import Outcome
from .journal.resume import Resume
from .plan import Chain, Job, JobId, job_id
from .savings import Savings, Work


class Recorder:
    """Keeps the outcomes, and passes them on to the journal and the progress display.

    Several threads call it, but one at a time: a dispatcher holds its lock when it does.
    """

    def __init__(self, savings: Savings, progress: Progress) -> None:
        self.outcomes: dict[JobId, Outcome] = {}
        #: Set if the search has a journal.
        self.resume: Resume | None = None
        #: Whether any outcome depends on NumPy's global generator.
        self.has_drawn = False
        self._savings, self._progress = savings, progress
        self._callers_thread, self._n_unreported = threading.get_ident(), 0

    def pending(self, jobs: Iterable[Job]) -> list[Job]:
        """The distinct jobs among these that have no outcome yet."""
        distinct = {job_id(*job): job for job in jobs}
        return [job for key, job in distinct.items() if key not in self.outcomes]

    def started(self, fold: int, chains: Sequence[Chain]) -> None:
        if self.resume is not None:
            self.resume.started(fold, chains)

    def finished(self, fold: int, chain: Chain, work: Work) -> None:
        self.outcomes[job_id(chain, fold)] = work.outcome
        self.has_drawn |= work.has_drawn
        if self.resume is not None:
            self.resume.finished(fold, chain, work)
        self._savings.add(work)
        self._n_unreported += 1
        self._report()

    def flush(self) -> None:
        if self.resume is not None:
            self.resume.flush()
        self._report()

    def _report(self) -> None:
        """Only the caller's thread knows that no search inside a split is reporting just now."""
        if self._n_unreported and threading.get_ident() == self._callers_thread:
            n_fits, self._n_unreported = self._n_unreported, 0
            self._progress.advance(n_fits)
