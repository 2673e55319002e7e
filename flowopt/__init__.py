"""Dataflow pipelines in which parameter optimization is itself a node."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .boosters.node import BoosterNode
    from .chain.chain import NodeChain
    from .chain.compare import compare
    from .chain.optimizer.base import ParameterOptimizationBase
    from .data import Batch, FeatureVector, Fold, PredictionVector, Recordings, TimeSeries
    from .errors import FlowoptError, InputError, SearchError, SpecError
    from .estimators.adaptive import AdaptiveGreedySearch
    from .estimators.custom import StrategySearchCV
    from .estimators.grid import GridSearchCV
    from .estimators.pattern import PatternSearchCV
    from .estimators.random import RandomizedSearchCV
    from .node.adapter import SklearnNode
    from .node.base import BaseNode
    from .node.estimator_node import EstimatorNode
    from .node.roles import SinkNode, SourceNode, SplitterNode
    from .node.row_wise import RowWise
    from .node.samplers import SamplerNode
    from .node.text import VectorizerNode
    from .search.ranges import Integer, Real
    from .search.space import Space
    from .search.strategies.base import Strategy

# Loaded on first use, so that `flowopt --help` does not wait for scikit-learn.
_MODULES = {
    "AdaptiveGreedySearch": ".estimators.adaptive",
    "BaseNode": ".node.base",
    "BoosterNode": ".boosters.node",
    "Batch": ".data",
    "EstimatorNode": ".node.estimator_node",
    "FeatureVector": ".data",
    "FlowoptError": ".errors",
    "Fold": ".data",
    "GridSearchCV": ".estimators.grid",
    "InputError": ".errors",
    "Integer": ".search.ranges",
    "NodeChain": ".chain.chain",
    "ParameterOptimizationBase": ".chain.optimizer.base",
    "PatternSearchCV": ".estimators.pattern",
    "PredictionVector": ".data",
    "RandomizedSearchCV": ".estimators.random",
    "Real": ".search.ranges",
    "Recordings": ".data",
    "RowWise": ".node.row_wise",
    "SamplerNode": ".node.samplers",
    "SearchError": ".errors",
    "SinkNode": ".node.roles",
    "SklearnNode": ".node.adapter",
    "SourceNode": ".node.roles",
    "Space": ".search.space",
    "SpecError": ".errors",
    "SplitterNode": ".node.roles",
    "Strategy": ".search.strategies.base",
    "StrategySearchCV": ".estimators.custom",
    "TimeSeries": ".data",
    "VectorizerNode": ".node.text",
    "compare": ".chain.compare",
}
__all__ = [
    "AdaptiveGreedySearch",
    "BaseNode",
    "Batch",
    "BoosterNode",
    "EstimatorNode",
    "FeatureVector",
    "FlowoptError",
    "Fold",
    "GridSearchCV",
    "InputError",
    "Integer",
    "NodeChain",
    "ParameterOptimizationBase",
    "PatternSearchCV",
    "PredictionVector",
    "RandomizedSearchCV",
    "Real",
    "Recordings",
    "RowWise",
    "SamplerNode",
    "SearchError",
    "SinkNode",
    "SklearnNode",
    "SourceNode",
    "Space",
    "SpecError",
    "SplitterNode",
    "Strategy",
    "StrategySearchCV",
    "TimeSeries",
    "VectorizerNode",
    "compare",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'flowopt' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
