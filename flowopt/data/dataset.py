"""A named input."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .batch import Batch, Fold
from .schema import Schema


class Dataset(NamedTuple):
    name: str
    data: Batch
    #: For data that was split beforehand: the folds of each run.
    folds: Mapping[int, Sequence[Fold]] | None = None
    #: What the reader decided and the user should know, such as a column that it left out.
    notes: Sequence[str] = ()
    #: For a table that is to be predicted: its id columns, as they are typed.
    ids: Mapping[str, Any] = {}

    @property
    def schema(self) -> Schema | None:
        """How the table was read. Other inputs have no schema."""
        return getattr(self.data, "schema", None)
