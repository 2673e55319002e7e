"""Reading continuous recordings: through MNE, or from a table with a marker column."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..data import Recordings, edf
from ..data.from_mne import from_mne, trigger_channels
from ..data.mne_markers import SPLICE, trigger_levels
from ..data.recordings import join_recordings
from ..data.study import with_named_levels
from ..data.triggers import trigger_events
from ..errors import InputError
from .bids import sidecars, with_channel_tables, with_events
from .cnt import read_cnt
from .eeglab import holds_epochs
from .openbci import is_openbci, read_openbci
from .paths import MNE_SUFFIXES, as_files, file_names, whole_paths
from .readers import read_with_mne
from .signal_table import read_signal_table
from .xdf import read_xdf


def read_recordings(paths: str | Path | Sequence[str | Path]) -> Recordings:
    """Recordings with the channels and the rate of the first.

    ``paths`` are files, patterns or folders. Names such as ``sub-01/ses-02`` give the subjects and
    sessions, a BIDS ``events.tsv`` gives markers, and a ``channels.tsv`` types and bad channels.

    EDF, BDF, GDF, BrainVision (``.vhdr``), EEGLAB, FIF, XDF and CNT files give microvolts.
    Any other file is an export of the OpenBCI GUI, or a table with a column per channel and a
    marker column.
    """
    files = as_files(paths)
    names, paths = file_names(files), whole_paths(files)
    if all(map(_is_for_mne, files)):  # together, so that a bad channel is left out of all
        data = cast(Recordings, from_mne(_read_raws(files), names, paths))
    else:
        data = join_recordings([_read_one(file) for file in files], names)
        data = with_named_levels(data, np.array(names), paths)
    markers = [
        with_events(own, table, data.sfreq) if table else own
        for table, own in zip(sidecars(files, "events.tsv"), data.markers, strict=True)
    ]
    return data.with_markers(markers)


def _is_for_mne(path: Path) -> bool:
    return path.name.lower().endswith(MNE_SUFFIXES)


def _read_one(path: Path) -> Recordings:
    if _is_for_mne(path):
        return cast(Recordings, from_mne(_read_raws([path])))
    return read_openbci(path) if is_openbci(path) else read_signal_table(path)


def _read_raws(files: Sequence[Path]) -> Sequence[Any]:
    return with_channel_tables(list(map(_read_raw, files)), files)


def _read_raw(path: Path) -> Any:
    if path.suffix.lower() == ".xdf":
        return read_xdf(path)
    if path.suffix.lower() == ".cnt":
        return read_cnt(path)
    try:
        raw = read_with_mne(path, "io.read_raw", preload=True)
    except InputError:
        if holds_epochs(path):
            raise InputError(f"{path} holds epochs. Read it with read_epochs.") from None
        raise
    if not raw.ch_names:
        raise InputError(f"{path} holds only annotations, and no signal.")
    if pauses := edf.find_pauses(path, raw.info["sfreq"]):
        raw.set_annotations(_annotations_around(pauses, path), verbose="error")
    if path.suffix.lower() in edf.SUFFIXES:
        for channel in trigger_channels(raw):
            _restore_trigger(raw, channel, path)
    return raw


def _annotations_around(pauses: edf.Pauses, path: Path) -> Any:
    """The file's annotations at their places in the data, and a splice for each pause."""
    import mne

    given = np.array(edf.annotations(path), dtype=object).reshape(-1, 3)
    (onsets, durations), names = given[:, :2].astype(float).T, given[:, 2].astype(str)
    starts, ends = pauses.data_times(onsets), pauses.data_times(onsets + durations)
    # A bad span that begins in a pause may reach into the data, but an event there has none.
    kept = pauses.were_recorded(onsets) | np.strings.startswith(np.strings.lower(names), "bad")
    moved = mne.Annotations(starts[kept], (ends - starts)[kept], names[kept].tolist())
    return moved + mne.Annotations(pauses.in_data[1:], 0, SPLICE)


def _restore_trigger(raw: Any, channel: str, path: Path) -> None:
    """Read a trigger channel again by itself, if MNE may have changed its codes.

    MNE cuts a code of 0.9999 down to 0. And where it does not know a channel for a trigger, it
    resamples it to the rate of the others, which turns the codes into waves.
    """
    is_typed = raw.get_channel_types([channel]) == ["stim"]
    if path.suffix.lower() == ".bdf" if is_typed else trigger_levels(raw, channel) is not None:
        return
    options = {"include": [channel], "stim_channel": None, "exclude_after_unique": True}
    alone = read_with_mne(path, "io.read_raw", preload=True, **options)
    if (levels := trigger_levels(alone, channel)) is None:
        return
    if is_typed:
        raw[channel] = levels[np.arange(raw.n_times) * len(levels) // raw.n_times]
    else:
        positions, codes, _ = trigger_events(levels)
        raw.annotations.append(positions / alone.info["sfreq"], 0, codes.astype(str))
