"""The releases of the libraries that are installed."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module

import sklearn

#: The oldest and newest minor releases on which flowopt's shortcuts were found to give the very
#: numbers of scikit-learn. Widen a range only when the tests of families and scoring pass on it.
TESTED_RELEASES = {"sklearn": ("1.6", "1.10"), "scipy": ("1.13", "1.18"), "numpy": ("2.0", "2.6")}


def minor_release(version: str) -> tuple[int, ...]:
    """``(1, 10)`` for ``"1.10.2"`` or ``"1.10rc1"``, so that releases can be compared."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def untested_release(tested: Mapping[str, tuple[str, str]] = TESTED_RELEASES) -> str | None:
    """An installed library that lies outside these ranges, with its version; else ``None``."""
    for library, limits in tested.items():
        module = sys.modules.get(library) or import_module(library)
        if not _is_within(version := getattr(module, "__version__", ""), *limits):
            return f"{library} {version}"
    return None if tested else "the installed libraries"


@cache
def _is_within(version: str, oldest: str, newest: str) -> bool:
    return minor_release(oldest) <= minor_release(version) <= minor_release(newest)


SKLEARN_RELEASE = minor_release(sklearn.__version__)
