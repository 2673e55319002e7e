"""A table as a recording: a row per sample, and columns for the channels, markers and time."""

import re
from pathlib import Path

import numpy as np

from ..data import Markers, Recordings
from ..data.batch import plain_name
from ..data.triggers import changes, trigger_events
from ..errors import InputError, listing
from .roles import LABEL_NAMES
from .table import Table
from .tables import naming, open_table

#: These match the start of a column's name in lower case.
_MARKER = re.compile(r"(marker|event|trigger|stim|stimulus|annotation)s?(?![a-z])")
_TIME = re.compile(r"(unix|lsl)?[ _]?(time[ _]?stamps?|times?|seconds|t$|t [(\[])(?![a-z])")
_COUNTER = re.compile(r"(sample|index|counter|unnamed|row|id)s?(?![a-z])")
_MILLISECONDS = re.compile(r"(?<![a-z])(ms|msec|millis\w*)(?![a-z])")

#: A clock drifts a little against the amplifier, which runs at one of these rates as a rule.
_USUAL_RATES = np.outer([100, 125, 128, 150, 160], 2 ** np.arange(8)).ravel()
_DRIFT = 0.005
#: A longer step in the timestamps, in seconds, is a pause in the recording.
_PAUSE = 0.25
#: As seconds since 1970 this is the year 5138, so larger timestamps are milliseconds.
MOST_UNIX_SECONDS = 1e11


def read_signal_table(path: Path) -> Recordings:
    """The recording in a table. Its rate is left open if no column of times tells it."""
    with naming(path):
        table = open_table(path)
        marker, clocks = _marker_column(table), _matching(table, _TIME)
        others = {marker, *clocks, *_matching(table, _COUNTER), *_labels(table), *table.unnamed}
        columns = [table.values(name) for name in table.names if name not in others]
        channels = [each for each in columns if each.dtype == float and each.notna().any()]
        if not channels:
            raise InputError(f"no column holds a signal. It has: {listing(table.names)}.")
        sfreq, pauses = _pace(_seconds(table, clocks[0])) if clocks else (None, np.empty(0))
        return Recordings(
            [np.array(channels)],
            [_markers(table, marker)._replace(splices=pauses)],
            sfreq=sfreq,
            channel_names=[each.name for each in channels],
        )


def _matching(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in table.names if pattern.match(plain_name(name))]


def _labels(table: Table) -> list[str]:
    return [name for name in table.names if plain_name(name) in LABEL_NAMES]


def _marker_column(table: Table) -> str:
    found = _matching(table, _MARKER) or _labels(table)
    if len(found) != 1:
        raise InputError(
            "a recording needs exactly one column called Marker, Event, Trigger or Stim. "
            f"It has: {listing(found or table.names)}."
        )
    return found[0]


def _markers(table: Table, column: str) -> Markers:
    """An event begins where the column changes to anything but 0 or an empty cell."""
    import pandas as pd

    codes, words = pd.factorize(table.text(column))
    # Markers may be words amid zeros, so the column is not read as one of numbers.
    plain = [re.sub(r"^(-?\d+)[.,]0*$", r"\1", word) for word in words]
    spellings = np.array([*plain, "0"])  # an empty cell has the code -1
    if all(re.fullmatch(r"0|[1-9]\d{0,17}", word) for word in spellings):
        onsets, numbers, offset = trigger_events(spellings.astype(np.int64)[codes])
        aliases = [f"{column}/{number + offset}" for number in numbers]
        return Markers(numbers.astype(str).tolist(), onsets, aliases=aliases)
    names = spellings[codes]
    onsets = changes(names)
    onsets = onsets[names[onsets] != "0"]
    return Markers(names[onsets].tolist(), onsets)


def _seconds(table: Table, column: str) -> np.ndarray:
    import pandas as pd

    times = table.values(column)
    if times.dtype == object:
        moments = pd.to_datetime(times, errors="coerce", format="mixed", utc=True)
        times = (moments - moments.min()).dt.total_seconds()
    elif _MILLISECONDS.search(plain_name(column)) or times.min() > MOST_UNIX_SECONDS:
        times = times / 1000
    steps = times.diff()
    if len(rows := times.index[~np.isfinite(times)]):
        raise InputError(f"column {column!r} has no time in row {listing(rows, 5)}.")
    if len(rows := times.index[steps < -_PAUSE]) or steps.sum() < 0:
        where = f" in row {listing(rows, 5)}" if len(rows) else ""
        raise InputError(f"column {column!r} runs backwards{where}. Sort the rows by time.")
    return times.to_numpy()


def _pace(seconds: np.ndarray) -> tuple[float | None, np.ndarray]:
    """The sampling rate, if the times tell it, and the positions of the pauses."""
    steps = np.diff(seconds)
    if not (steps > 0).any():
        return None, np.empty(0)
    tick = np.median(steps[steps > 0])
    is_pause = steps > _longest_step(steps, tick)
    rate = 1 / steps[~is_pause].mean()
    usual = _USUAL_RATES[np.abs(_USUAL_RATES - rate).argmin()]
    # Such long ticks count samples or milliseconds, or are whole seconds: too coarse a measure.
    sfreq = (
        None if tick > 0.1 else usual if abs(usual / rate - 1) < _DRIFT else float(f"{rate:.4g}")
    )
    return sfreq, np.flatnonzero(is_pause) + 1


def _longest_step(steps: np.ndarray, tick: float) -> float:
    """The longest step that is no gap. Only a steady clock shows that a few samples are lost."""
    # Rounded to milliseconds, the steps of a fast clock differ by one without any gap.
    longest = max(1.5 * tick, tick + 0.0015)
    is_steady = steps.min() > 0.4 * tick and np.mean(steps > longest) < 0.02
    return longest if is_steady else max(_PAUSE, longest)
