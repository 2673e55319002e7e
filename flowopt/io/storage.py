"""pySPACE's storage: a summary is a folder of data sets, each a folder with a metadata.yaml."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import record_input
from .._utils.text import read_text
from ..data import Batch, Dataset, Fold, concatenate
from ..errors import InputError, listing
from ..spec.document import load_yaml
from .archives import read_archive
from .columns import to_features
from .delimited import parse_delimited
from .folder import EARLIER
from .new_tables import expected_by, read_by_schema
from .paths import recordings_in
from .recordings import read_recordings
from .roles import Columns, given_roles
from .table import Expected, Table
from .tables import naming, parse_arff

METADATA = "metadata.yaml"
#: The key of the pattern of the archives, which only a data set that flowopt wrote has.
ARCHIVES = "archive_pattern"
#: The type of what ``Nil_Sink`` leaves.
NOTHING = "dummy"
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


def part_name(pattern: str, run: int, split: int, side: str) -> str:
    """The file that holds the ``train`` or ``test`` side of a split."""
    name = pattern.replace("_run", f"_run{run}").replace("_sp", f"_sp{split}")
    return name.replace("_tt", f"_{side}")


def read_storage(folder: Path, columns: Columns) -> list[Dataset]:
    """The data set in a folder, or all those of a summary."""
    if not any(folder.glob(f"*/{METADATA}")):
        return [_read_dataset(folder, columns)]
    inner = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
    inner = [path for path in inner if path.name != EARLIER or (path / METADATA).is_file()]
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
        record_input(folder / METADATA)
        if metadata.get("type") == NOTHING:
            raise InputError(
                "it holds no samples, since its chain ended in Nil_Sink. End that chain in "
                "Time_Series_Sink or Feature_Vector_Sink, and run it again."
            )
        if ARCHIVES in metadata:
            return _read_written(folder, metadata, columns)
        reader = _Reader(folder, metadata, columns)
        data, folds = reader.read()
        return Dataset(name, data, folds, reader.notes)


def _read_written(folder: Path, metadata: Mapping[str, Any], columns: Columns) -> Dataset:
    """A data set that one of flowopt's sinks wrote."""
    if named := [name for name, _ in columns.given]:
        raise InputError(
            f"a sink wrote it with its labels and groups. Choose the column {listing(named)} in "
            "the operation that reads the table."
        )
    if not isinstance(setting := metadata.get("parameter_setting", {}), Mapping):
        raise InputError(f"parameter_setting in {METADATA} must give a value for each name.")

    def read_file(name: str) -> Batch:
        with naming(folder / name):
            return read_archive(folder / name)

    notes: list[str] = []
    parts, folds = _read_parts(str(metadata[ARCHIVES]), metadata, read_file, notes)
    parts = _named_alike(parts, notes)
    data = parts[0] if len(parts) == 1 else _joined(parts)
    name = str(metadata.get("input_dataset_name") or folder.resolve().name)
    return Dataset(name, data, folds, notes, setting=setting)


def _joined(parts: list[Batch]) -> Batch:
    """This empties the list, so that each part is freed as soon as it is copied."""
    return concatenate(parts.pop(0) for _ in range(len(parts)))


def _named_alike(parts: list[Any], notes: list[str]) -> list[Batch]:
    """A selection keeps other features or channels in each split, so no name fits them all."""
    if len({(type(part), part.shape[1:], getattr(part, "sfreq", None)) for part in parts}) > 1:
        raise InputError("its files differ in the size or the sampling rate of their samples.")
    key = "channel_names" if hasattr(parts[0], "channel_names") else "feature_names"
    if all(getattr(part, key) == getattr(parts[0], key) for part in parts):
        return parts
    notes.append(f"The splits have different {key.replace('_', ' ')}, so none are used.")
    return [
        part.replace(X=part.X.to_numpy() if hasattr(part.X, "iloc") else part.X, **{key: None})
        for part in parts
    ]


def _count(value: Any, key: str) -> int:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{key} in {METADATA} must be 1 or more, not {value!r}.")
    return value


def _read_parts(
    pattern: str, metadata: Mapping[str, Any], read_file: Callable[[str], Batch], notes: list[str]
) -> tuple[list[Batch], dict[int, list[Fold]] | None]:
    """The files of a pattern. If they are split, also the folds, as rows of all files in turn."""
    runs, given = _count(metadata.get("runs", 1), "runs"), metadata.get("splits", 1)

    def splits(run: int) -> range:
        is_by_run = isinstance(given, list) and len(given) == runs
        return range(_count(given[run] if is_by_run else given, "splits"))

    if not metadata.get("train_test"):
        # pySPACE calls data that is not split test data. Its runs hold the same samples.
        if runs > 1:
            notes.append(f"Of {runs} stored runs, which are not split, run 0 is read.")
        return [read_file(part_name(pattern, 0, split, "test")) for split in splits(0)], None
    parts, size = [], 0
    folds: dict[int, list[Fold]] = {}
    for run in range(runs):
        for split in splits(run):
            train, test = (read_file(part_name(pattern, run, split, s)) for s in ("train", "test"))
            parts += [train, test]
            rows = np.arange(size, size := size + len(train) + len(test))
            folds.setdefault(run, []).append(Fold(rows[: len(train)], rows[len(train) :], run))
    return parts, folds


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

    def read(self) -> tuple[Batch, dict[int, list[Fold]] | None]:
        pattern = self.metadata.get("data_pattern")
        if pattern is None:
            if "file_name" not in self.metadata:
                raise InputError(f"{METADATA} has no file_name. It has: {listing(self.metadata)}.")
            return self.read_file(str(self.metadata["file_name"])), None
        parts, folds = _read_parts(str(pattern), self.metadata, self.read_file, self.notes)
        return _joined(parts), folds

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
