"""Nodes that learn to predict. Any scikit-learn estimator serves as well, under its class name."""

from .lda import ShrinkageLDANode
from .ssvep import CCAClassifierNode, CCAFeaturesNode
from .svm import LibSVMClassifierNode, SorSvmNode

__all__ = [
    "CCAClassifierNode",
    "CCAFeaturesNode",
    "LibSVMClassifierNode",
    "ShrinkageLDANode",
    "SorSvmNode",
]
