"""Measures what a candidate would cost alone."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")


class Clock:
    """Runs like any other, but skips ahead for work that was done earlier for another candidate,
    and stands still for work that only sharing needs."""

    def __init__(self) -> None:
        self._offset = 0.0

    def now(self) -> float:
        return perf_counter() + self._offset

    def charge(self, seconds: float) -> None:
        """Count time that the running candidate would have spent alone."""
        self._offset += seconds

    def measure(self, compute: Callable[[], T]) -> tuple[T, float]:
        """The result and the seconds that it took, which are not counted."""
        started = self.now()
        try:
            value = compute()
        finally:
            seconds = self.now() - started
            self._offset -= seconds
        return value, seconds
