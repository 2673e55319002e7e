"""Makes a user's modules in a worker equal those in the caller.

A worker imports them from their files. The files lack what was assigned since the caller imported
them, such as ``config.THRESHOLD = 2``, and they may have been edited.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from ..journal.bytecode import with_inner
from ..journal.fingerprint import Fingerprinter, Variable, is_installed

_STARTED = time.time()


def edited_file(codes: Iterable[CodeType]) -> str | None:
    """In the caller: a file that no longer holds the code that was loaded from it."""
    fingerprint = Fingerprinter()
    present: dict[str, set[Any]] = {}
    for code in codes:
        if _was_written_since_start(file := code.co_filename):
            if file not in present:
                present[file] = set()
                with suppress(SyntaxError):
                    module = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
                    present[file].update(map(fingerprint, with_inner(module)))
            if fingerprint(code) not in present[file]:
                return file
    return None


def has_stale_module() -> bool:
    """In a worker: whether the file of a user's module may have changed since its import."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_users = file and not module.__name__.startswith("flowopt") and not is_installed(file)
        if file and is_users and _was_written_since_start(file):
            return True
    return False


def differing(digests: Mapping[Variable, bytes]) -> list[Variable]:
    """In a worker: the variables that have other values here.

    Only these are sent. An equal value stays, since code may compare it by identity.
    """
    fingerprint, variables = Fingerprinter(), []
    for variable, digest in digests.items():
        with suppress(ImportError, AttributeError):  # code that cannot be imported is sent in full
            own = vars(_owner(variable))
            if variable.name not in own or fingerprint(own[variable.name]).digest != digest:
                variables.append(variable)
    return variables


@contextmanager
def assigned(values: Mapping[Variable, Any]) -> Iterator[None]:
    """In a worker: set variables for one block only, since it serves other searches too."""
    with ExitStack() as undo:
        for variable, value in values.items():
            owner = _owner(variable)
            if variable.name in vars(owner):
                undo.callback(setattr, owner, variable.name, vars(owner)[variable.name])
            else:
                undo.callback(delattr, owner, variable.name)
            setattr(owner, variable.name, value)
        yield


def _owner(variable: Variable) -> Any:
    return reduce(getattr, variable.classes, import_module(variable.module))


def _was_written_since_start(file: str) -> bool:
    with suppress(OSError):
        return _STARTED < Path(file).stat().st_mtime < time.time()
    return False
