"""Remarks on a spec that is valid, but may not mean what its author thinks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_remarks: ContextVar[list[str] | None] = ContextVar("flowopt_advice", default=None)


def advise(remark: str) -> None:
    """Leave a remark for ``flowopt check``."""
    remarks = _remarks.get()
    if remarks is not None and remark not in remarks:
        remarks.append(remark)


def advise_overridden(options: object, winner: str, loser: str) -> None:
    """Remark on two keys that are both given, though only one counts."""
    if getattr(options, winner) is not None and getattr(options, loser) is not None:
        advise(f"{loser} has no effect beside {winner}.")


@contextmanager
def collect_advice() -> Iterator[list[str]]:
    remarks: list[str] = []
    token = _remarks.set(remarks)
    try:
        yield remarks
    finally:
        _remarks.reset(token)
