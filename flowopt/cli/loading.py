"""Reading the spec and the data that a command is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._utils.parameters import require
from ..chain.evaluation import generated_data
from ..chain.frames import split_columns, takes_dates
from ..chain.operation import Operation
from ..data import Dataset, FeatureVector
from ..data.batch import plain_name
from ..errors import InputError
from ..io import load_input
from ..io.roles import TYPES, given_roles
from ..node.base import BaseNode
from ..node.roles import SourceNode
from ..spec import parse_yaml
from ..spec.document import scalar
from ..spec.variables import fill
from .messages import print_notes


class DataOptions(NamedTuple):
    source: Sequence[str] | None
    storage: Path | None
    label_column: str | None
    group_column: str | None
    ignore_columns: Sequence[str]
    #: Each is ``NAME=ROLE``.
    columns: Sequence[str] = ()
    #: Whether no spec was named, so that the chain is the one for any table.
    needs_table: bool = False


def read_spec(spec: Path, settings: Sequence[str]) -> Operation:
    parameters = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        require(name and equals, "--set", setting, "NAME=VALUE")
        value = parse_yaml(text, "--set") if text.startswith(("[", "{")) else scalar(text.strip())
        parameters[name.strip()] = fill(value, {})
    return Operation.read(spec, parameters)


def load_datasets(
    operation: Operation, nodes: Sequence[BaseNode], data: DataOptions
) -> list[Dataset]:
    """Read the input, and print the reader's notes."""
    datasets = read_datasets(operation, nodes, data)
    print_reader_notes(datasets)
    return datasets


def read_datasets(
    operation: Operation, nodes: Sequence[BaseNode], data: DataOptions
) -> list[Dataset]:
    source = data.source or operation.keys.input_path
    if source is None:
        return [Dataset("synthetic", generated_data(nodes))]
    datasets = load_input(
        source,
        storage=data.storage,
        base=None if data.source else operation.folder,
        split_columns=split_columns([variant.nodes for variant in operation.variants()]),
        keep_dates=takes_dates(nodes),
        input_type=input_type(nodes),
        columns=_column_roles(operation, data),
    )
    if data.needs_table and not all(isinstance(each.data, FeatureVector) for each in datasets):
        raise InputError(
            "Only a table can do without a spec. For EEG and other signals, start from one of "
            "the specs/eeg_*.yaml in flowopt's repository."
        )
    return datasets


def _column_roles(operation: Operation, data: DataOptions) -> list[tuple[str, str]]:
    """What the spec says about the columns, except where an option says otherwise."""
    options = []
    for option in data.columns:
        name, _, role = option.rpartition("=")
        require(name.strip(), "--column", option, "NAME=ROLE")
        options.append((name.strip(), role.strip().lower()))
    options += given_roles(data.label_column, data.group_column, data.ignore_columns, ())
    keys = operation.keys
    in_spec = given_roles(
        keys.label_column, keys.group_column, keys.ignore_columns, keys.columns.items()
    )

    def overrides(option: tuple[str, str], name: str, role: str) -> bool:
        if plain_name(option[0]) != plain_name(name):
            return option[1] == role and role in ("label", "group", "time")
        # The labels can have a type as well.
        return not ("label" in (option[1], role) and (option[1] in TYPES or role in TYPES))

    kept = [pair for pair in in_spec if not any(overrides(option, *pair) for option in options)]
    return [*kept, *options]


def print_reader_notes(datasets: Sequence[Dataset]) -> None:
    print_notes([note for dataset in datasets for note in dataset.notes])


def input_type(nodes: Sequence[BaseNode]) -> str | None:
    steps = (step for node in nodes for step in node.flat_steps())
    return next((step.input_types[0] for step in steps if isinstance(step, SourceNode)), None)


def only_dataset(datasets: Sequence[Dataset]) -> Dataset:
    if len(datasets) > 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise InputError(f"The input holds several data sets ({names}). Name one of their folders.")
    [dataset] = datasets
    if dataset.folds is None:
        return dataset
    # Each stored fold has its own copy of the samples, and copies would leak into a search.
    fold = next(iter(dataset.folds.values()))[0]
    return Dataset(dataset.name, dataset.data[[*fold.train, *fold.test]])
