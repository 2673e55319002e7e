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
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...node.registry import find_class
from ..plan import Chain, Step
from ..seeding import GLOBAL_GENERATOR
from .bytecode import References, references

#: Known by their version alone.
LIBRARIES = ("numpy", "scipy", "sklearn", "pandas")
OWN_PACKAGES = ("flowopt", "flowopt_nodes")
#: Code that uses nothing but these is taken not to bring down its process.
_SAFE_PACKAGES = {
    *LIBRARIES,
    *OWN_PACKAGES,
    *("abc", "builtins", "collections", "copy", "copyreg", "dataclasses", "functools"),
    *("itertools", "math", "_operator", "operator", "pathlib", "re", "time", "typing", "warnings"),
    *("enum", "json", "logging", "numbers", "random", "statistics", "string"),
}
#: Any other installed package may be the user's own, and read files or the environment as it fits.
_SELF_CONTAINED = {
    *LIBRARIES,
    *OWN_PACKAGES,
    *sys.stdlib_module_names,
    *("catboost", "imblearn", "lightgbm", "mne", "pyriemann", "xgboost"),
}
_ATOMS = frozenset({type(None), bool, int, float, str, bytes, list, tuple})
_CONSTANTS = frozenset({type(None), bool, int, float, str})
#: Attributes that Python gives a class, and that say nothing about what its code does.
_CLASS_BOOKKEEPING = (
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("__annotat", "__dataclass_", "__orig_bases__", "__parameters__", "_abc_impl"),
    "__static_attributes__",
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
    may_crash: bool
    #: Whether it holds code that does not come from a well-known library.
    has_user_code: bool


class Variable(NamedTuple):
    """A global of a user's module, or an attribute of one of its classes."""

    module: str
    classes: tuple[str, ...]
    name: str


class Fingerprinter:
    """Remembers classes and functions as it first saw them, so each search has its own.

    On its way it notes what workers would take from the files of the user's modules.
    """

    def __init__(self) -> None:
        self.definitions: dict[Any, Fingerprint] = {}
        #: The code of the functions that workers import.
        self.codes: list[CodeType] = []
        #: The variables that the code names, and the modules that it comes from or uses.
        self.named_variables: dict[Variable, Any] = {}
        self.modules: set[str] = set()
        #: The modules that a function may import when it runs, with the names that it uses.
        self.late_imports: dict[CodeType, tuple[list[str], list[str]]] = {}
        self._followed: set[CodeType] = set()
        self._following = Lock()
        self._nodes: dict[int, Fingerprint] = {}

    def __call__(self, value: Any) -> Fingerprint:
        return _Walk(self).fingerprint(value)

    def of_step(self, step: Step) -> Fingerprint:
        """Of the step's node alone. The planner keeps the node alive, and so its id."""
        if id(step.node) not in self._nodes:
            self._nodes[id(step.node)] = self(step.node)
        return self._nodes[id(step.node)]

    def may_crash(self, chains: Iterable[Chain]) -> bool:
        return any(self.of_step(step).may_crash for chain in chains for step in chain)

    def variables(self) -> dict[Variable, Any]:
        """The present values of all that the code seen so far may read in the user's modules.

        Numbers and strings count even if no code names them, since ``getattr`` may reach them.
        """
        with self._following:
            while codes := self.late_imports.copy().keys() - self._followed:
                self._followed |= codes
                for modules, names in map(self.late_imports.__getitem__, codes):
                    for module in filter(None, map(sys.modules.get, modules)):
                        _Walk(self).visit(module, names)
        constants = {
            Variable(module, (), name): value
            for module in self.modules.copy()
            for name, value in vars(sys.modules[module]).copy().items()
            if type(value) in _CONSTANTS and not name.startswith("__")
        }
        return constants | self.named_variables


class _Walk:
    """Pickles a value into a hash. Where a pickle would only name code, the code itself counts."""

    def __init__(self, owner: Fingerprinter, *, is_in_definition: bool = False) -> None:
        self._owner, self._is_in_definition = owner, is_in_definition
        self._seen: dict[Any, int] = {}
        self._is_complete, self._may_crash, self._has_user_code = True, False, False

    def fingerprint(self, value: Any) -> Fingerprint:
        digest = self.attempt(value)
        if not self._is_complete:
            return Fingerprint(None, True, self._has_user_code)
        return Fingerprint(digest, self._may_crash, self._has_user_code)

    def visit(self, module: ModuleType, names: list[str]) -> None:
        """Only note the variables that these names lead to in a module."""
        self._module(module, names)

    def attempt(self, value: Any) -> bytes:
        """The walk goes on after a failure, to find the other values that workers need."""
        try:
            return self.digest(value)
        except Exception:
            self._is_complete = False
            return b""

    def digest(self, value: Any) -> bytes:
        state = sha256()
        pickler = _Pickler(SimpleNamespace(write=state.update), protocol=4)
        # Without its memo, a pickle does not depend on which equal objects are the same one.
        pickler.fast, pickler.walk = True, self
        pickler.dump([value])
        return state.digest()

    def substitute(self, value: Any) -> str | None:
        """What is hashed in place of a value, or ``None`` if its pickle will do."""
        if (kind := type(value)) in _ATOMS:
            return None
        if value is GLOBAL_GENERATOR:  # its state does not count, since each step seeds it
            return "numpy.random"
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
            if value not in (known := self._owner.definitions):
                known[value] = _Walk(self._owner, is_in_definition=True).fingerprint(value)
            digest, may_crash, has_user_code = known[value]
            self._is_complete &= digest is not None
            self._may_crash |= may_crash
            self._has_user_code |= has_user_code
            return digest or b""
        if value in self._seen:
            return self.digest(self._seen[value])
        self._seen[value] = len(self._seen)
        if isinstance(value, ModuleType):
            return self.digest(self._module(value, None))
        return self.digest(self._class(value) if isinstance(value, type) else self._function(value))

    def _class(self, cls: type) -> Any:
        library = self._library(cls.__module__)
        if library and "<locals>" not in cls.__qualname__:
            return [library, cls.__qualname__]
        self._has_user_code |= not library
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
        self._has_user_code = True
        module, refers = scope.get("__name__"), references(code)
        read = {name: scope[name] for name in refers.globals if name in scope}
        if _is_imported(module, function.__qualname__):
            self._note(read, scope["__name__"])
            self._owner.codes.append(code)
        if refers.imports:
            self._note_imports(code, scope.get("__package__"), refers)
        used = [*zip(code.co_freevars, cells, strict=True), *read.items()]
        # Workers import a module from its file, which may have been edited since it was loaded.
        file = _file_digest(scope["__name__"]) if _is_imported(module) else None
        return [code, bound, file, self._used(used, refers.attributes)]

    def _note_imports(self, code: CodeType, package: str | None, refers: References) -> None:
        """Keep the modules that a function imports, for the workers' sake.

        They are no part of its digest, which would otherwise depend on whether it has run yet. The
        journal's checks find a change in them.
        """
        imports = refers.imports
        self._may_crash |= any(name.partition(".")[0] not in _SAFE_PACKAGES for name in imports)
        relative = [f"{package}.{name}".rstrip(".") for name in imports if package]
        self._owner.late_imports[code] = ([*imports, *relative], refers.attributes)

    def _used(
        self, named: Iterable[tuple[str, Any]], attributes: list[str] | None, *outer: ModuleType
    ) -> list[Any]:
        """Of a module among these values only ``attributes`` count; with ``None``, all do."""
        return [
            (name, self._module(value, attributes, *outer))
            if isinstance(value, ModuleType) and attributes is not None
            else (name, self.attempt(value))
            for name, value in named
        ]

    def _module(self, module: ModuleType, attributes: list[str] | None, *outer: ModuleType) -> Any:
        """A library's release, or a user's file with the present values of its attributes."""
        if (library := self._library(module.__name__)) or module in outer:
            return library
        self._has_user_code = True
        present = vars(module)
        names = sorted(present) if attributes is None else attributes
        found = {name: present[name] for name in names if name in present and name[:2] != "__"}
        if _is_imported(module.__name__):
            self._note(found, module.__name__)
        used = self._used(found.items(), attributes, *outer, module)
        return [_file_digest(module.__name__), used]

    def _note(self, values: dict[str, Any], module: str, *classes: str) -> None:
        """Note variables, but not the modules, classes and functions that a file defines."""
        self._owner.modules.add(module)
        for name, value in values.items():
            path = ".".join([*classes, name])
            if isinstance(value, type | FunctionType):
                is_variable = (value.__module__, value.__qualname__) != (module, path)
            else:
                is_variable = not (isinstance(value, ModuleType) or hasattr(type(value), "__get__"))
            if is_variable and name[:2] != "__":
                self._owner.named_variables[Variable(module, classes, name)] = value

    def _library(self, module: str | None) -> tuple[str, str] | None:
        """The name and release of an installed module; ``None`` for a user's own."""
        if module is None or module not in sys.modules or module == "__main__":
            return None
        package = module.partition(".")[0]
        file = getattr(sys.modules[module], "__file__", None)
        is_built_in = file is None and package in sys.stdlib_module_names
        if not (package in (*LIBRARIES, *OWN_PACKAGES) or is_built_in or is_installed(file)):
            return None
        self._may_crash |= package not in _SAFE_PACKAGES
        self._has_user_code |= package not in _SELF_CONTAINED
        # Reading flowopt's own source takes milliseconds. A journal counts it once, for all fits.
        return module, "" if package in OWN_PACKAGES else release(package)


class _Pickler(pickle.Pickler):
    walk: _Walk

    def persistent_id(self, value: Any) -> str | None:
        return self.walk.substitute(value)


def is_installed(file: str | None) -> bool:
    return file is not None and file.startswith(_INSTALL_FOLDERS)


@cache
def release(package: str) -> str:
    """A package's version, and its source as well unless that never changes under one version."""
    if package in sys.stdlib_module_names:
        return sys.version
    module = sys.modules.get(package)
    state = sha256(str(getattr(module, "__version__", "")).encode())
    if package not in LIBRARIES:
        if module is None:  # the nodes' package, in a script that uses only the estimators
            folders = getattr(find_spec(package), "submodule_search_locations", ())
        else:
            folders = getattr(module, "__path__", ())
        files = [file for folder in folders for file in Path(folder).rglob("*.py")]
        for file in sorted(files) or [Path(str(getattr(module, "__file__", None)))]:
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
