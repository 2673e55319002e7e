"""Digests of values and code that are equal in two processes only if the contents are."""

import dis
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..registry import find_class
from .plan import Chain, Step

#: Known by their version alone.
LIBRARIES = ("numpy", "scipy", "sklearn", "pandas")
OWN_PACKAGES = ("flowopt", "flowopt_nodes")
#: Code that uses nothing but these is taken not to bring down its process.
_STEADY = {
    *LIBRARIES,
    *OWN_PACKAGES,
    *("abc", "builtins", "collections", "copy", "copyreg", "dataclasses", "functools"),
    *("itertools", "math", "_operator", "operator", "pathlib", "re", "time", "typing", "warnings"),
    *("enum", "json", "logging", "numbers", "random", "statistics", "string"),
}
_ATOMS = frozenset({type(None), bool, int, float, str, bytes, list, tuple})
#: With these, code can reach things that its text does not name.
_DYNAMIC = frozenset({"eval", "exec", "globals", "__import__", "import_module"})
_CLASS_BOOKKEEPING = (
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("__annotat", "__dataclass_", "__orig_bases__", "__parameters__", "_abc_impl"),
)
#: The flag of a type that is defined in a compiled module.
_IMMUTABLE = 1 << 8
_INSTALL_FOLDERS = tuple(
    folder + os.sep
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
)


class Fingerprint(NamedTuple):
    #: ``None`` if some part cannot be looked into.
    digest: bytes | None
    #: Whether the value holds code that may crash a process.
    is_risky: bool


class Fingerprinter:
    """Remembers classes and functions as it first saw them, so each search has its own."""

    def __init__(self) -> None:
        self._definitions: dict[Any, tuple[bytes, set[str]]] = {}
        self._nodes: dict[int, Fingerprint] = {}

    def of_step(self, step: Step) -> Fingerprint:
        """Of the step's node alone. The planner keeps the node alive, and so its id."""
        if id(step.node) not in self._nodes:
            self._nodes[id(step.node)] = self(step.node)
        return self._nodes[id(step.node)]

    def is_risky(self, chains: Iterable[Chain]) -> bool:
        return any(self.of_step(step).is_risky for chain in chains for step in chain)

    def __call__(self, value: Any) -> Fingerprint:
        walk = _Walk(self._definitions)
        try:
            return Fingerprint(walk.digest(value), not walk.packages <= _STEADY)
        except Exception:
            return Fingerprint(None, True)


class _Walk:
    """Pickles a value into a hash, with stand-ins for what a pickle would only name."""

    def __init__(self, definitions: dict[Any, tuple[bytes, set[str]]] | None) -> None:
        self.packages: set[str] = set()
        self._definitions = definitions
        self._seen: dict[Any, int] = {}

    def digest(self, value: Any) -> bytes:
        state = sha256()
        pickler = _Pickler(SimpleNamespace(write=state.update), protocol=4)
        # Without its memo, a pickle does not depend on which equal objects are the same one.
        pickler.fast, pickler.walk = True, self
        pickler.dump([value])
        return state.digest()

    def stand_in(self, value: Any) -> str | None:
        if (kind := type(value)) in _ATOMS:
            return None
        if isinstance(value, type | FunctionType):
            return self._definition(value).hex()
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            by_column = value.flags.f_contiguous and value.ndim > 1
            content = np.ascontiguousarray(value.T if by_column else value).reshape(-1)
            digest = sha256(content.view(np.uint8).data).hexdigest()
            return f"{value.dtype.descr} {value.shape} {by_column} {digest}"
        parts = self._parts(value)
        return None if parts is None else self.digest(parts).hex()

    def _parts(self, value: Any) -> Any:
        """What stands for a value that pickles in varying ways, or not at all."""
        kind = type(value)
        if isinstance(value, dict):
            if isinstance(value.get("node"), str):  # a spec's entry stands for the class it names
                return [find_class(value["node"]), *value.items()]
            is_from_spec = kind.__module__.startswith("flowopt.")  # it knows its line numbers
            return list(value.items()) if is_from_spec else None
        if kind in (set, frozenset):
            return ["set", *sorted(map(self.digest, value))]
        if kind is CodeType:
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_exceptiontable, value.co_consts, names, arguments]
        if isinstance(value, ModuleType):
            return self._module(value, list(vars(value)))
        if isinstance(value, property):
            return ["property", value.fget, value.fset]
        if isinstance(value, cached_property):
            return ["cached", value.func]
        if kind is MappingProxyType:
            return list(value.items())
        if callable(value) or kind is classmethod:
            if hasattr(value, "__wrapped__") and kind.__module__ in ("builtins", "functools"):
                return [kind.__name__, value.__wrapped__, getattr(value, "__self__", None)]
            name = getattr(value, "__qualname__", None)
            if isinstance(name, str) and _is_exported(value):  # compiled: a pickle would name it
                return [name, self._library(value.__module__) or _file_digest(value.__module__)]
        return None

    def _definition(self, value: Any) -> bytes:
        if self._definitions is not None:
            # Only whole walks are kept: a part of a cycle has a digest that leaves some of it out.
            if value not in self._definitions:
                walk = _Walk(None)
                self._definitions[value] = (walk._definition(value), walk.packages)
            digest, packages = self._definitions[value]
            self.packages |= packages
            return digest
        if value in self._seen:
            return self.digest(self._seen[value])
        self._seen[value] = len(self._seen)
        return self.digest(self._class(value) if isinstance(value, type) else self._function(value))

    def _class(self, cls: type) -> Any:
        if "<locals>" not in cls.__qualname__ and (library := self._library(cls.__module__)):
            return [library, cls.__qualname__]
        members = [item for item in vars(cls).items() if not item[0].startswith(_CLASS_BOOKKEEPING)]
        is_compiled = cls.__flags__ & _IMMUTABLE
        content = _file_digest(cls.__module__) if is_compiled else members
        return [cls.__qualname__, type(cls), cls.__bases__, content]

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        library = self._library(scope.get("__name__"))
        if library and _is_exported(function) and self._library(function.__module__):
            return [library, function.__module__, function.__qualname__]
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        bound = [function.__defaults__, function.__kwdefaults__, vars(function)]
        if library:  # such as the wrapper that a decorator puts around a user's function
            return [library, code, cells, bound]
        codes = list(_with_inner(code))
        names = sorted({name for each in codes for name in each.co_names})
        read = sorted({name for each in codes for name in _operands(each, "GLOBAL", "LOAD_NAME")})
        if _DYNAMIC.intersection(read) or "import_module" in names:
            raise TypeError("dynamic code")
        imports = [module for each in codes for module in _imports(each, scope.get("__package__"))]
        used = [*cells, *(scope.get(name) for name in read), *imports]
        # Workers import a module from its file, which may have been edited since it was loaded.
        file = _file_digest(scope["__name__"]) if _is_in_module(function) else None
        return [code, bound, file, [self._used(each, names) for each in used]]

    def _used(self, value: Any, names: list[str], outer: tuple[Any, ...] = ()) -> Any:
        if not isinstance(value, ModuleType):
            return value
        return None if value in outer else self._module(value, names, outer)

    def _module(self, module: ModuleType, names: list[str], outer: tuple[Any, ...] = ()) -> Any:
        """A library; or a user's file, with the present values of those names that it has."""
        if library := self._library(module.__name__):
            return library
        found = [(n, vars(module)[n]) for n in names if n in vars(module) and n[:2] != "__"]
        values = [(name, self._used(value, names, (*outer, module))) for name, value in found]
        return [_file_digest(module.__name__), values]

    def _library(self, module: str | None) -> tuple[str, str] | None:
        """The name and release of an installed module; ``None`` for a user's own."""
        if module is None or module not in sys.modules or module == "__main__":
            return None
        package = module.partition(".")[0]
        file = getattr(sys.modules[module], "__file__", None)
        is_built_in = file is None and package in sys.stdlib_module_names
        if not (package in (*LIBRARIES, *OWN_PACKAGES) or is_built_in or is_installed(file)):
            return None
        self.packages.add(package)
        return module, release(package)


class _Pickler(pickle.Pickler):
    walk: _Walk

    def persistent_id(self, value: Any) -> str | None:
        return self.walk.stand_in(value)


def is_installed(file: str | None) -> bool:
    return file is not None and file.startswith(_INSTALL_FOLDERS)


@cache
def release(package: str) -> str:
    """A package's version, and its source as well unless that never changes under one version."""
    if package in sys.stdlib_module_names:
        return sys.version
    module = import_module(package)
    state = sha256(str(getattr(module, "__version__", "")).encode())
    if package not in LIBRARIES:
        files = [
            f for folder in getattr(module, "__path__", ()) for f in Path(folder).rglob("*.py")
        ]
        for file in sorted(files) or [Path(str(module.__file__))]:
            state.update(file.read_bytes())
    return state.hexdigest()


def _file_digest(module: str) -> str | None:
    file = getattr(sys.modules[module], "__file__", None)
    return file and sha256(Path(file).read_bytes()).hexdigest()


def _is_in_module(function: FunctionType) -> bool:
    name = function.__globals__.get("__name__")
    return name in sys.modules and name != "__main__"


def _is_exported(value: Any) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return getattr(module, value.__qualname__, None) is value


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _operands(code: CodeType, *kinds: str) -> Iterator[str]:
    return (each.argval for each in dis.get_instructions(code) if each.opname.endswith(kinds))


def _imports(code: CodeType, package: str | None) -> Iterator[ModuleType]:
    """The modules that the import statements inside a function give it."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            name = resolve_name("." * level.argval + step.argval, package)
            yield __import__(name, fromlist=members.argval)
