"""Dataflow pipelines in which parameter optimization is itself a node."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .chain.chain import NodeChain
    from .data import FeatureVector, PredictionVector, TimeSeries
    from .errors import FlowoptError, InputError, SearchError, SpecError
    from .estimators.adaptive import AdaptiveGreedySearch
    from .estimators.grid import GridSearchCV
    from .estimators.pattern import PatternSearchCV
    from .node.adapter import RowWise, SklearnNode
    from .node.base import BaseNode

# Loaded on first use, so that `flowopt --help` does not wait for scikit-learn.
_MODULES = {
    "AdaptiveGreedySearch": ".estimators.adaptive",
    "BaseNode": ".node.base",
    "FeatureVector": ".data",
    "FlowoptError": ".errors",
    "GridSearchCV": ".estimators.grid",
    "InputError": ".errors",
    "NodeChain": ".chain.chain",
    "PatternSearchCV": ".estimators.pattern",
    "PredictionVector": ".data",
    "RowWise": ".node.adapter",
    "SearchError": ".errors",
    "SklearnNode": ".node.adapter",
    "SpecError": ".errors",
    "TimeSeries": ".data",
}
__all__ = [
    "AdaptiveGreedySearch",
    "BaseNode",
    "FeatureVector",
    "FlowoptError",
    "GridSearchCV",
    "InputError",
    "NodeChain",
    "PatternSearchCV",
    "PredictionVector",
    "RowWise",
    "SearchError",
    "SklearnNode",
    "SpecError",
    "TimeSeries",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'flowopt' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
