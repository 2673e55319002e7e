"""MNE-Python's ``Epochs`` and ``Raw`` objects as batches, in microvolts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .batch import Batch, concatenate
from .recordings import Markers, Recordings, join_recordings, matched_to_first
from .series import TimeSeries

MICROVOLTS_PER_VOLT = 1e6


def is_mne(value: Any) -> bool:
    """Whether this is an MNE object with a signal. It does not import MNE."""
    return hasattr(type(value), "get_data") and hasattr(type(value), "ch_names")


def from_mne(objects: Sequence[Any], names: Sequence[str] | None = None) -> Batch:
    """``Epochs`` as a TimeSeries, ``Raw`` as Recordings. Each object is a group."""
    import mne

    names = names or [f"recording {index}" for index in range(len(objects))]
    bads = {channel for each in objects for channel in each.info["bads"]}
    if all(isinstance(each, mne.io.BaseRaw) for each in objects):
        return join_recordings([_recording(raw, bads) for raw in objects], names)
    if all(isinstance(each, mne.BaseEpochs) for each in objects):
        parts = [_windows(epochs, bads, name) for epochs, name in zip(objects, names, strict=True)]
        return concatenate(matched_to_first(parts, names))
    kinds = sorted({type(each).__name__ for each in objects})
    raise InputError(f"MNE data must be all Epochs or all Raw, not {' and '.join(kinds)}.")


def _signal(source: Any, bads: set[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """The brain channels, or all if none is typed so. Never a trigger: it holds the labels."""
    import mne

    brain = dict.fromkeys(("eeg", "meg", "seeg", "ecog", "dbs", "csd", "fnirs"), True)
    picks = mne.pick_types(source.info, **brain, ref_meg=False, exclude=list(bads)).tolist() or [
        index
        for index, kind in enumerate(source.get_channel_types())
        if kind != "stim" and source.ch_names[index] not in bads
    ]
    if not picks:
        raise InputError("The data has no channel besides triggers and those marked as bad.")
    # Some EDF writers pad their channel names with dots.
    names = [source.ch_names[index].rstrip(".") for index in picks]
    X = source.get_data(picks=picks, verbose="error") * MICROVOLTS_PER_VOLT
    return X, {"sfreq": source.info["sfreq"], "channel_names": names}


def _windows(epochs: Any, bads: set[str], name: str) -> TimeSeries:
    X, layout = _signal(epochs, bads)  # first, since loading drops the rejected epochs' events
    onsets, codes = epochs.events[:, 0], epochs.events[:, 2]
    labels = {code: label for label, code in epochs.event_id.items()}
    origin = np.full(len(X), name)
    windows = TimeSeries(
        X,
        [labels[code] for code in codes],
        first_sample_ms=1000 * epochs.tmin,
        groups=origin,
        recordings=origin,
        **layout,
    )
    # EpochsArray numbers its events 0, 1, 2, ... unless it is given times: nothing overlaps.
    if len(X) > 1 and np.quantile(np.diff(np.sort(onsets)), 0.25) <= 1:
        return with_times(windows, np.arange(len(X)) * 2000 * X.shape[2] / layout["sfreq"])
    # Events keep counting the samples of the recording when epochs are resampled.
    return with_times(windows, 1000 * onsets / getattr(epochs, "_raw_sfreq", layout["sfreq"]))


def with_times(windows: TimeSeries, event_ms: np.ndarray) -> TimeSeries:
    """The windows with their start and end, given when their events took place."""
    assert windows.sfreq
    start = event_ms + windows.first_sample_ms
    return windows.annotate(start_ms=start, end_ms=start + 1000 * windows.shape[2] / windows.sfreq)


def _recording(raw: Any, bads: set[str]) -> Recordings:
    import mne

    X, layout = _signal(raw, bads)
    names = [str(name) for name in raw.annotations.description]
    starts = (raw.annotations.onset - raw.first_time) * layout["sfreq"]
    spans = np.column_stack([starts, starts + raw.annotations.duration * layout["sfreq"]])
    is_bad = [name.casefold().startswith("bad") for name in names]
    positions = list(starts)
    if "stim" in raw.get_channel_types():
        # BioSemi keeps the state of the amplifier above the 16 bits of the trigger.
        events = mne.find_events(raw, shortest_event=1, mask=0xFFFF, verbose="error")
        names += [str(code) for code in events[:, 2]]
        positions += list(events[:, 0] - raw.first_samp)
    return Recordings([X], [Markers(names, np.array(positions), spans[is_bad])], **layout)
