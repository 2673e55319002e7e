"""Where windows lie in time."""

from functools import cached_property

import numpy as np

from ..errors import InputError
from .batch import Batch
from .labels import encode
from .levels import grouping_by

#: Times that differ by less are the same instant, rounded differently.
_INSTANT_MS = 1e-4


def in_order_of_appearance(codes: np.ndarray) -> np.ndarray:
    """The same division, numbered as its parts first occur."""
    first_rows = np.unique(codes, return_index=True)[1]
    return first_rows.argsort().argsort()[codes]


def recording_numbers(data: Batch) -> np.ndarray:
    """Each window's recording, numbered as they first occur. By default a session is one."""
    if data.recordings is not None:
        return in_order_of_appearance(encode(data.recordings, "recordings")[1])
    if data.subjects is None and data.sessions is None:
        return np.zeros(len(data), dtype=np.intp)
    finest = "subject" if data.sessions is None else "session"
    return in_order_of_appearance(grouping_by(data, finest).codes)


def marker_numbers(data: Batch) -> np.ndarray | None:
    """Each window's marker, counted from 0; ``None`` unless some marker has several windows."""
    if data.marker_ms is None:
        return None
    instants = encode(data.marker_ms, "marker_ms")[1]
    markers, codes = np.unique(recording_numbers(data) * len(data) + instants, return_inverse=True)
    return codes if len(markers) < len(data) else None


class Timeline:
    """The windows of a batch on one axis, on which its recordings follow each other."""

    def __init__(self, data: Batch, needed_by: str) -> None:
        if data.start_ms is None or data.end_ms is None:
            raise InputError(f"{needed_by} needs each window's start_ms and end_ms.")
        self.start, self.end = data.start_ms.astype(float), data.end_ms.astype(float)
        if not np.isfinite(self.end - self.start).all():
            raise InputError("Some windows lack their start_ms or end_ms.")
        if (self.end < self.start).any():
            raise InputError("Some windows have an end_ms before their start_ms.")
        is_named = any(each is not None for each in (data.recordings, data.subjects, data.sessions))
        if is_named and len(data):
            recordings = recording_numbers(data)
            first, last = np.full((2, recordings.max() + 1), [[np.inf], [-np.inf]])
            np.minimum.at(first, recordings, self.start)
            np.maximum.at(last, recordings, self.end)
            shift = (np.cumsum(last - first + 1) - last)[recordings]
            self.start, self.end = self.start + shift, self.end + shift

    @cached_property
    def order(self) -> np.ndarray:
        """The rows by their start."""
        return np.argsort(self.start, kind="stable")

    def has_overlap(self) -> bool:
        return bool((self.start[self.order[1:]] < self.end[self.order[:-1]] - _INSTANT_MS).any())

    def trials(self, rows: np.ndarray) -> np.ndarray:
        """Number the runs of windows in ``rows`` that follow each other without a gap."""
        this, previous = rows[1:], rows[:-1]
        gaps = np.maximum(
            self.start[this] - self.end[previous], self.start[previous] - self.end[this]
        )
        return np.concatenate([[0], np.cumsum(gaps > _INSTANT_MS)])

    def clear_of(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Those of ``rows`` that overlap none of ``others``."""
        others = others[np.argsort(self.start[others])]
        reach = np.maximum.accumulate(np.concatenate([[-np.inf], self.end[others]]))
        begun = self.start[others].searchsorted(self.end[rows] - _INSTANT_MS)
        return rows[reach[begun] <= self.start[rows] + _INSTANT_MS]
