"""From the entries of a chain, in YAML or Python, to nodes."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from .._compat.cloning import is_switch, refuses, takes_tuple
from .._utils.caches import without_caches
from .._utils.functions import array_functions, feature_scores
from .._utils.parameters import adapted, as_switch, as_whole, check_known, field_types
from ..boosters import library_of
from ..boosters.node import as_booster_node
from ..errors import SpecError, UnknownNameError
from ..node.base import BaseNode
from ..node.pyspace_names import CHANNEL_PCA, EitherPCANode, SuffixedSklearnNode
from ..node.registry import find_class, normalized, suffixed_estimator, users_class
from ..node.wrapping import as_node
from .advice import advise
from .locations import find_beside
from .section import Section, like, located
from .variables import free_variables

_ENTRY_FORM = "{node: NAME, parameters: {...}}"
#: What a spec may set on any estimator, because the node around it takes it.
_ADAPTER_PARAMETERS = ("store", "retrain", "buffering", "keep_in_history", "role")
_BOOSTER_NODE_PARAMETERS = (*_ADAPTER_PARAMETERS, "validation_fraction")
_LISTS_OF_TUPLES = ("steps", "transformers", "transformer_list", "estimators")
_FUNCTION_PARAMETERS = ("func", "inverse_func", "pooling_func")
#: Where a file that a spec names is looked for, from the spec's folder.
_SPEC_FILE_FOLDERS = (".", "windower", "node_chains/windower")


class MissingParameterError(SpecError):
    """A parameter without a default is not given."""


def build_node(entry: Any) -> BaseNode:
    """The node for ``{node: NAME, parameters: {...}}``, for an estimator, or for a node."""
    if isinstance(entry, Mapping):
        cls, parameters = _class_and_parameters(entry)
        if issubclass(cls, BaseNode):
            holds_nodes = "nodes" in parameters or "choices" in parameters
            return _construct(cls, _with_own_classes(parameters) if holds_nodes else parameters)
        if node := _as_in_pyspace(entry["node"], cls, parameters):
            return node
        own = _constructor(cls)
        for_node = _BOOSTER_NODE_PARAMETERS if library_of(cls) else _ADAPTER_PARAMETERS
        outer = [name for name in for_node if name in parameters and name not in own]
        estimator = _construct(cls, {k: v for k, v in parameters.items() if k not in outer})
        return _wrapped(estimator, **{name: as_switch(parameters[name]) for name in outer})
    if isinstance(entry, BaseNode):
        return entry
    if not hasattr(entry, "fit"):
        raise SpecError(f"a chain lists nodes as {_ENTRY_FORM}, but this entry is {entry!r}.")
    return _wrapped(entry)


def _as_in_pyspace(name: Any, cls: type, parameters: Mapping[str, Any]) -> BaseNode | None:
    """The node for an estimator's name, if pySPACE means more by that name than the estimator."""
    if not isinstance(name, str):
        return None
    options = {key: as_switch(parameters[key]) for key in _ADAPTER_PARAMETERS if key in parameters}
    own = {key: value for key, value in parameters.items() if key not in options}
    if normalized(name) == "pca":
        if not own:
            return EitherPCANode(cls(), **options)
        over_channels = find_class(CHANNEL_PCA)
        is_meant = own.keys() & _constructor(over_channels).keys()
        return _construct(over_channels, parameters) if is_meant else None
    found, kind = suffixed_estimator(name)
    if found is not cls:
        return None
    if kind == "classifier":
        options["class_labels"] = own.pop("class_labels", None)
    options.setdefault("role", "transform" if kind == "transformer" else "predict")
    return SuffixedSklearnNode(_construct(cls, own), **options)


def _with_own_classes(tree: Any) -> Any:
    """A worker could not find a script's class by its name, so the entries get the class itself."""
    if type(tree) is list:
        return [_with_own_classes(item) for item in tree]
    if type(tree) not in (dict, Section):
        return tree
    copied = like(tree, {key: _with_own_classes(item) for key, item in tree.items()})
    if isinstance(name := tree.get("node"), str) and (cls := users_class(name)):
        copied["node"] = cls
    return copied


def _wrapped(estimator: Any, **options: Any) -> BaseNode:
    return as_booster_node(estimator, **options) or as_node(estimator, **options)


def at_entry(entry: Any, index: int, node: BaseNode | None = None) -> AbstractContextManager[None]:
    """Give errors from a block the place and the name of a chain's entry."""
    return located(entry, entry_name(entry, index, node))


def entry_name(entry: Any, index: int, node: BaseNode | None = None) -> str:
    name = entry.get("node") if isinstance(entry, Mapping) else type(entry)
    name = getattr(name, "__name__", name)
    if isinstance(node := node or entry, BaseNode):
        name = node.name
    return f"nodes[{index}] ({name})" if name else f"nodes[{index}]"


def _class_and_parameters(entry: Mapping[Any, Any]) -> tuple[Any, dict[str, Any]]:
    check_known(entry, ("node", "parameters"), "key")
    if "node" not in entry:
        raise SpecError(f"this entry names no node. Write {_ENTRY_FORM}.")
    parameters = entry.get("parameters")
    if not isinstance(parameters, Mapping | None):
        raise SpecError(f"parameters must be a mapping, not {parameters!r}.", "parameters")
    cls = entry["node"] if isinstance(entry["node"], type) else find_class(entry["node"])
    return cls, {
        name: _find_file(value, entry, name) if str(name).endswith("_spec_file") else value
        for name, value in (parameters or {}).items()
    }


def _construct(cls: type, parameters: Mapping[str, Any]) -> Any:
    if library := library_of(cls):
        check_known(parameters, [*library.parameter_names(cls), "validation_fraction"])
        return cls(**{name: _booster_argument(value) for name, value in parameters.items()})
    accepted = _constructor(cls)
    for name in parameters:
        if name not in accepted and issubclass(cls, BaseNode) and (home := cls.section_of(name)):
            raise UnknownNameError(f"{name} belongs in the section {home}.", name)
    if "load_path" in parameters and "load_path" not in accepted:
        raise UnknownNameError(
            "load_path names a pickle, which is not opened, since one can run any code. Write the "
            "nodes that it holds into the chain, so that they are trained with the others.",
            "load_path",
        )
    check_known(parameters, list(accepted))
    for name, parameter in accepted.items():
        if parameter.default is Parameter.empty and name not in parameters:
            raise MissingParameterError(f"the parameter {name!r} is required.")
    if not issubclass(cls, BaseNode) and (safe := without_caches(parameters)) is not parameters:
        advise(
            f"{cls.__name__} is given a cache folder, which is ignored: such caches are pickles, "
            "and a spec never opens one. Searches share the work of equal steps anyway."
        )
        parameters = safe
    types = field_types(cls)
    return cls(
        **{
            name: adapted(value, types[name]) if name in types else _argument(cls, name, value)
            for name, value in parameters.items()
        }
    )


@cache
def _constructor(cls: Any) -> dict[str, Parameter]:
    variadic = (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
    return {n: p for n, p in signature(cls).parameters.items() if p.kind not in variadic}


def _argument(cls: type, name: str, value: Any) -> Any:
    """A YAML value as an estimator expects it: YAML has no tuples, functions or estimators."""
    default = _constructor(cls)[name].default
    if isinstance(default, bool) or is_switch(cls, name):
        return as_switch(value)
    if isinstance(value, float):
        return as_whole(value) if refuses(cls, name, value) else value
    if name == "score_func" and isinstance(value, str):
        return _function(name, value, feature_scores())
    if name in _FUNCTION_PARAMETERS and isinstance(value, str):
        return _function(name, value, array_functions())
    value = _with_estimators(value)
    if isinstance(value, list) and name in _LISTS_OF_TUPLES:
        return [tuple(item) if isinstance(item, list) else item for item in value]
    wants_tuple = isinstance(default, tuple) or takes_tuple(cls, name)
    return tuple(value) if wants_tuple and isinstance(value, list) else value


def _booster_argument(value: Any) -> Any:
    """The boosters do not say which types they want. CatBoost has options called ``No``."""
    if isinstance(value, Mapping):
        return dict(value)
    return as_switch(value) if isinstance(value, str) and value.islower() else as_whole(value)


def _with_estimators(value: Any) -> Any:
    if isinstance(value, Mapping) and "node" in value:
        with located(value):
            return _construct(*_class_and_parameters(value))
    if isinstance(value, Section):
        return {key: _with_estimators(item) for key, item in value.items()}
    return [_with_estimators(item) for item in value] if type(value) is list else value


def _function(parameter: str, name: str, functions: Mapping[str, Any]) -> Any:
    """The function with this full or short name. Of two with one short name, the first."""
    if free_variables(name):
        return name
    short = {full.rpartition(".")[2]: each for full, each in reversed(list(functions.items()))}
    if found := functions.get(re.sub(r"^np\.", "numpy.", name)):
        return found
    check_known({name: None}, sorted(short), parameter)
    return short[name]


def _find_file(name: Any, entry: Mapping[Any, Any], key: str) -> Any:
    if not isinstance(name, str) or not isinstance(entry, Section):
        return name
    found = find_beside(Path(entry.source).parent, name, _SPEC_FILE_FOLDERS)
    local = find_beside(Path(), name, (".",))
    prefers_local = as_switch(entry["parameters"].get("local_window_conf")) is True
    if path := (local or found) if prefers_local else (found or local):
        return str(path.resolve())
    where = "" if Path(name).is_absolute() else " beside the spec or in its folder windower"
    raise SpecError(f"there is no file {name!r}{where}.", key)
