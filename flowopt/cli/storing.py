"""``flowopt run`` for an operation whose sink writes data sets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._utils.keys import freeze
from ..chain.evaluation import Preparation, Variant
from ..chain.outputs import keep_outputs
from ..data import Dataset
from ..io.folder import ResultsFolder
from ..io.storage import METADATA
from ..io.summaries import DatasetWriter, WrittenSplit, folder_names
from ..node.roles import DatasetSinkNode
from ..report import wording

#: Tells settings apart that differ only in hidden parameters.
_SETTING = "__Setting__"


class Target(NamedTuple):
    """A data set that is to be written."""

    source: Dataset
    variant: Variant
    folder: str

    @property
    def metadata_file(self) -> str:
        return f"{self.folder}/{METADATA}"


def targets_of(datasets: Sequence[Dataset], variants: Sequence[Sequence[Variant]]) -> list[Target]:
    """One for each data set and each of its variants, with the setting that it will pass on."""
    pairs: list[tuple[Dataset, Variant]] = []
    for dataset, chains in zip(datasets, variants, strict=True):
        are_distinct = len({freeze(dict(each.setting)) for each in chains}) == len(chains)
        for number, (setting, nodes) in enumerate(chains, start=1):
            own = setting if are_distinct else {**setting, _SETTING: number}
            pairs.append((dataset, Variant(dataset.setting_with(own), nodes)))
    names = folder_names([(dataset.name, variant.setting) for dataset, variant in pairs])
    return [Target(*pair, name) for pair, name in zip(pairs, names, strict=True)]


def write_datasets(
    targets: Sequence[Target], runs: int, storage_format: str, folder: ResultsFolder
) -> list[str]:
    """Write all data sets or none, since the next operation could not tell that one is missing.

    Returns the lines that tell the user what there is.
    """
    lines: list[str] = []
    with folder.adding() as draft:
        source = None
        for target in targets:
            if target.source is not source:
                source, prepared = target.source, Preparation(target.source.data)
            lines += _write(target, runs, prepared, storage_format, draft)
    folder.discard_earlier()
    return lines


def _write(
    target: Target, runs: int, prepared: Preparation, storage_format: str, draft: Path
) -> Iterator[str]:
    source, (setting, nodes), name = target
    sink: Any = nodes[-1]
    writer = DatasetWriter(draft / name, sink, storage_format)
    splits, notes = keep_outputs(nodes, source, source.runs_for(runs), prepared, writer)
    writer.finish(splits, source.name, setting)
    yield f"{wording.one_line(name)}: {_contents(splits, sink)}"
    yield from (f"  {note}" for note in notes)


def _contents(splits: Sequence[WrittenSplit], sink: DatasetSinkNode) -> str:
    first = splits[0]
    if not sink.file_stem:
        return f"the chain has run, and {sink.name} keeps none of its output."
    kind = "windows of {:,} channels x {:,} samples" if first.shape[1:] else "rows of {:,} features"
    samples = kind.format(*first.shape)
    if "train" not in first.sizes:
        return f"{first.sizes['test']:,} {samples}, not split."
    sizes = f"{first.sizes['train']:,} training and {first.sizes['test']:,} test {samples}"
    return f"{len(splits):,} splits, the first with {sizes}." if splits[1:] else f"{sizes}."
