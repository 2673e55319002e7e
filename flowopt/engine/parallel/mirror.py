"""Makes a user's modules in a worker equal those in the main process.

A worker imports them from their files. Those lack what was assigned since, such as
``config.THRESHOLD = 2``, and may have been edited.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from ..journal.bytecode import with_inner
from ..journal.fingerprint import Fingerprinter, Place

_STARTED = time.time()


def is_recent(file: str) -> bool:
    """Whether the file was written while this process ran."""
    with suppress(OSError):
        return _STARTED < Path(file).stat().st_mtime < time.time()
    return False


def edited_file(codes: Iterable[CodeType]) -> str | None:
    """A file that no longer holds the code that was loaded from it."""
    fingerprint = Fingerprinter()
    present: dict[str, set[Any]] = {}
    for code in codes:
        if is_recent(file := code.co_filename):
            if file not in present:
                present[file] = set()
                with suppress(SyntaxError):
                    module = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
                    present[file].update(map(fingerprint, with_inner(module)))
            if fingerprint(code) not in present[file]:
                return file
    return None


def differing(digests: Mapping[Place, bytes]) -> list[Place]:
    """Where this process has other values. Equal ones stay, as code may test their identity."""
    fingerprint, places = Fingerprinter(), []
    for place, digest in digests.items():
        with suppress(ImportError, AttributeError):  # such code is sent in full
            own = vars(_owner(place))
            if place.name not in own or fingerprint(own[place.name]).digest != digest:
                places.append(place)
    return places


@contextmanager
def assigned(values: Mapping[Place, Any]) -> Iterator[None]:
    """For a block only: the worker serves other searches too."""
    with ExitStack() as undo:
        for place, value in values.items():
            owner = _owner(place)
            if place.name in vars(owner):
                undo.callback(setattr, owner, place.name, vars(owner)[place.name])
            else:
                undo.callback(delattr, owner, place.name)
            setattr(owner, place.name, value)
        yield


def _owner(place: Place) -> Any:
    return reduce(getattr, place.classes, import_module(place.module))
