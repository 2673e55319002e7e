"""Nodes that score a chain's output."""

from .performance import PerformanceSinkNode
from .sliding import SlidingWindowSinkNode

__all__ = ["PerformanceSinkNode", "SlidingWindowSinkNode"]
