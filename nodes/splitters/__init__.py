"""Nodes that divide data into training and test parts."""

from .cross_validation import CrossValidationSplitterNode
from .train_test import AllTrainSplitterNode, TrainTestSplitterNode
from .transfer import TransferSplitterNode

__all__ = [
    "AllTrainSplitterNode",
    "CrossValidationSplitterNode",
    "TrainTestSplitterNode",
    "TransferSplitterNode",
]
