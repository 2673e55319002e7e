"""Finds the other faults of a spec once one is known, so that the user can mend them all at once.

Building a chain stops at its first fault. This looks at each node alone instead. When a parameter
is wrong, it leaves that one out and tries the node again.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ..errors import SpecError
from ..node.base import UNKNOWN_TYPE, BaseNode
from ..node.registry import find_class
from .build import MissingParameterError, build_node, entry_name
from .section import like, locate
from .sequence import check_position
from .variables import (
    check_bound,
    check_used,
    declared_variables,
    fill,
    free_variables,
    is_choice,
    is_optimizer,
)

#: The most faults that are looked for in one node, and the most that a message lists.
MOST_FAULTS = 30


def add_faults(error: SpecError, others: Iterator[SpecError]) -> None:
    """Append those faults to the error's message that it does not name already."""
    for other in others:
        known = [(each.place, each.args) for each in (error, *error.others)]
        if (other.place, other.args) not in known:
            error.others.append(other)
        if len(known) >= MOST_FAULTS:
            return


def chain_faults(entries: Any, given: Collection[str]) -> Iterator[SpecError]:
    """The faults of a whole chain, in which the ``given`` variables have values."""
    yield from _node_faults(entries, is_chain=True)
    for name, place in free_variables(entries).items():
        yield from _faults_of(check_bound, {name: place}, list(given))


def peeled_faults(check: Callable[[Any], Any], mapping: Mapping[Any, Any]) -> Iterator[SpecError]:
    """The faults that ``check`` finds, one after another, as each wrong key is left out."""
    left_out: list[Any] = []
    for _ in range(MOST_FAULTS):
        try:
            check(mapping)
            return
        except SpecError as error:
            if error.key in left_out or (isinstance(error, MissingParameterError) and left_out):
                return  # it was left out here, or it is the one that was misspelt
            yield error
            # Without its ranges, all of an optimizer's variables would seem to lack values.
            if (rest := _without(mapping, error.key)) is None or error.key in ("ranges", "grid"):
                return
            mapping = rest
            left_out.append(error.key)


def _without(mapping: Mapping[Any, Any], key: Any) -> Mapping[Any, Any] | None:
    """The mapping without this key, which may be in one of its sections; ``None`` if it is not."""
    if not isinstance(key, str):
        return None
    if key in mapping:
        return like(mapping, {name: value for name, value in mapping.items() if name != key})
    for name, section in mapping.items():
        if isinstance(section, Mapping) and key in section:
            return like(mapping, {**mapping, name: _without(section, key)})
    return None


def _faults_of(check: Callable[..., Any], *arguments: Any) -> Iterator[SpecError]:
    try:
        check(*arguments)
    except SpecError as error:
        yield error


def _node_faults(entries: Any, *, is_chain: bool) -> Iterator[SpecError]:
    """Unless the entries are a chain, they may be branches, whose order means nothing."""
    if not isinstance(entries, list | tuple):
        return
    nodes = [_node_or_none(entry) for entry in entries]
    input_type = UNKNOWN_TYPE
    for index, (entry, node) in enumerate(zip(entries, nodes, strict=True)):
        faults = list(_entry_faults(entry))
        try:
            if is_chain and node is not None and not faults:
                earlier, later = (
                    [n for n in part if n] for part in (nodes[:index], nodes[index + 1 :])
                )
                check_position(node, earlier, later)
                input_type = node.get_output_type(input_type)
            # What an estimator puts out can depend on the node after it.
            if node is None or faults or input_type == "PredictionVector":
                input_type = UNKNOWN_TYPE
        except SpecError as error:
            faults, input_type = [error], UNKNOWN_TYPE
        for fault in faults:
            locate(fault, entry, entry_name(entry, index, node))
            yield fault


def _node_or_none(entry: Any) -> BaseNode | None:
    """The entry's node, if it is valid, holds no others and has no variables."""
    try:
        node = build_node(fill(entry, {}))
        if free_variables(entry) or hasattr(node, "planned_nodes") or hasattr(node, "nodes"):
            return None
        node.validate()
    except SpecError:
        return None
    return node


def _entry_faults(entry: Any) -> Iterator[SpecError]:
    parameters = entry.get("parameters") or {} if isinstance(entry, Mapping) else None
    if not isinstance(parameters, Mapping) or "node" not in entry:
        yield from _faults_of(build_node, entry)
        return
    optimizes = False
    if not free_variables(entry["node"]):
        if unknown := list(_faults_of(find_class, entry["node"])):
            yield from unknown
        else:
            optimizes = is_optimizer(find_class(entry["node"]))
            yield from _parameter_faults(entry, parameters, optimizes)
    yield from _node_faults(parameters.get("nodes"), is_chain=optimizes)
    for choice in parameters["choices"].values() if is_choice(parameters) else ():
        yield from _node_faults(choice, is_chain=True)


def _parameter_faults(
    entry: Mapping[Any, Any], parameters: Mapping[Any, Any], optimizes: bool
) -> Iterator[SpecError]:
    holds_nodes = "nodes" in parameters or is_choice(parameters)
    if optimizes and isinstance(parameters.get("nodes"), list):
        declared, used = declared_variables(parameters), free_variables(parameters["nodes"])
        for name in declared:
            for fault in _faults_of(check_used, [name], used):
                locate(fault, entry)
                yield fault
        if _needs_its_nodes(parameters):
            optimizes = False
        else:  # its nodes are checked by themselves, so here one valid node takes their place
            model = {"node": "DummyClassifier", "parameters": {"constant": declared or None}}
            parameters = like(parameters, {**parameters, "nodes": [model]})

    def check(remaining: Mapping[Any, Any]) -> None:
        node = build_node(fill(like(entry, {**entry, "parameters": remaining}), {}))
        if optimizes or not holds_nodes:
            node.validate()

    # A value with a variable cannot be judged here, though its parameter's name can.
    unsettled = free_variables(parameters)
    for fault in peeled_faults(check, parameters):
        if not any(name in str(fault) for name in unsettled):
            yield fault


def _needs_its_nodes(parameters: Mapping[Any, Any]) -> bool:
    """Whether an optimizer's sections cannot be checked apart from its own nodes."""
    options, validation = parameters.get("optimization"), parameters.get("validation_set")
    has_ranges = isinstance(options, Mapping) and options.get("ranges", "") != "auto"
    splitter = validation.get("split_node") if isinstance(validation, Mapping) else None
    return not has_ranges or "noop" in str(splitter).casefold() or "scored_by" in parameters
