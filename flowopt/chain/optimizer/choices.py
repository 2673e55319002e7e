"""Turns the choices of a subflow's ``One_Of`` nodes into alternatives of its space."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ..._utils.keys import freeze
from ...errors import SpecError, UnknownNameError, suggestion
from ...search.space import Alternative, Space, is_listed
from ...spec.variables import free_variables, open_choices, with_only_chosen

MAX_ALTERNATIVES = 1_000


def with_choices(space: Space, entries: Sequence[Any], settled: Collection[str]) -> Space:
    """An alternative for each way through the subflow, with only the variables that it uses.

    A ``One_Of`` whose variable is ``settled``, by ``nominal_ranges`` for instance, is left open.
    """
    if not open_choices(entries):
        return space
    ways = (way for given in space.alternatives for way in _ways(given, entries, settled, {}))
    alternatives = list(islice(ways, MAX_ALTERNATIVES + 1))
    if len(alternatives) > MAX_ALTERNATIVES:
        raise SpecError(
            f"the choices of One_Of combine in more ways than the limit of {MAX_ALTERNATIVES:,}.",
            "nodes",
        )
    # Alternatives that differed only in variables which a choice does not use are now the same.
    return Space(list({freeze(each): each for each in alternatives}.values()), space.called)


def _ways(
    given: Alternative, entries: Sequence[Any], settled: Collection[str], chosen: Mapping[str, Any]
) -> Iterator[Alternative]:
    reachable = with_only_chosen(entries, chosen)
    for variable, names in open_choices(reachable).items():
        if variable not in chosen and variable not in settled:
            for name in _allowed(variable, names, given.get(variable, names)):
                yield from _ways(given, entries, settled, {**chosen, variable: name})
            return
    used = free_variables(reachable)
    tuned = {name: values for name, values in given.items() if name in used and name not in chosen}
    yield {**{variable: [name] for variable, name in chosen.items()}, **tuned}


def _allowed(variable: str, names: Sequence[Any], listed: Any) -> Sequence[Any]:
    """The choices that the user's ranges leave: all, unless they list some."""
    if not is_listed(listed):
        raise SpecError(f"{variable} takes the names of its choices, not a range.", variable)
    for name in listed:
        if name not in names:
            hint = suggestion(name, names)
            raise UnknownNameError(f"{variable} has no choice {name!r}. {hint}", variable)
    return listed
