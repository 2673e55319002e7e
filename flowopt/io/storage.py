"""pySPACE's storage: a summary is a folder of data sets, each a folder with a metadata.yaml."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.text import read_text
from ..data import Batch, Dataset, Fold, concatenate
from ..errors import InputError, listing
from ..spec.document import load_yaml
from .columns import to_features
from .delimited import parse_delimited
from .new_tables import expected_by, read_by_schema
from .paths import recordings_in
from .recordings import read_recordings
from .roles import Columns, given_roles
from .table import Expected, Table
from .tables import naming, parse_arff

METADATA = "metadata.yaml"
_FORMATS = ("csv", "csvUnnamed", "arff")
_NO_PICKLES = (
    "pickles are not opened, since one can run any code. Export the data set from pySPACE: run a "
    "chain that ends in Feature_Vector_Sink with storage_format: [csv, real], or save its windows "
    "with numpy.savez(file, X=windows, y=labels, sfreq=rate), as windows x channels x samples."
)


def is_storage(folder: Path) -> bool:
    return (folder / METADATA).is_file() or any(folder.glob(f"*/{METADATA}"))


def refuse_pickle(path: Path) -> None:
    if path.suffix.lower() in (".pickle", ".pkl"):
        raise InputError(f"{path}: {_NO_PICKLES}")


def read_storage(folder: Path, columns: Columns) -> list[Dataset]:
    """The data set in a folder, or all those of a summary."""
    if not any(folder.glob(f"*/{METADATA}")):
        return [_read_dataset(folder, columns)]
    inner = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
    first, *rest = [_read_dataset(path, columns) for path in inner if (path / METADATA).is_file()]
    if skipped := [path.name for path in inner if not (path / METADATA).is_file()]:
        note = f"Skipped for want of a {METADATA}: {listing(skipped)}."
        first = first._replace(notes=[*first.notes, note])
    return [first, *rest]


def _read_dataset(folder: Path, columns: Columns) -> Dataset:
    name, metadata = folder.resolve().name, load_yaml(folder / METADATA)
    with naming(folder):
        if not isinstance(metadata, Mapping):
            raise InputError(f"{METADATA} must hold keys such as type and file_name.")
        if str(metadata.get("type")).casefold() in ("stream", "raw"):
            named = metadata.get("file_name")
            files = [folder / str(named)] if named else recordings_in(folder)
            return Dataset(name, read_recordings(files))
        reader = _Reader(folder, metadata, columns)
        data, folds = reader.read()
        return Dataset(name, data, folds, reader.notes)


class _Reader:
    def __init__(self, folder: Path, metadata: Mapping[str, Any], columns: Columns) -> None:
        self.folder, self.metadata = folder, metadata
        if columns.has("time"):
            raise InputError("pySPACE's storage has no times. Give its table file as the input.")
        label = None if columns.has("label") else metadata.get("label_column", -1)
        stored = given_roles(label, None, self.entries("ignored_columns"), ())
        self.columns = columns._replace(given=[*stored, *columns.given], is_storage=True)
        self.notes: list[str] = []
        self.format = next(iter(self.entries("storage_format")), "pickle")
        if self.format == "pickle":
            raise InputError(_NO_PICKLES)
        if self.format not in _FORMATS or "time" in str(metadata.get("type")).casefold():
            raise InputError(
                f"of pySPACE's formats, feature vectors as {listing(_FORMATS)} are read, not "
                f"{metadata.get('type')} as {self.format}. Save windows as .npz."
            )

    def entries(self, key: str) -> list[str]:
        """A key's list. One value, or several between commas, is a list too."""
        value = self.metadata.get(key)
        items = value if isinstance(value, list) else [] if value is None else [value]
        return [part.strip() for item in items for part in str(item).split(",") if part.strip()]

    def count(self, key: str) -> int:
        value = self.metadata.get(key, 1)
        if not isinstance(value, int) or value < 1:
            raise InputError(f"{key} in {METADATA} must be 1 or more, not {value!r}.")
        return value

    def read(self) -> tuple[Batch, dict[int, list[Fold]] | None]:
        pattern = self.metadata.get("data_pattern")
        if pattern is None:
            if "file_name" not in self.metadata:
                raise InputError(f"{METADATA} has no file_name. It has: {listing(self.metadata)}.")
            return self.read_file(str(self.metadata["file_name"])), None

        def part(run: int, split: int, side: str) -> Batch:
            name = str(pattern).replace("_run", f"_run{run}").replace("_sp", f"_sp{split}")
            return self.read_file(name.replace("_tt", f"_{side}"))

        runs, splits = self.count("runs"), self.count("splits")
        if not self.metadata.get("train_test"):
            # pySPACE calls data that is not split test data. Its runs hold the same samples.
            if runs > 1:
                self.notes.append(f"Of {runs} stored runs, which are not split, run 0 is read.")
            return concatenate([part(0, split, "test") for split in range(splits)]), None
        parts, size = [], 0
        folds: dict[int, list[Fold]] = {}
        for run in range(runs):
            for split in range(splits):
                train, test = part(run, split, "train"), part(run, split, "test")
                parts += [train, test]
                rows = np.arange(size, size := size + len(train) + len(test))
                folds.setdefault(run, []).append(Fold(rows[: len(train)], rows[len(train) :], run))
        return concatenate(parts), folds

    def read_file(self, name: str) -> Batch:
        path = self.folder / name.replace("\\", "/")
        refuse_pickle(path)
        with naming(path):
            if (schema := self.columns.schema) is None:
                table = self.parse(path, self.columns.expected())
                data = to_features(table, self.columns)
            else:
                table = self.parse(path, expected_by(schema))
                data = read_by_schema(table, schema, self.columns)
        self.notes += [note for note in table.notes if note not in self.notes]
        self.columns = self.columns._replace(schema=data.schema)  # the other parts are read alike
        return data

    def parse(self, path: Path, expected: Expected) -> Table:
        text = read_text(path)
        if ignored := set(self.entries("ignored_rows")):
            lines = enumerate(text.split("\n"), 1)
            text = "\n".join("" if str(number) in ignored else line for number, line in lines)
        if self.format == "arff":
            return parse_arff(text, expected)
        delimiter = str(self.metadata.get("delimiter") or "").replace("\\t", "\t")
        if len(delimiter.encode()) > 1 or delimiter in ("\n", '"'):
            raise InputError(
                f"delimiter in {METADATA} must be one ASCII character, not {delimiter!r}."
            )
        expected = replace(expected, has_header=self.format == "csv")
        return parse_delimited(text, expected, delimiter or None)
