"""The bounded language of ``eval(...)`` and of constraints."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import simpleeval

from ..errors import SpecError, listing, suggestion
from ..search.ranges import Integer, Real
from .advice import advise

MAX_CHARACTERS = 10_000
#: Entries of one list.
MAX_LENGTH = 100_000
#: Values that one expression may produce on its way.
MAX_STEPS = 1_000_000
MAX_BITS = 1024

_SYNTAX = (
    *(ast.Name, ast.Constant, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp),
    *(ast.Call, ast.keyword, ast.Subscript, ast.Slice),
    *(ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.GeneratorExp, ast.DictComp),
)
_WIDE_FORMAT = re.compile(r"%(\([^)]*\))?[-+ #0]*(\d{0,3}\.)?(\*|\d{4})")
#: pySPACE's specs reach a library as in ``__import__('numpy').logspace(0, 2, 3)``. Nothing is
#: imported here: what follows is looked up among the functions of this language.
_IMPORT = re.compile(
    r"""__import__\(\s*(['"])(?:numpy|scipy|pylab|matplotlib(?:\.\w+)?)\1\s*\)\.(?:mlab\.|pylab\.)?"""
)
#: The functions that those specs hand to a node. The node is given the name.
_IMPORTED_FUNCTION = re.compile(
    rf"\s*{_IMPORT.pattern}(?P<function>detrend_\w+|std|var|ptp|max|min|mean|median)\s*"
)
_NUMPY_VALUES = (np.generic, np.ndarray)
_TOO_LARGE = f"a number passes the limit of 2**{MAX_BITS}"


class _RefusalError(Exception):
    """The expression asks for something that the language does not do."""


def evaluate(text: str, names: Mapping[str, Any], shown: str | None = None) -> Any:
    """The value of an expression. Messages quote ``shown``, the text as the user wrote it."""
    shown = text if shown is None else shown
    try:
        if len(text) > MAX_CHARACTERS:
            raise _RefusalError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
        if named := _IMPORTED_FUNCTION.fullmatch(text):
            return named["function"]
        text = _IMPORT.sub("", text)
        return _Interpreter(names, shown).eval(text, _parse(text.strip()))
    except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined) as error:
        name = getattr(error, "name", None) or error.func_name
        cause = f"{name!r} is not known. {suggestion(name, _FUNCTIONS)}".removesuffix(".")
    except simpleeval.IterableTooLong:
        cause = (
            f"it passes the limit of {MAX_LENGTH:,} entries in a list or text, or of "
            f"{simpleeval.MAX_COMPREHENSION_LENGTH:,} in a comprehension"
        )
    except simpleeval.OperatorNotDefined as error:
        is_caret = isinstance(error.attr, ast.BitXor)
        cause = "^ is not a power: write **" if is_caret else "it has an unsupported operator"
    except simpleeval.FeatureNotAvailable as error:
        missing = str(error).removeprefix("Sorry, ").removesuffix(" in this evaluator")
        cause = f"{missing}. Use plain values, operators and the functions {listing(_FUNCTIONS)}"
    except (RecursionError, MemoryError):
        cause = "it passes the limit of nesting"
    except SyntaxError as error:
        cause = error.msg
    except OverflowError:
        cause = _TOO_LARGE
    except (
        _RefusalError,
        simpleeval.InvalidExpression,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = str(error).removesuffix(".")
    quoted = shown if len(shown) <= 80 else shown[:77] + "..."
    raise SpecError(f"cannot evaluate {quoted}: {cause}" + "." * (not cause.endswith("?")))


@lru_cache(maxsize=1024)
def _parse(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode="eval").body


def _power(base: Any, exponent: Any) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise _RefusalError(_TOO_LARGE)
    return base**exponent


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str) and _WIDE_FORMAT.search(left):
        raise _RefusalError("a format's width passes the limit of 999")
    return left % right


def _range(*arguments: int) -> list[int]:
    values = range(*arguments)
    if values[MAX_LENGTH:]:
        raise simpleeval.IterableTooLong
    return list(values)


def _spaced(space: Callable[..., Any]) -> Callable[..., list[float]]:
    def values(start: float, stop: float, num: int = 50, **options: float) -> list[float]:
        if num > MAX_LENGTH:
            raise simpleeval.IterableTooLong
        with np.errstate(all="raise", under="ignore"):
            numbers = {name: float(value) for name, value in options.items()}
            return list(space(float(start), float(stop), num, **numbers).tolist())

    return values


def _round(number: float, digits: int | None = None) -> float:
    if digits is not None and abs(digits) > 400:
        raise _RefusalError("round's digits pass the limit of 400")
    if not digits and abs(number) % 2 == 0.5:
        advise(f"round({number}) goes to the even side. Python 2, and so pySPACE, went outwards.")
    return round(number, digits)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "range": _range,
    "logspace": _spaced(np.logspace),
    "linspace": _spaced(np.linspace),
    "round": _round,
    "Real": Real,
    "Integer": Integer,
    **{function.__name__: function for function in (int, float, abs, min, max, len, list)},
}
_BIT_OPERATORS = (ast.BitXor, ast.BitOr, ast.BitAnd, ast.Invert, ast.LShift, ast.RShift)
_OPERATORS = {
    **{op: f for op, f in simpleeval.DEFAULT_OPERATORS.items() if op not in _BIT_OPERATORS},
    ast.Pow: _power,
    ast.Mod: _modulo,
}


class _Interpreter(simpleeval.EvalWithCompoundTypes):
    def __init__(self, names: Mapping[str, Any], shown: str) -> None:
        # NumPy's integers overflow silently, and refuse 10**-2.
        names = {n: v.tolist() if isinstance(v, _NUMPY_VALUES) else v for n, v in names.items()}
        super().__init__({**_OPERATORS, ast.Div: self._divide}, {}, {"inf": math.inf, **names})
        self.functions = _FUNCTIONS
        self.nodes: dict[type, Any] = {kind: self.nodes[kind] for kind in _SYNTAX}
        self._shown = shown
        self._steps = 0

    def _divide(self, left: Any, right: Any) -> Any:
        quotient = operator.truediv(left, right)
        if isinstance(left, int) and isinstance(right, int) and left % right:
            advise(f"In {self._shown}, / is true division. Python 2, and so pySPACE, rounded down.")
        return quotient

    def _eval_constant(self, node: ast.Constant) -> Any:
        """A variable between quotes is its value as text: ``'__KERNEL__' == 'RBF'``."""
        if isinstance(node.value, bytes) or node.value is ...:
            raise _RefusalError(f"{node.value!r} is not a number or text")
        if not isinstance(node.value, str):
            return node.value
        marked = [re.escape(name) for name in self.names if name.startswith("__")]
        pattern = "|".join(sorted(marked, key=len, reverse=True)) or "(?!)"
        return re.sub(pattern, lambda match: str(self.names[match.group()]), node.value)

    def _check_disallowed_items(self, item: Any) -> None:
        """simpleeval shows this every value, and each entry of each list: the place to count."""
        self._steps += 1 + (len(item) // 16 if isinstance(item, str) else 0)
        if self._steps > MAX_STEPS:
            raise _RefusalError(f"it passes the limit of {MAX_STEPS:,} steps")
        if isinstance(item, int) and item.bit_length() > MAX_BITS:
            raise _RefusalError(_TOO_LARGE)
        if isinstance(item, complex):
            raise _RefusalError("the result is not a real number")
        if isinstance(item, dict):
            self._check_disallowed_items(list(item))
        super()._check_disallowed_items(item)
