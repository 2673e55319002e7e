"""The axes of the figures, and text in the form that plotly shows as it is."""

import html
import math
import re
from functools import lru_cache
from typing import Any

from . import wording
from .variable import Variable

#: The characters in a line of an axis's label, and of its title.
_TICK_WIDTH, _TITLE_WIDTH = 24, 28
#: The characters of the longest label that fits under an axis, and of all such labels together.
_SHORT_LABEL, _SHORT_LABELS = 10, 32
#: Of more words than this, an axis names only some, and the winners.
_MOST_WORDS = 60
_LINE_PIXELS = 16
_GRID = "#e9ecef"


def titled(title: str) -> dict[str, Any]:
    caption = {
        "text": "<br>".join(wrapped(title, _TITLE_WIDTH)),
        "standoff": 8,
        "font": {"size": 13},
    }
    return {"title": caption, "gridcolor": _GRID, "zeroline": False, "automargin": True}


def of_variable(variable: Variable, most_ticks: int = 12) -> dict[str, Any]:
    if variable.is_logarithmic:
        ends = [variable.positions[variable.values[index]] for index in (0, -1)]
        marks = _logarithmic_ticks(*ends, most=most_ticks)
        labels = [wording.value(str(mark)) for mark in marks]
        return titled(variable.name) | {"type": "log", "tickvals": marks, "ticktext": labels}
    if variable.is_continuous:
        return titled(variable.name) | {"type": "linear", "exponentformat": "e"}
    values, words = variable.values, variable.words
    numbers = values[: len(values) - len(words)]
    ticks = _thinned(numbers, most_ticks) + _thinned(words, _MOST_WORDS)
    # A place between two words says nothing, so the winners among them keep their labels.
    ticks = list(dict.fromkeys([*ticks, *(text for text in words if text in variable.wins)]))
    return titled(variable.name) | {
        "range": [-0.5, len(values) - 0.5],
        "tickvals": [variable.positions[text] for text in ticks],
        "ticktext": ["<br>".join(wrapped(variable.labels[text], _TICK_WIDTH)) for text in ticks],
        "ticklabeloverflow": "allow",
        "showgrid": False,
    }


def _logarithmic_ticks(low: float, high: float, *, most: int) -> list[float]:
    """Round numbers. plotly's own ticks crowd, and between the powers of ten show only a digit."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ("125", "13", "1"):
        marks = [float(f"{digit}e{power}") for power in powers for digit in digits]
        marks = [mark for mark in marks if low <= mark <= high]
        if len(marks) <= most:
            break
    return _thinned(marks, most) if len(marks) > 1 else sorted({low, high})


def _thinned(values: list, most: int) -> list:
    return values[:: math.ceil(len(values) / most) or 1]


def has_long_labels(variable: Variable) -> bool:
    """Whether the labels do not fit side by side under an axis."""
    lengths = [len(variable.labels[text]) for text in variable.words]
    return max(lengths, default=0) > _SHORT_LABEL or sum(lengths) > _SHORT_LABELS


def height_of_labels(axis: dict[str, Any]) -> int:
    """The pixels that an upright axis needs to give each label room."""
    labels = axis.get("ticktext", [])
    lines = max((label.count("<br>") + 1 for label in labels), default=1)
    return len(labels) * (lines * _LINE_PIXELS + 4)


def as_label(words: Any) -> str:
    return _escaped(wording.one_line(words))


@lru_cache(4096)
def wrapped(text: str, width: int) -> list[str]:
    """Lines that end after a space, a bracket or an omission, where there is one."""
    lines = re.findall(rf".{{1,{width}}}(?:$|(?<=[ (…])(?!…))|.{{{width}}}", wording.one_line(text))
    return list(map(_escaped, lines))


def _escaped(text: str) -> str:
    """plotly reads tags in labels, and in a notebook formulas between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")
