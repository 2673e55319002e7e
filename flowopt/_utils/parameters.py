"""Checking parameter values against the annotations of the dataclass that holds them."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import SpecError, UnknownNameError, close_match, suggestion

T = TypeVar("T")

#: YAML keeps these words as text, since they may be labels, until a switch receives one.
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_NOUNS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "None",
    Sequence: "a list",
    Mapping: "a mapping",
}


def as_switch(value: Any) -> Any:
    """Turn yes, no, on and off into booleans, and leave anything else as it is."""
    return _SWITCH_WORDS.get(value.lower(), value) if isinstance(value, str) else value


def as_whole(value: Any) -> Any:
    """Turn 5.0, alone or in a list, into 5, and leave anything else as it is."""
    if type(value) is list and any(isinstance(item, float) for item in value):
        return [as_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


@cache
def field_types(cls: type) -> dict[str, Any]:
    """The annotation of each field of a dataclass."""
    if not dataclasses.is_dataclass(cls):
        return {}
    try:
        hints = get_type_hints(cls)
    except NameError:  # annotations that only a type checker can resolve
        hints = {}
    return {field.name: hints.get(field.name, Any) for field in dataclasses.fields(cls)}


def check_fields(holder: object) -> None:
    """Raise :class:`SpecError` for the first field whose value does not fit its annotation."""
    for name, annotation in field_types(cast(type, type(holder))).items():
        default = getattr(type(holder), name, dataclasses.MISSING)
        value = getattr(holder, name, default)
        if value is not default and not matches_type(value, annotation):
            hint = close_match(value, get_args(annotation)) if _is_choice(annotation) else ""
            raise SpecError(
                f"{name} must be {_noun(annotation)}, not {value!r}. {hint}".strip(), name
            )


def check_known(given: Mapping[Any, Any], known: Sequence[str], what: str = "parameter") -> None:
    """Raise :class:`SpecError` for the first key of ``given`` that is not ``known``."""
    for key in given:
        if key not in known:
            raise UnknownNameError(f"unknown {what} {key!r}. {suggestion(key, known)}".strip(), key)


def require(condition: object, name: str, value: Any, rule: str) -> None:
    """Raise :class:`SpecError` unless ``condition``: "<name> must be <rule>, not <value>."."""
    if not condition:
        raise SpecError(f"{name} must be {rule}, not {value!r}.", name)


def from_mapping(cls: type[T], values: Mapping[str, Any] | None) -> T:
    """Build a dataclass of options from one section of a spec, checking keys and types."""
    types = field_types(cast(type, cls))
    check_known(values or {}, list(types), "key")
    options = cls(**{name: adapted(value, types[name]) for name, value in (values or {}).items()})
    check_fields(options)
    return options


def adapted(value: Any, annotation: Any) -> Any:
    """A spec's value as its parameter needs it: ``yes`` as ``True``, ``1e3`` as 1000."""
    other = as_whole(as_switch(value))
    if (
        other is not value
        and not matches_type(value, annotation)
        and matches_type(other, annotation)
    ):
        return other
    return value


def matches_type(value: Any, annotation: Any) -> bool:
    """Whether a value has the annotated type. Annotations that a spec cannot hold always fit."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return any(matches_type(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str | int | NoneType) and value in arguments
    if origin in (int, float):
        number = numbers.Integral if origin is int else numbers.Real
        return isinstance(value, number) and not isinstance(value, bool)
    if origin is bool:
        return isinstance(value, bool | np.bool_)
    if origin is Sequence:
        return isinstance(value, list | tuple | range | np.ndarray) and (
            not arguments
            or arguments[0] is Any
            or all(matches_type(item, arguments[0]) for item in value)
        )
    return isinstance(value, origin) if origin in (str, NoneType, Mapping) else True


def _is_choice(annotation: Any) -> bool:
    return get_origin(annotation) is Literal


def _noun(annotation: Any) -> str:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(map(_noun, arguments))
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is Sequence and arguments and arguments[0] is not Any:
        return f"a list in which each entry is {_noun(arguments[0])}"
    return _NOUNS.get(origin, "something else")
