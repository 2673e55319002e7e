"""Batches of samples: what travels from node to node."""

from .batch import Batch, Fold, concatenate
from .convert import as_batch
from .dataset import Dataset
from .features import FeatureVector
from .predictions import ModelPrediction, PredictionVector
from .recordings import Markers, Recordings
from .series import TimeSeries

__all__ = [
    "Batch",
    "Dataset",
    "FeatureVector",
    "Fold",
    "Markers",
    "ModelPrediction",
    "PredictionVector",
    "Recordings",
    "TimeSeries",
    "as_batch",
    "concatenate",
]
