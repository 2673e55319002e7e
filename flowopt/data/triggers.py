"""The events on a trigger channel, which holds a whole number for each sample."""

from typing import NamedTuple

import numpy as np

#: Most trigger ports have eight lines. Further bits are a second port, or are not connected.
_LOW_BYTE = 0xFF
_HIGH_BYTE = 0xFF00


class TriggerEvents(NamedTuple):
    positions: np.ndarray
    codes: np.ndarray
    #: What the channel adds to each code, because some of its lines are always on.
    offset: int


def changes(values: np.ndarray) -> np.ndarray:
    """The positions at which a run of equal values begins. The first is 0."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def trigger_events(levels: np.ndarray) -> TriggerEvents:
    """An event begins wherever the channel takes a new code other than 0, also at its start."""
    starts = changes(levels)
    offset = _offset(levels[starts])
    codes = levels[starts] - offset
    is_settled = ~_is_transition(codes, np.diff(starts, append=len(levels)))
    starts, codes = starts[is_settled], codes[is_settled]
    is_event = (codes != 0) & ~_resumes(codes)
    return TriggerEvents(starts[is_event], codes[is_event], offset)


def _offset(codes: np.ndarray) -> int:
    """Upper bits that are always on, if the channel rests there or they fill the high byte."""
    always_on = int(np.bitwise_and.reduce(codes)) & ~_LOW_BYTE
    return always_on if always_on in (codes.min(), _HIGH_BYTE) else 0


def _is_transition(codes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The lines of a port do not switch at once, so one sample may mix two lasting codes."""
    before, code, after = codes[:-2], codes[1:-1], codes[2:]
    is_brief = (lengths[1:-1] == 1) & (lengths[:-2] > 1) & (lengths[2:] > 1)
    is_mixture = (code ^ before) & (code ^ after) == 0
    found = np.zeros(len(codes), dtype=bool)
    found[1:-1] = is_brief & is_mixture
    return found


def _resumes(codes: np.ndarray) -> np.ndarray:
    """A held code does not begin anew when a pulse on the second port, a response, ends."""
    before, pulse, code = codes[:-2], codes[1:-1], codes[2:]
    found = np.zeros(len(codes), dtype=bool)
    found[2:] = (before == code) & (pulse > _LOW_BYTE) & (pulse & _LOW_BYTE == code)
    return found
