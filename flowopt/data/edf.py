"""When the records of a discontinuous EDF+ or BDF+ file begin, which MNE does not look at."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError

SUFFIXES = (".edf", ".bdf")
#: The fields of the header, as the EDF specification lays them out.
_HEADER_BYTES, _LABEL_BYTES, _COUNT_BYTES = 256, 16, 8
_VARIANT, _RECORDS, _DURATION, _SIGNALS = (
    slice(192, 197),
    slice(236, 244),
    slice(244, 252),
    slice(252, 256),
)
#: For each signal, so many bytes of other fields come before the numbers of samples in a record.
_BYTES_BEFORE_COUNTS = 216


class Pauses(NamedTuple):
    """When each stretch of a recording begins, in seconds from the first."""

    #: On the clock, which is what annotations refer to.
    on_clock: np.ndarray
    #: In the data, where the stretches follow each other directly.
    in_data: np.ndarray

    def data_times(self, clock_times: np.ndarray) -> np.ndarray:
        """Where these moments lie in the data. One within a pause goes to the pause's end."""
        stretch = np.maximum(np.searchsorted(self.on_clock, clock_times, "right") - 1, 0)
        shifted = clock_times - (self.on_clock - self.in_data)[stretch]
        return np.minimum(shifted, np.append(self.in_data[1:], np.inf)[stretch])

    def were_recorded(self, clock_times: np.ndarray) -> np.ndarray:
        """A mask of the moments that lie in no pause."""
        ends = self.on_clock[:-1] + np.diff(self.in_data)
        resumed = np.searchsorted(self.on_clock[1:], clock_times, "right")
        return np.searchsorted(ends, clock_times, "right") == resumed


def is_unfinished(path: Path) -> bool:
    """Until a recording is stopped, its header gives the length as -1. Nothing is lost then."""
    return _header(path)[_RECORDS].strip() == b"-1"


def find_pauses(path: Path, sfreq: float) -> Pauses | None:
    """The pauses of a file; ``None`` if it has none or is of another format."""
    header = _header(path)
    if header[_VARIANT] not in (b"EDF+D", b"BDF+D"):
        return None
    starts, duration = _record_starts(path, int(header[_SIGNALS])), float(header[_DURATION])
    resumed = np.flatnonzero(np.abs(np.diff(starts) - duration) > 0.5 / sfreq) + 1
    if not resumed.size:
        return None
    records = np.append(0, resumed)
    return Pauses(starts[records] - starts[0], records * duration)


def _header(path: Path) -> bytes:
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def _record_starts(path: Path, signals: int) -> np.ndarray:
    """In each record, the first channel of annotations begins with the time of the record."""
    content = np.memmap(path, mode="r")
    fields = content[_HEADER_BYTES : _HEADER_BYTES * (1 + signals)].tobytes()
    labels = np.frombuffer(fields, f"S{_LABEL_BYTES}", signals)
    counts = np.frombuffer(fields, f"S{_COUNT_BYTES}", signals, _BYTES_BEFORE_COUNTS * signals)
    edges = np.append(0, counts.astype(int).cumsum()) * (3 if path.suffix.lower() == ".bdf" else 2)
    body = content[_HEADER_BYTES * (1 + signals) :]
    records = body[: len(body) // edges[-1] * edges[-1]].reshape(-1, edges[-1])
    times = [
        re.match(rb"[+-][\d.]+", record.tobytes())
        for index in np.flatnonzero(np.strings.find(labels, b"DF Annotations") == 1)[:1]
        for record in records[:, edges[index] : edges[index + 1]]
    ]
    if not times or not all(times):
        raise InputError(f"{path} is discontinuous, but does not say when its records begin.")
    return np.array([float(time[0]) for time in times if time])
