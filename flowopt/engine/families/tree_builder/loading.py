"""Decides when the compiled code is worth loading, and never lets a search wait for the compiler.

Loading takes a few tenths of a second and compiling about 15 seconds. So a process of its own
compiles the code, checks it against scikit-learn and leaves it on disk, together with a verdict.
Until that is there, scikit-learn grows the same trees.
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
from typing import Any

import numpy as np

from ...._compat.versions import SKLEARN_RELEASE
from ....errors import describe
from .records import GINI, Rules, ranked, workspace

#: Earlier releases sort, and treat missing values, in other ways.
OLDEST_RELEASE = (1, 9)
#: The code is loaded once scikit-learn would take this long for the trees so far and those ahead.
SECONDS_THAT_PAY = 0.6
#: A compiler that has left no verdict after this long is taken to have been killed.
_SECONDS_TO_COMPILE = 900
#: The verdict on code that may be used. Any other is the reason why it may not.
PASSED = "passed"


class Loader:
    """Each process has one."""

    def __init__(self) -> None:
        #: The compiled function, once it is loaded.
        self.grow: Callable[..., Any] | None = None
        self._is_off = SKLEARN_RELEASE < OLDEST_RELEASE
        self._seconds_spent = 0.0
        self._compiler: subprocess.Popen[bytes] | None = None
        self._lock = Lock()

    def load_if_it_pays(self, seconds: float, seconds_ahead: float) -> Callable[..., Any] | None:
        """Called before each tree, with scikit-learn's time for it and for those to come."""
        self._seconds_spent += seconds
        if self._is_off or self._seconds_spent + seconds_ahead < SECONDS_THAT_PAY:
            return None
        with self._lock:
            try:
                self._load_or_start_compiler()
            except Exception as error:
                self._turn_off(describe(error))
        return self.grow

    def _load_or_start_compiler(self) -> None:
        if self.grow is not None or self._is_off:
            return
        if not self.verdict.exists():
            self._start_compiler()
        elif (verdict := self.verdict.read_text("utf-8")) == PASSED:
            self.grow = self.import_grow()
        else:
            self._turn_off(f"{verdict} (`python -m {__package__}` tries again)")

    def import_grow(self) -> Callable[..., Any]:
        """The function, loaded from the folder or else compiled into it."""
        from ...._compat.numba import cache_in
        from .growing import grow

        cache_in(self.folder, grow)
        # numba waits for the first call, but a failure has to show here.
        rules = Rules(1, 2, 1, 1, 0.0, 0.0, False, False, False)
        grow(ranked(np.zeros((1, 1), np.float32)), rules, *workspace(1, 1, 1, 1, GINI))
        return grow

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
                [sys.executable, "-P", "-m", __package__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

    def _turn_off(self, reason: str) -> None:
        self._is_off = True
        warnings.warn(
            f"flowopt's compiled tree builder cannot be used: {reason}. scikit-learn grows the "
            "trees instead, which takes longer and gives the same scores.",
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

        package = Path(__file__).parent
        sources = [(str(path), path.stat().st_mtime) for path in sorted(package.glob("*.py"))]
        libraries = [version(name) for name in ("numba", "numpy", "scikit-learn")]
        processor = np.show_config("dicts").get("SIMD Extensions")
        key = sha256(repr((sources, libraries, processor, sys.version)).encode()).hexdigest()
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        for home in [Path(chosen)] if chosen else [user_cache_path(), package / "__pycache__"]:
            folder = home / "flowopt" / f"trees-{key[:16]}"
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
        raise OSError("there is no folder to keep it in; name a writable one in NUMBA_CACHE_DIR")


LOADER = Loader()
