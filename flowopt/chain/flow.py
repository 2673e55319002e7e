"""Nodes that, once trained, behave as a list of nodes: chains and optimizers."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import data as batch_types
from ..context import SharedWork
from ..data import Batch, Recordings, TimeSeries
from ..data.metadata import require_groups
from ..errors import SpecError
from ..node.base import BaseNode
from ..node.chaining import executed, train_in_turn
from ..node.label_free import trained_output
from ..node.roles import SplitterNode
from ..spec.sequence import final_estimator_type, take_apart, working_nodes
from .frames import split_columns, with_groups_and_times
from .trials import as_trials

if TYPE_CHECKING:
    from ..report.page import Report


class FlowNode(BaseNode):
    """Forwards everything to the trained nodes in ``nodes_``."""

    def planned_nodes(self) -> Sequence[BaseNode]:
        """Unfitted nodes like those that training will use."""
        raise NotImplementedError

    def _forget(self) -> None:
        super()._forget()
        self.__dict__.pop("nodes_", None)  # the parameters may since have come to other nodes

    def _training_batch(
        self, X: Any, y: Any, *, is_split: bool = False, **annotations: Any
    ) -> Batch:
        """A DataFrame shows its groups and times. A batch is taken as it is."""
        data = self._input_batch(X, y, **annotations)
        if isinstance(data, TimeSeries) and (is_split or self.runs_searches()):
            require_groups(data, split_columns([self]))
        if isinstance(X, Batch) or not hasattr(data.X, "columns"):
            return data
        return with_groups_and_times(data, [self], is_split=is_split or self.runs_searches())

    def _train_nodes(
        self, nodes: Sequence[BaseNode], data: Batch, work: SharedWork | None = None
    ) -> None:
        """Train copies of ``nodes`` in turn, and keep them as ``nodes_``."""
        if (upstream := getattr(data, "upstream", None)) is not None:
            data = data.replace(upstream=None)
        trained = [node.fresh() for node in nodes]
        before, splitter, after, _ = take_apart(trained)
        if not after:
            before, splitter, after = [], None, before
        if splitter is None and upstream is not None and any(n.runs_searches() for n in after):
            before, after = [], [*before, *after]  # its search repeats them all
        else:
            upstream = None
        for node in before:
            data = trained_output(node, data)
        # A search splits recordings by itself, so that its winner can train on all its own windows.
        if isinstance(data, Recordings) and _splits_rows(splitter, after):
            data = as_trials(data, after)
        if splitter is not None:
            data = splitter.handed_on(data)
            if (rows := splitter.training_rows(data)) is not None:
                data = data.take(rows)
        train_in_turn(after, data, work, upstream)
        self.nodes_ = trained

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        self.train(data, work)
        if not self.resamples():
            return self._execute(data)
        # The nodes after this one train on the resampled rows too.
        for node in self._steps():
            data = node.train_and_execute(data) if node.resamples() else node._execute(data)
        return data

    def _steps(self) -> list[BaseNode]:
        """The nodes that work on the data: trained ones if there are any."""
        return working_nodes(vars(self).get("nodes_") or self.planned_nodes())

    def _execute(self, data: Batch) -> Batch:
        return executed(self._steps(), data)

    def execute(self, data: Batch) -> Batch:
        if self.buffering:  # only the outermost node buffers
            return super().execute(data)
        for node in self._steps():
            data = node.execute(data)
        return data

    def _inc_train(self, data: Batch) -> None:
        """Each node learns before it transforms the samples for the next."""
        for node in self._steps():
            if node.is_retrainable():
                if node.is_supervised():
                    data.require_labels(node.name)
                node._inc_train(data)
            data = node._execute(data)

    def present_label(self, label: Any) -> None:
        inner = [node for node in self._steps() if node.buffers()]
        if self.buffering or not inner:
            super().present_label(label)
            return
        for node in inner:
            node.present_label(label)

    def buffers(self) -> bool:
        return self.buffering or any(node.buffers() for node in self._steps())

    def stores(self) -> bool:
        return self.store or any(node.stores() for node in self._steps())

    def is_trainable(self) -> bool:
        return True

    def is_retrainable(self) -> bool:
        return any(node.is_retrainable() for node in self._steps())

    def flat_steps(self) -> list[BaseNode]:
        return [step for node in self._steps() for step in node.flat_steps()]

    def resamples(self) -> bool:
        return any(node.resamples() for node in self._steps()) and not self.predicts()

    def score_splitter(self) -> SplitterNode | None:
        return next((node.score_splitter() for node in self._steps()), None)

    def gives_probabilities(self) -> bool:
        return ends_in_probabilities(self._steps())

    def estimator_type(self) -> str | None:
        with suppress(SpecError):  # scikit-learn asks before anything is validated
            return final_estimator_type(self._steps())
        return None

    def get_output_type(self, input_type: str, as_string: bool = True) -> Any:
        """The name of the last node's output type, or that class itself."""
        for node in self._steps():
            input_type = node.get_output_type(input_type)
        return input_type if as_string else getattr(batch_types, input_type)

    @property
    def classes_(self) -> np.ndarray:
        """The labels that the trained chain predicts, sorted."""
        for node in reversed(self.nodes_):
            if hasattr(node, "classes_"):
                return node.classes_
        raise AttributeError(f"{self.name} has no classifier, and so no classes_.")

    def result_columns(self) -> dict[str, Any]:
        return merged_columns(node.result_columns() for node in self._steps())

    def search_records(self) -> list[Any]:
        return [record for node in self._steps() for record in node.search_records()]

    def report(self) -> "Report":
        """How the searches of the training went: a page for a notebook, with its figures."""
        from ..report.page import Report

        return Report.of_searches(self.name, self.search_records())

    def get_previous_transformations(self, sample: Any = None) -> list[Any]:
        self._check_trained()
        return [each for node in self._steps() for each in node.get_previous_transformations()]

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        self._check_trained()
        for node in reversed(self._steps()):
            with suppress(NotImplementedError):
                return node.get_sensor_ranking()
        return super().get_sensor_ranking()

    def store_state(self, result_dir: str | Path, index: int | str | None = None) -> None:
        super().store_state(result_dir, index)
        store_states(self._steps(), Path(result_dir), index)


def _splits_rows(splitter: SplitterNode | None, later: Sequence[BaseNode]) -> bool:
    """Whether a fit divides the samples outside of a search."""
    picks_rows = (
        splitter is not None and type(splitter).training_rows is not SplitterNode.training_rows
    )
    return picks_rows or any(node.score_splitter() is not None for node in later)


def ends_in_probabilities(nodes: Sequence[BaseNode]) -> bool:
    """Whether the last of these nodes that predicts gives probabilities."""
    return next((node.gives_probabilities() for node in reversed(nodes) if node.predicts()), False)


def merged_columns(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The columns of several nodes. A name that is taken gets a number, as in ``~~C~~ (2)``."""
    merged: dict[str, Any] = {}
    for part in parts:
        for name, value in part.items():
            numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
            merged[next(each for each in numbered if each not in merged)] = value
    return merged


def store_states(nodes: Sequence[BaseNode], folder: Path, index: int | str | None) -> None:
    """Each node that stores gets a folder of its own, since two may have one name."""
    for position, node in enumerate(nodes):
        node.store_state(folder / f"{position}_{node.name}", index)
