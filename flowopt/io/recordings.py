"""Reading continuous recordings: through MNE, or from a table with a marker column."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from ..data import Recordings
from ..data.from_mne import from_mne
from ..data.recordings import join_recordings
from ..errors import InputError, describe
from .signal_table import read_signal_table

MNE_SUFFIXES = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz")
#: What MNE only warns of, though markers or samples are lost.
_DAMAGE = re.compile(
    r"MarkerFile .* no annotations|Omitted \d+ annotation|Number of records from the header"
    r"|Invalid tag with only|samples set to zero"
)


def read_recordings(paths: str | Path | Sequence[str | Path]) -> Recordings:
    """Recordings with the channels and the rate of the first. Each file is a group.

    EDF, BDF, GDF, BrainVision (``.vhdr``), EEGLAB and FIF files are read by MNE, in microvolts.
    Any other file is a table with a column per channel and a marker column.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    places = [file.resolve() for file in files]
    if not files or len(set(places)) < len(files):
        raise InputError("Give at least one recording, and each of them once.")
    folder = os.path.commonpath([place.parent for place in places])
    names = [place.relative_to(folder).as_posix() for place in places]
    if all(map(_is_for_mne, files)):  # together, so that a bad channel is left out of all
        return cast(Recordings, from_mne([_read_raw(file) for file in files], names))
    return join_recordings([_read_one(file) for file in files], names)


def _is_for_mne(path: Path) -> bool:
    return path.name.lower().endswith(MNE_SUFFIXES)


def _read_one(path: Path) -> Recordings:
    if _is_for_mne(path):
        return cast(Recordings, from_mne([_read_raw(path)]))
    return read_signal_table(path)


def _read_raw(path: Path) -> Any:
    return read_with_mne("read_raw", path)


def read_with_mne(reader: str, path: Path) -> Any:
    """What MNE's ``read_raw`` or ``read_epochs`` gives. A damaged file is an error."""
    try:
        import mne
    except ImportError:
        raise InputError(
            f'Reading {path.name} needs MNE. In the flowopt checkout, run: pip install ".[eeg]"'
        ) from None
    read = mne.io.read_raw if reader == "read_raw" else mne.read_epochs
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            content = read(path, preload=True, verbose="warning")
        except Exception as error:  # MNE's parsers fail in many ways, assertions among them
            raise InputError(f"{path}: MNE cannot read it. {describe(error)}") from error
    for warning in caught:
        if _DAMAGE.search(str(warning.message)) and not _is_unfinished_edf(path):
            raise InputError(f"{path} is incomplete. MNE says: {warning.message}")
    return content


def _is_unfinished_edf(path: Path) -> bool:
    """Until a recording is stopped, its header gives the length as -1. Nothing is lost then."""
    with path.open("rb") as file:
        return path.suffix.lower() in (".edf", ".bdf") and file.read(244)[236:].strip() == b"-1"
