"""What BIDS keeps beside a recording: the tables of its events and of its channels."""

import re
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.text import read_text
from ..data import Markers
from ..data.batch import plain_name
from ..errors import InputError, listing
from .cells import read_numbers
from .delimited import refuse_repeated
from .table import Expected, Table
from .tables import naming, open_table

#: The tables that describe a study or a recording, and hold no signal.
SIDECARS = re.compile(
    r"(.*_)?(events|channels|electrodes|optodes|scans|sessions|participants)\.tsv", re.I
)
#: The columns that may name an event. The first that is filled in is the marker's name.
_NAMES = ("trial_type", "value", "event_type")
_CHANNELS = ("name", "type", "status")
#: Beside EEG, these types of channel are in the brain. BIDS and MNE have the same names for them.
_IMPLANTS = ("seeg", "ecog", "dbs")
#: The folders between a recording and the top of its study.
_INNER_FOLDERS = re.compile(r"(sub|ses)-.*|i?eeg|meg|nirs|emg")


def sidecars(recordings: Sequence[Path], name: str) -> list[Path | None]:
    """For each recording, the nearest table of this name whose entities are all among its own.

    One in a folder above may thus serve many recordings.
    """

    @cache
    def tables_in(folder: Path) -> dict[frozenset[str], Path]:
        tables = sorted([*folder.glob(f"*_{name}"), *folder.glob(name)])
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


def with_channel_tables(sources: Sequence[Any], files: Sequence[Path]) -> Sequence[Any]:
    """MNE's objects from these files, with the types and bad channels of their ``channels.tsv``."""
    for source, path in zip(sources, sidecars(files, "channels.tsv"), strict=True):
        if path is not None:
            with naming(path):
                _mark_channels(source, _opened(path, _CHANNELS))
    return sources


def _mark_channels(source: Any, table: Table) -> None:
    """The type EEG changes nothing, since many converters give it to every channel."""
    names, types, states = (_words(table, column) for column in _CHANNELS)
    rows = {name.rstrip("."): row for row, name in enumerate(names)}
    found = {name: rows.get(plain_name(name).rstrip(".")) for name in source.ch_names}
    if not (listed := {name: row for name, row in found.items() if row is not None}):
        raise InputError(f"its column name lists none of the channels {listing(source.ch_names)}.")
    bad = [name for name, row in listed.items() if states[row] == "bad"]
    source.info["bads"] = list(dict.fromkeys([*source.info["bads"], *bad]))
    own_types = dict(zip(source.ch_names, source.get_channel_types(), strict=True))
    other_types = {
        name: types[row] if types[row] in _IMPLANTS else "misc"
        for name, row in listed.items()
        if own_types[name] == "eeg" and types[row] not in ("eeg", "")
    }
    source.set_channel_types(other_types, on_unit_change="ignore", verbose="error")


def _words(table: Table, column: str) -> list[str]:
    """A column in lower case. One that the table lacks is empty."""
    cells = table.text(column).fillna("") if column in table.names else [""] * len(table.cells)
    return [plain_name(cell) for cell in cells]


def _opened(path: Path, words: Sequence[str]) -> Table:
    """The table with its columns spelt as in BIDS. Those in ``words`` hold no numbers."""
    table = open_table(path, Expected(words, has_header=True))
    table.cells = table.cells.rename(columns=lambda name: plain_name(name).replace(" ", "_"))
    refuse_repeated(table.names)
    return table


def with_events(markers: Markers, path: Path, sfreq: float | None) -> Markers:
    """The events of this table, in place of the recording's own markers of the same names."""
    if len(read_text(path).strip().splitlines()) < 2:  # as it is for a recording at rest
        return markers
    with naming(path):
        if sfreq is None:
            raise InputError("its onsets are in seconds, but the recording has no sampling rate.")
        table = _opened(path, _NAMES)
        if "onset" not in table.names:
            raise InputError(f"it needs the column onset, but has: {listing(table.names)}.")
        if set(_NAMES).isdisjoint(table.names):  # BIDS does not ask for names
            warnings.warn(f"{path} gives no markers: it lacks trial_type and value.", stacklevel=1)
            return markers
        names, aliases = _names(table)
        starts = sfreq * _seconds(table, "onset")
        ends = starts + sfreq * np.nan_to_num(_seconds(table, "duration"))
    is_known = np.isfinite(starts) & (names != "")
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
