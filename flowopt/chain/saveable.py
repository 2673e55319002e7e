"""Finding out, before a search is run, whether its winner could be saved."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..boosters import LIBRARIES
from ..data import Batch, Recordings
from ..errors import InputError
from ..models.model_file import refusing, saved_form
from ..models.packing import Packer
from ..models.trial import outputs
from ..node.base import BaseNode
from ..spec.sequence import working_nodes
from .chain import NodeChain
from .flow import FlowNode
from .optimizer.parameters import OptimizerParameters

#: Whatever the estimators of these packages learn can be saved, if they can be saved untrained.
_TESTED_PACKAGES = {"flowopt", "flowopt_nodes", "sklearn", "numpy", "scipy", "builtins", *LIBRARIES}
_TRIAL_ROWS = 200


def why_unsaveable(nodes: Sequence[BaseNode], samples: Sequence[Batch], path: Path) -> str | None:
    """The reason why a chain of these nodes, or some winner of its searches, could not be saved.

    What an estimator of another package learns shows only once it has learnt something. So each
    such class is trained once, on a few rows of the first of ``samples`` that it takes. ``path``
    is where the model would go; nothing is written.
    """
    tried: set[frozenset[str]] = set()
    try:
        with refusing("The trained chain could not be saved"):
            Packer().pack(list(nodes))
            for flow in _example_flows(nodes):
                (packer := Packer()).pack(flow)
                kinds = frozenset(packer.names)
                if packer.packages - _TESTED_PACKAGES and kinds not in tried:
                    tried.add(kinds)
                    _try_saving(flow, samples, path)
    except InputError as error:
        return str(error)
    return None


def _example_flows(nodes: Sequence[BaseNode]) -> Iterator[list[BaseNode]]:
    """Lists of nodes without a search, which between them use each choice of each search."""
    choices = [_choices(node) for node in working_nodes(nodes)]
    for index in range(max(map(len, choices), default=0)):
        yield [node for options in choices for node in options[index % len(options)]]


def _choices(node: BaseNode) -> list[list[BaseNode]]:
    if isinstance(node, OptimizerParameters):
        return [flow for nodes in node.example_nodes() for flow in _example_flows(nodes)] or [[]]
    if isinstance(node, FlowNode):
        return list(_example_flows(node.planned_nodes())) or [[]]
    return [[node]]


def _try_saving(flow: list[BaseNode], samples: Sequence[Batch], path: Path) -> None:
    for data in samples:
        count = 1 if isinstance(data, Recordings) else _TRIAL_ROWS
        rows = data.take(np.sort(np.random.default_rng(0).permutation(len(data))[:count]))
        try:
            with warnings.catch_warnings(action="ignore"):
                chain = NodeChain(flow).fit(rows)
                outputs(chain, rows)
        except Exception:  # no matter of saving: the rows may be too few, or of another kind
            continue
        saved_form(chain, path)
        return
