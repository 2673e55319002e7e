"""Refits a few journalled fits of the user's own code, to see whether the rest still hold.

Such code may read ``sys.argv``, the environment or a file, and no fingerprint shows that. So each
of its fits is stored with a *stamp*: a random name for the circumstances in which it ran. A
journalled fit is reused only after each of its steps with user code, and such a scorer, has given
its old outcome again in a fit with the same stamp. One difference makes the whole stamp outdated.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from secrets import token_hex
from typing import Any, NamedTuple

import numpy as np

from ...search.trial import Outcome
from ..plan import Job
from ..savings import Work
from .store import Journal

#: Another number of native threads changes the last digits of a result, and is no reason to refit.
_TOLERANCE = 1e-7


class Found(NamedTuple):
    """A fit that the journal has."""

    job: Job
    outcome: Outcome
    stamp: str | None = None
    checksums: Sequence[float] = ()
    #: The digests of its parts that hold the user's own code.
    user_code: frozenset[Hashable] = frozenset()

    def claims(self) -> set[Hashable]:
        """What must be confirmed before it is reused, and what a refit of it would confirm."""
        if self.outcome.error:  # a refit would only run into the time limit again
            return set()
        return {(self.stamp, part) for part in self.user_code}


class Checks:
    """What one search has learnt from its checks."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._outdated = journal.outdated_stamps()
        self._confirmed: set[Hashable] = set()
        #: For the fits of this search. It takes over a stamp that it has confirmed, so that a
        #: search that is resumed many times does not need more checks each time.
        self.stamp = token_hex(6)

    def choose(self, found: Iterable[Found]) -> list[Job]:
        """A fit for each claim that is still open.

        Fits with a rare score come first. A common one, such as a perfect score or that of chance,
        is likely to come out again although the code has changed.
        """
        doubtful = [each for each in found if each.user_code and each.stamp not in self._outdated]
        frequency = Counter(each.outcome.score for each in doubtful)
        covered, chosen = set(self._confirmed), []
        for each in sorted(doubtful, key=lambda each: frequency[each.outcome.score]):
            if not (claims := each.claims()) <= covered:
                covered |= claims
                chosen.append(each.job)
        return chosen

    def compare(self, found: Found, refitted: Work) -> bool:
        """Learn from the refit of a chosen fit, and tell whether it has passed."""
        if found.stamp is None or found.stamp in self._outdated:
            return False
        if refitted.outcome.error is None and self._are_equal(found, refitted):
            self._confirmed |= found.claims()
            self.stamp = found.stamp
            return True
        self._outdated.add(found.stamp)
        self._journal.outdate(found.stamp)
        if self.stamp == found.stamp:
            self.stamp = token_hex(6)
        return False

    def trusts(self, found: Found) -> bool:
        return found.stamp not in self._outdated and found.claims() <= self._confirmed

    def _are_equal(self, found: Found, refitted: Work) -> bool:
        results = self._journal.codec.results
        old, new = (
            [fit.outcome.score, results(fit.outcome.details), fit.checksums]
            for fit in (found, refitted)
        )
        return _equal(old, new)


def _equal(old: Any, new: Any) -> bool:
    """For numbers, text and arrays, in lists and dicts."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_equal(old[key], new[key]) for key in old)
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_equal, old, new))
    old, new = np.asarray(old), np.asarray(new)
    if old.shape == new.shape and old.dtype.kind == new.dtype.kind == "f":
        return np.allclose(old, new, rtol=_TOLERANCE, atol=math.ulp(1), equal_nan=True)
    return np.array_equal(old, new)
