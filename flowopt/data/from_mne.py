"""MNE-Python's ``Epochs`` and ``Raw`` objects as batches, in microvolts."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._compat.mne import event_rate
from ..errors import InputError, listing
from .batch import Batch, concatenate
from .channels import Kind, kinds_by_name
from .metadata import with_metadata
from .mne_markers import markers_of
from .recordings import Recordings, join_recordings, matched_to_first
from .series import TimeSeries
from .study import with_named_levels

MICROVOLTS_PER_VOLT = 1e6


def is_mne(value: Any) -> bool:
    """Whether this is an MNE object with a signal. It does not import MNE."""
    return hasattr(type(value), "get_data") and hasattr(type(value), "ch_names")


def from_mne(
    objects: Sequence[Any], names: Sequence[str] | None = None, paths: Sequence[str] | None = None
) -> Batch:
    """``Epochs`` as a TimeSeries, ``Raw`` as Recordings.

    Each object is a recording. Subjects and sessions come from the metadata of the epochs, or else
    from ``paths``, which are by default those of the files that the objects were read from.
    """
    import mne

    names = names or [f"recording {index}" for index in range(len(objects))]
    paths = paths or list(map(_path_of, objects))
    batch: TimeSeries | Recordings
    if all(isinstance(each, mne.io.BaseRaw) for each in objects):
        batch = with_named_levels(_recordings(objects, names), np.array(names), paths)
    elif all(isinstance(each, mne.BaseEpochs) for each in objects):
        bads = _bad_channels(objects)
        parts = [_windows(epochs, bads, name) for epochs, name in zip(objects, names, strict=True)]
        windows = concatenate(matched_to_first(parts, names, parts[0].layout()))
        own_paths = np.repeat(paths, list(map(len, parts)))
        batch = with_metadata(with_named_levels(windows, windows.recordings, own_paths), objects)
    else:
        kinds = sorted({type(each).__name__ for each in objects})
        raise InputError(f"MNE data must be all Epochs or all Raw, not {' and '.join(kinds)}.")
    _mention_channels(batch, objects[0])
    if left_out := sorted(map(_plain, _bad_channels(objects))):
        warnings.warn(
            f"Left out the channels that {'any input marks' if objects[1:] else 'are marked'} as "
            f"bad: {listing(left_out, 12)}. That leaves {len(batch.channel_names or ())}.",
            stacklevel=2,
        )
    return batch.replace(has_chosen_groups=False)


def _path_of(source: Any) -> str:
    """The file that ``Raw`` or ``Epochs`` were read from; empty if there is none."""
    files = getattr(source, "filenames", None) or [getattr(source, "filename", None)]
    return str(files[0] or "")


def channel_kinds(source: Any) -> dict[str, Kind]:
    """The kind of each channel. MNE's type counts unless it is EEG, which is also its default."""
    import mne

    types = dict.fromkeys(("meg", "seeg", "ecog", "dbs", "csd", "fnirs"), True)
    brain = set(mne.pick_types(source.info, **types, ref_meg=False, exclude=[]))
    kinds = dict(zip(source.ch_names, kinds_by_name(source.ch_names), strict=True))
    for index, (name, type_) in enumerate(zip(kinds, source.get_channel_types(), strict=True)):
        if index in brain or type_ == "stim":
            kinds[name] = Kind.BRAIN if index in brain else Kind.TRIGGER
        elif type_ != "eeg" and kinds[name] is Kind.BRAIN:
            kinds[name] = Kind.BODY
    return kinds


def trigger_channels(source: Any) -> list[str]:
    return [name for name, kind in channel_kinds(source).items() if kind is Kind.TRIGGER]


def _bad_channels(objects: Sequence[Any]) -> set[str]:
    return {channel for each in objects for channel in each.info["bads"]}


def _plain(channel: str) -> str:
    """Some EDF writers pad their channel names with dots."""
    return channel.rstrip(".")


def _mention_channels(batch: TimeSeries | Recordings, source: Any) -> None:
    """That a channel which MNE knows as a trigger is no part of the signal goes without saying."""
    types = dict(zip(map(_plain, source.ch_names), source.get_channel_types(), strict=True))
    if any(types[name] != "stim" for name in batch.spare_names):
        warnings.warn(
            f"Kept the channels {listing(batch.channel_names or (), 12)}. Set aside as no brain "
            "channels, unless Channel_Selection or a trained model asks for them: "
            f"{listing(batch.spare_names)}.",
            stacklevel=2,
        )


def _signal(source: Any, bads: set[str]) -> TimeSeries:
    """The brain channels, with the others as spare ones. A recording comes as one window."""
    kinds = {name: kind for name, kind in channel_kinds(source).items() if name not in bads}
    # Without brain channels this is a study of muscles or of motion. A trigger holds the labels.
    for wanted in ({Kind.BRAIN}, {Kind.BODY, Kind.MOTION}, {Kind.DEVICE}):
        if kept := [name for name, kind in kinds.items() if kind in wanted]:
            break
    else:
        raise InputError("The data has no channel besides triggers and those marked as bad.")
    X = _microvolts(source, kept)
    signal = TimeSeries(X, sfreq=source.info["sfreq"], channel_names=list(map(_plain, kept)))
    if spare := [name for name, kind in kinds.items() if kind not in wanted]:
        return signal.replace(spare=_microvolts(source, spare), spare_names=[*map(_plain, spare)])
    return signal


def _microvolts(source: Any, channels: Sequence[str]) -> np.ndarray:
    picks = [source.ch_names.index(name) for name in channels]
    X = source.get_data(picks=picks, verbose="error") * MICROVOLTS_PER_VOLT
    return X if X.ndim == 3 else X[None]


def _windows(epochs: Any, bads: set[str], name: str) -> TimeSeries:
    windows = _signal(epochs, bads)  # first, since loading drops the rejected epochs' events
    _mention_dropped(epochs, name)
    onsets, codes = epochs.events[:, 0], epochs.events[:, 2]
    labels = {code: label for label, code in epochs.event_id.items()}
    origin = np.full(len(windows), name)
    windows = windows.replace(first_sample_ms=float(1000 * epochs.tmin)).annotate(
        y=[labels[code] for code in codes], groups=origin, recordings=origin
    )
    # EpochsArray numbers its events 0, 1, 2, ... unless it is given times: nothing overlaps.
    if len(windows) > 1 and np.quantile(np.diff(np.sort(onsets)), 0.25) <= 1:
        apart_ms = 2000 * windows.shape[2] / epochs.info["sfreq"]
        return with_times(windows, np.arange(len(windows)) * apart_ms)
    return with_times(windows, 1000 * onsets / event_rate(epochs))


def _mention_dropped(epochs: Any, name: str) -> None:
    """MNE drops the epochs on bad spans when they are first read, which may have been just now."""
    is_lost = [any(why.casefold().startswith("bad") for why in log) for log in epochs.drop_log]
    if lost := sum(is_lost):
        warnings.warn(
            f"{lost} of {lost + len(epochs)} epochs of {name} touch a bad span or a splice, and "
            "MNE has dropped them.",
            stacklevel=2,
        )


def with_times(windows: TimeSeries, event_ms: np.ndarray) -> TimeSeries:
    """The windows with their start and end, given when their events took place."""
    assert windows.sfreq
    start = event_ms + windows.first_sample_ms
    return windows.annotate(start_ms=start, end_ms=start + 1000 * windows.shape[2] / windows.sfreq)


def _recordings(raws: Sequence[Any], names: Sequence[str]) -> Recordings:
    """The recordings with their projectors applied, as ``mne.Epochs`` applies them."""
    bads = _bad_channels(raws)
    markers = [markers_of(raw, trigger_channels(raw)) for raw in raws]

    def joined(sources: Any) -> Recordings:
        wholes = (_signal(source, bads) for source in sources)
        return join_recordings(list(map(Recordings.of_window, wholes, markers)), names)

    if not any(map(_has_waiting_projectors, raws)):
        return joined(raws)
    return joined(map(_projected, raws)).replace(unprojected=joined(raws))


def _has_waiting_projectors(raw: Any) -> bool:
    return not all(projector["active"] for projector in raw.info["projs"])


def _projected(raw: Any) -> Any:
    if not _has_waiting_projectors(raw):
        return raw
    return raw.copy().load_data(verbose="error").apply_proj(verbose="error")
