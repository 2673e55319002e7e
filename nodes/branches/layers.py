"""Nodes that give one input to several branches, and join their outputs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from flowopt._compat.cloning import changed, parameter_names
from flowopt._utils.keys import freeze
from flowopt._utils.parameters import check_fields, matches_type, require
from flowopt.chain.chain import NodeChain
from flowopt.chain.flow import merged_columns, store_states
from flowopt.context import SharedWork
from flowopt.data import Batch
from flowopt.errors import SpecError
from flowopt.node.base import BaseNode
from flowopt.node.branching import BranchingNode
from flowopt.node.chaining import train_after
from flowopt.node.roles import SinkNode, SourceNode, SplitterNode
from flowopt.spec.section import located
from flowopt.spec.sequence import check_entries, working_nodes
from flowopt.spec.template import Template

from ..preprocessing.filters import ButterworthFilterNode
from .joining import common_type, joined


class LayerBase(BranchingNode):
    """A subclass says what its branches are, and what goes in front of their names."""

    holds_nodes = True
    #: The nodes after this one, through which an optimizer at the end of a branch is scored.
    _model: ClassVar[Sequence[BaseNode]] = ()

    def _prefixes(self) -> list[str]:
        raise NotImplementedError

    def join(self, outputs: Sequence[Batch]) -> Batch:
        return joined(outputs, self._prefixes())

    def _branch(self, entries: Sequence[Any]) -> list[BaseNode]:
        return working_nodes(Template(entries, self._model).known_nodes({}))

    def _check_branch(self, entries: Sequence[Any]) -> None:
        for node in Template(entries, self._model).checked_nodes({}):
            if isinstance(node, SourceNode | SplitterNode | SinkNode):
                raise SpecError(f"{node.name} belongs in the chain, not in a branch.", "nodes")

    def _nodes(self) -> Iterator[BaseNode]:
        return (node for branch in self._branches() for node in branch)

    # Training and executing

    def fresh(self) -> Self:
        # Only copies of the nodes are ever trained, so they need not be cloned.
        node = object.__new__(type(self))
        kept = (*parameter_names(type(self)), "_model")  # type: ignore[arg-type]
        node.__dict__ = {name: value for name, value in vars(self).items() if name in kept}
        return node

    def train(self, data: Batch, work: SharedWork | None = None) -> None:
        self.train_and_execute(data)

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        return train_after((), self, data, lambda: data)

    def execute(self, data: Batch) -> Batch:
        if self.buffering:
            return super().execute(data)
        return self.join(
            [reduce(lambda rows, node: node.execute(rows), each, data) for each in self._branches()]
        )

    def _inc_train(self, data: Batch) -> None:
        for branch in self._branches():
            NodeChain.of_trained(branch)._inc_train(data)

    def present_label(self, label: Any) -> None:
        inner = [] if self.buffering else [node for node in self._nodes() if node.buffers()]
        if not inner:
            super().present_label(label)
        for node in inner:
            node.present_label(label)

    # What follows from the nodes in the branches

    def get_output_type(self, input_type: str) -> str:
        super().get_output_type(input_type)
        return common_type(
            [
                reduce(lambda given, node: node.get_output_type(given), branch, input_type)
                for branch in self._branches()
            ]
        )

    def needs_model(self) -> bool:
        return any(node.needs_model() for node in self._nodes())

    def scored_through(self, model: Sequence[BaseNode]) -> Self:
        return changed(self, _model=model)

    def gives_votes(self) -> bool:
        return self.predicts()

    def gives_probabilities(self) -> bool:
        return False

    def is_trainable(self) -> bool:
        return any(node.is_trainable() for node in self._nodes())

    def is_row_wise(self) -> bool:
        return all(node.is_row_wise() for node in self._nodes())

    def is_retrainable(self) -> bool:
        return any(node.is_retrainable() for node in self._nodes())

    def is_supervised(self) -> bool:
        return any(node.is_supervised() for node in self._nodes())

    def runs_searches(self) -> bool:
        return any(node.runs_searches() for node in self._nodes())

    def validates_internally(self) -> bool:
        return any(node.validates_internally() for node in self._nodes())

    def buffers(self) -> bool:
        return self.buffering or any(node.buffers() for node in self._nodes())

    def stores(self) -> bool:
        return self.store or any(node.stores() for node in self._nodes())

    # The trained node

    @property
    def classes_(self) -> np.ndarray:
        """The labels that the branches predict, sorted."""
        return NodeChain.of_trained(self.branches_[0]).classes_

    @property
    def best_params_(self) -> dict[str, Any]:
        """What the optimizers in the branches chose. A name that recurs gets a number."""
        return merged_columns(NodeChain.of_trained(each).best_params_ for each in self.branches_)

    def result_columns(self) -> dict[str, Any]:
        return merged_columns(node.result_columns() for node in self._nodes())

    def search_records(self) -> list[Any]:
        return [record for node in self._nodes() for record in node.search_records()]

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        """Each sensor's share of a branch's weights, as the mean over the branches."""
        self._check_trained()
        shares: dict[str, float] = defaultdict(float)
        for branch in self._branches():
            if not branch:
                return super().get_sensor_ranking()
            ranking = NodeChain.of_trained(branch).get_sensor_ranking()
            total = len(self._branches()) * sum(weight for _, weight in ranking)
            for sensor, weight in ranking:
                shares[sensor] += weight / (total or 1)
        return sorted(shares.items(), key=itemgetter(1))

    def store_state(self, result_dir: str | Path, index: int | str | None = None) -> None:
        for number, branch in enumerate(self.branches_):
            store_states(branch, Path(result_dir, f"branch{number}"), index)


class SameInputLayerNode(LayerBase):
    """Give the same input to several branches, and join their outputs.

    Windows are joined along their channels and features end to end. Predictions are kept side by
    side, for a gate such as ``Voting_Gating_Function``. All branches must give the same type.

    Parameters
    ----------
    nodes : list
        The branches. Each is one node, a ``Flow_Node``, or a list of nodes. ``Noop`` passes the
        input on as it is.
    enforce_unique_names : bool, default=True
        Put the number of its branch in front of each channel's or feature's name, as in ``0_C3``.

    Attributes
    ----------
    branches_ : list of list of BaseNode
        The trained nodes of each branch.

    Examples
    --------
    .. code-block:: yaml

        - node: Same_Input_Layer
          parameters:
            nodes:
              - {node: SelectKBest, parameters: {k: 2}}
              - [{node: StandardScaler}, {node: PCA, parameters: {n_components: 3}}]
    """

    nodes: Sequence[Any]
    enforce_unique_names: bool = True

    aliases = ("Same_Input_Layer",)

    def validate(self) -> None:
        super().validate()
        check_entries(self.nodes)
        for index, entry in enumerate(self.nodes):
            with located(None, f"branch {index}"):
                self._check_branch(_entries(entry))

    def planned_branches(self) -> list[list[BaseNode]]:
        check_entries(self.nodes)
        return [self._branch(_entries(entry)) for entry in self.nodes]

    def _prefixes(self) -> list[str]:
        return [f"{index}_" * self.enforce_unique_names for index in range(len(self.nodes))]


def _entries(branch: Any) -> Sequence[Any]:
    """A chain without settings of its own is taken apart, so that its steps can be shared."""
    if type(branch) is NodeChain and freeze(branch) == freeze(NodeChain(branch.nodes)):
        return branch.nodes
    return branch if isinstance(branch, list | tuple) else [branch]


class FilterBankNode(LayerBase):
    """Apply the same nodes to several frequency bands, and join their outputs.

    Each band gets a ``Butterworth_Filter`` and then its own copy of the nodes. The names of its
    channels or features begin with the band, as in ``8-12Hz_LogVar_csp000``.

    Parameters
    ----------
    bands : list of [low, high]
        Edges in Hz.
    nodes : list, optional
        What follows each filter. Without any, the filtered windows are joined as channels.
    order : int, default=4
    zero_phase : bool, default=True
    sfreq : float, optional
        These three are the filters'.

    Attributes
    ----------
    branches_ : list of list of BaseNode
        For each band, its filter and its trained nodes.

    Examples
    --------
    .. code-block:: yaml

        - node: Filter_Bank
          parameters:
            bands: [[4, 8], [8, 12], [12, 20], [20, 30]]
            nodes:
              - {node: CSP, parameters: {retained_channels: 2}}
              - node: Log_Variance_Features
    """

    bands: Sequence[Sequence[float | None]]
    nodes: Sequence[Any] = ()
    order: int = 4
    zero_phase: bool = True
    sfreq: float | None = None

    aliases = ("Filter_Bank",)
    input_types = ("TimeSeries",)

    def validate(self) -> None:
        check_fields(self)
        require(len(self.bands), "bands", self.bands, "a list of bands, each [low, high] in Hz")
        for each in self._filters():
            with located(None, f"the band {each.pass_band}"):
                each.validate()
        self._check_branch(self.nodes)
        super().validate()

    def planned_branches(self) -> list[list[BaseNode]]:
        require(matches_type(self.nodes, Sequence), "nodes", self.nodes, "a list")
        nodes = self._branch(self.nodes)
        return [[each, *nodes] for each in self._filters()]

    def _filters(self) -> list[ButterworthFilterNode]:
        # Before an optimizer has given it a value, bands may still be a variable.
        bands: Any = self.bands if matches_type(self.bands, Sequence) else [self.bands]
        return [
            ButterworthFilterNode(
                list(band) if isinstance(band, tuple | np.ndarray) else band,
                order=self.order,
                zero_phase=self.zero_phase,
                sfreq=self.sfreq,
            )
            for band in bands
        ]

    def _prefixes(self) -> list[str]:
        return [f"{low or 0:g}-{high or math.inf:g}Hz_" for low, high in self.bands]
