"""The XDF files of the Lab Streaming Layer, in which each stream has time stamps of its own."""

from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import record_input
from ..data.from_mne import MICROVOLTS_PER_VOLT
from ..data.mne_markers import SPLICE
from ..errors import InputError, listing
from .readers import library, reading

#: What a value is in microvolts, for the units that differ from those.
_MICROVOLTS = {"v": 1e6, "volt": 1e6, "volts": 1e6, "mv": 1e3, "millivolts": 1e3}
#: A longer step between time stamps, in seconds, is a pause. Shorter ones are the network's jitter.
_PAUSE = 0.25


def read_xdf(path: Path) -> Any:
    """The EEG stream as MNE's ``Raw``, annotated with the events of all marker streams."""
    mne, pyxdf = library("mne", path), library("pyxdf", path)
    record_input(path)
    with reading(path):
        streams, _ = pyxdf.load_xdf(
            path, jitter_break_threshold_seconds=_PAUSE, jitter_break_threshold_samples=2
        )
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    signal = _signal_stream(streams, path)
    sfreq, X = float(_field(signal["info"], "nominal_srate")), signal["time_series"].T
    channels = _channels(signal["info"], len(X))
    names = [_field(each, "label") or str(index + 1) for index, each in enumerate(channels)]
    scales = np.array([_MICROVOLTS.get(_field(each, "unit").casefold(), 1) for each in channels])
    info = mne.create_info(names, sfreq, "eeg", verbose="error")
    raw = mne.io.RawArray(X * scales[:, None] / MICROVOLTS_PER_VOLT, info, verbose="error")
    segments = np.array(signal["info"]["segments"])
    raw.annotations.append(segments[1:, 0] / sfreq, 0, SPLICE)
    for stream in filter(_holds_markers, streams):
        positions, is_recorded = _place(stream["time_stamps"], signal["time_stamps"], segments)
        labels = np.array([str(first).removesuffix(".0") for first, *_ in stream["time_series"]])
        raw.annotations.append(positions[is_recorded] / sfreq, 0, labels[is_recorded])
    return raw


def _field(element: Any, name: str) -> Any:
    """pyxdf gives each child of an XML element as a list."""
    return ((element or {}).get(name) or [""])[0] or ""


def _channels(info: Any, count: int) -> list[Any]:
    described = (_field(_field(info, "desc"), "channels") or {}).get("channel", [])
    return described if len(described) == count else [{}] * count


def _holds_markers(stream: Any) -> bool:
    info = stream["info"]
    is_irregular = not float(_field(info, "nominal_srate"))
    is_single = int(_field(info, "channel_count")) == 1
    return _field(info, "channel_format") == "string" or (is_irregular and is_single)


def _signal_stream(streams: list[Any], path: Path) -> Any:
    signals = [
        stream
        for stream in streams
        if float(_field(stream["info"], "nominal_srate")) and not _holds_markers(stream)
    ]
    found = [s for s in signals if _field(s["info"], "type").casefold() == "eeg"] or signals
    if len(found) != 1:
        present = listing(
            f"{_field(s['info'], 'name')} ({_field(s['info'], 'type')})" for s in streams
        )
        raise InputError(f"{path} must hold one stream of EEG, but has: {present or 'none'}.")
    return found[0]


def _place(times: np.ndarray, stamps: np.ndarray, segments: np.ndarray) -> tuple[Any, Any]:
    """The position of each time among the samples, and whether the signal was running then."""
    positions, is_recorded = np.zeros(len(times)), np.zeros(len(times), dtype=bool)
    for first, last in segments:
        inside = (stamps[first] <= times) & (times <= stamps[last])
        # Within a segment, pyxdf has spaced the stamps evenly.
        positions[inside] = np.interp(times[inside], stamps[[first, last]], [first, last])
        is_recorded |= inside
    return positions, is_recorded
