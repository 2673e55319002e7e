"""Writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..errors import InputError


@contextmanager
def explaining(verb: str, path: str | Path) -> Iterator[None]:
    """Turn the system's refusal to read or write ``path`` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


def atomic_write(path: str | Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one intact.

    Text is written as UTF-8, and missing folders are made.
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
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
