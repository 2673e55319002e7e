"""Finding out, before a search is run, whether its winner could be saved."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module
from io import StringIO
from pathlib import Path
from pickle import PicklingError

import numpy as np

from ..boosters import LIBRARIES
from ..data import Batch, Recordings
from ..engine.parallel.pool import LocalWorker, TimedOut, WorkerDied
from ..errors import InputError
from ..models.model_file import refusing, saved_form
from ..models.packing import Packer
from ..models.trial import outputs
from ..node.base import BaseNode
from ..node.branching import BranchingNode
from ..spec.sequence import working_nodes
from .chain import NodeChain
from .flow import FlowNode
from .optimizer.parameters import OptimizerParameters

#: Whatever the estimators of these packages learn can be saved, if they can be saved untrained.
_TESTED_PACKAGES = {"flowopt", "flowopt_nodes", "sklearn", "numpy", "scipy", "builtins"}
_TESTED_PACKAGES |= {"imblearn", *LIBRARIES}
_TRIAL_ROWS = 200
#: A fit on so few rows that takes longer hangs, or belongs to a large ensemble.
_TRIAL_SECONDS = 10


def why_unsaveable(
    chains: Sequence[Sequence[BaseNode]], samples: Sequence[Batch], path: Path
) -> str | None:
    """The reason why one of the chains, or some winner of their searches, could not be saved.

    What an estimator of another package learns shows only once it has learnt something. So each
    such class is trained once, on a few rows of the first of ``samples`` that it takes. ``path``
    is where the model would go; nothing is written.
    """
    worker, tried = LocalWorker(), set[frozenset[str]]()
    try:
        with refusing("The trained chain could not be saved"):
            for nodes in chains:
                Packer().pack(list(nodes))
                for flow in _example_flows(nodes):
                    (packer := Packer()).pack(flow)
                    kinds = frozenset(packer.names)
                    if packer.packages - _TESTED_PACKAGES and kinds not in tried:
                        tried.add(kinds)
                        _try_in(worker, flow, list(map(_few_rows, samples)), path)
    except InputError as error:
        return str(error)
    finally:
        worker.kill()
    return None


def _example_flows(nodes: Sequence[BaseNode]) -> Iterator[list[BaseNode]]:
    """Lists of nodes without a search, which between them use each choice of each search."""
    choices = [_choices(node) for node in working_nodes(nodes)]
    for index in range(max(map(len, choices), default=0)):
        yield [node for options in choices for node in options[index % len(options)]]


def _choices(node: BaseNode) -> list[list[BaseNode]]:
    if isinstance(node, OptimizerParameters):
        return [flow for nodes in node.example_nodes() for flow in _example_flows(nodes)] or [[]]
    if isinstance(node, BranchingNode):  # each branch is tried in the place of the whole layer
        return [flow for nodes in node.planned_branches() for flow in _example_flows(nodes)] or [[]]
    if isinstance(node, FlowNode):
        return list(_example_flows(node.planned_nodes())) or [[]]
    return [[node]]


def _few_rows(data: Batch) -> Batch:
    count = 1 if isinstance(data, Recordings) else _TRIAL_ROWS
    return data.take(np.sort(np.random.default_rng(0).permutation(len(data))[:count]))


def _try_in(worker: LocalWorker, flow: list[BaseNode], samples: list[Batch], path: Path) -> None:
    """A candidate that crashes, exits or hangs is no matter of saving: the search will fail it."""
    with suppress(TimedOut, WorkerDied, PicklingError):
        worker.call(_import_all, flow)
        worker.call(_try_saving, flow, samples, path, timeout=_TRIAL_SECONDS)


def _import_all(flow: list[BaseNode]) -> None:
    """Imports must not count as time of the trial. Receiving the flow has imported its modules."""
    import_module("skops.io")


def _try_saving(flow: list[BaseNode], samples: Sequence[Batch], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        for rows in samples:
            try:
                chain = NodeChain(list(map(_with_few_members, flow))).fit(rows)
                outputs(chain, rows)
            except Exception:  # no matter of saving: the rows may be too few, or of another kind
                continue
            saved_form(chain, path)
            return


def _with_few_members(node: BaseNode) -> BaseNode:
    """If two members of an ensemble can be saved, so can a thousand."""
    sizes = [name for name in node.get_params() if name.endswith("__n_estimators")]
    return node.set_params(**dict.fromkeys(sizes, 2)) if sizes else node
