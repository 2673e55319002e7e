"""The size of a DataFrame, and tables among its ``attrs``.

pandas copies ``attrs`` in every operation, compares them in ``concat`` and in printing, and writes
them as JSON into a Parquet file. A table among them would make the first slow and the others fail.
So such entries are kept beside the items of the dict, where only a look-up by name finds them.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any


class _Attrs(dict[str, Any]):
    def __init__(self, items: Mapping[str, Any], makers: Mapping[str, Callable[[], Any]]) -> None:
        super().__init__(items)
        self._makers = makers
        self._made: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._makers

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, Any]:
        return deepcopy(dict(self), memo)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def attach(frame: Any, makers: Mapping[str, Callable[[], Any]]) -> None:
    """Let ``frame.attrs[name]`` give what ``makers[name]`` makes when it is first asked for."""
    frame._attrs = _Attrs(frame.attrs, makers)  # the public setter would make a plain dict of it


def frame_bytes(frame: Any) -> int:
    """pandas' ``memory_usage`` makes a Series of every column, which can cost more than a fit."""
    blocks = getattr(getattr(frame, "_mgr", None), "blocks", None)
    if blocks is None:  # a table of another library, such as Modin
        return int(frame.memory_usage(index=False).sum())
    return sum(block.values.nbytes for block in blocks)
