"""What every search can be told, under the same names in estimators and in ``optimization``."""

from dataclasses import dataclass
from typing import Any

from ..parameters import check_fields, require
from .loop import Evaluator, Search
from .trial import Objective


@dataclass(kw_only=True, eq=False, repr=False)
class SearchOptions:
    #: Seconds after which the search ends with its best so far.
    max_time: float | None = None
    #: Seconds after which one fit counts as failed.
    fit_timeout: float | None = None
    #: Megabytes of shared work that each process keeps.
    cache_mb: float = 1024

    def check_options(self) -> None:
        """Raise ``SpecError`` for a value that is wrong whatever the data."""
        check_fields(self)
        for name in ("max_time", "fit_timeout"):
            value = getattr(self, name)
            require(value is None or value > 0, name, value, "a positive number of seconds")
        require(self.cache_mb >= 0, "cache_mb", self.cache_mb, "0 or more")

    def new_search(self, evaluator: Evaluator, objective: Objective, **more: Any) -> Search:
        """A search with these options' budget and pruning rule."""
        return Search(evaluator, objective, max_time=self.max_time, **more)
