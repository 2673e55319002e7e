"""Reading and writing files so that none is lost."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from ..errors import InputError

#: The files that the running command has read. It is ``None`` outside of a command.
_inputs: ContextVar[set[Path] | None] = ContextVar("flowopt_inputs", default=None)


@contextmanager
def explaining(verb: str, path: str | Path) -> Iterator[None]:
    """Turn the system's refusal to read or write ``path`` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextmanager
def tracking_inputs() -> Iterator[None]:
    """Within this block, :func:`refuse_overwriting` protects each file that has been read."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def record_input(*paths: str | Path) -> None:
    """A reader names the files that it reads, so that no command overwrites them."""
    if (inputs := _inputs.get()) is not None:
        inputs.update(map(Path, paths))


def refuse_overwriting(outputs: Iterable[Path], option: str) -> None:
    """Raise ``InputError`` if an output is a folder, or one of the files that have been read.

    ``option`` is how the user chooses another place.
    """
    inputs = {_identity(path): path for path in _inputs.get() or () if path.is_file()}
    for output in outputs:
        # A write makes missing folders, after which "new/../data.csv" would name the data.
        target = Path(os.path.realpath(output))
        if target.is_dir():
            raise InputError(f"Cannot write {output}: it is a folder. Choose another {option}.")
        if target.is_file() and (source := inputs.get(_identity(target))):
            raise InputError(
                f"Writing {output} would overwrite {source}, which this command reads. "
                f"Choose another {option}."
            )


def refuse_replacing_in_input(output: Path, own_start: bytes, option: str) -> None:
    """Protect the files of an input folder that were not read, such as a study's notes.

    A file whose start matches the pattern ``own_start`` is an earlier output of the same command.
    """
    target = Path(os.path.realpath(output))
    folders = [path for path in _inputs.get() or () if path.is_dir()]
    if target.is_file() and any(target.is_relative_to(path.resolve()) for path in folders):
        with explaining("read", output), target.open("rb") as file:
            start = file.read(1000)
        if start and not re.match(own_start, start):
            raise InputError(
                f"Writing {output} would overwrite a file of the input folder. Choose another "
                f"{option}."
            )


def _identity(path: Path) -> tuple[int, int]:
    """What all links to a file, and all spellings of its path, have in common."""
    status = path.stat()
    return status.st_dev, status.st_ino


def copy_permissions(old: Path, new: Path) -> None:
    """Give ``new`` the owner, group, mode and access lists of ``old``, if that exists.

    Some file systems have none of these, and only an administrator can give a file away.
    """
    with suppress(OSError):
        status = old.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(new, -1, status.st_gid)
                os.chown(new, status.st_uid, -1)
        shutil.copystat(old, new)
        os.utime(new)  # copystat has also copied the time of the last change


def atomic_write(path: str | Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one intact.

    The file keeps its permissions. Text is written as UTF-8, and missing folders are made.
    """
    data = content.encode() if isinstance(content, str) else content
    with explaining("write", path):
        if Path(path).exists() and not Path(path).is_file():  # a pipe, such as /dev/stdout
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")
        try:
            with draft.open("xb") as file:
                copy_permissions(target, draft)  # first, so that private content is never open
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
