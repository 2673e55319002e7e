"""Cutting recordings into windows."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any, Self

import numpy as np

from flowopt._utils.parameters import require
from flowopt.context import SharedWork
from flowopt.data import Batch, Recordings, TimeSeries
from flowopt.data.trials import Trials
from flowopt.errors import InputError, SpecError, listing
from flowopt.node.roles import SourceNode
from flowopt.spec import load_yaml
from flowopt.spec.build import MissingParameterError
from flowopt.spec.section import like

from ..signals import RateNodeBase, to_samples
from .definitions import Cuts, Definitions, Events, Losses, Name, checked_definitions, windows_at
from .trials import common_trials, cut_trials


class Stream2TimeSeriesSourceNode(SourceNode, RateNodeBase):
    """Cut continuous recordings into labelled windows around their markers.

    Each recording becomes a group and each window knows its times, so splitters keep recordings
    and overlapping windows apart. Filters before this node work on the continuous signal. If
    there are none, the chain also takes windows that are already cut to the same length.
    No window touches a bad span or crosses a splice, and a warning counts those left out.

    Among an optimizer's nodes, the limits of the windows and the filters before this node can be
    variables. All candidates are then scored on the same markers.

    Parameters
    ----------
    windower_spec_file : str, optional
        A YAML file with the next six keys, beside the spec or in its folder ``windower``. A key
        given here replaces the file's.
    window_defs : mapping, optional
        For each name: ``classname`` (the label), ``markername``, ``startoffsetms`` and
        ``endoffsetms``, and optionally the lists ``excludedefs`` and ``includedefs``.
    exclude_defs : mapping, optional
        For each name: ``markernames``, ``preexcludems`` and ``postexcludems``. Another such
        marker that close to a window's own rejects the window.
    include_defs : mapping, optional
        Likewise with ``preincludems`` and ``postincludems``: the window needs such a marker.
    skip_ranges : list, optional
        ``[{start: 0, end: MS}]``: windows must start after the first entry's end.
    startmarker, endmarker : str, optional
        Windows must lie between the first of each.
    nullmarker_stride_ms : float, default=1000
        How often the marker ``null`` occurs, for windows that belong to no event.
    no_overlap : bool, default=False
        Leave out the sample at ``endoffsetms``.
    sfreq : float, optional
        The sampling rate, for data that does not give it.
    local_window_conf : bool, default=False
        Look for ``windower_spec_file`` in the working directory first, rather than last.

    Examples
    --------
    .. code-block:: yaml

        - node: EEG_Source
          parameters:
            no_overlap: True
            window_defs:
              std: {classname: Standard, markername: S 1, startoffsetms: 0, endoffsetms: 1000}
              target: {classname: Target, markername: S 2, startoffsetms: 0, endoffsetms: 1000}
    """

    windower_spec_file: str | Path | None = None
    window_defs: Mapping[Any, Any] | None = None
    exclude_defs: Mapping[Any, Any] | None = None
    include_defs: Mapping[Any, Any] | None = None
    skip_ranges: Sequence[Any] | None = None
    startmarker: Name | None = None
    endmarker: Name | None = None
    nullmarker_stride_ms: float | None = 1000
    no_overlap: bool = False
    local_window_conf: bool = field(default=False, kw_only=True)

    aliases = ("EEG_Source", "Offline_EEG_Source")
    input_types = ("Recordings", "TimeSeries")
    output_type = "TimeSeries"
    # The engine only ever gives it windows, or trials, of which each becomes one window.
    row_wise = True

    def validate(self) -> None:
        super().validate()
        stride = self.nullmarker_stride_ms
        require(stride is None or stride > 0, "nullmarker_stride_ms", stride, "positive")
        # Kept with the node, so that a saved model does not need the file.
        self.definitions_ = checked_definitions(self._given_definitions())

    def _given_definitions(self) -> Any:
        inline = {k: v for k in Definitions.__annotations__ if (v := getattr(self, k)) is not None}
        if self.windower_spec_file is None:
            if "window_defs" not in inline:
                raise MissingParameterError(f"{self.name} needs windower_spec_file or window_defs.")
            return inline
        section = load_yaml(self.windower_spec_file)
        if not isinstance(section, Mapping):
            problem = f"{self.windower_spec_file} must hold a mapping with the key window_defs."
            raise SpecError(problem, "windower_spec_file")
        return like(section, {**section, **inline})

    def train(self, data: Batch, work: SharedWork | None = None) -> None:
        """There is nothing to learn, but this is when the windower file is read."""
        self.validate()
        super().train(data, work)

    def _execute(self, data: TimeSeries | Recordings) -> TimeSeries:
        sfreq = self._rate(data)
        length, layout = self.window_layout(sfreq, data.channel_names)
        if isinstance(data, Trials):
            return cut_trials(self, data, length, layout)
        if isinstance(data, Recordings):
            return self._cut(data, length, layout)
        self._check_windows(data, length, sfreq)
        return data.replace(**layout)

    def window_layout(self, sfreq: float, channel_names: Any) -> tuple[int, dict[str, Any]]:
        """The samples that a window has at this rate, and the attributes of its batch."""
        if "definitions_" not in vars(self):
            self.validate()
        first, *_ = self.definitions_["window_defs"].values()
        length = to_samples(first["endoffsetms"] - first["startoffsetms"], sfreq)
        layout = {
            "sfreq": sfreq,
            "channel_names": channel_names,
            "first_sample_ms": float(1000 * to_samples(first["startoffsetms"], sfreq) / sfreq),
        }
        return max(int(length) + (not self.no_overlap), 1), layout

    @staticmethod
    def open_stream(chain: Any, channel_names: Sequence[str] | None) -> Any:
        """What ``chain.stream`` returns. The framework reaches it through this node."""
        from .stream import Stream

        return Stream(chain, channel_names)

    def common_trials(
        self,
        data: Recordings,
        sources: Sequence[Self],
        rates: Sequence[float | None],
        *,
        is_complete: bool,
    ) -> Trials:
        """The trials that all these sources can cut, at each rate that the filters may leave."""
        self._refuse_labels(data)
        known = [self._rate(data.replace(sfreq=rate)) for rate in rates]
        return common_trials(data, sources, known, is_complete=is_complete)

    def _refuse_labels(self, data: Recordings) -> None:
        if data.y is not None:
            raise InputError(f"{self.name} labels windows by their classname. Do not pass y.")

    def _check_windows(self, data: TimeSeries, length: int, sfreq: float) -> None:
        """Refuse windows that differ from those which this node would have cut."""
        if filter_name := getattr(data, "filtered_by", None):
            raise InputError(
                f"{filter_name} comes before {self.name} and needs the continuous signal, but the "
                "data is already cut. Give recordings, or move the filter behind the source."
            )
        starts = [window["startoffsetms"] for window in self.definitions_["window_defs"].values()]
        start = data.first_sample_ms  # 0 also stands for a start that is not known
        is_aligned = not start or any(math.isclose(start, s, abs_tol=1000 / sfreq) for s in starts)
        if data.shape[2] != length or not is_aligned:
            raise InputError(
                f"The windows have {data.shape[2]} samples from {start:g} ms, but {self.name} cuts "
                f"{length} from {starts[0]:g} ms. Time_Series_Source takes windows as they are."
            )

    def _cut(self, data: Recordings, length: int, layout: Mapping[str, Any]) -> TimeSeries:
        self._refuse_labels(data)
        sfreq, definitions = layout["sfreq"], self.definitions_["window_defs"]
        events = [
            Events(markers, signal.shape[1], sfreq, self.nullmarker_stride_ms)
            for signal, markers in zip(data.X, data.markers, strict=True)
        ]
        cuts = self.find_windows(events, data.recordings, self.definitions_, length)
        X = [
            windows_at(signal, each.starts, length)
            for signal, each in zip(data.X, cuts, strict=True)
            if each.starts.size
        ]
        markers, starts, indices, _ = (np.concatenate(column) for column in zip(*cuts, strict=True))
        origins = np.repeat(np.arange(len(data)), [each.starts.size for each in cuts])
        return data.take(origins).derive(
            TimeSeries,
            row_numbers=None,  # those are the recordings'
            X=np.ascontiguousarray(np.concatenate(X)),
            y=np.array([window["classname"] for window in definitions.values()])[indices],
            window_names=np.array(list(definitions))[indices],
            start_ms=1000 * starts / sfreq,
            end_ms=1000 * (starts + length) / sfreq,
            marker_ms=1000 * markers / sfreq,
            spare_names=data.spare_names,
            **layout,
        )

    def find_windows(
        self, events: Sequence[Events], names: Any, definitions: Mapping[str, Any], length: int
    ) -> list[Cuts]:
        """The windows of the recordings with these events, and warnings about those they lack."""
        wanted = dict.fromkeys(w["markername"] for w in definitions["window_defs"].values())
        found = []
        for name, each in zip(names, events, strict=True):
            try:
                found.append(each.cuts(definitions, length))
            except InputError as error:
                raise InputError(f"The recording {name} cannot be cut: {error}") from None
        cuts, losses = zip(*found, strict=True)
        lost = _describe_losses(cuts, losses, names)
        absent = [repr(n) for n in wanted if not any(each.named(n).any() for each in events)]
        present = listing(sorted({repr(str(name)) for each in events for name in each.names}))
        lack = f"The recordings lack the marker {listing(absent)}. They have: {present}."
        if not any(each.starts.size for each in cuts):
            rules = "Each one lies outside the usable stretch, or a rule rejects it."
            raise InputError(f"{self.name} finds no window. {lost or (lack if absent else rules)}")
        if absent:  # no error, since a recording to predict on may well lack a class
            warnings.warn(lack, stacklevel=2)
        if lost:
            warnings.warn(lost, stacklevel=2)
        return list(cuts)


def _describe_losses(cuts: Sequence[Cuts], losses: Sequence[Losses], names: Any) -> str:
    """A sentence on the windows that bad spans and splices cost; empty if they cost none."""
    bad, spliced = np.sum(losses, axis=0)
    if not bad + spliced:
        return ""
    total = bad + spliced + sum(each.starts.size for each in cuts)
    counts = {"on a bad span": bad, "across a splice": spliced}
    causes = " and ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)
    where = listing([name for name, each in zip(names, losses, strict=True) if any(each)], 5)
    return f"Left out {bad + spliced:,} of {total:,} windows, {causes} (in {where})."
