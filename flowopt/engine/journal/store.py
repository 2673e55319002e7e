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
from typing import Any, NamedTuple, cast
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
CREATE TABLE IF NOT EXISTS outdated (stamp TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS seed (value INTEGER NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
#: The first journals of this format lack the last two tables, and get them when they are opened.
_N_TABLES = 4
_BUSY_SECONDS = 60
_KEYS_PER_QUERY = 500


class JournalError(InputError):
    """The journal cannot be read or written."""


class Codec(NamedTuple):
    """Turns an outcome's details into JSON values and arrays, and back."""

    pack: Callable[[Any], tuple[Any, Sequence[np.ndarray]]] = lambda details: (details, ())
    unpack: Callable[[Any, list[np.ndarray]], Any] = lambda plain, arrays: plain
    #: What a refit must give again, as numbers and arrays in lists and dicts: no measured times.
    results: Callable[[Any], Any] = lambda details: details


class Entry(NamedTuple):
    #: ``None`` for a fit that was running when its process ended.
    outcome: Outcome | None
    #: How often that has happened.
    starts: int
    #: For a fit of the user's own code, the circumstances in which it ran; see ``checks``.
    stamp: str | None = None
    checksums: Sequence[float] = ()


class Journal:
    """What ``add`` is given reaches the file with the next ``mark`` or ``flush``."""

    def __init__(self, path: Path, codec: Codec) -> None:
        self.path, self.codec = path, codec
        self._unwritten: list[tuple[Any, ...]] = []
        self._replaced: list[tuple[bytes]] = []
        self._marked: set[bytes] = set()
        self._lock = RLock()
        self._is_shared = False
        with explaining("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
        require_locks(path.parent)
        with self._explaining():
            self._db = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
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
        if n_tables < _N_TABLES:
            self._db.executescript(_SCHEMA)

    def find(self, keys: Sequence[bytes]) -> dict[bytes, Entry]:
        found = {}
        with self._lock, self._explaining():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM fits WHERE key IN ({','.join('?' * len(some))})"
                for key, starts, *stored in self._db.execute(query, some):
                    found[key] = Entry(None, starts) if starts else self._entry(key, *stored)
        return found

    def has_crashes(self) -> bool:
        with self._lock, self._explaining():
            return self._db.execute("SELECT 1 FROM crashes").fetchone() is not None

    def default_seed(self, offered: int) -> int:
        """The seed for searches in a script that never seeds: the first that was offered."""
        with self._lock, self._explaining():
            while (row := self._db.execute("SELECT * FROM seed ORDER BY rowid").fetchone()) is None:
                with self._db:
                    self._db.execute("INSERT INTO seed VALUES (?)", [offered])
        return row[0]

    def outdated_stamps(self) -> set[str]:
        with self._lock, self._explaining():
            return {stamp for [stamp] in self._db.execute("SELECT stamp FROM outdated")}

    def outdate(self, stamp: str) -> None:
        with self._lock, self._explaining(), self._db:
            self._db.execute("INSERT OR IGNORE INTO outdated VALUES (?)", [stamp])

    @contextmanager
    def shared(self) -> Iterator[None]:
        """For a block in which workers write to the file too.

        If an exception ends the block, the workers are killed before they can remove their marks,
        and so ``close`` removes those as well.
        """
        self._is_shared = True
        yield
        self._is_shared = False

    def mark(self, starts: dict[bytes, int]) -> None:
        """Note that these fits are starting. The number is 1 for a first try, and so on."""
        with self._lock:
            self._marked.update(starts)
            self._unwritten += [(key, count, None, None, None) for key, count in starts.items()]
            self.flush()

    def add(self, key: bytes, entry: Entry, *, replaces: bytes) -> None:
        """Keep a finished fit, unless its details are more than plain data.

        ``replaces`` is another key under which the same fit may have been marked or kept.
        """
        file, outcome = io.BytesIO(), cast(Outcome, entry.outcome)
        for_checks = [entry.stamp, entry.checksums] if entry.stamp else []
        try:
            details, arrays = (None, ()) if outcome.error else self.codec.pack(outcome.details)
            text = _encode([*outcome[:-1], details, *for_checks])
            for array in arrays:
                np.save(file, array, allow_pickle=False)
        except (TypeError, ValueError):
            self.unmark(key, replaces)
            return
        blob = file.getvalue()
        with self._lock:
            self._marked.difference_update([key, replaces])
            self._replaced.append((replaces,))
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
            replaced, self._replaced = self._replaced, []
            if rows:
                with self._explaining(), self._db:
                    self._db.executemany("DELETE FROM fits WHERE key = ?", replaced)
                    self._db.executemany("REPLACE INTO fits VALUES (?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        """An orderly end, for which no running fit is to blame."""
        with self._lock:
            if self in _open:
                _open.discard(self)
                with suppress(JournalError):  # it was reported when it first happened
                    self.flush()
                    if self._is_shared:
                        self._marked.update(self._started())
                    self.unmark(*self._marked)
                self._db.close()

    def _started(self) -> list[bytes]:
        with self._explaining():
            return [key for [key] in self._db.execute("SELECT key FROM fits WHERE starts > 0")]

    def _entry(self, key: bytes, text: Any, blob: Any, checksum: Any) -> Entry:
        is_typed = isinstance(text, str) and isinstance(blob, bytes)
        if not is_typed or checksum != _checksum(key, text, blob):
            raise sqlite3.DatabaseError("an entry does not match its checksum")
        score, error, fit_time, score_time, details, *for_checks = json.loads(text)
        file, arrays = io.BytesIO(blob), []
        while file.tell() < len(blob):
            arrays.append(np.load(file, allow_pickle=False))
        details = None if error else self.codec.unpack(details, arrays)
        return Entry(Outcome(score, error, fit_time, score_time, details), 0, *for_checks)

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
