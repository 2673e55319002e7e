"""Workers that exist only on a simulated clock, so that any number of them can be tried."""

import heapq
import math
import time
from unittest import mock

from flowopt.search.trial import Objective, Outcome


class SimulatedWorkers:
    """An evaluator whose fits take ``seconds(point, fold)`` and give ``score(point, fold)``.

    Fits start in the order in which they are handed out. ``planning`` is a clock for the time that
    the search itself takes; by default it takes none.
    """

    def __init__(self, score, seconds, n_folds, n_workers, planning=lambda: 0.0):
        self._score, self._seconds, self._planning = score, seconds, planning
        self.n_folds, self.n_workers = n_folds, n_workers
        self._offset = -planning()
        self._free_at = [0.0] * n_workers
        #: When each fit starts and ends.
        self._spans = {}

    def now(self):
        return self._planning() + self._offset

    def search(self, strategy, space):
        """Run a strategy by this clock, and return the finished ``Search``."""
        with mock.patch.object(time, "monotonic", self.now):
            search = strategy.new_search(self, Objective(), space)
            strategy.explore(search, space)
        self.ended_at = self.now()
        return search

    @property
    def busy_share(self):
        """The share of the workers' time that they spent on fits."""
        end = self.ended_at
        busy = sum(min(stop, end) - min(start, end) for start, stop in self._spans.values())
        return busy / (self.n_workers * end)

    def start(self, jobs, deadline):
        for point, fold in jobs:
            begin = max(self._free_at[0], self.now())
            if _key(point, fold) not in self._spans and begin < deadline:
                self._spans[_key(point, fold)] = begin, (end := begin + self._seconds(point, fold))
                heapq.heapreplace(self._free_at, end)

    def wait(self, batches, deadline):
        ends = [max(self._end(*job) for job in batch) for batch in batches]
        self._pass_time(min(*ends, deadline))
        return [i for i, end in enumerate(ends) if end <= self.now() + 1e-9 or min(ends) > deadline]

    def __call__(self, jobs, deadline=math.inf):
        self.start(jobs, deadline)
        ends = [self._end(*job) for job in jobs]
        # Only a fit in the search's own process is waited for beyond the deadline.
        limit = math.inf if self.n_workers == 1 else deadline
        self._pass_time(min(limit, max((end for end in ends if end < math.inf), default=0)))
        return [
            Outcome(self._score(*job), fit_time=self._seconds(*job))
            if end <= self.now() + 1e-9
            else None
            for job, end in zip(jobs, ends, strict=True)
        ]

    def _end(self, point, fold):
        return self._spans.get(_key(point, fold), (math.inf, math.inf))[1]

    def _pass_time(self, until):
        self._offset += max(0.0, until - self.now())


def _key(point, fold):
    return (*point.items(), fold)
