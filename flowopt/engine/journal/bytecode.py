"""The names that a function's code refers to. Nothing is imported or run to find them."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple


class References(NamedTuple):
    globals: list[str]
    #: What it may take from a module: its attribute names, and strings that getattr may be given.
    attributes: list[str]
    #: The modules in its import statements, without the dots of a relative one.
    imports: list[str]


def references(code: CodeType) -> References:
    """Of the code and all that is defined in it."""
    codes = list(with_inner(code))
    steps = [step for each in codes for step in dis.get_instructions(each)]
    names = {n for each in codes for n in (*each.co_names, *each.co_consts) if isinstance(n, str)}
    return References(
        sorted({step.argval for step in steps if step.opname.endswith(("GLOBAL", "LOAD_NAME"))}),
        sorted(names),
        [step.argval for step in steps if step.opname == "IMPORT_NAME"],
    )


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)
