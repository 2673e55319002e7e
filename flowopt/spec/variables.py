"""Putting values into a parsed spec, or into the parameters of estimators."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from enum import Enum
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator

from ..boosters import library_of
from ..errors import SpecError, close_match
from ..node.registry import find_class
from .expression import evaluate
from .section import Section, like, locate

_PLACEHOLDER = re.compile(r"\$\{(~~\w+?~~|__\w+__)\}|(~~\w+?~~)|\$(__\w+?__)")
_EXPRESSION = re.compile(r"\s*eval\((.*)\)\s*", re.DOTALL)
#: In ``ranges: eval({"~~C~~": [1, 2]})`` the variable is declared, not used.
_QUOTED_KEY = re.compile(r"""["'](~~\w+?~~)["']\s*:""")
_IN_EXPRESSION = re.compile(rf"""(?!~~\w+?~~["']\s*:)(?:{_PLACEHOLDER.pattern})""")
#: Begins ``(_PENDING, text, values so far)``: text that waits for an inner optimizer's variables.
#: It is a plain tuple, so that it can be a key and be saved with a model.
_PENDING = "<pending>"
#: Parameters of an optimizer whose keys are variables.
_DECLARING = (
    "nominal_ranges",
    "validation_parameter_settings",
    "final_training_parameter_settings",
)


class _Unset(Enum):
    UNSET = "unset"


#: The value of a variable that the candidate's alternative lacks. A parameter that uses such a
#: variable is left out, and so keeps its default.
UNSET = _Unset.UNSET


class _Verbatim(str):
    """A value that looks like a placeholder or an expression, but is not to be read as one."""


def _is_pending(tree: Any) -> bool:
    return type(tree) is tuple and len(tree) == 3 and type(tree[0]) is str and tree[0] == _PENDING


def fill(tree: Any, values: Mapping[str, Any]) -> Any:
    """``tree`` with ``values`` in place of their placeholders, and complete expressions evaluated.

    Other placeholders stay, and an optimizer inside keeps the variables that it declares.
    """
    if isinstance(tree, str):
        return _fill_text(tree, values)
    if type(tree) in (int, float):
        return tree
    if _is_pending(tree):
        return _fill_text(tree[1], {**values, **dict(tree[2])})
    if type(tree) in (list, tuple):
        items = type(tree)(fill(item, values) for item in tree)
        return UNSET if any(item is UNSET for item in items) else items
    if type(tree) in (dict, Section):
        own = declared_variables(tree)
        outer = (
            {name: value for name, value in values.items() if name not in own} if own else values
        )
        filled = {}
        for key, item in tree.items():
            try:
                if (value := fill(item, outer)) is not UNSET:
                    filled[_key(fill(key, outer))] = value
            except SpecError as error:
                locate(error, tree, key=key)
                raise
        return like(tree, filled)
    if _is_estimator(tree) and any(map(_is_active, _texts(tree))):
        return _fill_estimator(tree, values)
    return tree


def _is_estimator(tree: Any) -> bool:
    return isinstance(tree, BaseEstimator) or (
        hasattr(tree, "fit") and bool(library_of(type(tree)))
    )


def _fill_estimator(estimator: Any, values: Mapping[str, Any]) -> Any:
    given = estimator.get_params(deep=False)
    filled = fill(given, values)
    if library_of(type(estimator)):  # a copy would share the dict that holds its keywords
        return type(estimator)(**filled)
    for name in given.keys() - filled.keys():
        declared = signature(type(estimator)).parameters.get(name)
        if declared is not None and declared.default is declared.empty:
            raise SpecError(f"{name} has no default, so each alternative must give its variables.")
        filled[name] = None if declared is None else declared.default
    return copy(estimator).set_params(**filled)


def _key(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise SpecError(f"a key must be a word or a number, not {value!r}.")
    return value


def _fill_text(text: str, values: Mapping[str, Any]) -> Any:
    if not _is_active(text):
        return text
    names = _names_in(text)
    known = {name: values[name] for name in names if name in values}
    if any(value is UNSET for value in known.values()):
        return UNSET
    if len(known) < len(set(names)):
        return (_PENDING, text, tuple(known.items())) if known else text
    if _PLACEHOLDER.fullmatch(text):
        return _verbatim(known[names[0]])
    if expression := _EXPRESSION.fullmatch(text):
        return _verbatim(_evaluated(expression.group(1), known, text))
    return _verbatim(_PLACEHOLDER.sub(lambda match: str(known[_name(match)]), text))


def _evaluated(expression: str, values: Mapping[str, Any], shown: str) -> Any:
    """Variables are bound as values, not pasted as text: with -2, ``~~X~~**2`` is 4."""
    identifiers = {name: f"__{index}__" for index, name in enumerate(values)}
    source = _IN_EXPRESSION.sub(lambda match: identifiers[_name(match)], expression)
    return evaluate(source, {identifiers[name]: v for name, v in values.items()}, shown)


def as_expression(constraint: str) -> str:
    """A constraint as ``eval(...)``, in which a bare ``__X__`` is a variable too."""
    text = re.sub(r"(?<![\w${])__\w+__(?!\w)", r"${\g<0>}", constraint)
    return text if _EXPRESSION.fullmatch(text) else f"eval({text})"


def _verbatim(value: Any) -> Any:
    if isinstance(value, str):
        return _Verbatim(value) if _is_active(value) else value
    return type(value)(map(_verbatim, value)) if type(value) in (list, tuple) else value


def _is_active(text: str) -> bool:
    if text.isidentifier() or isinstance(text, _Verbatim):
        return False
    return bool(_PLACEHOLDER.search(text) or _EXPRESSION.fullmatch(text))


def _name(match: re.Match[str]) -> str:
    return match.group(match.lastindex or 0)


def _names_in(text: str) -> list[str]:
    pattern = _IN_EXPRESSION if _EXPRESSION.fullmatch(text) else _PLACEHOLDER
    return [_name(match) for match in pattern.finditer(text)]


def _children(tree: Any) -> Mapping[Any, Any] | None:
    if _is_estimator(tree):
        return dict(tree.get_params(deep=False))
    return tree if type(tree) in (dict, Section) else None


def _texts(tree: Any) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif (children := _children(tree)) is not None:
        yield from _texts(list(children.items()))
    elif type(tree) in (list, tuple):
        for item in tree:
            yield from _texts(item)


def free_variables(tree: Any, place: str | None = None) -> dict[str, str | None]:
    """The variables that ``tree`` uses and no optimizer inside declares, each with its place."""
    found: dict[str, str | None] = {}
    if isinstance(tree, str) and _is_active(tree):
        return dict.fromkeys(_names_in(tree), place)
    if _is_pending(tree):
        return {name: place for name in _names_in(tree[1]) if name not in dict(tree[2])}
    if (children := _children(tree)) is not None:
        own = declared_variables(children)
        for key, item in children.items():
            here = tree.place(key) if isinstance(tree, Section) else place
            found = free_variables([key, item], here) | found
        return {name: where for name, where in found.items() if name not in own}
    for item in tree if type(tree) in (list, tuple) else ():
        for name, where in free_variables(item, place).items():
            found.setdefault(name, where)
    return found


def declared_variables(parameters: Mapping[Any, Any]) -> list[str]:
    """The variables that an optimizer with these parameters replaces; none for other mappings."""
    if "nodes" not in parameters:
        return _choices_of_bare_optimizer(parameters)
    options = parameters.get("optimization")
    options = options if isinstance(options, Mapping) else {}
    ranges, nodes = options.get("ranges"), parameters["nodes"]
    if isinstance(ranges, str) and ranges == "auto":
        ranges = list(filter(is_variable, free_variables(nodes)))
    listings = [parameters.get("variables"), ranges, options.get("grid"), options.get("start")]
    if "optimization" in parameters:
        listings.append(list(open_choices(nodes)))
    names = [
        name for listed in (*listings, *map(parameters.get, _DECLARING)) for name in _listed(listed)
    ]
    return list(dict.fromkeys(names))


def _choices_of_bare_optimizer(entry: Mapping[Any, Any]) -> list[str]:
    """Without the key ``optimization``, only the entry's name tells that it is an optimizer."""
    parameters = entry.get("parameters")
    if not isinstance(parameters, Mapping) or "optimization" in parameters:
        return []
    choices = list(open_choices(parameters.get("nodes")))
    if not choices or not isinstance(name := entry.get("node"), str) or _is_active(name):
        return []
    return choices if is_optimizer(find_class(name)) else []


def is_optimizer(node: Any) -> bool:
    """For a node or its class. The optimizers' base class lies in a layer above this one."""
    return hasattr(node, "get_best_parametrization")


def is_variable(value: Any) -> bool:
    """Whether this is one variable of an optimizer, such as ``~~C~~``, and nothing else."""
    return isinstance(value, str) and value.startswith("~~") and bool(_PLACEHOLDER.fullmatch(value))


def is_choice(parameters: Mapping[Any, Any]) -> bool:
    """Whether these are the parameters of a ``One_Of``."""
    return "variable" in parameters and isinstance(parameters.get("choices"), Mapping)


def open_choices(tree: Any) -> dict[str, list[Any]]:
    """The variable and the choices of each ``One_Of`` that no optimizer inside ``tree`` decides.

    An outer ``One_Of`` comes before those in its choices.
    """
    found: dict[str, list[Any]] = {}
    for parameters in _choices_in(tree):
        if is_variable(variable := parameters["variable"]):
            found[variable] = list(
                dict.fromkeys([*found.get(variable, ()), *parameters["choices"]])
            )
    free = free_variables(tree) if found else {}
    return {variable: names for variable, names in found.items() if variable in free}


def _choices_in(tree: Any) -> Iterator[Mapping[str, Any]]:
    children = _children(tree)
    if children is not None and is_choice(children):
        yield children
    for item in children.values() if children else tree if type(tree) in (list, tuple) else ():
        yield from _choices_in(item)


def with_only_chosen(tree: Any, chosen: Mapping[str, Any]) -> Any:
    """A copy of plain mappings and lists, without the choices that are not taken.

    It is good for finding out which variables are used, not for building nodes.
    """
    children = _children(tree)
    if children is None:
        is_list = type(tree) in (list, tuple) and not _is_pending(tree)
        return [with_only_chosen(item, chosen) for item in tree] if is_list else tree
    if is_choice(children):
        variable, choices = children["variable"], children["choices"]
        name = chosen.get(variable, variable) if is_variable(variable) else variable
        if name in list(choices):
            children = {**children, "choices": {name: choices[name]}}
    return {key: with_only_chosen(item, chosen) for key, item in children.items()}


def _listed(listing: Any) -> Iterator[str]:
    """Names in a list of them, among a mapping's keys, or quoted in an expression for either."""
    if isinstance(listing, str):
        yield from _QUOTED_KEY.findall(listing) if _EXPRESSION.fullmatch(listing) else [listing]
    elif isinstance(listing, Mapping | list | tuple):
        for item in listing:
            if isinstance(item, str | Mapping):
                yield from _listed(item)


def check_bound(used: Mapping[str, str | None], given: Mapping[str, Any] | list[str]) -> None:
    """Raise for a variable that is used without being given a value."""
    for name, place in used.items():
        if name not in given:
            hint = close_match(name, given) or (
                "List it in an optimizer's ranges (under optimization) or in its variables."
                if name.startswith("~~")
                else f"Give it one, as with --set {name.strip('_')}=VALUE."
            )
            error = SpecError(f"the variable {name} has no value. {hint}", name)
            error.place = place
            raise error


def check_used(
    given: Mapping[str, Any] | list[str], used: Mapping[str, Any], mark: str = "~~"
) -> None:
    """Raise for a variable that is given values without being used. ``mark`` frames its name."""
    for name in given:
        if name not in used:
            written = name if _PLACEHOLDER.fullmatch(str(name)) else f"${{{name}}}"
            if not _PLACEHOLDER.fullmatch(written):
                word = re.sub(r"\W", "_", str(name).strip("~_"))
                raise SpecError(f"{name!r} is not a variable: write {mark}{word}{mark}.", name)
            hint = close_match(name, used) or f"Write {written} where its value belongs."
            raise SpecError(f"the variable {name} is not used by any node. {hint}", name)


def spelled_as(names: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """``values`` under the spelling that a spec uses: ``C`` may stand for ``__C__``."""
    spellings = {name.strip("~_"): name for name in names}
    return {key if key in names else spellings.get(key, key): v for key, v in values.items()}
