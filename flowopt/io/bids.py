"""What BIDS keeps beside a recording: the table of its events."""

import re
from collections.abc import Sequence
from functools import cache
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
#: The folders between a recording and the top of its study.
_INNER_FOLDERS = re.compile(r"(sub|ses)-.*|i?eeg|meg|nirs|emg")


def events_files(recordings: Sequence[Path]) -> list[Path | None]:
    """For each recording, the nearest ``events.tsv`` whose entities are all among its own.

    One in a folder above may thus serve many recordings.
    """

    @cache
    def tables_in(folder: Path) -> dict[frozenset[str], Path]:
        tables = sorted([*folder.glob("*_events.tsv"), *folder.glob("events.tsv")])
        return {frozenset(path.name.split("_")[:-1]): path for path in tables}

    def nearest(recording: Path) -> Path | None:
        own = set(recording.stem.removesuffix(".fif").split("_"))
        for folder in recording.absolute().parents:
            if fitting := list(filter(own.issuperset, tables_in(folder))):
                return tables_in(folder)[max(fitting, key=len)]
            if not _INNER_FOLDERS.fullmatch(folder.name):
                break
        return None

    return list(map(nearest, recordings))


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
