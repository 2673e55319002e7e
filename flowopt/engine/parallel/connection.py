"""One search's conversation with one worker."""

from contextlib import suppress
from typing import Any
from uuid import uuid4

from ...errors import SearchError
from ..journal.fingerprint import Fingerprinter, Place
from ..plan import Step, Task
from . import mirror
from . import worker as service
from .backends import Crew, Worker
from .pool import WorkerDied

_ATTEMPTS = 3


class Lane:
    """Sends the problem once, and each step once."""

    def __init__(
        self, crew: Crew, worker: Worker, timeout: float | None, fingerprints: Fingerprinter
    ) -> None:
        self.worker = worker
        self._crew, self._timeout, self._fingerprints = crew, timeout, fingerprints
        self._name = uuid4().hex
        self._known_steps: set[int] = set()
        self._known_places: set[Place] = set()
        self._n_known_codes = 0
        #: Whether the worker has the problem.
        self.is_ready = False
        #: The fits that it is working on.
        self.batch: Task | None = None

    def begin(self, briefing: bytes) -> None:
        """Give the worker the problem. ``WorkerDied`` means that it has left the crew."""
        self._known_steps, self._known_places, self._n_known_codes = set(), set(), 0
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
        news = service.dumps((new, self._values_for(new) if new else {}))
        if new and self._timeout is not None:  # importing their modules is no part of the fit
            self.worker.call(service.learn, self._name, news)
            news = service.dumps(({}, {}))
        chains = [[step.key for step in chain] for chain in batch.chains]
        report = self.worker.call(
            service.score, self._name, news, batch.fold, chains, timeout=self._timeout
        )
        self._known_steps.update(new)
        return service.loads(report)

    def _values_for(self, steps: dict[int, Step]) -> dict[Place, Any]:
        """What the steps and the scorer read in users' modules, where the worker's differs."""
        fingerprints = self._fingerprints
        for step in steps.values():
            fingerprints.of_step(step)
        codes = fingerprints.codes[self._n_known_codes :]
        self._n_known_codes += len(codes)
        if file := mirror.edited_file(codes):
            raise service.Unsendable(f"{file} was edited after this process imported it")
        values = fingerprints.values.copy()  # other lanes add to it
        places = values.keys() - self._known_places
        self._known_places |= places
        digests = {place: d for place in places if (d := fingerprints(values[place]).digest)}
        differing = self.worker.call(mirror.differing, digests) if digests else []
        return {place: values[place] for place in differing}

    def end(self) -> None:
        """Have the worker free the data and its cache."""
        if self.is_ready and self.worker.is_warm:
            with suppress(Exception):  # a worker that is gone holds nothing
                self.worker.call(service.end, self._name)
