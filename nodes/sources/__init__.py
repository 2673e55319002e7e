from .plain import FeatureVectorSourceNode, TimeSeriesSourceNode
from .synthetic import SyntheticEEGSourceNode

__all__ = [
    "FeatureVectorSourceNode",
    "SyntheticEEGSourceNode",
    "TimeSeriesSourceNode",
]
