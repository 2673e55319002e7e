"""Where the electrodes of the 10-20, 10-10 and 10-5 systems lie on a map of the head.

The map is seen from above, with the nose up. Cz is at the origin, and the line through the nasion
and the ears has radius 1. The places follow from the names, so a map needs no EEG library.
"""

import math
import re

#: The rows from the back of the head to its front, in steps of 5% of that distance.
_ROWS = "I OI O POO PO PPO P CPP CP CCP C FCC FC FFC F AFF AF AFP FP NFP N".split()  # noqa: SIM905
#: Over the temples the rows have other names, and four electrodes once had others too.
_TEMPORAL = {
    "TPP": "CPP",
    "TP": "CP",
    "TTP": "CCP",
    "T": "C",
    "FTT": "FCC",
    "FT": "FC",
    "FFT": "FFC",
}
_FORMER = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
#: Files often spell a name as in "EEG Fp1-REF" or "Fc5.".
_NAME = re.compile(r"(?:EEG[ _-]?)?([A-Z]+?)(Z|10|[1-9])(H?)\.*(?:-(?:REF|LE|AVG|[AM][12]))?")
#: The radius of the ring through Fpz, T7 and Oz.
_RING = 0.8


def position(channel: str) -> tuple[float, float] | None:
    """``None`` for a name that is not a standard one."""
    if not (parts := _NAME.fullmatch(channel.strip().upper())):
        return None
    row, number, half = parts.groups()
    if row + number in _FORMER:
        return position(_FORMER[row + number])
    if (row := _TEMPORAL.get(row, row)) not in _ROWS:
        return None
    front = (_ROWS.index(row) - _ROWS.index("C")) / 10
    if number == "Z":
        return 0.0, front
    side = -1 if int(number) % 2 else 1
    steps = (int(number) + 1) // 2 - 0.5 * bool(half)
    if abs(front) >= _RING:  # these rows run around the head, 18 degrees to a step
        angle = math.radians(18 * steps)
        return side * abs(front) * math.sin(angle), front * math.cos(angle)
    # The other rows bend from the midline to the ring, which they reach in four steps.
    angle = front * math.pi / 2
    if steps >= 4:
        return side * steps / 5 * math.cos(angle), steps / 5 * math.sin(angle)
    x, y = _RING * math.cos(angle), _RING * math.sin(angle)
    return side * x * steps / 4, front + (y - front) * (steps / 4) ** 2
