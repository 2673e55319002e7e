"""Reading the spec and the data that a command is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._utils.parameters import require
from ..chain.evaluation import generated_data
from ..chain.operation import Operation
from ..data import Dataset
from ..errors import InputError
from ..io import load_input
from ..node.base import BaseNode
from ..node.roles import SourceNode
from ..spec import parse_yaml
from ..spec.document import scalar
from ..spec.variables import fill
from .messages import print_notes


class DataOptions(NamedTuple):
    source: str | None
    storage: Path | None
    label_column: str | None
    group_column: str | None
    ignore_columns: Sequence[str]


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
    keys = operation.keys
    source = data.source or keys.input_path
    if source is None:
        return [Dataset("synthetic", generated_data(nodes))]
    datasets = load_input(
        source,
        storage=data.storage,
        base=None if data.source else operation.folder,
        label_column=data.label_column or keys.label_column,
        group_column=data.group_column or keys.group_column,
        ignore_columns=[*data.ignore_columns, *keys.ignore_columns],
        input_type=input_type(nodes),
    )
    print_reader_notes(datasets)
    return datasets


def print_reader_notes(datasets: Sequence[Dataset]) -> None:
    print_notes([note for dataset in datasets for note in dataset.notes])


def input_type(nodes: Sequence[BaseNode]) -> str | None:
    return next((node.input_types[0] for node in nodes if isinstance(node, SourceNode)), None)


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
