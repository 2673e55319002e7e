"""The windows that all candidates of a search can cut, and cutting them for one candidate."""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flowopt._utils.keys import freeze
from flowopt.data import Recordings, TimeSeries
from flowopt.data.trials import Trials
from flowopt.errors import InputError, SpecError

from ..signals import to_samples
from .definitions import Cuts, Events, windows_at

if TYPE_CHECKING:
    from .eeg import Stream2TimeSeriesSourceNode as Source

#: So many samples of each channel stand for a trial when the guards look for copies.
_SAMPLES_TO_COMPARE = 16
#: Times that differ by less are the same, rounded differently.
_INSTANT_MS = 1e-4


class _Reach(NamedTuple):
    """The windows that cover those of all candidates with one rate and the same rules."""

    sfreq: float
    length: int
    #: For each recording.
    cuts: list[Cuts]


def common_trials(
    data: Recordings, sources: Sequence["Source"], rates: Sequence[float], *, is_complete: bool
) -> Trials:
    """The trials that each of these sources can cut at each of these rates.

    Unless the sources are all that there can be, those between them may round a window's end up
    by one more sample.
    """
    assert data.sfreq
    windows = sources[0].definitions_["window_defs"]
    if len({freeze(_meanings(source)) for source in sources}) > 1:
        raise SpecError(
            "all candidates are scored on the same markers, so the names, classname and markername "
            "of the window_defs cannot be variables."
        )
    alike: dict[Hashable, list[Source]] = {}
    for source in sources:
        alike.setdefault(freeze(_rules(source)), []).append(source)
    margin = 0 if is_complete else 1
    reaches = [_reach(data, own, sfreq, margin) for own in alike.values() for sfreq in rates]
    tables = [_shared_windows(reaches, index, len(windows)) for index in range(len(data))]
    keys, marker_ms, start_ms, end_ms = (np.concatenate(each) for each in zip(*tables, strict=True))
    if not len(keys):
        raise InputError("No marker gives a window for every candidate. Narrow the ranges.")
    origins = np.repeat(np.arange(len(data)), [len(table[0]) for table in tables])
    firsts = to_samples(start_ms, data.sfreq)[:, None] + np.arange(_SAMPLES_TO_COMPARE)
    beginnings = [
        signal[:, np.minimum(own, signal.shape[1] - 1)].transpose(1, 0, 2)
        for signal, own in zip(data.X, _by_recording(firsts, origins, len(data)), strict=True)
    ]
    return data.take(origins).derive(
        Trials,
        X=np.concatenate(beginnings),
        y=np.array([window["classname"] for window in windows.values()])[keys % len(windows)],
        window_names=np.array(list(windows))[keys % len(windows)],
        row_numbers=None,  # those are the recordings'
        marker_ms=marker_ms,
        start_ms=start_ms,
        end_ms=end_ms,
        continuous=data.replace(unprojected=None),
        origins=origins,
        keys=keys,
        sfreq=data.sfreq,
        channel_names=data.channel_names,
        spare_names=data.spare_names,
    )


def _by_recording(values: np.ndarray, origins: np.ndarray, count: int) -> list[np.ndarray]:
    """Values that are in the order of their recordings, as a part for each."""
    return np.split(values, origins.searchsorted(np.arange(1, count)))


def _meanings(source: "Source") -> list[Any]:
    windows = source.definitions_["window_defs"]
    return [[name, window["classname"], window["markername"]] for name, window in windows.items()]


def _rules(source: "Source") -> list[Any]:
    """All that decides which markers give windows, but for the windows' limits."""
    windows = source.definitions_["window_defs"].values()
    own = [[window["excludedefs"], window["includedefs"]] for window in windows]
    return [source.definitions_ | {"window_defs": own}, source.nullmarker_stride_ms]


def _reach(data: Recordings, sources: Sequence["Source"], sfreq: float, margin: int) -> _Reach:
    definitions = sources[0].definitions_
    offsets = [
        [window["startoffsetms"] for window in source.definitions_["window_defs"].values()]
        for source in sources
    ]
    starts = to_samples(offsets, sfreq)
    ends = starts + [[source.window_layout(sfreq, None)[0]] for source in sources]
    length = int((ends.max(axis=0) - starts.min(axis=0)).max()) + margin
    earliest = zip(definitions["window_defs"].items(), np.min(offsets, axis=0), strict=True)
    widest = {name: window | {"startoffsetms": start} for (name, window), start in earliest}
    assert data.sfreq
    step = round(data.sfreq / sfreq)
    events = [
        Events(
            markers.decimated(step),
            -(-signal.shape[1] // step),
            sfreq,
            sources[0].nullmarker_stride_ms,
        )
        for signal, markers in zip(data.X, data.markers, strict=True)
    ]
    cuts = sources[0].find_windows(
        events, data.recordings, definitions | {"window_defs": widest}, length
    )
    return _Reach(sfreq, length, cuts)


def _shared_windows(reaches: Sequence[_Reach], index: int, n_definitions: int) -> list[np.ndarray]:
    """For the windows that one recording has in all reaches: key, marker, start and end in ms."""
    keys = [reach.cuts[index].keys(n_definitions) for reach in reaches]
    shared = keys[0][np.isin(keys[0], reduce(np.intersect1d, keys))]
    times = []
    for reach, own in zip(reaches, keys, strict=True):
        rows = _positions(shared, own)
        markers, starts = reach.cuts[index].markers[rows], reach.cuts[index].starts[rows]
        times.append(1000 * np.array([markers, starts, starts + reach.length]) / reach.sfreq)
    return [shared, times[0][0], np.min(times, axis=0)[1], np.max(times, axis=0)[2]]


def _positions(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys)
    return order[keys[order].searchsorted(wanted)]


def cut_trials(source: "Source", trials: Trials, length: int, layout: dict[str, Any]) -> TimeSeries:
    """The source's window for each trial. It must lie in the span that the folds keep apart."""
    sfreq, definitions = layout["sfreq"], source.definitions_
    signals, markers = trials.continuous.X, trials.continuous.markers
    X = np.empty(
        (len(trials), len(signals[0]), length), np.result_type(*{s.dtype for s in signals})
    )
    starts = np.empty(len(trials), int)
    order = np.argsort(trials.origins, kind="stable")
    for index, rows in enumerate(_by_recording(order, trials.origins[order], len(signals))):
        if not rows.size:
            continue
        events = Events(markers[index], signals[index].shape[1], sfreq, source.nullmarker_stride_ms)
        cuts, _ = events.cuts(definitions, length)
        keys = cuts.keys(len(definitions["window_defs"]))
        if not np.isin(trials.keys[rows], keys).all():
            raise _unforeseen(source)
        starts[rows] = cuts.starts[_positions(trials.keys[rows], keys)]
        X[rows] = windows_at(signals[index], starts[rows], length)
    start_ms, end_ms = 1000 * starts / sfreq, 1000 * (starts + length) / sfreq
    if (np.maximum(trials.start_ms - start_ms, end_ms - trials.end_ms) > _INSTANT_MS).any():
        raise _unforeseen(source)
    return trials.derive(
        TimeSeries, X=X, start_ms=start_ms, end_ms=end_ms, spare_names=trials.spare_names, **layout
    )


def _unforeseen(source: "Source") -> InputError:
    return InputError(
        f"{source.name} would cut beyond what the folds keep apart, which was planned from the "
        "ends of the ranges. List the values of the variables that set the windows and the rate."
    )
