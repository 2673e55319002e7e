"""File locks. SQLite provides them, since it does so on every platform."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

_LOCK_ERRORS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK)


def sqlite_files(database: Path) -> list[Path]:
    """A database, and the files that SQLite makes and deletes beside it."""
    return [Path(f"{database}{ending}") for ending in ("", "-wal", "-shm", "-journal")]


def require_locks(folder: Path) -> None:
    """Raise ``InputError`` if files in this folder cannot be locked.

    SQLite reports that as "database is locked" or "disk I/O error". Locking a new file, which no
    other process knows, tells it from those causes. Other faults are left to the real write.
    """
    with suppress(OSError), TemporaryDirectory(prefix=".", dir=folder) as scratch:
        try:
            _lock(Path(scratch, "probe")).close()
        except sqlite3.Error as error:
            if error.sqlite_errorcode in _LOCK_ERRORS:
                raise InputError(
                    f"The file system of {folder} does not support file locks, as is the case "
                    "with some network drives. Write to a folder on a local disk instead."
                ) from None


@contextmanager
def only_writer(lock_file: Path) -> Iterator[None]:
    """Keep other runs out of the file's folder. The system frees it however the process ends."""
    try:
        connection = _lock(lock_file)
    except sqlite3.Error as error:
        require_locks(lock_file.parent)
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"Another run is writing to {lock_file.parent}. Wait for it, or choose another "
                "--output."
            ) from None
        raise InputError(f"Cannot lock {lock_file}: {error}.") from None
    with closing(connection):
        yield


def _lock(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=0)
    try:
        connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
