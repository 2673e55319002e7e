from .eeg import Stream2TimeSeriesSourceNode
from .plain import FeatureVectorSourceNode, TimeSeriesSourceNode
from .synthetic import SyntheticEEGSourceNode

__all__ = [
    "FeatureVectorSourceNode",
    "Stream2TimeSeriesSourceNode",
    "SyntheticEEGSourceNode",
    "TimeSeriesSourceNode",
]
