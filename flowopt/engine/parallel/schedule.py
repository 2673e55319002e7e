"""Who takes which of a round's fits next."""

import math
from collections import deque
from collections.abc import Hashable, Sequence
from itertools import islice

from ..plan import Chain, Task
from .worker import SLICE

#: How many waiting tasks a worker looks through for one whose shared work it has.
_LOOKAHEAD = 256


class _Mean:
    """Of the recent values above all."""

    def __init__(self) -> None:
        self.value, self.count = 0.0, 0

    def add(self, value: float) -> None:
        self.count += 1
        self.value += (value - self.value) / min(self.count, 20)


class Backlog:
    """Keeps a branch with the worker that has its shared work, until another would be idle."""

    def __init__(self) -> None:
        self._waiting: deque[Task] = deque()
        self._current: dict[Hashable, Task] = {}
        #: Who last worked on a trunk, or on a (trunk, fold).
        self._homes: dict[Hashable, Hashable] = {}
        self._newcomers: set[Hashable] = set()
        self._fit, self._first_fit, self._later_fit = _Mean(), _Mean(), _Mean()
        self.size = 0

    @property
    def seconds_per_fit(self) -> float:
        return self._fit.value

    def add(self, tasks: Sequence[Task]) -> None:
        """Put tasks before those that are waiting."""
        self._waiting.extendleft(t._replace(chains=list(t.chains)) for t in tasks[::-1] if t.chains)
        self.size += sum(len(task.chains) for task in tasks)

    def clear(self) -> None:
        self._waiting.clear()
        self._current.clear()
        self.size = 0

    def batch_size(self, n_workers: int) -> int:
        """Enough fits to be worth a message, and fewer towards the end of the round."""
        affordable = SLICE / self._fit.value if self._fit.value else 1
        is_short = self.size <= affordable  # then balance gains less than a message costs
        return math.ceil(min(affordable, self.size / n_workers / (1 if is_short else 2)))

    def take(self, worker: Hashable, most: int) -> Task | None:
        """The worker's next fits, which are all on one fold."""
        task = self._current.get(worker)
        if task is None or not task.chains:
            if (task := self._claim(worker) or self._steal()) is None:
                return None
            self._current[worker] = task
            if self._homes.get((task.trunk, task.fold)) is not worker:
                self._newcomers.add(worker)
            self._homes[task.trunk] = self._homes[task.trunk, task.fold] = worker
        batch = task._replace(chains=task.chains[:most])
        del task.chains[:most]
        self.size -= len(batch.chains)
        return batch

    def release(self, worker: Hashable, undone: Task | None = None) -> None:
        """Take back what the worker has claimed, after some fits that it took but did not do."""
        rest = self._current.pop(worker, None)
        self.size -= len(rest.chains) if rest else 0
        if rest and undone:
            rest, undone = rest._replace(chains=undone.chains + rest.chains), None
        self.add([task for task in (undone, rest) if task])

    def note(self, worker: Hashable, seconds: float) -> None:
        """Learn what a fit costs. A worker's first on a branch pays for the shared work."""
        self._fit.add(seconds)
        (self._first_fit if worker in self._newcomers else self._later_fit).add(seconds)
        self._newcomers.discard(worker)

    def _claim(self, worker: Hashable) -> Task | None:
        def distance(index: int) -> tuple[int, int]:
            task, nearness = candidates[index], {worker: 0, None: 1}
            homes = self._homes.get((task.trunk, task.fold)), self._homes.get(task.trunk)
            return nearness.get(homes[0], 2), nearness.get(homes[1], 2)

        if not (candidates := list(islice(self._waiting, _LOOKAHEAD))):
            return None
        nearest = min(range(len(candidates)), key=distance)
        del self._waiting[nearest]
        return candidates[nearest]

    def _steal(self) -> Task | None:
        """The back of the longest task, unless its owner would finish before a newcomer began."""
        task = max(self._current.values(), key=lambda each: len(each.chains), default=None)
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
