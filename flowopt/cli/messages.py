"""What a command says besides its results: a few notes and warnings, and one error."""

import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import FlowoptError, describe
from ..report import wording

#: With this environment variable set, nothing is left out and an error has its traceback.
_VERBOSE = "FLOWOPT_VERBOSE"
_MOST_NOTES, _MOST_WARNINGS = 6, 4
#: Of more different warnings than this, the rest are only counted.
_MOST_KEPT = 100
_ERROR_WIDTH = 800


def print_notes(notes: Sequence[str]) -> None:
    shown = notes if _is_verbose() or len(notes) <= _MOST_NOTES else notes[: _MOST_NOTES - 1]
    for note in shown:
        _say("note", note)
    _say_left_out(len(notes) - len(shown), "note")


@contextmanager
def few_warnings() -> Iterator[list[str]]:
    """Print the first warnings, a line for each, and count the others. Yields their texts.

    Warnings that differ only in their numbers, as those of a search's candidates do, print once.
    """
    kept: list[str] = []
    printed: set[str] = set()
    left_out = 0

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        nonlocal left_out
        text = str(message) if category is UserWarning else f"{category.__name__}: {message}"
        if text in kept:
            return
        if len(kept) < _MOST_KEPT:
            kept.append(text)
        pattern = re.sub(r"[\d.]+(e[-+]?\d+)?", "", text)
        if _is_verbose() or (pattern not in printed and len(printed) < _MOST_WARNINGS):
            printed.add(pattern)
            _say("warning", text if _is_verbose() else wording.one_line(text, 400))
        else:
            left_out += 1

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield kept
        finally:
            _say_left_out(left_out, "warning")


@contextmanager
def one_error() -> Iterator[None]:
    """Turn whatever stops a command into one message and the status 2."""
    try:
        yield
    except BrokenPipeError:  # nobody reads the output, which typer takes quietly
        raise
    except (Exception, SystemExit) as error:
        if _is_verbose():
            traceback.print_exc()
        _say("error", _explanation(error))
        sys.exit(2)


def _explanation(error: BaseException) -> str:
    if isinstance(error, FlowoptError):
        return str(error)
    node = _node_that_raised(error)
    if isinstance(error, SystemExit):
        return f"{node or 'Some code'} called sys.exit({error.code!r}) before the work was done."
    if node is None and isinstance(error, OSError):
        return str(error)
    cause = wording.both_ends(describe(error), _ERROR_WIDTH)
    return f"{node} failed. {cause}" if node else f"{cause} ({_VERBOSE}=1 shows where.)"


def _node_that_raised(error: BaseException) -> str | None:
    """The name of the innermost node that was at work, or of the estimator that it called.

    Reading it from the traceback spares every step of every fit a handler of its own.
    """
    from sklearn.base import BaseEstimator

    from ..node.base import BaseNode

    name, is_inside_estimator = None, False
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_locals.get("self")
        if isinstance(owner, BaseNode):
            name, is_inside_estimator = owner.name, False
        elif isinstance(owner, BaseEstimator) and not is_inside_estimator:
            name, is_inside_estimator = type(owner).__name__, True
    return name


def _say_left_out(number: int, kind: str) -> None:
    if number:
        _say(kind, f"and {number:,} more. Set the environment variable {_VERBOSE}=1 to see all.")


def _say(kind: str, text: str) -> None:
    print(f"{kind}: {text}", file=sys.stderr)


def _is_verbose() -> bool:
    return os.environ.get(_VERBOSE, "0") not in ("", "0")
