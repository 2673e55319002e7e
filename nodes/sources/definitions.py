"""pySPACE's window definitions: checking them, and finding the windows that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flowopt._utils.parameters import check_known, from_mapping, require
from flowopt.data import Markers
from flowopt.data.labels import find_label
from flowopt.errors import InputError, SpecError, listing
from flowopt.spec.section import located

from ..signals import nearest, to_samples

Name = str | int | float


@dataclass
class _Window:
    classname: Name | bool
    markername: Name | None
    startoffsetms: float
    endoffsetms: float
    excludedefs: Sequence[Name] | None = None
    includedefs: Sequence[Name] | None = None
    jitter: Any = None  # pySPACE reads it and does nothing with it


@dataclass
class _Exclusion:
    markernames: Sequence[Name | None]
    preexcludems: float = 0
    postexcludems: float = 0


@dataclass
class _Inclusion:
    markernames: Sequence[Name | None]
    preincludems: float = 0
    postincludems: float = 0


@dataclass
class _Range:
    end: float
    start: float = 0


@dataclass
class Definitions:
    """The keys of a windower file."""

    window_defs: Mapping[Any, Any]
    exclude_defs: Mapping[Any, Any] | None = None
    include_defs: Mapping[Any, Any] | None = None
    skip_ranges: Sequence[Any] | None = None
    startmarker: Name | None = None
    endmarker: Name | None = None


def checked_definitions(section: Any) -> dict[str, Any]:
    """The definitions as plain values, with every key filled in and every name as text."""
    found = _filled(Definitions, section)
    found["skip_ranges"] = [_filled(_Range, each) for each in section.get("skip_ranges") or ()]
    kinds = {"exclude_defs": _Exclusion, "include_defs": _Inclusion, "window_defs": _Window}
    for key, kind in kinds.items():
        entries = section.get(key) or {}
        found[key] = {str(name): _filled(kind, entry) for name, entry in entries.items()}
    require(found["window_defs"], "window_defs", {}, "at least one definition")
    for name, entry in section["window_defs"].items():
        window = found["window_defs"][str(name)]
        with located(entry):
            end = window["endoffsetms"]
            require(window["startoffsetms"] < end < np.inf, "endoffsetms", end, "after the start")
            for rule in ("exclude", "include"):
                window[f"{rule}defs"] = [str(each) for each in window[f"{rule}defs"] or ()]
                known = list(found[f"{rule}_defs"])
                check_known(dict.fromkeys(window[f"{rule}defs"]), known, f"entry of {rule}_defs")
    lengths = {
        round(w["endoffsetms"] - w["startoffsetms"], 6) for w in found["window_defs"].values()
    }
    if len(lengths) > 1:
        raise SpecError(
            f"all windows must have one length, but they have {listing(sorted(lengths))} ms.",
            "window_defs",
        )
    return found


def _filled(kind: Any, section: Any) -> dict[str, Any]:
    keys = list(kind.__annotations__)
    if not isinstance(section, Mapping):
        raise SpecError(f"expected a mapping with the keys {listing(keys)}, not {section!r}.")
    with located(section):
        check_known(section, keys, "key")
        for key in keys:
            if key not in section and not hasattr(kind, key):
                raise SpecError(f"the key {key!r} is required.")
        return asdict(from_mapping(kind, section))


class Cuts(NamedTuple):
    """Where the windows of a recording begin, and each one's marker and definition."""

    #: The position of the marker, in samples.
    markers: np.ndarray
    starts: np.ndarray
    #: The index of the definition.
    definitions: np.ndarray
    #: The index of the marker among the recording's own, which no change of the rate alters.
    marker_numbers: np.ndarray

    def keys(self, n_definitions: int) -> np.ndarray:
        """A number for each window that stands for its marker and its definition."""
        return self.marker_numbers * n_definitions + self.definitions


def windows_at(signal: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """The windows of a recording that begin at these samples."""
    return sliding_window_view(signal, length, axis=1).transpose(1, 0, 2)[starts]


class Losses(NamedTuple):
    """How many windows of a recording were left out, for each cause."""

    bad_spans: int
    splices: int


class Events:
    """The markers of one recording by name, among them ``null`` at a steady pace."""

    def __init__(self, markers: Markers, n_samples: int, sfreq: float, null_ms: float | None):
        self.n_samples, self.sfreq = n_samples, sfreq
        self.bad_spans = np.reshape(markers.bad_spans, (-1, 2))
        ticks = np.arange(0, n_samples, max(null_ms * sfreq / 1000, 1)) if null_ms else np.empty(0)
        self.edges = markers.segment_edges(n_samples)
        positions = self._nearest_samples(np.append(markers.positions, ticks), markers.splices)
        aliases = markers.aliases if len(markers.aliases) else markers.names
        pairs = [(str(a), str(b)) for a, b in zip(markers.names, aliases, strict=True)]
        pairs += [("null", "null")] * len(ticks)
        order = np.argsort(positions, kind="stable")
        self.positions, self._numbers = positions[order], order
        kinds = {pair: index for index, pair in enumerate(dict.fromkeys(pairs))}
        self._name_indices = np.array([kinds[pair] for pair in pairs], dtype=int)[order]
        self.names = sorted({name for name, _ in kinds})
        # MNE puts BrainVision's marker type in front: "Stimulus/S  1" is pySPACE's "S  1".
        self._spellings = [
            [_squeezed(each) for name in pair for each in (name, name.split("/", 1)[-1])]
            for pair in kinds
        ]

    def _nearest_samples(self, positions: np.ndarray, splices: Any) -> np.ndarray:
        """Rounding does not move a marker to the other side of a splice."""
        splices = np.concatenate([[-np.inf], np.sort(splices), [np.inf]])
        following = np.searchsorted(splices, positions, "right")
        first, end = np.ceil(splices[following - 1]), np.ceil(splices[following])
        return np.clip(nearest(positions), first, end - 1).astype(int)

    def named(self, *wanted: Name | None) -> np.ndarray:
        """A mask of the markers with one of these names. Case and spaces do not count."""
        keys = [_squeezed("null" if name is None else name) for name in wanted]
        matches = [any(find_label(k, each) is not None for k in keys) for each in self._spellings]
        return np.array(matches, dtype=bool)[self._name_indices]

    def cuts(self, definitions: Mapping[str, Any], length: int) -> tuple[Cuts, Losses]:
        """The windows in the order of their markers, so that those of a trial stay together."""
        allowed = {
            (rule, name): self._has_neighbour(entry, rule) == (rule == "include")
            for rule in ("exclude", "include")
            for name, entry in definitions[f"{rule}_defs"].items()
        }
        found = []
        for index, window in enumerate(definitions["window_defs"].values()):
            masks = [
                allowed[r, name] for r in ("exclude", "include") for name in window[f"{r}defs"]
            ]
            is_used = np.all([self.named(window["markername"]), *masks], axis=0)
            markers = self.positions[is_used]
            starts = markers + to_samples(window["startoffsetms"], self.sfreq)
            found.append([markers, starts, np.full(len(markers), index), self._numbers[is_used]])
        table = np.hstack(found)
        # This sorts, and merges a marker that came twice.
        table = table[:, np.unique(table[:3], axis=1, return_index=True)[1]]
        table = table[:, self._usable(table[1], length, definitions)]
        is_spliced = self._is_spliced(table[0], table[1], length)
        is_bad = self._touches_bad_span(table[1], length) & ~is_spliced
        losses = Losses(int(is_bad.sum()), int(is_spliced.sum()))
        return Cuts(*table[:, ~(is_spliced | is_bad)]), losses

    def _has_neighbour(self, entry: Mapping[str, Any], rule: str) -> np.ndarray:
        """For each marker, whether another one of the entry's lies in the span around it."""
        listed = self.named(*entry["markernames"])
        before, after = (entry[f"{side}{rule}ms"] * self.sfreq / 1000 for side in ("pre", "post"))
        first = np.searchsorted(self.positions[listed], self.positions - before, "left")
        last = np.searchsorted(self.positions[listed], self.positions + after, "right")
        return last - first > listed

    def _usable(self, starts: np.ndarray, length: int, definitions: Mapping[str, Any]) -> Any:
        first, last = 0, self.n_samples - 1
        if (name := definitions["startmarker"]) is not None:
            if not self.named(name).any():
                raise InputError(
                    f"it lacks the startmarker {name!r}. It has: {listing(self.names)}."
                )
            first = max(first, self.positions[self.named(name)][0])
        if (name := definitions["endmarker"]) is not None:
            last = self.positions[self.named(name) & (self.positions >= first)].min(initial=last)
        usable = (starts >= first) & (starts + length - 1 <= last)
        for skipped in definitions["skip_ranges"][:1]:
            usable &= 1000 * starts / self.sfreq > skipped["end"]
        return usable

    def _is_spliced(self, markers: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
        """Whether a splice lies within each window, or parts it from its marker."""
        places = np.array([markers, starts, starts + length - 1])
        return np.ptp(np.searchsorted(self.edges[1:-1], places, "right"), axis=0) > 0

    def _touches_bad_span(self, starts: np.ndarray, length: int) -> np.ndarray:
        """A window does so if more spans have begun by its end than ended by its start."""
        begun = np.searchsorted(np.sort(self.bad_spans[:, 0]), starts + length)
        return begun > np.searchsorted(np.sort(self.bad_spans[:, 1]), starts, "right")


def _squeezed(name: Name) -> str:
    return "".join(str(name).casefold().split())
