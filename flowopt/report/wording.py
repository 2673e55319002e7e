"""Numbers, names and values as the terminal and the page show them."""

import math
import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_FUNCTION = re.compile(
    r"<(?:built-in )?function (?:\S+\.)?(\S+?)(?: at 0x[0-9a-fA-F]+)?>(?!\S* at 0x)|<ufunc '(\w+)'>"
)


def one_line(text: Any, width: int = 300) -> str:
    """Text cut to ``width``, without line breaks or the codes that control a terminal."""
    words = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", str(text)).split())
    return words if len(words) <= width else words[: width - 1] + "…"


@lru_cache(4096)
def name(variable: str) -> str:
    """A variable without the marks of a placeholder."""
    return one_line(re.sub(r"^(~~|__)(.+)\1$", r"\2", str(variable)))


def spelled(value: Any) -> str:
    """A value as text. ``str`` drops the middle of a long estimator, where two may differ."""
    # Importing scikit-learn to ask would slow the start of every command.
    if getattr(type(value).__repr__, "__module__", "") == "sklearn.base":
        return value.__repr__(N_CHAR_MAX=sys.maxsize)
    return str(value)


def as_number(text: str) -> float | None:
    """The finite number that a parameter's value spells, if any."""
    is_number = re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", text) and math.isfinite(float(text))
    return float(text) if is_number else None


def both_ends(text: Any, width: int = 300) -> str:
    """One line that keeps the end of a long text too: there an error names the wrong value."""
    words = one_line(text, sys.maxsize)
    return words if len(words) <= width else f"{words[: width // 2]}…{words[1 - width // 2 :]}"


def whole_value(text: str, digits: int = 4) -> str:
    """A parameter's value: a function by its name, and a computed number without its long tail."""
    number = as_number(text)
    if number is None or (text.lstrip("-").isdigit() and len(text) < 16):
        return one_line(_FUNCTION.sub(r"\1\2", text), sys.maxsize)
    return f"{float(f'{number:.{digits}g}'):.{max(digits, 6)}g}"


@lru_cache(4096)
def value(text: str) -> str:
    return one_line(whole_value(text), 80)


def assignments(values: Mapping[Any, Any]) -> str:
    return ", ".join(f"{name(key)} = {value(str(each))}" for key, each in values.items())


def score(number: float | None) -> str:
    if number is None or math.isnan(number):
        return "undefined"
    size = abs(number)
    if size >= 1e7 or 1e-12 < size < 0.001:
        return f"{number:.3g}"
    return f"{number:z,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def with_spread(mean: float | None, spread: float | None) -> str:
    if mean and spread and abs(mean) >= 0.1:  # digits that the mean does not show say nothing
        spread = round(spread, 3)
    return score(mean) + ("" if spread is None else f" ± {score(spread)}")


def amount(number: float) -> str:
    """A count of samples, which weights can make a fraction."""
    return f"{number:,.0f}" if number == round(number) else score(number)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"
    if seconds < 59.5:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
