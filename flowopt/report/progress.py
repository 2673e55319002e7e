"""What ``verbose`` shows of a search in Python."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..context import Progress, current_context, use_context


@contextmanager
def progress_for(verbose: int) -> Iterator[None]:
    """Show the searches of a block: as a bar if one can be drawn, and else as plain lines."""
    if not verbose or current_context().nested:
        yield
        return
    from .progress_bar import progress_bar  # a quiet search need not wait for rich to load

    with (
        progress_bar(stays=True) as bar,
        use_context(progress=bar or PrintedProgress(counts_fits=verbose > 1)),
    ):
        yield


class PrintedProgress(Progress):
    """Plain lines: the number of fits and each new best score, and on request a running count."""

    def __init__(self, *, counts_fits: bool) -> None:
        self._counts_fits, self._done = counts_fits, 0

    def begin(self, title: str, total: int | None) -> None:
        print(title if total is None else f"{title}: up to {total} fits")

    def advance(self, fits: int) -> None:
        self._done += fits
        if fits and self._counts_fits:
            print(f"Fits done: {self._done}")

    def improve(self, objective: float, params: Mapping[str, Any]) -> None:
        print(f"Best score: {objective:.4g} with {dict(params)}")
