"""What the user says about a table's columns."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..data.batch import plain_name
from ..data.schema import ROLES, Schema
from ..errors import InputError, listing, suggestion
from .table import Expected, Table

LABEL_NAMES = ("label", "class", "target")
#: These roles make a column a feature of that type, unless it is named as the label too.
TYPES = ("text", "number", "date")


class Roles(NamedTuple):
    """The roles that were given, by the table's own names of the columns."""

    #: ``label``, ``group``, ``time``, ``id`` or ``ignore``.
    uses: dict[str, str]
    #: ``text``, ``number`` or ``date``.
    types: dict[str, str]

    def assign(self, name: str, role: str) -> None:
        if {self.uses.get(name), role} == {"label", "group"}:
            raise InputError(f"the column {name!r} cannot hold both the labels and the groups.")
        self.uses[name] = role

    def column_of(self, role: str) -> str | None:
        return next((name for name, use in self.uses.items() if use == role), None)


class Columns(NamedTuple):
    """How to read the columns. Each is given by its name, or by its number from 1."""

    #: Pairs of a column and its role.
    given: Sequence[tuple[str, str]] = ()
    needs_labels: bool = True
    #: That of a trained model, which then decides everything.
    schema: Schema | None = None
    #: Whether dates are features, because the chain has a node that takes them.
    keeps_dates: bool = False
    #: In pySPACE's storage, labels are always text and the rows have no times.
    is_storage: bool = False
    #: The levels and columns that the chain's splitters go by.
    split_columns: Sequence[str] = ()

    def has(self, role: str) -> bool:
        return any(each == role for _, each in self.given)

    def expected(self) -> Expected:
        typed = [name for name, role in self.given if role not in ("ignore", "number")]
        return Expected([*typed, *self.split_columns, *(() if self.has("label") else LABEL_NAMES)])

    def roles_in(self, table: Table) -> Roles:
        roles = Roles({}, {})
        for wanted, role in self.given:
            name = _find_column(table, wanted)
            if role in TYPES:
                roles.types[name] = role
            elif role != "ignore" or name not in roles.uses:
                roles.assign(name, role)
        for role in ("label", "group", "time"):
            if (names := [name for name, use in roles.uses.items() if use == role])[1:]:
                raise InputError(f"only one column can have the role {role}: {listing(names)}.")
        if not self.has("label") and (label := self._label_by_name(table, roles)):
            roles.assign(label, "label")
        return roles

    def _label_by_name(self, table: Table, roles: Roles) -> str | None:
        found = [name for name in table.names if plain_name(name) in LABEL_NAMES]
        found = [name for name in found if roles.uses.get(name) in (None, "group")]
        found = [name for name in found if name not in roles.uses | roles.types] or found
        if len(found) == 1 or not self.needs_labels:
            return found[0] if len(found) == 1 else None
        if not table.has_header:
            raise InputError(
                "it has no header. Give the labels' column by its number, as in --label-column 1, "
                "or -1 for the last."
            )
        problem = "no column is called label, class or target"
        problem = "several columns may hold the labels" if found else problem
        raise InputError(
            f"{problem}. Name one with --label-column: {listing(found or table.names)}."
        )


def given_roles(
    label: object, group: object, ignored: Sequence[object], roles: Collection[tuple[object, str]]
) -> list[tuple[str, str]]:
    """All the ways to give a role, as one list."""
    for name, role in roles:
        if role not in ROLES:
            raise InputError(f"column {name!r} has no role {role!r}. {suggestion(role, ROLES)}")
    pairs = [*((name, "ignore") for name in ignored), *roles]
    pairs += [(label, "label"), (group, "group")]
    return [(str(name), role) for name, role in pairs if name is not None]


def _find_column(table: Table, wanted: str) -> str:
    """The column with this name, whatever its case, or with this number; -1 is the last."""
    if wanted in table.cells.columns:
        return wanted
    names = table.names
    if alike := [name for name in names if plain_name(name) == plain_name(wanted)]:
        return alike[0]
    if re.fullmatch(r"-?[1-9][0-9]{0,8}", wanted) and abs(number := int(wanted)) <= len(names):
        return names[number - 1 if number > 0 else number]
    raise InputError(f"there is no column {wanted!r}. {suggestion(wanted, names)}")
