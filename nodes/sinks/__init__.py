"""Nodes that score a chain's output, or write it as a data set."""

from .datasets import FeatureVectorSinkNode, NilSinkNode, TimeSeriesSinkNode
from .performance import PerformanceSinkNode
from .sliding import SlidingWindowSinkNode

__all__ = [
    "FeatureVectorSinkNode",
    "NilSinkNode",
    "PerformanceSinkNode",
    "SlidingWindowSinkNode",
    "TimeSeriesSinkNode",
]
