"""A named input."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .batch import Batch, Fold


class Dataset(NamedTuple):
    name: str
    data: Batch
    #: For data that was split beforehand: the folds of each run.
    folds: Mapping[int, Sequence[Fold]] | None = None
    #: What the reader decided and the user should know, such as a column that it left out.
    notes: Sequence[str] = ()
