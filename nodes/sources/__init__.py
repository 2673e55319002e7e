from .plain import FeatureVectorSourceNode, TimeSeriesSourceNode

__all__ = ["FeatureVectorSourceNode", "TimeSeriesSourceNode"]
