"""Nodes that hold other nodes, as alternatives or side by side."""

from .layers import FilterBankNode, SameInputLayerNode
from .one_of import OneOfNode
from .subflow import SubflowNode
from .voting import LabelVotingGatingNode, ProbVotingGatingNode

__all__ = [
    "FilterBankNode",
    "LabelVotingGatingNode",
    "OneOfNode",
    "ProbVotingGatingNode",
    "SameInputLayerNode",
    "SubflowNode",
]
