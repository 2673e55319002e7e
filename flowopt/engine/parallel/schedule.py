"""Decides which of a round's fits each worker takes next."""

import math
from collections import deque
from collections.abc import Hashable, Sequence
from itertools import islice

from ..plan import Chain, Task
from .protocol import REPLY_SECONDS

#: How many waiting tasks a worker looks through for one whose shared work it has.
_LOOKAHEAD = 256


class _MovingAverage:
    """The mean of the first 20 values, and from then on an exponential moving average."""

    def __init__(self) -> None:
        self.value, self.count = 0.0, 0

    def add(self, value: float) -> None:
        self.count += 1
        self.value += (value - self.value) / min(self.count, 20)


class TaskQueue:
    """The fits of a round that no worker has taken yet.

    A worker claims a whole task, and takes it batch by batch, so that the work that its fits share
    is done once. When no task is left to claim, an idle worker steals part of another's.
    """

    def __init__(self) -> None:
        self._waiting: deque[Task] = deque()
        #: What is left of the task that each worker has claimed.
        self._claimed: dict[Hashable, Task] = {}
        #: The worker that last worked on a trunk, or on a (trunk, fold), and so has it cached.
        self._cached_by: dict[Hashable, Hashable] = {}
        #: The workers whose next fit has to compute the work that its task shares.
        self._without_cache: set[Hashable] = set()
        # Seconds per fit: of all fits, of a worker's first in a task, and of its later ones.
        self._fit = _MovingAverage()
        self._first_fit, self._later_fit = _MovingAverage(), _MovingAverage()
        #: The number of fits in the queue.
        self.size = 0

    @property
    def seconds_per_fit(self) -> float:
        return self._fit.value

    def tasks(self) -> list[Task]:
        return [*self._claimed.values(), *self._waiting]

    def add(self, tasks: Sequence[Task]) -> None:
        """Put tasks before those that are waiting."""
        self._waiting.extendleft(t._replace(chains=list(t.chains)) for t in tasks[::-1] if t.chains)
        self.size += sum(len(task.chains) for task in tasks)

    def append(self, tasks: Sequence[Task]) -> None:
        """Put tasks behind those that are waiting."""
        earlier, self._waiting = self._waiting, deque()
        self.add(tasks)
        self._waiting = earlier + self._waiting

    def clear(self) -> None:
        self._waiting.clear()
        self._claimed.clear()
        self.size = 0

    def batch_size(self, n_workers: int) -> int:
        """Enough fits to be worth a message, and fewer towards the end of the round."""
        affordable = REPLY_SECONDS / self._fit.value if self._fit.value else 1
        is_short = self.size <= affordable  # then a further message costs more than it gains
        return math.ceil(min(affordable, self.size / n_workers / (1 if is_short else 2)))

    def take(self, worker: Hashable, most: int) -> Task | None:
        """The worker's next fits, which are all on one fold."""
        task = self._claimed.get(worker)
        if task is None or not task.chains:
            if (task := self._claim(worker) or self._steal()) is None:
                return None
            self._claimed[worker] = task
            if self._cached_by.get((task.trunk, task.fold)) is not worker:
                self._without_cache.add(worker)
            self._cached_by[task.trunk] = self._cached_by[task.trunk, task.fold] = worker
        batch = task._replace(chains=task.chains[:most])
        del task.chains[:most]
        self.size -= len(batch.chains)
        return batch

    def release(self, worker: Hashable, undone: Task | None = None) -> None:
        """Take back the worker's claimed task, and any fits that it took but left ``undone``."""
        rest = self._claimed.pop(worker, None)
        self.size -= len(rest.chains) if rest else 0
        if rest and undone:
            rest, undone = rest._replace(chains=undone.chains + rest.chains), None
        self.add([task for task in (undone, rest) if task])

    def record_time(self, worker: Hashable, seconds: float) -> None:
        """Learn what a fit costs. A worker's first fit of a task pays for the shared work."""
        self._fit.add(seconds)
        (self._first_fit if worker in self._without_cache else self._later_fit).add(seconds)
        self._without_cache.discard(worker)

    def _claim(self, worker: Hashable) -> Task | None:
        """A waiting task: one that this worker has cached, or else one that no other has."""

        def distance(index: int) -> tuple[int, int]:
            task, nearness = candidates[index], {worker: 0, None: 1}
            holders = self._cached_by.get((task.trunk, task.fold)), self._cached_by.get(task.trunk)
            return nearness.get(holders[0], 2), nearness.get(holders[1], 2)

        if not (candidates := list(islice(self._waiting, _LOOKAHEAD))):
            return None
        nearest = min(range(len(candidates)), key=distance)
        del self._waiting[nearest]
        return candidates[nearest]

    def _steal(self) -> Task | None:
        """Half of the longest task, unless its owner would finish during the thief's first fit."""
        task = max(self._claimed.values(), key=lambda each: len(each.chains), default=None)
        if task is None or not task.chains:
            return None
        left = (len(task.chains) + 1) * self._later_fit.value
        if self._later_fit.count > 1 and left < self._first_fit.value:
            return None
        cut = _cut(task.chains)
        stolen = task._replace(chains=task.chains[cut:])
        del task.chains[cut:]
        return stolen


def _cut(chains: Sequence[Chain]) -> int:
    """The place near the middle where the neighbours have the fewest steps in common."""

    def cost(index: int) -> tuple[int, int]:
        pairs = zip(chains[index - 1], chains[index], strict=False)
        return sum(left.key == right.key for left, right in pairs), abs(index - middle)

    middle = len(chains) // 2
    return min(range(middle - middle // 3, middle + middle // 3 + 1), key=cost)
