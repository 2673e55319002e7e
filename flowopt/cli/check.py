"""The command ``flowopt check``."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..chain.evaluation import Preparation, check_suits
from ..chain.saveable import why_unsaveable
from ..chain.task import CLASSIFICATION, task_of, warn_of_amounts_as_classes
from ..data import Batch, Dataset, Recordings, TimeSeries
from ..data.series import Signals
from ..errors import listing
from ..report import wording
from ..spec import collect_advice
from ..testing import sample_features, sample_windows
from .loading import DataOptions, read_datasets, read_spec

#: Of a wider table, the features that need no remark are only counted.
_MOST_ROWS = 200
#: Channels, subjects and groups beyond this many are only counted.
_MOST_NAMES = 8
#: Of an operation's settings, so many are checked against the data, and for being saveable.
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
        variants = operation.variants(dataset.name, task=task_of(dataset.data))
        warn_of_amounts_as_classes(dataset.data, variants[0].nodes)
        prepared = Preparation(dataset.data)
        for variant in variants[:_MOST_SETTINGS]:
            check_suits(variant.nodes, prepared)
    samples = [dataset.data for dataset in datasets[:1]] or [sample_features(), sample_windows()]
    if reason := why_unsaveable([each.nodes for each in variants[:_MOST_SETTINGS]], samples, spec):
        print(f"note: `flowopt run` works, but `flowopt fit` would stop. {reason}")
    name = "The chain for any table" if data.needs_table else spec
    print(f"{name} is valid" + (f", with {len(variants)} settings." if variants[1:] else "."))


def _print_dataset(dataset: Dataset) -> None:
    if dataset.schema is None:
        print(f"{dataset.name}: ", end="")
        print(*_contents(dataset.data), sep="\n  ")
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


def _contents(data: Batch) -> Iterator[str]:
    """What one must know of the data to write a spec for it."""
    if isinstance(data, Recordings):
        samples = sum(signal.shape[1] for signal in data.X)
        yield f"{wording.count(len(data), 'recording')} with {samples:,} samples of each channel"
        yield _tally("markers", (name for each in data.markers for name in each.names))
    elif isinstance(data, TimeSeries):
        start = f"from {data.first_sample_ms:g} ms"
        yield f"{len(data):,} windows of {data.shape[2]:,} samples, {start}"
    else:
        yield f"{len(data):,} rows, {data.shape[1]:,} features"
    if data.y is not None and task_of(data) == CLASSIFICATION:
        yield _tally("labels", data.y.flat)
    if isinstance(data, Signals):
        yield f"sampling rate: {data.sfreq:g} Hz" if data.sfreq else "sampling rate: not given"
        names = listing(map(wording.one_line, data.channel_names or ()), _MOST_NAMES)
        yield f"channels: {names or f'{len(data.X[0])} without names'}"
    for level in ("subjects", "sessions", "groups"):
        if (values := getattr(data, level)) is not None:
            yield f"{level}: {listing(map(wording.one_line, dict.fromkeys(values)), _MOST_NAMES)}"


def _tally(title: str, values: Iterable[object]) -> str:
    counts = Counter(map(str, values)).most_common()
    entries = (f"{wording.one_line(name)} ({count:,})" for name, count in counts)
    return f"{title}: {listing(entries) or 'none'}"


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
