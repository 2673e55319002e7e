"""The text files that the OpenBCI GUI writes."""

import re
from pathlib import Path

import numpy as np

from .._utils.files import explaining
from .._utils.text import read_text
from ..data import Markers, Recordings
from ..data.triggers import changes
from ..errors import InputError
from .cells import read_numbers
from .delimited import parse_delimited
from .layout import find_separator
from .signal_table import MOST_UNIX_SECONDS
from .table import Expected, Table
from .tables import naming

_SIGNATURE = b"%OpenBCI"
#: A line of the preamble. A spreadsheet may have put it in quotes.
_REMARK = re.compile(r'^"?%.*', re.MULTILINE)
_HEADER = re.compile(r"^.*EXG Channel.*", re.MULTILINE | re.IGNORECASE)
#: Samples arrive over the radio in bursts, so only a step of more seconds than this is a pause.
_PAUSE = 1.0
#: Seconds since 1970 in the year 2001. No other column of a file has larger values throughout.
_LEAST_UNIX_SECONDS = 1e9


def is_openbci(path: Path) -> bool:
    with explaining("read", path), path.open("rb") as file:
        return _SIGNATURE in file.read(2 * len(_SIGNATURE))


def read_openbci(path: Path) -> Recordings:
    """The ``EXG`` columns, at the rate that the preamble gives. Spare columns are no channels."""
    text = read_text(path)
    with naming(path):
        sfreq, body = _stated(text, "Sample Rate"), _REMARK.sub("", text)
        if not body.strip():
            raise InputError("it has no samples.")
        table = _with_header(body) or _without_header(body, _stated(text, "Number of channels"))
        channels = [name for name in table.names if name.startswith("EXG Channel")]
        signal = np.array([_numbers(table, name) for name in channels])
        codes, times = (
            np.nan_to_num(_numbers(table, "Marker Channel")),
            _numbers(table, "Timestamp"),
        )
    seconds = times / 1000 if (times > MOST_UNIX_SECONDS).any() else times
    onsets = changes(codes)
    onsets = onsets[codes[onsets] != 0]
    markers = Markers(
        [str(code).removesuffix(".0") for code in codes[onsets].tolist()],
        onsets,
        splices=np.flatnonzero(np.diff(seconds) > _PAUSE) + 1,
    )
    return Recordings([signal], [markers], sfreq=sfreq, channel_names=channels)


def _stated(text: str, what: str) -> float:
    if (found := re.search(rf"%{what} *= *(\d+(?:\.\d+)?)", text)) is None:
        raise InputError(f"it lacks the line '%{what} = ...' that the OpenBCI GUI writes.")
    return float(found[1])


def _with_header(body: str) -> Table | None:
    """From version 5 on, the columns have names. Those that repeat are given their position."""
    if (header := _HEADER.search(body)) is None:
        return None
    separator = find_separator(body)
    names = [name.strip('" ').title().replace("Exg", "EXG") for name in header[0].split(separator)]
    unique = [f"{name} {i}" if name and name in names[:i] else name for i, name in enumerate(names)]
    body = body[: header.start()] + separator.join(unique) + body[header.end() :]
    return parse_delimited(body, Expected(has_header=True), separator)


def _without_header(body: str, n_channels: float) -> Table:
    """Before that, the channels follow a counter, a late column may be the time, and none marks."""
    table = parse_delimited(body, Expected(has_header=False))
    names = {old: f"EXG Channel {i}" for i, old in enumerate(table.names[1 : int(n_channels) + 1])}
    if not 0 < len(names) == n_channels:
        raise InputError(f"it states {n_channels:g} channels, but has {len(table.names)} columns.")
    last = table.cells.select_dtypes("number").iloc[:, -1:]
    if (last.median() > _LEAST_UNIX_SECONDS).any():
        names.setdefault(last.columns[0], "Timestamp")
    table.cells = table.cells.rename(columns=names)
    return table


def _numbers(table: Table, name: str) -> np.ndarray:
    if name not in table.names:
        return np.zeros(len(table.cells))
    if name in table.numbers:
        return table.numbers[name]
    return read_numbers(table.column(name), table.decimal or ".").values
