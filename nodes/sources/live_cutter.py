"""Cutting windows from a signal that is still arriving."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from flowopt.data import Markers, TimeSeries

from ..signals import to_samples
from .definitions import Events, checked_definitions

#: A lower rate can round a marker to a sample that an earlier chunk brought.
_SLACK = 2


class LiveCutter:
    """Keeps as much of the signal and its markers as the windows to come can need.

    Positions count samples from the start of the stream, at the rate that the windows have.
    """

    def __init__(
        self,
        definitions: Mapping[str, Any],
        length: int,
        layout: Mapping[str, Any],
        step: int = 1,
        null_ms: float | None = None,
    ) -> None:
        """``step`` pushed samples make one sample here."""
        self._definitions, self._layout = definitions, layout
        self._length, self._step = length, step
        self._sfreq = sfreq = layout["sfreq"] or 1000
        windows = definitions["window_defs"].values()
        uses_null = any(each["markername"] in (None, "null") for each in windows) or any(
            name in (None, "null") for rule in self._rules() for name in rule["markernames"]
        )
        self._null_stride = max(null_ms * sfreq / 1000, 1) if null_ms and uses_null else None
        offsets = to_samples([each["startoffsetms"] for each in windows], sfreq)
        #: For each definition, how many samples from its marker on must be there.
        self._delays = np.maximum(offsets + length, [self._rule_delay(each) for each in windows])
        before = [rule.get("preexcludems", rule.get("preincludems")) for rule in self._rules()]
        self._history = max(self._delays) + _SLACK + 1
        self._history += max(0, -offsets.min(), *np.ceil(np.multiply(before, sfreq / 1000)))
        self._signal: np.ndarray | None = None
        self._n_samples = 0
        self._markers: list[tuple[Any, float]] = []
        self._limits: list[tuple[Any, float]] = []
        self._given: set[tuple[int, int]] = set()
        self._name_of: Callable[[Any], Any] = lambda name: name

    @classmethod
    def like_training_windows(cls, layout: Mapping[str, Any]) -> "LiveCutter":
        """For a chain that was trained on windows: one such window at every marker."""
        start = layout["first_sample_ms"] if layout["sfreq"] else 0
        window = {"classname": "", "markername": "any", "startoffsetms": start}
        definitions = checked_definitions(
            {"window_defs": {"": window | {"endoffsetms": start + 1}}}
        )
        kept = {key: layout[key] for key in ("sfreq", "channel_names", "first_sample_ms")}
        cutter = cls(definitions, layout["sample_shape"][1], kept)
        cutter._name_of = lambda name: "any"
        return cutter

    def _rules(self) -> list[Mapping[str, Any]]:
        return [
            *self._definitions["exclude_defs"].values(),
            *self._definitions["include_defs"].values(),
        ]

    def _rule_delay(self, window: Mapping[str, Any]) -> int:
        """A window has to wait for the markers that could still reject or admit it."""
        waits = [
            self._definitions[f"{rule}_defs"][name][f"post{rule}ms"]
            for rule in ("exclude", "include")
            for name in window[f"{rule}defs"]
        ]
        return int(max(waits) * self._sfreq / 1000) + 1 + (self._step > 1) if waits else 0

    def add(self, data: TimeSeries, markers: Sequence[tuple[Any, float]]) -> TimeSeries | None:
        """The windows that these samples complete, if there are any."""
        before, self._n_samples = self._n_samples, self._n_samples + data.shape[2]
        oldest = before - self._history
        past = [] if self._signal is None else [self._signal[:, -int(self._history) :]]
        self._signal = np.hstack([*past, data.X[0]])
        self._keep_markers(markers, before, oldest)
        if not any(before - _SLACK < p + max(self._delays) + 1 for _, p in self._markers):
            return None
        positions, starts, indices, _ = self._cuts()
        ready_at = positions + self._delays[indices]
        is_due = (before - _SLACK <= np.maximum(ready_at, positions)) & (
            ready_at <= self._n_samples
        )
        keys = list(zip(positions.tolist(), indices.tolist(), strict=True))
        new = [row for row in np.flatnonzero(is_due) if keys[row] not in self._given]
        self._given = {key for key in self._given if key[0] >= oldest} | {keys[row] for row in new}
        if not new:
            return None
        columns = starts[new, None] - (self._n_samples - self._signal.shape[1])
        X = self._signal[:, columns + np.arange(self._length)].transpose(1, 0, 2)
        start_ms = 1000 * starts[new] / self._sfreq
        return TimeSeries(np.ascontiguousarray(X), start_ms=start_ms, **self._layout)

    def _keep_markers(self, markers: Sequence[tuple[Any, float]], before: int, oldest: int) -> None:
        added = [(self._name_of(name), position / self._step) for name, position in markers]
        self._keep_limits(added)
        if stride := self._null_stride:
            ticks = np.arange(np.ceil(before / stride), np.ceil(self._n_samples / stride)) * stride
            added += [("null", tick) for tick in ticks]
        self._markers = [marker for marker in self._markers if marker[1] >= oldest] + added

    def _keep_limits(self, added: Sequence[tuple[Any, float]]) -> None:
        """The first start marker and the end marker after it count however old they are."""
        wanted = [self._definitions[key] for key in ("startmarker", "endmarker")]
        wanted = [name for name in wanted if name is not None]
        for marker in sorted(added, key=lambda each: each[1]):
            missing = wanted[len(self._limits) :]
            if missing and self._events([marker]).named(missing[0]).any():
                self._limits.append(marker)

    def _cuts(self) -> tuple[np.ndarray, ...]:
        if self._definitions["startmarker"] is not None and not self._limits:
            return tuple(np.empty((4, 0), int))
        old_limits = [marker for marker in self._limits if marker not in self._markers]
        return self._events(old_limits + self._markers).cuts(self._definitions, self._length)[0]

    def _events(self, markers: Sequence[tuple[Any, float]]) -> Events:
        return Events(Markers(*zip(*markers, strict=True)), self._n_samples, self._sfreq, None)
