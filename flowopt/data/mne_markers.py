"""The markers, bad spans and splices of an MNE ``Raw`` object."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._compat.mne import unit_in_file
from ..errors import InputError
from .edf import find_pauses
from .recordings import Markers
from .triggers import changes, trigger_events

#: The annotation with which MNE marks where it joined two recordings.
SPLICE = "EDGE boundary"
#: What MNE, EEGLAB (in words or as a number), BrainVision and GDF call a splice.
_SPLICES = re.compile(r"(edge.|bad.)?boundary|-99(\.0)?|new segment(/.*)?|32766", re.I)
#: Files round their times, so that an annotation may lie this many samples beside its own.
_ROUNDING = 0.25
#: BioSemi keeps the state of the amplifier above the 16 bits of the trigger.
_TRIGGER_BITS = 0xFFFF
#: A channel that changes at most of its samples, and more often than this, holds no codes.
_FEW_CHANGES = 50
#: Neuromag has a channel for each trigger line, and under one of these names their sum.
_SUMS_OF_LINES, _LINE = ("STI101", "STI 014"), re.compile(r"STI ?\d{3}")


def markers_of(raw: Any, triggers: Sequence[str]) -> Markers:
    """What the annotations and these trigger channels say."""
    annotations, sfreq = raw.annotations, raw.info["sfreq"]
    names = [str(name) for name in annotations.description]
    starts = (annotations.onset - raw.first_time) * sfreq
    spans = np.column_stack([starts, starts + np.nan_to_num(annotations.duration) * sfreq])
    is_splice = np.array([bool(_SPLICES.fullmatch(name)) for name in names], dtype=bool)
    is_bad = np.array([name.casefold().startswith("bad") for name in names], dtype=bool)
    if not is_splice.any():
        _refuse_unmarked_pauses(raw)
    next_samples = np.ceil(starts - _ROUNDING)
    splices = np.unique(next_samples[is_splice])
    is_on_splice = np.isin(next_samples, splices) & (np.abs(next_samples - starts) < _ROUNDING)
    events = _trigger_markers(raw, triggers)
    return Markers(
        names=[*names, *(name for _, name in events)],
        positions=np.append(np.where(is_on_splice, next_samples, starts), [at for at, _ in events]),
        # MNE calls its splices bad too, but gives them no length.
        bad_spans=spans[is_bad & (~is_splice | (spans[:, 1] > spans[:, 0]))],
        splices=splices,
        aliases=[*names, *events.values()],
    )


def _refuse_unmarked_pauses(raw: Any) -> None:
    for file in filter(None, raw.filenames):
        if find_pauses(Path(file), raw.info["sfreq"]):
            raise InputError(
                f"{file} has pauses, which MNE skips without moving the annotations after them. "
                "Read it with flowopt.io.recordings.read_recordings."
            )


def _trigger_markers(raw: Any, channels: Sequence[str]) -> dict[tuple[int, str], str]:
    """Maps the position and name of each event to its alias, as in ``Status/65281``."""
    if total := next((name for name in _SUMS_OF_LINES if name in channels), None):
        channels = [name for name in channels if name == total or not _LINE.fullmatch(name)]
    found: dict[tuple[int, str], str] = {}
    for channel in channels:
        if (levels := trigger_levels(raw, channel)) is not None:
            positions, codes, offset = trigger_events(levels)
            for position, code in zip(positions.tolist(), codes.tolist(), strict=True):
                found.setdefault((position, str(code)), f"{channel}/{code + offset}")
    return found


def trigger_levels(raw: Any, channel: str) -> np.ndarray | None:
    """The code at each sample; ``None`` if the channel holds a wave or noise, and no codes."""
    index = raw.ch_names.index(channel)
    values = np.nan_to_num(raw.get_data(picks=[index], verbose="error")[0])
    is_typed = raw.get_channel_types([index]) == ["stim"]
    if not is_typed:  # MNE has taken the codes for a voltage, and scaled them by the file's unit
        if unit_in_file(raw, channel) == "mV":
            values = values * 1e3
        elif np.abs(values).max() < 0.5:
            values = values * 1e6
    levels = np.abs(np.rint(values)).astype(np.int64) & _TRIGGER_BITS
    is_restless = len(changes(levels if is_typed else values)) > max(len(levels) / 2, _FEW_CHANGES)
    return None if is_restless else levels
