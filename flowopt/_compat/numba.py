"""The parts of numba that it does not document. Importing this module imports numba."""

from pathlib import Path
from typing import Any

import numba

#: Without numba's runtime, compiled code cannot allocate arrays. In return it does not count the
#: references to each array that it passes on, which would take longer than a small node does.
WITHOUT_RUNTIME: dict[str, Any] = {"_nrt": False}
#: For a function that only compiled code calls. It then compiles in half the time.
WITHOUT_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def cache_in(folder: Path, function: Any) -> None:
    """Let one compiled function keep its code in this folder, whatever the user's own ones do."""
    config: Any = numba.config  # it gets its attributes when it is imported
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        function.enable_caching()
    finally:
        config.CACHE_DIR = usual
