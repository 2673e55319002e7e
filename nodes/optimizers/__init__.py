"""Nodes that tune the parameters of a subflow, and then behave as that subflow."""

from flowopt.chain.optimizer.base import ParameterOptimizationBase

from .ags import AGSSearchNode
from .custom import StrategySearchNode
from .grid import GridSearchNode
from .pattern import PatternSearchNode
from .random import RandomSearchNode

__all__ = [
    "AGSSearchNode",
    "GridSearchNode",
    "ParameterOptimizationBase",
    "PatternSearchNode",
    "RandomSearchNode",
    "StrategySearchNode",
]
