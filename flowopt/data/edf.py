"""The pauses of a discontinuous EDF+ or BDF+ file, which MNE does not look for."""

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
#: An entry in a channel of annotations: an onset, perhaps a duration, and any number of texts.
_ENTRY = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")


class Pauses(NamedTuple):
    """When each stretch of a recording begins, in seconds."""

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
    records = _annotation_records(path)
    firsts = [_ENTRY.match(record) for record in records]  # each says when its record begins
    if not firsts or not all(firsts):
        raise InputError(f"{path} is discontinuous, but does not say when its records begin.")
    starts, duration = np.array([float(e[1]) for e in firsts if e]), float(header[_DURATION])
    resumed = np.flatnonzero(np.abs(np.diff(starts) - duration) > 0.5 / sfreq) + 1
    if not resumed.size:
        return None
    first_records = np.append(0, resumed)
    return Pauses(starts[first_records], first_records * duration)


def annotations(path: Path) -> list[tuple[float, float, str]]:
    """The onset on the clock, the duration and the text of each annotation.

    MNE leaves out those whose onset is later than the data would last without its pauses.
    """
    return [
        (float(onset), float(duration or 0), text.decode())
        for onset, duration, texts in _ENTRY.findall(b"\0".join(_annotation_records(path)))
        for text in filter(None, texts.split(b"\x14"))
    ]


def _header(path: Path) -> bytes:
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def _annotation_records(path: Path) -> list[bytes]:
    """For each record, what its channels of annotations hold."""
    signals = int(_header(path)[_SIGNALS])
    content = np.memmap(path, mode="r")
    fields = content[_HEADER_BYTES : _HEADER_BYTES * (1 + signals)].tobytes()
    labels = np.frombuffer(fields, f"S{_LABEL_BYTES}", signals)
    counts = np.frombuffer(fields, f"S{_COUNT_BYTES}", signals, _BYTES_BEFORE_COUNTS * signals)
    edges = np.append(0, counts.astype(int).cumsum()) * (3 if path.suffix.lower() == ".bdf" else 2)
    body = content[_HEADER_BYTES * (1 + signals) :]
    records = body[: len(body) // edges[-1] * edges[-1]].reshape(-1, edges[-1])
    is_annotation = np.repeat(np.strings.find(labels, b"DF Annotations") == 1, np.diff(edges))
    return [record.tobytes() for record in records[:, is_annotation]]
