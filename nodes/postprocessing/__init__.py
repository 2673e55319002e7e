"""Nodes that rework a classifier's scores."""

from .platt import PlattsSigmoidFitNode
from .threshold import ThresholdOptimizationNode

__all__ = ["PlattsSigmoidFitNode", "ThresholdOptimizationNode"]
