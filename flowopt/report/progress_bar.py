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
from . import wording

#: Seconds between two drawings of the bar.
_REDRAW_SECONDS = 0.2


@contextmanager
def progress_bar(*, stays: bool) -> Iterator[Progress | None]:
    """A bar for the length of a block; ``None`` without a terminal or a notebook to draw in.

    With ``stays``, a terminal keeps the last drawing when the block ends.
    """
    console = Console(stderr=True)
    if console.is_jupyter:
        yield NotebookProgress()
    elif sys.stderr.isatty():
        progress = TerminalProgress()
        with Live(
            progress,
            console=console,
            refresh_per_second=1 / _REDRAW_SECONDS,
            transient=not stays,
            redirect_stdout=sys.stdout.isatty(),
        ):
            yield progress
    else:
        yield None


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
        #: The outermost task once it has ended, which is drawn until another begins.
        self._finished: list[_Task] = []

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
        task = self._tasks.pop()
        if not self._tasks:
            task.total = task.done  # an adaptive search may need less than its budget
            self._finished = [task]

    def __rich__(self) -> Group:
        tasks, now = list(self._tasks or self._finished), monotonic()
        bars = Table.grid(*(Column(no_wrap=True) for _ in range(4)), padding=(0, 2))
        for depth, task in enumerate(tasks):
            inner_share = tasks[depth + 1].share if tasks[depth + 1 :] else 0
            is_open = task.is_search and bool(self._tasks)
            total = f" of {'at most ' * is_open}{task.total:,}" if task.total else ""
            bars.add_row(
                Text("  " * depth + wording.one_line(task.title, 24)),
                ProgressBar(task.total, task.done + inner_share, 16, complete_style="cyan"),
                Text(f"{task.done:,}{total} {'fits' if task.is_search else 'splits'}"),
                Text("" if depth else self._time(task, now, inner_share)),
            )
        bests = [
            f"  best inner {wording.one_line(task.metric)} {wording.score(task.sign * best[0])}"
            f" at {wording.assignments(best[1])}"
            for task in tasks
            if (best := task.best)
        ]
        return Group(bars, *(Text(b, "dim", no_wrap=True, overflow="ellipsis") for b in bests))

    def _time(self, task: _Task, now: float, inner_share: float) -> str:
        left, elapsed = task.seconds_left(now, inner_share), now - task.started
        if not self._tasks:
            return f"in {_whole_seconds(elapsed)}"
        if not left or elapsed < 1:
            return f"{_whole_seconds(elapsed)} so far"
        return f"{_whole_seconds(left)} left"


def _whole_seconds(seconds: float) -> str:
    whole = max(math.ceil(seconds), 1)
    return f"{whole} s" if whole < 60 else wording.duration(whole)


class NotebookProgress(TerminalProgress):
    """The same lines as one output of a cell, which is replaced as the search goes on."""

    def __init__(self) -> None:
        from IPython.display import display

        super().__init__()
        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        self._console = Console(force_terminal=True, force_jupyter=False, color_system="standard")
        self._drawn_at = -math.inf

    def advance(self, fits: int) -> None:
        super().advance(fits)
        if monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._draw()

    def end(self) -> None:
        super().end()
        self._draw()

    def _draw(self) -> None:
        with self._console.capture() as captured:
            self._console.print(self, end="")
        self._output.update({"text/plain": captured.get()}, raw=True)
        self._drawn_at = monotonic()
