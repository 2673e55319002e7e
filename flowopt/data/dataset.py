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
    #: For a data set that operations have written: the values of their parameters.
    setting: Mapping[str, Any] = {}

    def setting_with(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """The inherited parameters, then ``own``. A name in both gets ``input`` before it."""
        setting = dict(own)
        for name, value in reversed(list(self.setting.items())):
            while name in setting:
                name = f"input{name}"
            setting = {name: value, **setting}
        return setting

    def runs_for(self, asked: int) -> int:
        """How many runs an operation makes: those that it asks for, and all that are stored."""
        return max(asked, len(self.folds or ()))

    @property
    def schema(self) -> Schema | None:
        """How the table was read. Other inputs have no schema."""
        return getattr(self.data, "schema", None)
