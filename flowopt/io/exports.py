"""Copies of a written data set in the formats that other programs read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..data import TimeSeries
from .writing import write_csv


def _feature_table(data: Any) -> Any:
    import pandas as pd

    X = data.X.toarray() if hasattr(data.X, "toarray") else data.X
    names = data.feature_names or [f"feature_{index}" for index in range(X.shape[1])]
    return pd.DataFrame(X).set_axis(names, axis=1).reset_index(drop=True)


def _channel_names(data: TimeSeries) -> list[str]:
    return list(data.channel_names or map(str, range(data.shape[1])))


def _write_table(data: Any, path: Path) -> None:
    import pandas as pd

    if isinstance(data, TimeSeries):
        _, n_channels, n_samples = data.shape
        samples = data.X.transpose(0, 2, 1).reshape(-1, n_channels)
        table = pd.DataFrame(samples, columns=_channel_names(data))
        name, labels = "marker", np.full(len(table), "", object)
        labels[::n_samples] = data.y
    else:  # pySPACE gives the column of labels no name
        table, name, labels = _feature_table(data), "", data.y
    write_csv(pd.concat([table, pd.Series(labels, name=name)], axis=1), path)


def _write_arff(data: Any, path: Path) -> None:
    import pandas as pd

    table = _feature_table(data)
    # Only the columns that hold no numbers have to be looked at, for the error that names them.
    data.replace(X=table.select_dtypes(exclude=["number", "bool"])).numeric()
    is_amount = data.y.dtype.kind == "f"
    labels = pd.Series(data.y) if is_amount else pd.Series(data.y, dtype=object).map(_quoted)
    lines = [
        f"@relation {_quoted(path.parents[1].name)}",
        *(f"@attribute {_quoted(name)} real" for name in table.columns),
        "@attribute class " + ("real" if is_amount else "{" + ",".join(sorted(set(labels))) + "}"),
        "@data",
    ]
    rows = table.astype(float).to_csv(header=False, index=False, na_rep="?").splitlines()
    lines += [f"{row},{label}" for row, label in zip(rows, labels, strict=True)]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _quoted(value: Any) -> str:
    """A name or a label as ARFF spells it."""
    text = str(value)
    if text.replace("_", "").isalnum():
        return text
    return "'" + text.translate({92: "\\\\", 39: "\\'", 10: "\\n", 13: "\\r"}) + "'"


def _write_mat(data: Any, path: Path) -> None:
    from scipy.io import savemat

    content = {
        "data": data.X.transpose(2, 1, 0),
        "labels": data.y.astype(object) if data.y.dtype.kind == "U" else data.y,
        "channel_names": np.array(_channel_names(data), object),
        "sampling_frequency": data.sfreq or np.nan,
    }
    savemat(path, content)


#: The writer of each ``storage_format``, which is also the ending of its files.
EXPORTS: dict[str, Callable[[Any, Path], None]] = {
    "csv": _write_table,
    "arff": _write_arff,
    "mat": _write_mat,
}
