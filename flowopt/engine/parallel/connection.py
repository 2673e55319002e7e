"""The caller's side of the protocol: one search's session on one worker."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import Any
from uuid import uuid4

from ..journal.fingerprint import Fingerprinter, Variable
from ..plan import Chain, Task
from . import user_modules
from . import worker as remote
from .backends import Backend, Worker
from .pickling import SharedMemory, Unsendable, dumps, loads
from .pool import TimedOut
from .protocol import ChainKeys, Reply, SessionLost, Setup, StaleModule, Update


class PickledSetup:
    """A search's setup, pickled once for all workers, and only if one of them asks for it."""

    def __init__(self, setup: Setup, backend: Backend) -> None:
        self._setup: Setup | None = setup
        self._shares_memory = backend.shares_memory
        self._pickled: tuple[bytes, SharedMemory | None] | None = None
        self._lock = Lock()
        #: Its size with all arrays; 0 until it has been pickled.
        self.n_bytes = 0

    def get(self) -> tuple[bytes, SharedMemory | None]:
        """The pickle, and the shared memory if any array was large enough to go there."""
        with self._lock:
            if self._setup is None:
                raise SessionLost
            if self._pickled is None:
                shared = SharedMemory() if self._shares_memory else None
                message = dumps(self._setup, shared)
                shared = shared if shared and shared.layout else None
                self._pickled = message, shared
                self.n_bytes = len(message) + (shared.layout[-1].stop if shared else 0)
            return self._pickled

    def release(self) -> None:
        """Let go of the data, which a thread that waits for its worker would keep alive."""
        with self._lock:
            self._setup = self._pickled = None


class Connection:
    """Sends the setup once, each step once, and from then on only the keys of steps."""

    def __init__(self, backend: Backend, worker: Worker, timeout: float | None) -> None:
        self.worker = worker
        self._backend, self._timeout = backend, timeout
        self._session = uuid4().hex
        #: Whether the worker may hold data of this search.
        self.has_session = False
        self._forget()

    def _forget(self) -> None:
        """Reset the record of what the worker has been told."""
        self._round: Sequence[Chain] | None = None
        self._known_steps: set[int] = set()
        self._known_variables: set[Variable] = set()
        self._n_checked_codes = 0

    def open(self, setup: PickledSetup) -> None:
        """Start the worker if it is not running, and give it the setup."""
        self._forget()
        threads = self.worker.threads
        try:
            self.worker.call(remote.prepare, threads, self._backend.process_state())
        except StaleModule:
            self.worker.kill()
            raise SessionLost from None
        self.has_session = True
        message, shared = setup.get()
        layout, file = (shared.layout, shared.descriptor) if shared else ((), None)
        self.worker.call(remote.open_session, self._session, message, layout, threads, file=file)

    def score(self, batch: Task, round_: Sequence[Chain], fingerprints: Fingerprinter) -> Reply:
        """Have the worker do a batch, which belongs to a round with these chains."""
        if self._timeout is not None:  # no fit may spend its time on work for larger candidates
            round_ = batch.chains
        update = None if round_ is self._round else dumps(self._update(round_, fingerprints))
        self._round = round_
        if update is not None and self._timeout is not None:
            # Unpickling steps may import their modules, which must not count as time of the fit.
            self.worker.call(remote.begin_round, self._session, update)
            update = None
        arguments = (self._session, update, batch.fold, _keys(batch.chains))
        try:
            return loads(self.worker.call(remote.score, *arguments, timeout=self._timeout))
        except TimedOut:
            self.has_session = False  # its process was killed
            raise

    def close(self) -> None:
        """Have the worker free the data and its cache."""
        self._forget()
        if self.has_session and self.worker.is_running:
            with suppress(Exception):  # a worker that is gone holds nothing
                self.worker.call(remote.close_session, self._session)

    def _update(self, round_: Sequence[Chain], fingerprints: Fingerprinter) -> Update:
        known = self._known_steps
        steps = {step.key: step for chain in round_ for step in chain if step.key not in known}
        known.update(steps)
        for step in steps.values():
            fingerprints.of_step(step)  # this finds the variables that the step reads
        return Update(steps, self._changed_variables(fingerprints) if steps else {}, _keys(round_))

    def _changed_variables(self, fingerprints: Fingerprinter) -> dict[Variable, Any]:
        """What the steps and the scorer read in users' modules, where the worker's differs."""
        values = fingerprints.variables()
        codes = fingerprints.codes[self._n_checked_codes :]
        self._n_checked_codes += len(codes)
        if file := user_modules.edited_file(codes):
            raise Unsendable(f"{file} was edited after this process imported it")
        new = values.keys() - self._known_variables
        self._known_variables |= new
        digests = {each: digest for each in new if (digest := fingerprints(values[each]).digest)}
        differing = self.worker.call(user_modules.differing, digests) if digests else []
        return {variable: values[variable] for variable in differing}


def _keys(chains: Sequence[Chain]) -> list[ChainKeys]:
    return [[step.key for step in chain] for chain in chains]
