"""The NumPy archives that sinks write: a batch with all that is known about its samples.

Unlike with a user's archive, nothing is inferred from names when one is read, so that the next
operation splits the samples exactly as the one that wrote them would have.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import record_input
from ..data import Batch, FeatureVector, TimeSeries
from ..data.batch import ANNOTATIONS
from ..errors import InputError, describe

_FORMAT_KEY, _FORMAT = "flowopt_format", 1
_EXTRA = "extra_"
_SPARSE_PARTS = ("data", "indices", "indptr")
_SIGNAL_ATTRIBUTES = ("sfreq", "channel_names", "first_sample_ms")


def write_archive(data: Any, path: Path) -> None:
    """Write windows or features to a new file."""
    attributes = [*_SIGNAL_ATTRIBUTES] if isinstance(data, TimeSeries) else ["feature_names"]
    if getattr(data, "spare", None) is not None:
        attributes += ["spare", "spare_names"]
    values = {name: getattr(data, name) for name in (*ANNOTATIONS, *attributes)}
    values |= {f"{_EXTRA}{name}": column for name, column in data.extras.items()}
    values |= {_FORMAT_KEY: _FORMAT, "has_chosen_groups": data.has_chosen_groups}
    arrays = {name: _plain(value) for name, value in values.items() if value is not None}
    with path.open("xb") as file:
        np.savez(file, **arrays, **_sample_arrays(data.X))


def _plain(values: Any) -> Any:
    """NumPy would pickle text that is held as objects."""
    array = np.asarray(values)
    return array.astype(str) if array.dtype == object else array


def _sample_arrays(X: Any) -> dict[str, Any]:
    if hasattr(X, "tocsr"):
        rows = X.tocsr()
        return {"X_shape": rows.shape} | {f"X_{key}": getattr(rows, key) for key in _SPARSE_PARTS}
    if hasattr(X, "iloc"):
        columns = (column.to_numpy() for _, column in X.items())
        return {"X_shape": X.shape} | {f"X_{i}": _column(each) for i, each in enumerate(columns)}
    X = np.asarray(X)
    return {"X": X.astype(float) if X.dtype == object else X}


def _column(values: np.ndarray) -> np.ndarray:
    """Text is stored as JSON, which keeps its gaps and does not pad all cells to the longest."""
    if values.dtype != object:
        return values
    return np.array(json.dumps(values.tolist(), default=str).encode())


def is_written_archive(path: Path) -> bool:
    """Whether a sink wrote this ``.npz`` file."""
    with opened(path) as archive:
        return _FORMAT_KEY in archive


def read_archive(path: Path) -> Batch:
    """The batch that :func:`write_archive` was given."""
    record_input(path)
    with opened(path) as archive:
        try:
            if (found := archive[_FORMAT_KEY].item()) != _FORMAT:
                raise InputError(f"its format is {found}, but this flowopt reads format {_FORMAT}.")
            return _as_batch(dict(archive))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"it is not as a sink wrote it ({describe(error)}).") from None


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Any ``.npz`` file, whose arrays are read without pickle."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            yield archive
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read it as a NumPy archive: {error}.") from None


def _as_batch(arrays: Mapping[str, Any]) -> Batch:
    def plain(*names: str) -> dict[str, Any]:
        return {name: arrays[name].tolist() for name in names if name in arrays}

    annotations = {name: arrays[name] for name in ANNOTATIONS if name in arrays}
    if "first_sample_ms" in arrays:
        data: Batch = TimeSeries(arrays["X"], **plain(*_SIGNAL_ATTRIBUTES), **annotations)
        data = data.replace(spare=arrays.get("spare"), **plain("spare_names"))
    else:
        data = FeatureVector(_features(arrays), **plain("feature_names"), **annotations)
    extras = {key.removeprefix(_EXTRA): v for key, v in arrays.items() if key.startswith(_EXTRA)}
    return data.replace(extras=extras, **plain("has_chosen_groups"))


def _features(arrays: Mapping[str, np.ndarray]) -> Any:
    if "X_shape" not in arrays:
        return arrays["X"]
    shape = tuple(arrays["X_shape"])
    if "X_indptr" in arrays:
        from scipy.sparse import csr_matrix

        rows = csr_matrix(tuple(arrays[f"X_{key}"] for key in _SPARSE_PARTS), shape)
        rows.check_format()
        return rows
    import pandas as pd

    stored = (arrays[f"X_{index}"] for index in range(shape[1]))
    columns = [each if each.ndim else np.array(json.loads(each.item()), object) for each in stored]
    frame = pd.DataFrame(dict(enumerate(columns)))
    names = arrays.get("feature_names")
    return frame if names is None else frame.set_axis(names.tolist(), axis=1)
