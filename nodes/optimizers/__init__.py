"""Nodes that tune the parameters of a subflow, and then behave as that subflow."""

from .ags import AGSSearchNode
from .base import ParameterOptimizationBase
from .grid import GridSearchNode
from .pattern import PatternSearchNode

__all__ = ["AGSSearchNode", "GridSearchNode", "ParameterOptimizationBase", "PatternSearchNode"]
