"""The spatial patterns of a trained chain, for the report's scalp maps."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..node.base import BaseNode
from ..report.scalp import position

_MOST_COMPONENTS, _MOST_PATTERNS, _LEAST_CHANNELS = 4, 24, 3


def spatial_patterns(nodes: Sequence[BaseNode]) -> list[tuple[str, list[str], list[float]]]:
    """The title, channels and weights of each leading component, where channels have places."""
    patterns = []
    for band, node in _spatial_filters(nodes, ""):
        rows = [row for row, name in enumerate(node.channel_names_) if position(name)]
        if len(rows) >= _LEAST_CHANNELS:
            channels = [node.channel_names_[row] for row in rows]
            for column, name in enumerate(node.component_names_[:_MOST_COMPONENTS]):
                patterns.append((band + name, channels, node.patterns_[rows, column].tolist()))
    return patterns[:_MOST_PATTERNS]


def _spatial_filters(nodes: Sequence[BaseNode], band: str) -> Iterator[tuple[str, Any]]:
    """Each node that has patterns, with the band of the last filter before it."""
    for node in (step for each in nodes for step in each.flat_steps()):
        if (edges := getattr(node, "pass_band", None)) is not None and all(edges):
            band = "-".join(f"{edge:g}" for edge in edges) + " Hz "
        if {"patterns_", "channel_names_", "component_names_"} <= vars(node).keys():
            yield band, node
        for branch in vars(node).get("branches_", ()):
            yield from _spatial_filters(branch, band)
