"""What a search takes from its journal, and what it leaves there."""

import math
import sys
from collections.abc import Iterable, Sequence
from hashlib import sha256
from time import monotonic

from sklearn import get_config

from ...search.trial import Outcome
from ..parallel.dispatch import CRASH, timed_out
from ..plan import Chain, Job, job_id
from ..problem import Problem
from .fingerprint import LIBRARIES, OWN_PACKAGES, Fingerprinter, release
from .store import Journal

#: A fit that was running each time its run ended so often is not tried again.
MOST_STARTS = 3
FATAL = f"the whole run ended {MOST_STARTS} times while this fit was running"
#: Quicker fits are written together, since a write takes a tenth of a millisecond or more.
_WRITE_SECONDS = 0.05


class Memory:
    """Keys each fit by the content of all that its outcome depends on."""

    def __init__(
        self,
        journal: Journal,
        problem: Problem,
        fingerprints: Fingerprinter,
        timeout: float | None,
    ) -> None:
        self._journal, self._fingerprints, self._timeout = journal, fingerprints, timeout
        # pandas counts where it is used. Importing it just to ask would take too long.
        releases = [release(name) for name in (*LIBRARIES, *OWN_PACKAGES) if name != "pandas"]
        setting = [sys.version, releases, get_config(), problem.data, problem.judging()]
        common = fingerprints(setting).digest
        self._folds = [_joined(common, fingerprints(fold).digest) for fold in problem.folds]
        self._keys: dict[tuple[int, int], bytes] = {}
        self._marked_at = -math.inf
        #: How often each fit was running when an earlier run ended.
        self.starts: dict[tuple[int, int], int] = {}
        #: Whether some fit may take down the process that runs it.
        self.is_wary = journal.has_crashes()

    def recall(self, jobs: Iterable[Job]) -> dict[tuple[int, int], Outcome]:
        """The outcomes that the journal has for some of these fits."""
        keys = {}
        for chain, fold in jobs:
            steps = [self._fingerprints.of_step(step).digest for step in chain]
            if key := _joined(self._folds[fold], *steps):
                keys[job_id(chain, fold)] = key
        self._keys |= keys
        entries, known = self._journal.find(list(keys.values())), {}
        for job, key in keys.items():
            outcome, starts = entries.get(key, (None, 0))
            if starts >= MOST_STARTS:
                known[job] = Outcome(error=FATAL)
            elif starts:
                self.starts[job] = starts
            elif outcome and outcome.error in (None, timed_out(self._timeout)):
                known[job] = outcome
            self.is_wary |= starts > 0
        return known

    def begin(self, fold: int, chains: Sequence[Chain]) -> None:
        """Quick fits of steady code share one mark, which is enough to make a resume wary."""
        if self._is_due() or self.is_wary or self._fingerprints.is_risky(chains):
            jobs = [job for chain in chains if (job := job_id(chain, fold)) in self._keys]
            self._journal.mark({self._keys[job]: self.starts.get(job, 0) + 1 for job in jobs})
            self._marked_at = monotonic()

    def flush(self) -> None:
        if self._is_due():
            self._journal.flush()

    def _is_due(self) -> bool:
        return monotonic() - self._marked_at > _WRITE_SECONDS

    def finish(self, fold: int, chain: Chain, outcome: Outcome) -> None:
        """A failure may be the machine's, so only one under the same time limit is kept."""
        if (key := self._keys.pop(job_id(chain, fold), None)) is None:
            return
        if outcome.error in (None, timed_out(self._timeout)):
            self._journal.add(key, outcome)
        else:
            self._journal.unmark(key, is_crash=outcome.error == CRASH)


def _joined(*digests: bytes | None) -> bytes | None:
    parts = [digest for digest in digests if digest is not None]
    return sha256(b"".join(parts)).digest()[:20] if len(parts) == len(digests) else None
