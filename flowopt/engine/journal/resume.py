"""What a search takes from its journal, and what it leaves there."""

import math
import sys
from collections.abc import Iterable, Sequence
from hashlib import sha256
from time import monotonic
from typing import NamedTuple

from sklearn import get_config

from ...search.trial import Outcome
from ..failures import CRASHED, ENDED_THE_RUN, MOST_STARTS, timed_out
from ..plan import Chain, Job, JobId, job_id
from ..problem import Problem
from ..savings import Work
from ..windows import unshared
from .checks import Checks, Found
from .fingerprint import LIBRARIES, OWN_PACKAGES, Fingerprinter, release
from .store import Entry, Journal

#: Quicker fits are written together, since a write takes a tenth of a millisecond or more.
_WRITE_SECONDS = 0.05


class _Keys(NamedTuple):
    """The two places where the journal may have a fit."""

    #: For a fit that drew no random number, and for the mark of one that has started.
    plain: bytes
    #: For a fit that drew from NumPy's global generator. This key also holds the seed.
    seeded: bytes


class Resume:
    """Keys each fit by the content of all that its outcome depends on.

    For each round, the engine calls ``look_up``, runs the fits that this returns, and then takes
    the outcomes that are ``reusable``.
    """

    def __init__(
        self,
        journal: Journal,
        problem: Problem,
        fingerprints: Fingerprinter,
        seed: int,
        timeout: float | None,
    ) -> None:
        self._journal, self._fingerprints, self._seed = journal, fingerprints, seed
        # Any other failure may be the machine's fault, and so the fit is tried again.
        self._errors_kept = (None, timed_out(timeout))
        # pandas counts where it is used. Importing it just to ask would take too long.
        releases = [release(name) for name in (*LIBRARIES, *OWN_PACKAGES) if name != "pandas"]
        self._judge = fingerprints(problem.judging())
        setting = fingerprints([sys.version, releases, get_config(), unshared(problem.data)])
        common = _joined(setting.digest, self._judge.digest)
        self._folds = [_joined(common, fingerprints(fold).digest) for fold in problem.folds]
        self._checks = Checks(journal)
        self._keys: dict[JobId, _Keys] = {}
        self._found: dict[JobId, Found] = {}
        self._marked_at = -math.inf
        #: How often each fit was running when an earlier run ended.
        self.starts: dict[JobId, int] = {}
        #: Whether earlier runs give reason to fear that a fit takes down its process.
        self.expects_crash = journal.has_crashes()
        #: Whether any fit that was found had drawn from NumPy's global generator.
        self.has_drawn = False

    def look_up(self, jobs: Iterable[Job]) -> list[Job]:
        """Read these fits from the journal, and return those that must be refitted as a check."""
        keyed = [(job, keys) for job in jobs if (keys := self._keys_of(*job))]
        entries = self._journal.find([key for _, keys in keyed for key in keys])
        self._found = {}
        for job, keys in keyed:
            name, plain = job_id(*job), entries.get(keys.plain)
            self._keys[name] = keys
            if plain is not None and plain.starts:
                self.expects_crash, self.starts[name] = True, plain.starts
                if plain.starts >= MOST_STARTS:
                    self._found[name] = Found(job, Outcome(error=ENDED_THE_RUN))
                continue
            entry = entries.get(keys.seeded, plain)
            if entry and entry.outcome and entry.outcome.error in self._errors_kept:
                code = self._user_code(job[0])
                self._found[name] = Found(job, entry.outcome, entry.stamp, entry.checksums, code)
                self.has_drawn |= keys.seeded in entries
        return self._checks.choose(self._found.values())

    def reusable(self) -> dict[JobId, Outcome]:
        """The outcomes from the latest look-up that need no check, or have passed it."""
        found, self._found = self._found, {}
        return {name: each.outcome for name, each in found.items() if self._checks.trusts(each)}

    def started(self, fold: int, chains: Sequence[Chain]) -> None:
        """Mark fits as started, so that the next run knows of them if this one dies.

        Fast fits of code that is not expected to crash are marked only now and then. One mark is
        enough for the next run to fit in workers, where it marks them all.
        """
        if self._is_write_due() or self.expects_crash or self._fingerprints.may_crash(chains):
            names = [name for chain in chains if (name := job_id(chain, fold)) in self._keys]
            self._journal.mark({self._keys[n].plain: self.starts.get(n, 0) + 1 for n in names})
            self._marked_at = monotonic()

    def finished(self, fold: int, chain: Chain, work: Work) -> None:
        name, outcome = job_id(chain, fold), work.outcome
        if (keys := self._keys.pop(name, None)) is None:
            return
        if (found := self._found.get(name)) is not None and self._checks.compare(found, work):
            outcome = found.outcome  # with the times of the first run
        if outcome.error in self._errors_kept:
            key, other = (keys.seeded, keys.plain) if work.has_drawn else keys
            stamp = self._checks.stamp if self._user_code(chain) else None
            self._journal.add(key, Entry(outcome, 0, stamp, work.checksums), replaces=other)
        else:
            self._journal.unmark(keys.plain, is_crash=outcome.error == CRASHED)

    def flush(self) -> None:
        if self._is_write_due():
            self._journal.flush()

    def _is_write_due(self) -> bool:
        return monotonic() - self._marked_at > _WRITE_SECONDS

    def _keys_of(self, chain: Chain, fold: int) -> _Keys | None:
        """``None`` if some part of the fit has no fingerprint."""
        steps = [self._fingerprints.of_step(step).digest for step in chain]
        if (plain := _joined(self._folds[fold], *steps)) is None:
            return None
        return _Keys(plain, _key(plain + f"{self._seed} {fold}".encode()))

    def _user_code(self, chain: Chain) -> frozenset[bytes | None]:
        """The digests of the chain's steps, and of the scorer, that hold the user's own code."""
        parts = [self._judge, *map(self._fingerprints.of_step, chain)]
        return frozenset(part.digest for part in parts if part.has_user_code)


def _joined(*digests: bytes | None) -> bytes | None:
    parts = [digest for digest in digests if digest is not None]
    return _key(b"".join(parts)) if len(parts) == len(digests) else None


def _key(content: bytes) -> bytes:
    return sha256(content).digest()[:20]
