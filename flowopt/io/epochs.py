"""Reading windows that are already cut: NumPy archives and MNE's epochs files."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Batch, FeatureVector, TimeSeries
from ..data.from_mne import from_mne, with_times
from ..errors import InputError, listing
from .eeglab import holds_epochs, read_eeglab_epochs
from .readers import read_with_mne
from .recordings import file_names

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
#: Without ``groups``, such an array keeps each person on one side of a split.
_PERSONS = re.compile(r"(subject|participant|patient|person)s?(_?ids?)?", re.IGNORECASE)


def is_epochs_file(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS) or holds_epochs(path)


def read_epochs(paths: str | Path | Sequence[str | Path]) -> Batch:
    """The windows of an ``.npz``, or of epochs files of MNE or EEGLAB, each of which is a group.

    A 2-D ``X`` in an archive is a table of features.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    if len(files) == 1 and files[0].suffix.lower() == ".npz":
        return _read_archive(files[0])
    return from_mne([_read_mne_epochs(file) for file in files], file_names(files))


def _read_mne_epochs(path: Path) -> Any:
    if path.suffix.lower() == ".set":
        return read_eeglab_epochs(path)
    return read_with_mne(path, "read_epochs", preload=True)


def _read_archive(path: Path) -> Batch:
    try:
        return _as_batch(_load(path), path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            _check_spelling(archive.files)
            arrays = {key: _array(archive, key) for key in _KEYS if key in archive}
            for key in filter(_PERSONS.fullmatch, archive.files):
                if "groups" not in arrays and (persons := _array(archive, key)).size > 1:
                    arrays["groups"] = persons
            return arrays
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read it as a NumPy archive: {error}.") from None


def _check_spelling(keys: list[str]) -> None:
    """Other arrays are ignored, but a misspelt ``groups`` must not be."""
    absent = {key.casefold(): key for key in _KEYS if key not in keys}
    for key in keys:
        if key not in _KEYS and (close := get_close_matches(key.casefold(), absent, 1, 0.85)):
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


def _as_batch(arrays: Mapping[str, np.ndarray], name: str) -> Batch:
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
    if "start_ms" in annotations or ("onset_sample" in arrays and X.ndim == 3):
        annotations.setdefault("recordings", arrays.get("groups", np.full(len(X), name)))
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
