"""From what ``--input`` names to data sets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._utils.files import record_input
from ..data import Dataset, FeatureVector
from ..data.metadata import require_groups
from ..data.schema import Schema
from ..data.study import with_named_levels
from ..errors import InputError, listing, suggestion
from .columns import to_features
from .epochs import is_epochs_file, read_epochs
from .new_tables import id_columns, open_new_table, read_by_schema, schema_of_names
from .paths import MNE_SUFFIXES, file_names, locate, recordings_in, whole_paths, without_companions
from .recordings import read_recordings
from .roles import Columns, given_roles
from .storage import METADATA, is_storage, read_storage, refuse_pickle
from .table import Table
from .tables import naming, open_table

_BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def load_input(
    source: str | Path | Sequence[str | Path],
    *,
    storage: Path | None = None,
    base: Path | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    columns: Mapping[str, str] | Sequence[tuple[str, str]] = (),
    split_columns: Sequence[str] = (),
    keep_dates: bool = False,
    input_type: str | None = None,
    needs_labels: bool = True,
    schema: Schema | None = None,
    feature_names: Sequence[str] | None = None,
    text_columns: Sequence[str] = (),
) -> list[Dataset]:
    """Read a table, an ``.npz``, recordings, a pySPACE folder or ``sklearn:NAME``.

    Parameters
    ----------
    source : str, Path or a list of them
        Paths or patterns. A relative one is looked for under ``storage``, ``base`` and the working
        directory. Several files are joined into one data set.
    storage, base : Path, optional
    label_column, group_column, ignore_columns
        Columns of a table, by name or by number from 1.
    columns : dict or list of pairs
        Roles by column: ``text``, ``number``, ``date``, ``id``, ``label``, ``group``, ``time`` or
        ``ignore``.
    split_columns : list of str
        The values of the splitters' ``by`` and ``within``. Such columns are no features.
    keep_dates : bool, default=False
        Give all columns of dates the role ``date``, for a chain with ``Date_Features``.
    input_type : str, optional
        With ``"Recordings"``, a table is a continuous signal.
    needs_labels : bool, default=True
    schema : Schema, optional
        Read a new table as another was read: ``dataset.schema``, or a trained chain's ``schema_``.
    feature_names : list of str, optional
        Without a schema, the columns that a trained model takes. The others are not looked at.
    text_columns : list of str
        Those of them that held text in training, and so stay as typed.
    """
    if schema is None and feature_names:
        schema = schema_of_names(feature_names, text_columns)
    roles = columns.items() if isinstance(columns, Mapping) else columns
    given = given_roles(label_column, group_column, ignore_columns, roles)
    choice = Columns(given, needs_labels, schema, keep_dates, split_columns=split_columns)
    datasets, paths = [], []
    for each in [source] if isinstance(source, str | Path) else source:
        if str(each).startswith("sklearn:"):
            datasets.append(_without_columns(_bundled(str(each).removeprefix("sklearn:")), choice))
            continue
        for path in locate(each, [storage, base, Path()]):
            record_input(path)
            path = path.parent if path.name == METADATA else path
            if path.is_dir() and is_storage(path):
                datasets += read_storage(path, choice)
            else:
                paths.append(path)
    if paths:
        datasets.append(_read_files(paths, choice, input_type))
    names = [dataset.name for dataset in datasets]
    if not names or len({(each.name, str(each.setting)) for each in datasets}) < len(names):
        raise InputError(f"Give one or more data sets of different names, not [{listing(names)}].")
    return datasets


def _read_files(paths: Sequence[Path], columns: Columns, input_type: str | None) -> Dataset:
    """Files, and folders of recordings, as one data set. A file that is named twice counts once."""
    found = [f for p in paths for f in (_recordings_of(p, input_type) if p.is_dir() else [p])]
    files = without_companions(list({file.resolve(): file for file in found}.values()))
    for file in files:
        refuse_pickle(file)
        record_input(file)
    whole = Path(os.path.commonpath(whole_paths(paths)))
    name = whole.name if whole.is_dir() else whole.stem
    if all(map(is_epochs_file, files)):
        data = read_epochs(files)
        if columns.needs_labels and data.y is None:
            raise InputError(f"{files[0]} has no labels. Save them as the array y.")
        if columns.needs_labels:
            require_groups(data, columns.split_columns)
        return _without_columns(Dataset(name, data), columns)
    if input_type == "Recordings" or any(f.name.lower().endswith(MNE_SUFFIXES) for f in files):
        return _without_columns(Dataset(name, read_recordings(files)), columns)
    if input_type == "TimeSeries":
        raise InputError(
            f"{files[0]} is a table, but the chain's source takes windows that are already cut. "
            "For a continuous recording, put EEG_Source in its place: `flowopt nodes EEG_Source` "
            "shows how."
        )
    return _read_tables(name, files, columns)


def _read_tables(name: str, files: Sequence[Path], columns: Columns) -> Dataset:
    """Of several tables each is a recording, and its name may give a subject and a session."""
    schema, tables = columns.schema, []
    for file in files:
        with naming(file):
            tables.append(
                open_new_table(file, schema) if schema else open_table(file, columns.expected())
            )
    names = file_names(files)
    table = _joined(tables, names) if files[1:] else tables[0]
    with naming(Path(os.path.commonpath(whole_paths(files))) if files[1:] else files[0]):
        if schema:
            data = read_by_schema(table, schema, columns)
        else:
            data = to_features(table, columns, is_joined=len(files) > 1)
    if files[1:]:
        sizes = [len(each.cells) for each in tables]
        origins = np.repeat(names, sizes)
        data = data.annotate(recordings=origins if data.recordings is None else None)
        paths = np.repeat(whole_paths(files), sizes)
        # Files that are named after several subjects know better than an id in a column.
        named = with_named_levels(data.replace(subjects=None), origins, paths)
        is_clear = named.subjects is not None and len(set(named.subjects)) > 1
        data = named if is_clear or data.subjects is None else named.replace(subjects=data.subjects)
    return Dataset(name, data, notes=table.notes, ids=id_columns(table, schema) if schema else {})


def _joined(tables: Sequence[Table], names: Sequence[str]) -> Table:
    """The rows of all tables, each numbered as in its own file: ``7 of b.csv``."""
    import pandas as pd

    first, parts, notes = tables[0], [], []
    for table, name in zip(tables, names, strict=True):
        if odd := set(table.names).symmetric_difference(first.names):
            raise InputError(
                f"Only one of {names[0]} and {name} has the column {listing(sorted(odd))}."
            )
        if table.units != first.units:
            raise InputError(f"{names[0]} and {name} give different units below their headers.")
        parts.append(table.cells.set_axis([f"{row} of {name}" for row in table.cells.index]))
        notes += [f"{name}: {note}" for note in table.notes]
    marks = {table.decimal for table in tables} - {None}
    if len(marks) > 1:
        raise InputError(
            f"Some of {listing(names)} have a decimal point, and some a decimal comma."
        )
    return replace(first, cells=pd.concat(parts), decimal=next(iter(marks), None), notes=notes)


def _recordings_of(folder: Path, input_type: str | None) -> list[Path]:
    files = recordings_in(folder)
    if not files or (input_type != "Recordings" and files[0].suffix.lower() in (".csv", ".tsv")):
        raise InputError(
            f"{folder} is a folder, but holds neither recordings for this chain nor a pySPACE "
            f"{METADATA}. Name one of its files, or several tables by a pattern such as '*.csv'."
        )
    return files


def _without_columns(dataset: Dataset, columns: Columns) -> Dataset:
    """Groups that were asked for must not be dropped in silence."""
    if named := [name for name, _ in columns.given]:
        raise InputError(
            f"{dataset.name} brings its own labels and groups. It is not a table, in which the "
            f"column {listing(named)} could be chosen."
        )
    return dataset


def _bundled(name: str) -> Dataset:
    from sklearn import datasets

    name = name.strip().lower().removeprefix("load_")
    if name not in _BUNDLED:
        raise InputError(f"scikit-learn bundles no data set {name!r}. {suggestion(name, _BUNDLED)}")
    bunch = getattr(datasets, f"load_{name}")()
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    names = [str(feature) for feature in bunch.feature_names]
    return Dataset(name, FeatureVector(bunch.data, y, feature_names=names))
