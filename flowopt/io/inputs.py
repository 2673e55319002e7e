"""From what ``--input`` names to data sets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .._utils.files import record_input
from ..data import Dataset, FeatureVector
from ..data.metadata import require_groups
from ..data.schema import Schema
from ..errors import InputError, listing, suggestion
from .columns import to_features
from .epochs import is_epochs_file, read_epochs
from .new_tables import id_columns, open_new_table, read_by_schema, schema_of_names
from .recordings import MNE_SUFFIXES, read_recordings
from .roles import Columns, given_roles
from .storage import METADATA, is_storage, read_storage, recordings_in, refuse_pickle
from .tables import naming, open_table

_BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def load_input(
    source: str | Path,
    *,
    storage: Path | None = None,
    base: Path | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    columns: Mapping[str, str] | Sequence[tuple[str, str]] = (),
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
    source : str or Path
        A relative path is looked for under ``storage``, ``base`` and the working directory.
    storage, base : Path, optional
    label_column, group_column, ignore_columns
        Columns of a table, by name or by number from 1.
    columns : dict or list of pairs
        Roles by column: ``text``, ``number``, ``date``, ``id``, ``label``, ``group``, ``time`` or
        ``ignore``.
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
    choice = Columns(given, needs_labels, schema, keep_dates)
    if str(source).startswith("sklearn:"):
        return [_without_columns(_bundled(str(source).removeprefix("sklearn:")), choice)]
    path = _locate(Path(source).expanduser(), [storage, base, Path()])
    record_input(path)
    if path.name == METADATA:
        path = path.parent
    if path.is_dir() and is_storage(path):
        return read_storage(path, choice)
    refuse_pickle(path)
    name = path.resolve().name if path.is_dir() else path.stem
    files = _recordings_of(path, input_type) if path.is_dir() else [path]
    if all(map(is_epochs_file, files)):
        data = read_epochs(files)
        if needs_labels and data.y is None:
            raise InputError(f"{path} has no labels. Save them as the array y.")
        if needs_labels:
            require_groups(data)
        return [_without_columns(Dataset(name, data), choice)]
    if path.is_dir() or input_type == "Recordings" or path.name.lower().endswith(MNE_SUFFIXES):
        return [_without_columns(Dataset(name, read_recordings(files)), choice)]
    with naming(path):
        return [_read_table(name, path, choice)]


def _read_table(name: str, path: Path, columns: Columns) -> Dataset:
    if (schema := columns.schema) is None:
        table = open_table(path, columns.expected())
        return Dataset(name, to_features(table, columns), notes=table.notes)
    table = open_new_table(path, schema)
    data = read_by_schema(table, schema, columns)
    return Dataset(name, data, notes=table.notes, ids=id_columns(table, schema))


def _locate(path: Path, folders: Sequence[Path | None]) -> Path:
    places = list(dict.fromkeys(folder / path for folder in folders if folder is not None))
    for place in places:
        if place.exists():
            return place
    beside = [other.name for place in places for other in place.parent.glob("*")]
    hint = suggestion(path.name, beside)
    hint = f" {hint}" if hint.startswith("Did") else ""
    raise InputError(f"There is no input {' or '.join(map(str, places))}.{hint}")


def _recordings_of(folder: Path, input_type: str | None) -> list[Path]:
    files = recordings_in(folder)
    if not files or (
        input_type != "Recordings" and not files[0].name.lower().endswith(MNE_SUFFIXES)
    ):
        raise InputError(
            f"{folder} is a folder, but holds neither recordings for this chain nor a pySPACE "
            f"{METADATA}. Name one of its files."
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
