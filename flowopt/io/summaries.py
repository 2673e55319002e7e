"""Writing an operation's output as a summary: a folder of data sets in pySPACE's layout."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from .._utils.files import explaining
from ..chain.flow import store_states
from ..chain.outputs import SplitOutput
from ..data import TimeSeries
from ..errors import InputError, listing
from ..node.roles import DatasetSinkNode
from .archives import write_archive
from .exports import EXPORTS
from .folder import STATE
from .storage import ARCHIVES, METADATA, NOTHING, part_name

#: Longer lists of names are only in the archives, since metadata.yaml has a limit on its size.
_MOST_NAMES = 2000
#: File systems take names of 255 bytes.
_MOST_BYTES = 200
_UNFIT_FOR_NAMES = re.compile(r"""[\s\x00-\x1f'"\[\]/\\:*?<>|]""")


def folder_names(datasets: Sequence[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """A folder for each data set and setting, as in ``{set1}{__C__#0.1}``. No two are alike."""
    seen: Counter[str] = Counter()
    names = []
    for dataset, setting in datasets:
        parts = [dataset, *(f"{name}#{value}" for name, value in setting.items())]
        name = "".join("{" + _UNFIT_FOR_NAMES.sub("", part) + "}" for part in parts)
        name = name.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")
        seen[name.casefold()] += 1
        names.append(name if (count := seen[name.casefold()]) == 1 else f"{name}_{count}")
    return names


class WrittenSplit(NamedTuple):
    """What the metadata and the messages need to know about a split's files."""

    run: int
    #: The number of samples in each part.
    sizes: dict[str, int]
    #: The shape of one sample.
    shape: tuple[int, ...]
    #: The names of the features or channels, and the sampling rate, under pySPACE's keys.
    layout: dict[str, Any]
    classes: list[str]


@dataclass
class DatasetWriter:
    """Writes one data set: the files of each split as it is made, and at last the metadata."""

    folder: Path
    sink: DatasetSinkNode
    storage_format: str

    def __call__(self, output: SplitOutput) -> WrittenSplit:
        written = self.sink.as_written(output.parts)
        with explaining("write", self.folder):
            store_states(output.fitted, self.folder / STATE / f"run{output.run}", output.split)
            for side, data in written.items() if self.sink.file_stem else ():
                path = self.folder / part_name(self._pattern("npz"), output.run, output.split, side)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_archive(data, path)
                if export := EXPORTS.get(self.storage_format):
                    export(data, path.with_suffix(f".{self.storage_format}"))
        parts = list(written.values())
        labels = np.concatenate([part.y for part in parts])
        return WrittenSplit(
            output.run,
            {side: len(part) for side, part in written.items()},
            parts[0].shape[1:],
            _layout(parts[0]),
            [] if labels.dtype.kind == "f" else np.unique(labels.astype(str)).tolist(),
        )

    def _pattern(self, ending: str) -> str:
        return f"data_run/{self.sink.file_stem}_sp_tt.{ending}"

    def finish(self, splits: Sequence[WrittenSplit], name: str, setting: Mapping[str, Any]) -> None:
        """Write the metadata, which makes the folder a data set."""
        metadata: dict[str, Any] = {"type": NOTHING}
        if self.sink.file_stem:
            metadata = self._description(splits)
        metadata |= {"input_dataset_name": name, "parameter_setting": setting}
        plain = json.loads(json.dumps(metadata, default=str))
        text = yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None)
        with explaining("write", self.folder):
            self.folder.mkdir(exist_ok=True)
            (self.folder / METADATA).write_text(text, "utf-8")

    def _description(self, splits: Sequence[WrittenSplit]) -> dict[str, Any]:
        first, per_run = splits[0], Counter(split.run for split in splits)
        if len(shapes := dict.fromkeys(split.shape for split in splits)) > 1:
            sizes = [" x ".join(map(str, shape)) for shape in shapes]
            raise InputError(
                f"The samples of a data set have one size, but the splits give {listing(sizes)} "
                "values. Give the node that learns a fixed number of features or channels, or "
                "move it into the later operation."
            )
        counts = list(per_run.values())
        met = sorted({label for split in splits for label in split.classes})
        classes = list(dict.fromkeys([*map(str, getattr(self.sink, "classes_names", ())), *met]))
        common = {k: v for k, v in first.layout.items() if all(s.layout[k] == v for s in splits)}
        is_table = len(first.shape) == 1 and self.storage_format in EXPORTS
        return {
            "type": "feature_vector" if len(first.shape) == 1 else "time_series",
            "storage_format": [self.storage_format, "real"] if is_table else self.storage_format,
            "data_pattern": self._pattern(self.storage_format),
            ARCHIVES: self._pattern("npz"),
            "runs": len(counts),
            # A guard may leave a fold out in some runs only.
            "splits": counts[0] if len(set(counts)) == 1 else counts,
            "train_test": "train" in first.sizes,
        } | {
            key: value
            for key, value in (common | {"classes_names": classes}).items()
            if value is not None and np.size(value) <= _MOST_NAMES
        }


def _layout(data: Any) -> dict[str, Any]:
    if isinstance(data, TimeSeries):
        return {"channel_names": _as_list(data.channel_names), "sampling_frequency": data.sfreq}
    names = _as_list(getattr(data, "feature_names", None))
    return {"num_features": int(np.prod(data.shape[1:])), "feature_names": names}


def _as_list(names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else list(names)
