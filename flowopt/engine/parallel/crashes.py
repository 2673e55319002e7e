"""Finds out which fit is to blame when a worker dies."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..plan import Chain, JobId, Task, job_id


class CrashTracker:
    """A worker may be killed from outside, so one death does not fail a fit.

    Chains that were running at a death are sent singly from then on. A fit fails if it is alone
    in its worker at its second death, or at its first if its chain has failed so on another fold.
    """

    def __init__(self) -> None:
        self._deaths: Counter[JobId] = Counter()
        # Both hold chains, as the keys of their last steps.
        self._suspected: set[int] = set()
        self._failed: set[int] = set()

    def suspect(self, chains: Iterable[Chain]) -> None:
        self._suspected.update(chain[-1].key for chain in chains)

    def batch_size(self, chains: Sequence[Chain]) -> int:
        """How many of these chains, from the first on, may be sent together."""
        suspects = (index for index, chain in enumerate(chains) if chain[-1].key in self._suspected)
        return max(1, next(suspects, len(chains)))

    def record_death(self, batch: Task) -> bool:
        """Note that a worker died during a batch, and tell whether its only fit has failed."""
        self.suspect(batch.chains)
        self._deaths.update(job_id(chain, batch.fold) for chain in batch.chains)
        key, _ = job = job_id(batch.chains[0], batch.fold)
        has_failed = len(batch.chains) == 1 and (self._deaths[job] > 1 or key in self._failed)
        if has_failed:
            self._failed.add(key)
        return has_failed
