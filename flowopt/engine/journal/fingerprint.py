"""Digests of values and code that are equal in two processes only if the contents are."""

import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterable
from enum import Enum
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...node.registry import find_class
from ..plan import Chain, Step
from .bytecode import References, references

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


class Place(NamedTuple):
    """Where a value stands in a user's module: at its top, or in a class."""

    module: str
    classes: tuple[str, ...]
    name: str


class Fingerprinter:
    """Remembers classes and functions as it first saw them, so each search has its own."""

    def __init__(self) -> None:
        self.definitions: dict[Any, tuple[bytes, _Walk]] = {}
        #: The values and the code that it has met, and that workers would take from users' files.
        self.values: dict[Place, Any] = {}
        self.codes: list[CodeType] = []
        self._nodes: dict[int, Fingerprint] = {}

    def of_step(self, step: Step) -> Fingerprint:
        """Of the step's node alone. The planner keeps the node alive, and so its id."""
        if id(step.node) not in self._nodes:
            self._nodes[id(step.node)] = self(step.node)
        return self._nodes[id(step.node)]

    def is_risky(self, chains: Iterable[Chain]) -> bool:
        return any(self.of_step(step).is_risky for chain in chains for step in chain)

    def __call__(self, value: Any) -> Fingerprint:
        walk = _Walk(self)
        digest = walk.attempt(value)
        if walk.is_blind:
            return Fingerprint(None, True)
        return Fingerprint(digest, not walk.packages <= _STEADY)


class _Walk:
    """Pickles a value into a hash, with stand-ins for what a pickle would only name."""

    def __init__(self, memory: Fingerprinter, *, is_in_definition: bool = False) -> None:
        self.packages: set[str] = set()
        #: Whether some part could not be looked into.
        self.is_blind = False
        self._memory, self._is_in_definition = memory, is_in_definition
        self._seen: dict[Any, int] = {}

    def attempt(self, value: Any) -> bytes:
        """The walk goes on after a failure, to find the other values that workers need."""
        try:
            return self.digest(value)
        except Exception:
            self.is_blind = True
            return b""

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
        if isinstance(value, type | FunctionType | ModuleType):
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
        if kind is dict or (isinstance(value, dict) and kind.__module__.startswith("flowopt.")):
            if isinstance(value.get("node"), str):  # a spec's entry stands for the class it names
                return [find_class(value["node"]), *value.items()]
            return None if kind is dict else list(value.items())  # without a spec's line numbers
        if kind in (set, frozenset):
            return ["set", *sorted(map(self.digest, value))]
        if kind is CodeType:
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_exceptiontable, value.co_consts, names, arguments]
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
        if not self._is_in_definition:
            # Only whole walks are kept: a part of a cycle has a digest that leaves some of it out.
            if value not in (known := self._memory.definitions):
                walk = _Walk(self._memory, is_in_definition=True)
                known[value] = (walk.attempt(value), walk)
            digest, walk = known[value]
            self.packages |= walk.packages
            self.is_blind |= walk.is_blind
            return digest
        if value in self._seen:
            return self.digest(self._seen[value])
        self._seen[value] = len(self._seen)
        if isinstance(value, ModuleType):
            return self.digest(self._module(value, None))
        return self.digest(self._class(value) if isinstance(value, type) else self._function(value))

    def _class(self, cls: type) -> Any:
        if "<locals>" not in cls.__qualname__ and (library := self._library(cls.__module__)):
            return [library, cls.__qualname__]
        if cls.__flags__ & _IMMUTABLE:
            return [cls.__qualname__, type(cls), cls.__bases__, _file_digest(cls.__module__)]
        members = {n: each for n, each in vars(cls).items() if not n.startswith(_CLASS_BOOKKEEPING)}
        if _is_imported(cls.__module__, cls.__qualname__) and not issubclass(cls, Enum):
            self._note(members, cls.__module__, *cls.__qualname__.split("."))
        content = [(name, self.attempt(member)) for name, member in members.items()]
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
        module, refers = scope.get("__name__"), references(code, scope.get("__package__"))
        self.is_blind |= refers.is_dynamic
        read = {name: scope[name] for name in refers.globals if name in scope}
        if _is_imported(module, function.__qualname__):
            self._note(read, scope["__name__"])
            self._memory.codes.append(code)
        imports = [(each.__name__.rpartition(".")[2], each) for each in refers.imports]
        used = [*zip(code.co_freevars, cells, strict=True), *read.items(), *imports]
        # Workers import a module from its file, which may have been edited since it was loaded.
        file = _file_digest(scope["__name__"]) if _is_imported(module) else None
        return [code, bound, file, refers.environment, self._used(used, refers)]

    def _used(
        self, named: Iterable[tuple[str, Any]], by: References | None, *outer: ModuleType
    ) -> list[Any]:
        """Of a module from which code only takes attributes, the others do not count."""
        return [
            (name, self._module(value, by, *outer))
            if isinstance(value, ModuleType) and by is not None and name not in by.whole
            else (name, self.attempt(value))
            for name, value in named
        ]

    def _module(self, module: ModuleType, by: References | None, *outer: ModuleType) -> Any:
        """A library; or a user's file, with the present values that are used, or with all."""
        if (library := self._library(module.__name__)) or module in outer:
            return library
        present = vars(module)
        names = sorted(present) if by is None else by.names
        found = {name: present[name] for name in names if name in present and name[:2] != "__"}
        if _is_imported(module.__name__):
            self._note(found, module.__name__)
        return [_file_digest(module.__name__), self._used(found.items(), by, *outer, module)]

    def _note(self, values: dict[str, Any], module: str, *classes: str) -> None:
        """Keep all but the modules, classes, functions and properties that a file defines."""
        for name, value in values.items():
            path = ".".join([*classes, name])
            if isinstance(value, type | FunctionType):
                is_given = (value.__module__, value.__qualname__) != (module, path)
            else:
                is_given = not (isinstance(value, ModuleType) or hasattr(type(value), "__get__"))
            if is_given and name[:2] != "__":
                self._memory.values[Place(module, classes, name)] = value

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


def _is_imported(module: str | None, qualified_name: str = "") -> bool:
    """Whether workers import this. Lambdas, local classes and scripts are sent to them in full."""
    return module in sys.modules and module != "__main__" and "<" not in qualified_name


def _is_exported(value: Any) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return getattr(module, value.__qualname__, None) is value
