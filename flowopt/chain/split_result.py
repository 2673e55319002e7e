"""What a chain gives on one held-out split, and how the journal keeps that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import data as batch_types
from ..data import Batch
from ..data.labels import compact, encode, is_long_text
from ..engine.journal.store import Codec
from ..models.packing import Packer, unpack
from ..node.base import BaseNode, type_name
from ..search.record import SearchRecord

#: The metrics that are measured with a clock: seconds of training, and per predicted sample.
TIME_METRICS = ("Training_time", "Time (average)")


class SplitResult(NamedTuple):
    metrics: dict[str, Any]
    #: What the nodes report: the chosen variables above all.
    columns: dict[str, Any]
    #: The chain's output for the test part.
    predictions: Batch
    searches: list[SearchRecord]
    #: The trained nodes, if one of them has state to store.
    fitted: tuple[BaseNode, ...]
    #: For the first split: the title, channels and weights of each spatial pattern.
    patterns: Sequence[Any] = ()

    def repeatable_metrics(self) -> dict[str, Any]:
        return {name: value for name, value in self.metrics.items() if name not in TIME_METRICS}


def _packed(result: SplitResult) -> tuple[Any, list[Any]]:
    packer, test = Packer(), result.predictions
    attributes = {name: compact(value) for name, value in vars(test).items()}
    # Each label is written once, however many rows have it.
    texts = {
        name: encode(attributes.pop(name))
        for name in list(attributes)
        if is_long_text(attributes[name])
    }
    fields = result._asdict() | {"predictions": attributes, "texts": texts}
    return packer.pack([type_name(test), fields]), packer.leaves


def _unpacked(plain: Any, arrays: list[Any]) -> SplitResult:
    kind, fields = unpack(plain, arrays, Path.cwd())
    texts = {name: words[codes] for name, (words, codes) in fields.pop("texts", {}).items()}
    test = Batch(()).derive(getattr(batch_types, kind), **fields["predictions"], **texts)
    return SplitResult(**fields | {"predictions": test})


def _repeatable(result: SplitResult) -> Any:
    """What a refit of the split must give again, for the journal to be trusted."""
    return [result.repeatable_metrics(), result.predictions.X]


SPLIT_CODEC = Codec(_packed, _unpacked, _repeatable)
