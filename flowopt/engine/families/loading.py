"""Decides when compiled code is worth loading, and never lets a search wait for the compiler.

Loading takes a few tenths of a second and compiling up to 15 seconds. So a process of its own
compiles the code, checks it against scikit-learn and leaves it on disk, together with a verdict.
Until that is there, scikit-learn fits the same models.
"""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import numpy as np

from ..._utils.files import atomic_write
from ...errors import describe

#: The code is loaded once scikit-learn would take this long for the work so far and that ahead.
SECONDS_THAT_PAY = 0.6
#: Most of that is for numba itself. This share is left once other code has loaded it.
_SHARE_BESIDE_NUMBA = 0.15
#: A compiler that has left no verdict after this long is taken to have been killed.
_SECONDS_TO_COMPILE = 900
#: The verdict on code that may be used. Any other is the reason why it may not.
PASSED = "passed"


class Loader:
    """Each process has one for each package of compiled code.

    A subclass defines :meth:`import_code`. Running the package calls :meth:`compile_and_check`.
    """

    package: ClassVar[str]
    #: What messages call the code.
    title: ClassVar[str]
    #: What the loaders of this process have loaded.
    _loaded: ClassVar[set[str]] = set()

    def __init__(self) -> None:
        #: What ``import_code`` gave, once it is loaded.
        self.code: Any = None
        self._is_off = False
        self._seconds_spent = 0.0
        self._compiler: subprocess.Popen[bytes] | None = None
        self._lock = Lock()

    def import_code(self) -> Any:
        """Compiled functions that their first call loads from ``folder``, or compiles into it."""
        raise NotImplementedError

    def load_if_it_pays(self, seconds: float, seconds_ahead: float) -> Any:
        """The code or ``None``, given scikit-learn's time for one more fit and for those ahead."""
        self._seconds_spent += seconds
        least = SECONDS_THAT_PAY * (_SHARE_BESIDE_NUMBA if self._loaded else 1)
        if self._is_off or self._seconds_spent + seconds_ahead < least:
            return None
        with self._lock:
            try:
                self._load_or_start_compiler()
            except Exception as error:
                self._turn_off(describe(error))
        return self.code

    def compile_and_check(self, agrees: Callable[[], bool]) -> str:
        """Make the code ready for this process and for all later ones. Returns the verdict.

        ``agrees`` calls all of the code, and tells whether it gave scikit-learn's very results.
        """
        try:
            self.code = self.import_code()
            release = version("scikit-learn")
            verdict = PASSED if agrees() else f"its results are not scikit-learn {release}'s"
        except Exception as error:
            verdict = describe(error)
        if verdict != PASSED:
            self.code = None
        atomic_write(self.verdict, verdict)
        self.mark.unlink(missing_ok=True)
        return verdict

    def _load_or_start_compiler(self) -> None:
        if self.code is not None or self._is_off:
            return
        if not self.verdict.exists():
            self._start_compiler()
        elif (verdict := self.verdict.read_text("utf-8")) == PASSED:
            self.code = self.import_code()
            self._loaded.add(self.package)
        else:
            self._turn_off(f"{verdict} (`python -m {self.package}` tries again)")

    def _start_compiler(self) -> None:
        """Of all the processes that get here at once, the one that creates the mark does it."""
        if getattr(sys, "frozen", False):  # its executable would start the application again
            raise OSError("a frozen application cannot compile it")
        if self._compiler is not None:
            if self._compiler.poll() is not None and not self.verdict.exists():
                self._turn_off(f"its compiler ended with the code {self._compiler.returncode}")
            return
        with suppress(FileNotFoundError):
            if time.time() - self.mark.stat().st_mtime < _SECONDS_TO_COMPILE:
                return
            self.mark.unlink()
        with suppress(FileExistsError):
            self.mark.touch(exist_ok=False)
            # It may outlive a short script, whose next run then finds the code.
            self._compiler = subprocess.Popen(
                [sys.executable, "-P", "-m", self.package],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

    def _turn_off(self, reason: str) -> None:
        self._is_off = True
        warnings.warn(
            f"flowopt's compiled {self.title} cannot be used: {reason}. scikit-learn does its work "
            "instead, which takes longer and gives the same scores.",
            stacklevel=2,
        )

    @cached_property
    def verdict(self) -> Path:
        return self.folder / "verdict.txt"

    @cached_property
    def mark(self) -> Path:
        """This file exists while a compiler is at work."""
        return self.folder / "compiling"

    @cached_property
    def folder(self) -> Path:
        """It is named after all that the code depends on, so a stale one is never used."""
        from platformdirs import user_cache_path

        package = Path(sys.modules[self.package].__path__[0])
        sources = [(str(path), path.stat().st_mtime) for path in sorted(package.glob("*.py"))]
        libraries = [version(name) for name in ("numba", "numpy", "scikit-learn")]
        processor = np.show_config("dicts").get("SIMD Extensions")
        key = sha256(repr((sources, libraries, processor, sys.version)).encode()).hexdigest()
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        for home in [Path(chosen)] if chosen else [user_cache_path(), package / "__pycache__"]:
            folder = home / "flowopt" / f"{package.name}-{key[:16]}"
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
        raise OSError("there is no folder to keep it in; name a writable one in NUMBA_CACHE_DIR")


def compile_in_background(compile_and_check: Callable[[], str]) -> None:
    """The program that a package of compiled code runs."""
    if hasattr(os, "nice"):  # the search that started this process comes first
        os.nice(5)
    verdict = compile_and_check()
    print(verdict)
    sys.exit(verdict != PASSED)
