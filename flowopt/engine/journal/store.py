"""The SQLite file of finished fits, from which a search resumes. It holds no pickle."""

import io
import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from ..._utils.files import explaining
from ..._utils.locks import require_locks
from ...errors import InputError
from ...search.trial import Outcome

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"flop")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS fits (
    key BLOB PRIMARY KEY, starts INTEGER NOT NULL, outcome TEXT, arrays BLOB, checksum INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS crashes (key BLOB PRIMARY KEY) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_BUSY_SECONDS = 60
_KEYS_PER_QUERY = 500


class JournalError(InputError):
    """The journal cannot be read or written."""


class Codec(NamedTuple):
    """Turns an outcome's details into JSON values and arrays, and back."""

    pack: Callable[[Any], tuple[Any, Sequence[np.ndarray]]] = lambda details: (details, ())
    unpack: Callable[[Any, list[np.ndarray]], Any] = lambda plain, arrays: plain


class Entry(NamedTuple):
    #: ``None`` for a fit that was running when its process ended.
    outcome: Outcome | None
    #: How often that has happened.
    starts: int


class Journal:
    """What ``add`` is given reaches the file with the next ``mark`` or ``flush``."""

    def __init__(self, path: Path, codec: Codec) -> None:
        self.path, self._codec = path, codec
        self._unwritten: list[tuple[Any, ...]] = []
        self._marked: set[bytes] = set()
        self._lock = RLock()
        #: Set while workers write to the file too: they are killed before they can unmark.
        self.owns_all_marks = False
        with explaining("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
        require_locks(path.parent)
        with self._explaining():
            self._db = sqlite3.connect(path, _BUSY_SECONDS, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise
        _open.add(self)

    def _prepare(self) -> None:
        application, version, n_tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if n_tables and application != APPLICATION_ID:
            raise JournalError(f"{self.path} is another program's database, not a journal.")
        if version > FORMAT:
            raise JournalError(
                f"The journal {self.path} has format {version}, from a newer flowopt. Update "
                "flowopt, or delete the file to start afresh."
            )
        # With a write-ahead log, a commit survives kill -9 without waiting for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")
        for _ in range(100):  # SQLite does not wait its turn for this one statement
            with suppress(sqlite3.OperationalError):
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            time.sleep(0.01)
        if not n_tables:
            self._db.executescript(_SCHEMA)

    def find(self, keys: Sequence[bytes]) -> dict[bytes, Entry]:
        found = {}
        with self._lock, self._explaining():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM fits WHERE key IN ({','.join('?' * len(some))})"
                for key, starts, *stored in self._db.execute(query, some):
                    found[key] = Entry(None if starts else self._outcome(key, *stored), starts)
        return found

    def has_crashes(self) -> bool:
        with self._lock, self._explaining():
            return self._db.execute("SELECT 1 FROM crashes").fetchone() is not None

    def mark(self, starts: dict[bytes, int]) -> None:
        """Note that these fits are starting, each for the given time."""
        with self._lock:
            self._marked.update(starts)
            self._unwritten += [(key, count, None, None, None) for key, count in starts.items()]
            self.flush()

    def add(self, key: bytes, outcome: Outcome) -> None:
        """Keep an outcome, unless its details are more than plain data."""
        file = io.BytesIO()
        try:
            details, arrays = (None, ()) if outcome.error else self._codec.pack(outcome.details)
            text = _encode([*outcome[:-1], details])
            for array in arrays:
                np.save(file, array, allow_pickle=False)
        except (TypeError, ValueError):
            self.unmark(key)
            return
        blob = file.getvalue()
        with self._lock:
            self._marked.discard(key)
            self._unwritten.append((key, 0, text, blob, _checksum(key, text, blob)))

    def unmark(self, *keys: bytes, is_crash: bool = False) -> None:
        """These fits have ended without an outcome that is worth keeping."""
        rows = [(key,) for key in keys]
        with self._lock, self._explaining(), self._db:
            self._marked.difference_update(keys)
            self._db.executemany("DELETE FROM fits WHERE key = ? AND starts > 0", rows)
            if is_crash:
                self._db.executemany("INSERT OR IGNORE INTO crashes VALUES (?)", rows)

    def flush(self) -> None:
        with self._lock:
            rows, self._unwritten = self._unwritten, []
            if rows:
                with self._explaining(), self._db:
                    self._db.executemany("REPLACE INTO fits VALUES (?, ?, ?, ?, ?)", rows)

    def close(self, *, keeps_marks: bool = False) -> None:
        """An orderly end, for which by default no running fit is to blame."""
        with self._lock:
            if self in _open:
                _open.discard(self)
                with suppress(JournalError):  # it was reported when it first happened
                    self.flush()
                    if self.owns_all_marks:
                        self._marked.update(self._started())
                    if not keeps_marks:
                        self.unmark(*self._marked)
                self._db.close()

    def _started(self) -> list[bytes]:
        with self._explaining():
            return [key for [key] in self._db.execute("SELECT key FROM fits WHERE starts > 0")]

    def _outcome(self, key: bytes, text: Any, blob: Any, checksum: Any) -> Outcome:
        is_typed = isinstance(text, str) and isinstance(blob, bytes)
        if not is_typed or checksum != _checksum(key, text, blob):
            raise sqlite3.DatabaseError("an entry does not match its checksum")
        *head, details = json.loads(text)
        file, arrays = io.BytesIO(blob), []
        while file.tell() < len(blob):
            arrays.append(np.load(file, allow_pickle=False))
        outcome = Outcome(*head)
        if outcome.error:
            return outcome
        return outcome._replace(details=self._codec.unpack(details, arrays))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise JournalError(
                f"Cannot use the journal {self.path}: {error}. Mend that and run again: finished "
                "fits are kept."
            ) from None
        except sqlite3.DatabaseError as error:
            raise JournalError(
                f"The journal {self.path} is damaged ({error}). Delete it to start afresh."
            ) from None


_open: WeakSet[Journal] = WeakSet()


def close_journals() -> None:
    """For a process that is about to exit without unwinding."""
    for journal in list(_open):
        journal.close()


def _number(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray) or value.ndim:
        raise TypeError(type(value))
    return value.item()


_encode = json.JSONEncoder(default=_number).encode


def _checksum(key: bytes, text: str, blob: bytes) -> int:
    return zlib.crc32(key + text.encode() + blob)
