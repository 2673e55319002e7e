"""Mappings that remember where they were written, so that errors can say so."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..errors import SpecError


class Section(dict[Any, Any]):
    """A mapping of a spec, with its file and the line of each key."""

    source = "<spec>"
    line = 1
    lines: Mapping[Any, int] = {}

    def place(self, key: Any = None) -> str:
        """``file:line`` of ``key``, here or in the nearest section inside; else of this one."""
        waiting = deque([self])
        while waiting and key is not None:
            section = waiting.popleft()
            if key in section.lines:
                return f"{self.source}:{section.lines[key]}"
            waiting.extend(value for value in section.values() if isinstance(value, Section))
        return f"{self.source}:{self.line}"


def like(original: Mapping[Any, Any], items: Mapping[Any, Any]) -> dict[Any, Any]:
    """``items`` as a mapping that stands where ``original`` stood."""
    if not isinstance(original, Section):
        return dict(items)
    section = Section(items)
    vars(section).update(vars(original))
    return section


@contextmanager
def located(section: Any, step: str | None = None, key: Any = None) -> Iterator[None]:
    """Give errors from a block their place in ``section``, and ``step`` on their path."""
    try:
        yield
    except SpecError as error:
        locate(error, section, step, key)
        raise


def locate(error: SpecError, section: Any, step: str | None = None, key: Any = None) -> None:
    """What ``located`` does, for loops in which a context manager would cost too much."""
    if error.place is None and isinstance(section, Section):
        error.place = section.place(error.key if key is None else key)
    if step:
        error.path.insert(0, step)
