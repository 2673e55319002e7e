"""One search's conversation with one worker."""

from contextlib import suppress
from uuid import uuid4

from ..errors import SearchError
from ..processes import WorkerDied
from . import service
from .plan import Task
from .workers import Crew, Worker

_ATTEMPTS = 3


class Lane:
    """Sends the problem once, and each step once."""

    def __init__(self, crew: Crew, worker: Worker, timeout: float | None) -> None:
        self.worker = worker
        self._crew, self._timeout = crew, timeout
        self._name = uuid4().hex
        self._known_steps: set[int] = set()
        #: Whether the worker has the problem.
        self.is_ready = False
        #: The fits that it is working on.
        self.batch: Task | None = None

    def begin(self, briefing: bytes) -> None:
        """Give the worker the problem. ``WorkerDied`` means that it has left the crew."""
        self._known_steps.clear()
        arguments = (self._name, briefing, self.worker.threads, self._crew.surroundings())
        for _ in range(_ATTEMPTS):
            try:
                self.worker.call(service.begin, *arguments)
                return
            except service.Outdated:
                self.worker.kill()
            except WorkerDied:
                if self.worker not in self._crew.workers():
                    raise
        raise SearchError(
            f"A worker died {_ATTEMPTS} times before its first fit. Each worker holds a copy of "
            "the data: if memory is short, use fewer."
        )

    def score(self, batch: Task) -> service.Report:
        new = {s.key: s for chain in batch.chains for s in chain if s.key not in self._known_steps}
        steps = service.dumps(list(new.values()))
        if new and self._timeout is not None:  # importing their modules is no part of the fit
            self.worker.call(service.learn, self._name, steps)
            steps = service.dumps([])
        chains = [[step.key for step in chain] for chain in batch.chains]
        report = self.worker.call(
            service.score, self._name, steps, batch.fold, chains, timeout=self._timeout
        )
        self._known_steps.update(new)
        return service.loads(report)

    def end(self) -> None:
        """Have the worker free the data and its cache."""
        if self.is_ready and self.worker.is_warm:
            with suppress(Exception):  # a worker that is gone holds nothing
                self.worker.call(service.end, self._name)
