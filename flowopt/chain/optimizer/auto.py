"""``ranges: auto``: variables and their ranges for the estimators of a subflow."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from sklearn.base import clone

from ..._compat.cloning import changed
from ...errors import SpecError
from ...node.registry import find_class
from ...search.space import spread_over
from ...spec.default_ranges import all_ranges, changed_parameters, nothing_to_tune, open_ranges
from ...spec.section import like
from ...spec.variables import free_variables, is_choice, is_variable

#: The values that an exhaustive search tries for a variable that the user wrote.
_GRID_STEPS = 5


class AutoRanges:
    """A subflow with a variable in each place that is to be tuned.

    An estimator that has variables of the user's gets ranges for just those. Any other gets a
    new variable for each parameter that has a default range and is not set.
    """

    def __init__(self, entries: Sequence[Any], taken: Sequence[str], *, as_grid: bool) -> None:
        """``taken`` are the variables that get their values in another way."""
        self._as_grid, self._taken = as_grid, taken
        self._written = free_variables(entries)
        self.ranges: dict[str, Any] = {}
        self.entries = self._with_variables(entries, "")
        if not self.ranges:
            raise nothing_to_tune()

    def _with_variables(self, entries: Any, prefix: str) -> Any:
        if not isinstance(entries, list | tuple):
            return entries  # the check of the subflow says what is wrong with it
        return [self._entry(entry, prefix) for entry in entries]

    def _entry(self, entry: Any, prefix: str) -> Any:
        if isinstance(entry, list | tuple):  # a branch
            return self._with_variables(entry, prefix)
        if not isinstance(entry, Mapping):
            if getattr(entry, "holds_nodes", False):
                return changed(entry, nodes=self._with_variables(entry.nodes, prefix))
            if not hasattr(entry, "get_params"):
                return entry
            if is_choice(vars(entry)):
                return changed(entry, **self._choices(vars(entry), prefix))
            if not all_ranges(type(entry)):
                return entry
            added = self._variables(type(entry), changed_parameters(entry), prefix)
            return clone(entry).set_params(**added)
        name, given = entry.get("node"), entry.get("parameters") or {}
        if name is None or free_variables(name) or not isinstance(given, Mapping):
            return entry
        kind = name if isinstance(name, type) else find_class(name)
        if is_choice(given):
            added = self._choices(given, prefix)
        elif getattr(kind, "holds_nodes", False) and "nodes" in given:
            added = {"nodes": self._with_variables(given["nodes"], prefix)}
        else:
            added = self._variables(kind, given, prefix)
        return like(entry, {**entry, "parameters": like(given, {**given, **added})})

    def _choices(self, parameters: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        variable, choices = parameters["variable"], parameters["choices"]
        if variable in list(choices):  # the choice is fixed, and the others are never used
            filled = {variable: self._with_variables(choices[variable], prefix)}
        else:
            filled = {name: self._with_variables(v, f"{name}_") for name, v in choices.items()}
        return {"choices": like(choices, filled)}

    def _variables(self, kind: type, given: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        """Note the ranges of one estimator, and return the parameters that it gains."""
        written = {name: v for name, v in given.items() if is_variable(v) and v not in self._taken}
        for name, variable in written.items():
            if (values := all_ranges(kind).get(name)) is None:
                raise SpecError(
                    f"there is no default range for {name} of {kind.__name__}. List the ranges "
                    "instead of auto.",
                    "ranges",
                )
            self.ranges[variable] = spread_over(values, _GRID_STEPS) if self._as_grid else values
        if written:
            return {}
        added = {}
        for name, values in open_ranges(kind, given, as_grid=self._as_grid).items():
            added[name] = self._new_name(prefix + name)
            self.ranges[added[name]] = values
        return added

    def _new_name(self, text: str) -> str:
        word = "".join(letter if letter.isalnum() else "_" for letter in text)
        names = (f"~~{word}{f'_{number}' * (number > 1)}~~" for number in count(1))
        return next(name for name in names if name not in self.ranges and name not in self._written)
