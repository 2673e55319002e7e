"""What a function's code refers to."""

import dis
import os
import re
from collections.abc import Iterator
from importlib.util import resolve_name
from itertools import pairwise
from types import CodeType, ModuleType
from typing import NamedTuple

#: With these, code can reach things that its text does not name.
_DYNAMIC = frozenset({"eval", "exec", "globals", "__import__"})
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


class References(NamedTuple):
    globals: list[str]
    #: The names of globals and of attributes.
    names: list[str]
    #: The names whose values are used whole, and not just to take an attribute of.
    whole: set[str]
    #: The environment variables that it reads by name, with their values.
    environment: list[tuple[str, str]]
    #: What the import statements inside the code give it.
    imports: list[ModuleType]

    @property
    def is_dynamic(self) -> bool:
        finds_modules = "import_module" in self.names or {"sys", "modules"} <= {*self.names}
        return finds_modules or not _DYNAMIC.isdisjoint(self.globals)


def references(code: CodeType, package: str | None) -> References:
    """Of the code and all that is defined in it. Relative imports start from ``package``."""
    codes = list(with_inner(code))
    steps = [s for each in codes for s in dis.get_instructions(each) if s.opname != "EXTENDED_ARG"]
    names = {name for each in codes for name in each.co_names}
    texts = sorted({c for each in codes for c in each.co_consts if isinstance(c, str)})
    read = {step.argval for step in steps if step.opname.endswith(("GLOBAL", "LOAD_NAME"))}
    if names & {"query", "eval"}:  # pandas looks up the globals in "a > @LIMIT"
        read.update(re.findall(r"@(\w+)", " ".join(texts)))
    reads_environment = bool(names & {"environ", "getenv"})
    return References(
        sorted(read),
        sorted(names),
        {
            step.argval
            for step, following in pairwise(steps)
            if step.opname.startswith("LOAD_")
            and step.opname not in ("LOAD_CONST", "LOAD_CLOSURE")
            and following.opname not in _ATTRIBUTE_LOADS
        },
        [(text, os.environ[text]) for text in texts if reads_environment and text in os.environ],
        [
            __import__(resolve_name("." * dots.argval + step.argval, package), fromlist=of.argval)
            for dots, of, step in zip(steps, steps[1:], steps[2:], strict=False)
            if step.opname == "IMPORT_NAME"
        ],
    )


def with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)
