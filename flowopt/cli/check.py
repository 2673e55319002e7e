"""The command ``flowopt check``."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..chain.saveable import why_unsaveable
from ..data import Dataset
from ..spec import collect_advice
from ..testing import sample_features, sample_windows
from .loading import DataOptions, read_datasets, read_spec

#: Of a wider table, the features that need no remark are only counted.
_MOST_ROWS = 200
#: Of an operation's settings, so many are checked for whether their models could be saved.
_MOST_SETTINGS = 20


def check(spec: Path, settings: Sequence[str], data: DataOptions) -> None:
    with collect_advice() as remarks:
        operation = read_spec(spec, settings)
        variants = operation.variants()
        operation.written_format(variants)
    for remark in remarks:
        print(f"note: {remark}")
    datasets = read_datasets(operation, variants[0].nodes, data) if any(data) else []
    for dataset in datasets:
        _print_dataset(dataset)
    samples = [dataset.data for dataset in datasets[:1]] or [sample_features(), sample_windows()]
    if reason := why_unsaveable([each.nodes for each in variants[:_MOST_SETTINGS]], samples, spec):
        print(f"note: `flowopt run` works, but `flowopt fit` would stop. {reason}")
    print(f"{spec} is valid" + (f", with {len(variants)} settings." if variants[1:] else "."))


def _print_dataset(dataset: Dataset) -> None:
    if dataset.schema is None:
        print(f"{dataset.name}: {dataset.data!r}")
    else:
        rows = dataset.schema.rows()
        print(f"{dataset.name}: {len(dataset.data):,} rows, {len(rows):,} columns")
        shown = [
            row
            for index, row in enumerate(rows)
            if index < _MOST_ROWS or row["role"] != "feature" or row["note"]
        ]
        _print_rows(shown)
        if len(shown) < len(rows):
            print(f"and {len(rows) - len(shown):,} more features")
    for note in dataset.notes:
        print(f"note: {note}")


def _print_rows(rows: Sequence[dict[str, str]]) -> None:
    table = Table(box=None, pad_edge=False)
    keys = [key for key in rows[0] if any(row[key] for row in rows)]
    for key in keys:
        table.add_column(key, overflow="fold", no_wrap=key in ("role", "type", "format"))
    for row in rows:
        table.add_row(*(Text(row[key]) for key in keys))
    console = Console()
    if console.is_terminal:
        console.print(table)
    else:  # one line for each column, for tools such as grep
        lines = Console(width=10_000).render_lines(table, pad=False)
        print("\n".join("".join(part.text for part in line).rstrip() for line in lines))
