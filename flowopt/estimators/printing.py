"""What ``verbose`` prints."""

from collections.abc import Mapping
from typing import Any

from ..context import Progress


class PrintedProgress(Progress):
    def __init__(self, verbose: int) -> None:
        self._verbose, self._done = verbose, 0

    def begin(self, title: str, total: int | None) -> None:
        print(title if total is None else f"{title}: up to {total} fits")

    def advance(self, fits: int) -> None:
        self._done += fits
        if fits and self._verbose > 1:
            print(f"Fits done: {self._done}")

    def improve(self, objective: float, params: Mapping[str, Any]) -> None:
        print(f"Best score: {objective:.4g} with {dict(params)}")
