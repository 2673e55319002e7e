"""The lines that show how far a run is."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from ..context import Progress
from ..report import wording


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Progress goes to a terminal only, and leaves nothing behind."""
    if not sys.stderr.isatty():
        yield Progress()
        return
    progress = TerminalProgress()
    console = Console(stderr=True)
    with Live(
        progress,
        console=console,
        refresh_per_second=5,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ):
        yield progress


@dataclass
class _Task:
    title: str
    total: int | None
    started: float
    #: When ``done`` last grew.
    advanced: float
    done: int = 0
    is_search: bool = False
    metric: str = ""
    sign: int = 1
    best: tuple[float, Mapping[str, Any]] | None = None

    @property
    def share(self) -> float:
        return min(self.done / self.total, 1) if self.total else 0

    def seconds_left(self, now: float, inner_share: float) -> float | None:
        """``inner_share`` of the current unit is done, as far as the search inside it can tell."""
        if not self.total or not (self.done or inner_share):
            return None
        if not self.done:
            return (now - self.started) * (self.total / inner_share - 1)
        each, waiting = (self.advanced - self.started) / self.done, self.total - self.done
        return max(each * waiting - min(now - self.advanced, each), 0)


class TerminalProgress(Progress):
    """A fit only moves a counter. The display's own thread draws, a few times a second."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []

    def begin(self, title: str, total: int | None) -> None:
        now = monotonic()
        self._tasks.append(_Task(title, total, now, now, is_search=bool(self._tasks)))

    def aim(self, metric: str, sign: int) -> None:
        task = self._tasks[-1]
        task.is_search, task.metric, task.sign = True, metric, sign

    def advance(self, fits: int) -> None:
        if fits:
            task = self._tasks[-1]
            task.done, task.advanced = task.done + fits, monotonic()

    def improve(self, objective: float, params: Mapping[str, Any]) -> None:
        task = self._tasks[-1]
        if task.best is None or objective >= task.best[0]:  # nominal_ranges start afresh
            task.best = objective, params

    def end(self) -> None:
        self._tasks.pop()

    def __rich__(self) -> Group:
        tasks, now = list(self._tasks), monotonic()
        bars = Table.grid(*(Column(no_wrap=True) for _ in range(4)), padding=(0, 2))
        for depth, task in enumerate(tasks):
            inner_share = tasks[depth + 1].share if tasks[depth + 1 :] else 0
            total = f" of {'at most ' * task.is_search}{task.total:,}" if task.total else ""
            bars.add_row(
                Text("  " * depth + wording.one_line(task.title, 24)),
                ProgressBar(task.total, task.done + inner_share, 16, complete_style="cyan"),
                Text(f"{task.done:,}{total} {'fits' if task.is_search else 'splits'}"),
                Text(
                    "" if depth else _time(task.seconds_left(now, inner_share), now - task.started)
                ),
            )
        bests = [
            f"  best inner {wording.one_line(task.metric)} {wording.score(task.sign * best[0])}"
            f" at {wording.assignments(best[1])}"
            for task in tasks
            if (best := task.best)
        ]
        return Group(bars, *(Text(b, "dim", no_wrap=True, overflow="ellipsis") for b in bests))


def _time(left: float | None, elapsed: float) -> str:
    seconds, word = (elapsed, "so far") if left is None or elapsed < 1 else (left, "left")
    whole = max(math.ceil(seconds), 1)
    return f"{whole} s {word}" if whole < 60 else f"{wording.duration(whole)} {word}"
