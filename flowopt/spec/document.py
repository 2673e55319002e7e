"""Reading YAML as people type it."""

import re
from pathlib import Path
from typing import Any

import yaml

from .._utils.text import read_text
from ..errors import SpecError
from .section import Section

MAX_SPEC_BYTES = 1_000_000
MAX_DEPTH = 64
#: Values in a spec, counting each use of an alias in full.
MAX_VALUES = 200_000

# YAML's punctuation inside ${...} and eval(...) hides as private-use characters while parsing.
_PUNCTUATION = ",[]{}:#"
_MASK = {ord(char): 0xF8F0 + index for index, char in enumerate(_PUNCTUATION)}
_UNMASK = {mask: char for char, mask in _MASK.items()}
_BRACED_VARIABLE = re.compile(r"\$\{(~~\w+~~)\}")
# Text copied from a web page has no-break spaces, also where YAML needs real ones.
_LAYOUT = re.compile(r"^[ \xa0]+|[:,-][ \xa0]+", re.MULTILINE)
_MASKABLE = re.compile(r"\$\{\w+\}|\beval\(|[()\n]")

# Unlike YAML 1.1, 1e-3 is a number, while yes, off and 010 stay text: they may be labels.
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,99})")
_FLOAT = re.compile(r"[-+]?((\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_NONE = ("", "~", "null", "Null", "NULL", "None")
_WORDS: dict[str, Any] = {
    **dict.fromkeys(_NONE),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".inf", "+.inf", ".Inf", ".INF", "inf"), float("inf")),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF", "-inf"), float("-inf")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("str", "int", "float", "bool", "null", "seq", "map", "python/tuple")
}


class _Composer(yaml.BaseLoader):
    # So that an explicit !!str can be told from no tag.
    DEFAULT_SCALAR_TAG = "?"  # type: ignore[misc]


def load_yaml(path: str | Path) -> Any:
    """The tree of a YAML file. Its mappings are :class:`Section` objects."""
    return parse_yaml(read_text(Path(path), max_bytes=MAX_SPEC_BYTES), str(path))


def parse_yaml(text: str, source: str = "<spec>") -> Any:
    if len(text) > MAX_SPEC_BYTES:
        raise SpecError(f"{source} is larger than the limit of {MAX_SPEC_BYTES:,} characters.")
    try:
        root = yaml.compose(_masked(text), Loader=_Composer)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        start = error.context_mark
        context = f" ({error.context}, from line {start.line + 1})" if start else ""
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        problem = f"this is not valid YAML: {error.problem}{context}.{hint}"
        raise _error(source, mark.line if mark else 0, problem) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise _error(source, line, f"character {error.character:#x} is not text.") from None
    except RecursionError:
        raise _error(source, 0, f"nesting is deeper than the limit of {MAX_DEPTH}.") from None
    except (ValueError, OverflowError) as error:  # PyYAML lets these through, as for "\UFFFFFFFF"
        raise _error(source, 0, f"this is not valid YAML: {error}.") from None
    return None if root is None else _TreeBuilder(source).build(root, 0)


def _masked(text: str) -> str:
    """Hide the punctuation of each ``${...}``, and of each ``eval(...)`` that ends on its line."""
    text = _BRACED_VARIABLE.sub(r"\1", text)
    text = _LAYOUT.sub(lambda match: match[0].replace("\xa0", " "), text)
    pieces, done, start, depth = [], 0, 0, 0
    for match in _MASKABLE.finditer(text):
        token = match.group()
        if token == "\n":
            depth = 0
            continue
        if depth == 0:
            if token in "()":
                continue
            start = match.start()
        depth += token.endswith("(") - (token == ")")
        if depth == 0:
            pieces += [text[done:start], text[start : match.end()].translate(_MASK)]
            done = match.end()
    return "".join([*pieces, text[done:]])


def _error(source: str, line_from_zero: int, message: str) -> SpecError:
    error = SpecError(message)
    error.place = f"{source}:{line_from_zero + 1}"
    return error


class _TreeBuilder:
    def __init__(self, source: str) -> None:
        self.source = source
        self.n_values = 0

    def refuse(self, node: yaml.Node, message: str) -> SpecError:
        return _error(self.source, node.start_mark.line, message)

    def build(self, node: yaml.Node, depth: int) -> Any:
        self.n_values += 1
        if self.n_values > MAX_VALUES:
            raise self.refuse(node, f"the spec expands past the limit of {MAX_VALUES:,} values.")
        if depth > MAX_DEPTH:
            raise self.refuse(node, f"nesting is deeper than the limit of {MAX_DEPTH}.")
        if node.tag != "?" and node.tag not in _PLAIN_TAGS:
            raise self.refuse(node, f"the tag {node.tag} is not allowed: a spec is plain data.")
        if isinstance(node, yaml.ScalarNode):
            is_text = node.style is not None or node.tag.endswith(":str")
            text = node.value.translate(_UNMASK)
            return text if is_text else scalar(text)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        return self.build_section(node, depth)

    def build_section(self, node: yaml.Node, depth: int) -> Section:
        section, lines, merged = Section(), dict[Any, int](), []
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.refuse(key_node, "a key must be a word or a number.")
            key = key_node.value if key_node.value in _NONE else self.build(key_node, depth + 1)
            value = self.build(value_node, depth + 1)
            if key in lines:
                raise self.refuse(key_node, f"the key {key!r} is already on line {lines[key]}.")
            lines[key] = key_node.start_mark.line + 1
            if key == "<<":
                merged = value if isinstance(value, list) else [value]
            else:
                section[key] = value
        for other in merged:
            if not isinstance(other, Section):
                raise self.refuse(node, "<< merges mappings only.")
            section.update({key: value for key, value in other.items() if key not in section})
            lines = {**other.lines, **lines}
        section.source, section.line, section.lines = self.source, node.start_mark.line + 1, lines
        return section


def scalar(text: str) -> Any:
    """The value of unquoted text."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
