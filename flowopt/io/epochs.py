"""Reading windows that are already cut: NumPy archives and MNE's epochs files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Batch, FeatureVector, TimeSeries, concatenate
from ..data.from_mne import from_mne, with_times
from ..data.levels import GROUP, LEVELS, Grouping
from ..data.recordings import matched_to_first
from ..data.study import level_of, with_columns, with_named_levels
from ..errors import InputError, listing
from .archives import is_written_archive, opened, read_archive
from .bids import with_channel_tables
from .eeglab import holds_epochs, read_eeglab_epochs
from .paths import as_files, file_names, whole_paths
from .readers import read_with_mne

_ENDINGS = (".npz", "epo.fif", "epo.fif.gz")
#: The per-sample arrays of an archive, and their names in a batch.
_PER_SAMPLE = {
    "y": "y",
    "groups": "groups",
    "weights": "weights",
    "recordings": "recordings",
    "wdef_name": "window_names",
    "window_start_ms": "start_ms",
    "window_end_ms": "end_ms",
}
_KEYS = (
    *("X", "signal", "start_sample", *_PER_SAMPLE, "onset_sample"),
    *("sfreq", "start_time", "channel_names", "feature_names"),
)


def is_epochs_file(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS) or holds_epochs(path)


def read_epochs(paths: str | Path | Sequence[str | Path]) -> Batch:
    """The windows of ``.npz`` archives, or of epochs files of MNE or EEGLAB.

    ``paths`` are files, patterns or folders. Names such as ``sub-01/ses-02`` give the subjects and
    sessions that the files do not hold. A 2-D ``X`` in an archive is a table of features.
    """
    files = as_files(paths)
    names, are_archives = file_names(files), {file.suffix.lower() == ".npz" for file in files}
    if are_archives == {False}:
        epochs = with_channel_tables(list(map(_read_mne_epochs, files)), files)
        return from_mne(epochs, names, whole_paths(files))
    if are_archives != {True}:
        raise InputError(f"NumPy archives cannot be joined with other files: {listing(names)}.")
    parts = [_read_archive(file) for file in files]
    return parts[0] if len(parts) == 1 else _joined(parts, names)


def _joined(parts: Sequence[Any], names: Sequence[str]) -> Batch:
    """Several archives as one batch. Each is a recording, or holds recordings of its own."""
    first, marked = parts[0], []
    for part, name in zip(parts, names, strict=True):
        if type(part) is not type(first) or _contents(part) != _contents(first):
            raise InputError(
                f"{name} does not match {names[0]}. It has {listing(_contents(part))}, and not "
                f"{listing(_contents(first))}."
            )
        own = np.full(len(part), name)
        if part.recordings is not None and len(set(part.recordings)) > 1:
            own = np.strings.add(f"{name}/", part.recordings.astype(str))
        marked.append(part.annotate(recordings=own))
    if isinstance(first, TimeSeries):
        return concatenate(matched_to_first(marked, names, first.layout()))
    return concatenate([part.conform(first.layout()) for part in marked])


def _contents(data: Batch) -> list[str]:
    """What an archive knows about its samples. Joining must not lose any of it."""
    known = [name for name in data.per_sample if getattr(data, name) is not None]
    return [f"{len(data.shape)}-D X", *(name for name in known if name not in ("X", "recordings"))]


def _read_mne_epochs(path: Path) -> Any:
    if path.suffix.lower() == ".set":
        return read_eeglab_epochs(path)
    return read_with_mne(path, "read_epochs", preload=True)


def _read_archive(path: Path) -> Batch:
    try:
        if is_written_archive(path):
            return read_archive(path)
        arrays = _load(path)
        return _with_levels(_as_batch(arrays), arrays, path).replace(has_chosen_groups=False)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _load(path: Path) -> dict[str, np.ndarray]:
    with opened(path) as archive:
        _check_spelling(archive.files)
        arrays = {key: _array(archive, key) for key in _KEYS if key in archive}
        for key in (key for key in archive.files if key not in _KEYS):
            if _level(key):
                arrays[key] = _array(archive, key)
            else:  # it matters only if a splitter goes by it
                with suppress(InputError):
                    arrays[key] = _array(archive, key)
        return arrays


def _level(key: str) -> str | None:
    """Arrays are often named in the plural."""
    return level_of(key) or level_of(key.removesuffix("s"))


def _with_levels(data: Batch, arrays: Mapping[str, np.ndarray], path: Path) -> Batch:
    """Subjects and sessions come from arrays, else from the names of the groups or of the file."""
    columns = {}
    for key in (key for key in arrays if key not in _KEYS):
        values, level = arrays[key], _level(key)
        if level and values.size == 1:
            values = np.repeat(values, len(data))
        # Subjects that do not fit the samples are an error, since ignoring them would leak.
        if level and level not in columns and (level == "subject" or values.shape == (len(data),)):
            columns[level] = values
        if key not in LEVELS and values.shape == (len(data),):
            columns[key] = values
    runs = columns.pop("recording", None)
    data = with_columns(data, columns)
    # Each subject and session has clocks of its own, also where all call their first run1.
    clocks = [each for each in (data.subjects, data.sessions) if each is not None]
    if data.recordings is not None or runs is not None or data.start_ms is not None:
        inner = (data.groups, runs) if data.recordings is None else (data.recordings,)
        clocks += [each for each in inner if each is not None]
        data = data.annotate(recordings=_joined_names(clocks or [np.full(len(data), path.stem)]))
    if data.groups is None:
        data = data.annotate(groups=data.subjects)
    for names in (data.groups, data.recordings):
        if names is not None and names.dtype.kind == "U":
            data = with_named_levels(data, names)
    return with_named_levels(data, np.repeat(whole_paths([path]), len(data)))


def _joined_names(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The last part's names, with those of the others before them if they need that to differ."""
    *outer, last = (Grouping.of(part, GROUP) for part in parts)
    if all(map(last.lies_within, outer)):
        return parts[-1]
    return np.array(["/".join(map(str, each)) for each in zip(*parts, strict=True)])


def _check_spelling(keys: list[str]) -> None:
    """Other arrays are ignored, but a misspelt ``groups`` must not be."""
    absent = {key.casefold(): key for key in _KEYS if key not in keys}
    for key in keys:
        if (
            key not in _KEYS
            and not _level(key)
            and (close := get_close_matches(key.casefold(), absent, 1, 0.85))
        ):
            raise InputError(f"the array {key!r} should be called {absent[close[0]]!r}.")
    if "X" not in keys and "signal" not in keys:
        raise InputError(f"there is no array X. It holds: {listing(keys)}.")


def _array(archive: Any, key: str) -> np.ndarray:
    try:
        values = archive[key]
    except ValueError as error:
        hint = f"Save text as np.array({key}, dtype=str)." if "pickle" in str(error) else ""
        raise InputError(f"cannot read the array {key}. {hint or error}") from None
    return np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values


def _as_batch(arrays: Mapping[str, np.ndarray]) -> Batch:
    annotations: dict[str, Any] = {
        ours: arrays[key] for key, ours in _PER_SAMPLE.items() if key in arrays
    }
    X = arrays["X"] if "X" in arrays else _sliding_windows(arrays)
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size:
        raise InputError(
            "X must hold numbers, as windows x channels x samples or as samples x features, "
            f"not {X.dtype} of shape {X.shape}."
        )
    if ("start_ms" in annotations) != ("end_ms" in annotations):
        raise InputError("window_start_ms and window_end_ms go together, but one is absent.")
    if X.ndim == 2:
        return FeatureVector(X, feature_names=_names(arrays, "feature_names"), **annotations)
    windows = TimeSeries(
        X,
        sfreq=_number(arrays, "sfreq"),
        channel_names=_names(arrays, "channel_names"),
        first_sample_ms=_number(arrays, "start_time") or 0,
        **annotations,
    )
    if "onset_sample" not in arrays or "start_ms" in annotations:
        return windows
    onsets = arrays["onset_sample"]
    if windows.sfreq is None or onsets.shape != (len(X),) or onsets.dtype.kind not in "iuf":
        raise InputError(f"onset_sample needs sfreq, and a number for each of {len(X)} windows.")
    return with_times(windows, 1000.0 * onsets / windows.sfreq)


def _sliding_windows(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Windows that overlap much are stored as one signal, and where each of them starts."""
    needed = ("start_sample", "sfreq", "window_start_ms", "window_end_ms")
    if missing := [key for key in needed if key not in arrays or not arrays[key].size]:
        raise InputError(f"without X, signal needs the arrays {listing(missing)}.")
    signal, starts = arrays["signal"], arrays["start_sample"].astype(int)
    duration_ms = arrays["window_end_ms"].flat[0] - arrays["window_start_ms"].flat[0]
    length = round(duration_ms * _number(arrays, "sfreq") / 1000)
    if signal.ndim != 2 or starts.min() < 0 or starts.max() + length > signal.shape[1]:
        raise InputError(f"the windows do not fit into signal, of shape {signal.shape}.")
    return np.ascontiguousarray(signal[:, starts[:, None] + np.arange(length)].transpose(1, 0, 2))


def _number(arrays: Mapping[str, np.ndarray], key: str) -> float | None:
    if key in arrays and (arrays[key].size != 1 or arrays[key].dtype.kind not in "iuf"):
        raise InputError(f"{key} must be one number, not {arrays[key]!r}.")
    return float(arrays[key].item()) if key in arrays else None


def _names(arrays: Mapping[str, np.ndarray], key: str) -> list[str] | None:
    return [str(name) for name in arrays[key].flat] if key in arrays else None
