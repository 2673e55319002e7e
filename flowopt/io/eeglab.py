"""EEGLAB files that hold epochs."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._compat.mne import read_eeglab_fields
from ..errors import InputError, listing
from .readers import library, read_with_mne, reading


def holds_epochs(path: Path) -> bool:
    """Whether this is an EEGLAB file of several trials, and not of one continuous recording."""
    return path.suffix.lower() == ".set" and _fields(path).get("trials", 1) > 1


def read_eeglab_epochs(path: Path) -> Any:
    """The file as MNE's ``Epochs``, each labelled and timed by the event at its time 0.

    Left to itself, MNE joins the names of all events in an epoch into its label, and places the
    epochs end to end, which hides that they overlap.
    """
    fields = _fields(path)
    events = _records(fields.get("event"))
    chosen = _events_at_time_zero(events, fields, path)
    labels = [str(name).removesuffix(".0") for name in events["type"][chosen]]
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels), 1)}
    numbered = np.array([[index, 0, codes[label]] for index, label in enumerate(labels)])
    epochs = read_with_mne(path, "read_epochs_eeglab", events=numbered, event_id=codes)
    # An "urevent" is an event as it was in the recording, before the epochs were cut.
    originals, links = _records(fields.get("urevent")), events.get("urevent")
    if "latency" in originals and links is not None and all(map(np.size, links[chosen])):
        with reading(path):
            epochs.events[:, 0] = originals["latency"][links[chosen].astype(int) - 1]
    return epochs


def _events_at_time_zero(events: dict[str, np.ndarray], fields: Any, path: Path) -> list[int]:
    """For each epoch, the index of its event. Epochs and samples count from 1 in the file."""
    nearest: dict[int, int] = {}
    if {"type", "latency", "epoch"} <= set(events):
        epochs = events["epoch"].astype(int)
        zeros = 1 + (epochs - 1) * fields["pnts"] - fields["xmin"] * fields["srate"]
        for index in np.argsort(np.abs(events["latency"].astype(float) - zeros), kind="stable"):
            nearest.setdefault(epochs[index], index)
    numbers = range(1, int(fields["trials"]) + 1)
    if missing := [number for number in numbers if number not in nearest]:
        raise InputError(f"{path} has no event to label the epoch {listing(missing, 5)}.")
    return [nearest[number] for number in numbers]


def _fields(path: Path) -> dict[str, Any]:
    library("mne", path)
    with reading(path), warnings.catch_warnings(action="ignore"):
        return read_eeglab_fields(path)


def _records(structures: Any) -> dict[str, np.ndarray]:
    """An array of MATLAB structures, as an array of objects for each field."""
    if not isinstance(structures, dict):
        return {}
    return {
        name: np.fromiter(values if isinstance(values, list) else [values], object)
        for name, values in structures.items()
    }
