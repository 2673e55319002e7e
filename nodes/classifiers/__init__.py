"""Nodes that learn to predict. Any scikit-learn estimator serves as well, under its class name."""

from .discriminants import (
    BayesianLinearDiscriminantAnalysisClassifierNode,
    LinearDiscriminantAnalysisClassifierNode,
    QuadraticDiscriminantAnalysisClassifierNode,
)
from .lda import ShrinkageLDANode
from .ssvep import CCAClassifierNode, CCAFeaturesNode
from .svm import LibSVMClassifierNode, SorSvmNode

__all__ = [
    "BayesianLinearDiscriminantAnalysisClassifierNode",
    "CCAClassifierNode",
    "CCAFeaturesNode",
    "LibSVMClassifierNode",
    "LinearDiscriminantAnalysisClassifierNode",
    "QuadraticDiscriminantAnalysisClassifierNode",
    "ShrinkageLDANode",
    "SorSvmNode",
]
