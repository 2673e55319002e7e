"""Which kind of node wraps an estimator."""

from typing import Any

from .adapter import SklearnNode
from .ensembles import EnsembleNode, is_ensemble
from .samplers import SamplerNode, is_sampler
from .text import VectorizerNode, is_vectorizer


def as_node(estimator: Any, **options: Any) -> SklearnNode:
    """The node around an estimator. ``options`` are the node's own parameters."""
    if is_sampler(estimator):
        return SamplerNode(estimator, **options)
    if is_vectorizer(estimator):
        return VectorizerNode(estimator, **options)
    if is_ensemble(estimator):
        return EnsembleNode(estimator, **options)
    return SklearnNode(estimator, **options)
