"""The lines that show how far a run is."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from ..context import Progress, current_context, use_context
from . import wording

#: Seconds between two drawings of the bar.
_REDRAW_SECONDS = 0.2


@contextmanager
def showing_progress(*, stays: bool = False, otherwise: Progress | None = None) -> Iterator[None]:
    """Draw a bar for the searches of a block, if there is a terminal or a notebook to draw in.

    With ``stays``, the last drawing remains when the block ends. Anywhere else, such as in a log
    file, the progress goes to ``otherwise``.
    """
    console = Console(stderr=True)
    with ExitStack() as stack:
        if current_context().nested:  # an enclosing search draws its own
            progress = Progress()
        elif console.is_jupyter:
            progress = NotebookProgress()
        elif sys.stderr.isatty():
            progress = TerminalProgress()
            live = Live(
                progress,
                console=console,
                refresh_per_second=1 / _REDRAW_SECONDS,
                transient=not stays,
                redirect_stdout=sys.stdout.isatty(),
            )
            stack.enter_context(live)
        else:
            progress = otherwise or Progress()
        with use_context(progress=progress):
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


def _time(left: float | None, elapsed: float) -> str:
    seconds, word = (elapsed, "so far") if not left or elapsed < 1 else (left, "left")
    whole = max(math.ceil(seconds), 1)
    return f"{whole} s {word}" if whole < 60 else f"{wording.duration(whole)} {word}"
