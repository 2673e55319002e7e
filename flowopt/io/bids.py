"""What BIDS keeps beside a recording: the table of its events."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import record_input
from ..data import Markers
from ..errors import InputError, listing
from .cells import read_numbers
from .table import Expected, Table
from .tables import naming, open_table

#: The tables that describe a study or a recording, and hold no signal.
SIDECARS = re.compile(
    r"(.*_)?(events|channels|electrodes|optodes|scans|sessions|participants)\.tsv", re.I
)
#: The columns that may name an event. The first that is filled in is the marker's name.
_NAMES = ("trial_type", "value", "event_type")
#: From a recording up to the study's folder: ``eeg``, the session, the subject and the study.
_MOST_FOLDERS = 4


def events_file(recording: Path) -> Path | None:
    """The nearest ``events.tsv`` that applies. One in a folder above may serve many recordings."""
    own = set(recording.name.partition(".")[0].split("_"))
    for folder in recording.absolute().parents[:_MOST_FOLDERS]:
        tables = [*folder.glob("*_events.tsv"), *folder.glob("events.tsv")]
        if fitting := [path for path in tables if own.issuperset(path.name.split("_")[:-1])]:
            return max(fitting, key=lambda path: len(path.name))
        if not re.fullmatch(r"(sub|ses)-.*|i?eeg|meg|nirs|emg", folder.name):
            break
    return None


def with_events(markers: Markers, path: Path, sfreq: float | None) -> Markers:
    """The events of this table, in place of the recording's own markers of the same names."""
    record_input(path)
    with naming(path):
        if sfreq is None:
            raise InputError("its onsets are in seconds, but the recording has no sampling rate.")
        table = open_table(path, Expected(_NAMES, has_header=True))
        names, aliases = _names(table)
        starts = sfreq * _seconds(table, "onset")
        ends = starts + sfreq * np.nan_to_num(_seconds(table, "duration"))
    is_known = ~np.isnan(starts) & (names != "")
    is_bad = is_known & np.strings.startswith(np.strings.lower(names), "bad")
    listed = set(map(_bare, {*names, *aliases}))
    own_aliases = markers.aliases if len(markers.aliases) else markers.names
    kept = [index for index, name in enumerate(markers.names) if _bare(name) not in listed]
    return markers._replace(
        names=[*names[is_known].tolist(), *(markers.names[index] for index in kept)],
        positions=np.append(starts[is_known], np.take(markers.positions, kept)),
        aliases=[*aliases[is_known].tolist(), *(own_aliases[index] for index in kept)],
        bad_spans=np.vstack(
            [np.reshape(markers.bad_spans, (-1, 2)), np.column_stack([starts, ends])[is_bad]]
        ),
    )


def _names(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each event's name, and the code to which it answers as well."""
    present = [name for name in _NAMES if name in table.names]
    if not present or "onset" not in table.names:
        raise InputError(
            f"it needs the columns onset and trial_type or value, but has: {listing(table.names)}."
        )
    first, *others = [table.text(name).fillna("").to_numpy(str) for name in present]
    second = others[0] if others else first
    return np.where(first == "", second, first), np.where(second == "", first, second)


def _seconds(table: Table, column: str) -> np.ndarray:
    if column not in table.names:
        return np.zeros(len(table.cells))
    return read_numbers(table.column(column), table.decimal or ".").values


def _bare(name: Any) -> str:
    """A marker's name as window definitions match it: ``s1`` for ``Stimulus/S  1``."""
    return "".join(str(name).split("/", 1)[-1].casefold().split())
