"""``.cnt`` files, which Neuroscan and ANT Neuro both write, each in a format of its own."""

import inspect
import struct
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._utils.files import explaining
from ..data.mne_markers import SPLICE
from ..errors import InputError
from .readers import library, read_with_mne

#: The sizes in bytes of Neuroscan's header, and of its entry for each channel.
_HEADER, _CHANNEL = 900, 75
#: The size of an event, by the type of its table. Events of a third type count samples, not bytes.
_EVENT_SIZES = {1: 8, 2: 19}
_SAMPLES_TO_JUDGE = 2000
#: With ANT, this event stands where the recording was resumed.
_RESUMED = "__"
_WAY_OUT = "Read it with mne.io.read_raw_cnt(path, data_format=...), and save it as .fif."


def read_cnt(path: Path) -> Any:
    """The recording as MNE's ``Raw``."""
    with explaining("read", path), path.open("rb") as file:
        start = file.read(_HEADER)
        if start[:4] in (b"RIFF", b"RF64"):
            return _read_ant(path)
        if len(start) < _HEADER or not start.startswith(b"Version"):
            raise InputError(f"{path} is a recording of neither Neuroscan nor ANT Neuro.")
        width, is_count_right = _neuroscan_layout(file, start, path)
    options: dict[str, Any] = {"data_format": f"int{8 * width}"}
    # Before this option came, MNE never trusted the header's count.
    if "recompute_n_samples" in inspect.signature(library("mne", path).io.read_raw_cnt).parameters:
        options["recompute_n_samples"] = not is_count_right
    return read_with_mne(path, "io.read_raw_cnt", preload=True, **options)


def _read_ant(path: Path) -> Any:
    if find_spec("antio") is None:
        raise InputError(f"{path} is from ANT Neuro. To read it, run: pip install antio")
    raw = read_with_mne(path, "io.read_raw_ant", preload=True)
    events = raw.annotations
    events.append(events.onset[events.description == _RESUMED], 0, SPLICE)
    return raw


def _neuroscan_layout(file: BinaryIO, header: bytes, path: Path) -> tuple[int, bool]:
    """The bytes of one value, which the header does not state, and whether its count is right.

    The count of samples is often 0. The places of the events, and at last the values themselves,
    then tell 16 bits from 32.
    """
    [n_channels] = struct.unpack_from("<H", header, 370)
    [n_samples] = struct.unpack_from("<i", header, 864)
    [end] = struct.unpack_from("<I", header, 886)
    start, size = _HEADER + _CHANNEL * n_channels, path.stat().st_size
    if size >= 2e9:
        raise InputError(f"{path} has 2 GB or more, which its header cannot describe. {_WAY_OUT}")
    if not n_channels or not start < end <= size - 9:
        raise InputError(f"{path} is incomplete: it lacks the table of events at its end.")
    places = _event_places(file, end) - start
    widths = [width for width in (2, 4) if not (places % (width * n_channels)).any()]
    last = places.max(initial=0)
    counted = [
        w for w in widths if n_samples > 0 and last <= n_samples * w * n_channels <= end - start
    ]
    exact = [width for width in counted if n_samples * width * n_channels == end - start]
    widths = exact or (
        widths if len(widths) == 1 else _widths_by_values(file, start, end, n_channels)
    )
    if len(widths) != 1:
        raise InputError(f"{path} does not show whether its values have 16 or 32 bits. {_WAY_OUT}")
    return widths[0], widths[0] in counted


def _event_places(file: BinaryIO, table: int) -> np.ndarray:
    """The byte of the file at which each event lies. It is the start of a sample."""
    file.seek(table)
    kind, length, _ = struct.unpack("<Bii", file.read(9))
    if kind not in _EVENT_SIZES:
        return np.empty(0, np.int64)
    event = np.dtype(
        {"names": ["at"], "formats": ["<i4"], "offsets": [4], "itemsize": _EVENT_SIZES[kind]}
    )
    content = file.read(max(length, 0))
    return np.frombuffer(content, event, len(content) // event.itemsize)["at"].astype(np.int64)


def _widths_by_values(file: BinaryIO, start: int, end: int, n_channels: int) -> list[int]:
    """The upper half of a 32-bit value hardly moves. With 16 bits, it is a channel like any."""
    file.seek(start)
    count = min((end - start) // (4 * n_channels), _SAMPLES_TO_JUDGE)
    halves = np.frombuffer(file.read(4 * n_channels * count), "<i2").reshape(count, n_channels, 2)
    lower, upper = np.abs(np.diff(halves.astype(float), axis=0)).sum(axis=0).T
    if not lower.any():
        return []
    ratio = np.median(upper[lower > 0] / lower[lower > 0])
    return [4] if ratio < 0.05 else [2] if ratio > 0.25 else []
