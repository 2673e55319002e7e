"""The sections of an optimizer's spec that all strategies have."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..._utils.parameters import require
from ...context import current_context
from ...errors import SpecError
from ...node.base import BaseNode
from ...node.roles import SinkNode, SplitterNode
from ...search.trial import Objective
from ...spec import advise, advise_overridden
from ...spec.build import build_node
from ...spec.section import located
from ..evaluation import DEFAULT_SINK


@dataclass(kw_only=True)
class Optimization:
    """The keys of the section ``optimization`` that are no options of the strategy."""

    ranges: Any = None
    # The estimators' names for what the other sections say.
    cv: int | None = None
    scoring: str | None = None
    n_jobs: int | None = None

    def check_options(self) -> None:
        require(self.cv is None or self.cv >= 2, "cv", self.cv, "2 or more")
        require(self.n_jobs != 0, "n_jobs", self.n_jobs, "1 or more, or -1")

    def apply_to(
        self, validation: "ValidationSet", scoring: "Scoring", validation_keys: Collection[str]
    ) -> None:
        if self.cv is not None:
            if "splits" in validation_keys or "split_node" in validation_keys:
                raise SpecError("cv and validation_set both give the folds.", "optimization")
            validation.splits = self.cv
        if self.scoring is not None:
            if scoring.metric is not None:
                raise SpecError("scoring and evaluation both give the metric.", "optimization")
            scoring.metric = self.scoring
            scoring.check_options()


@dataclass(kw_only=True)
class Parallelization:
    processing_modality: Literal["serial", "local", "backend"] | None = None
    pool_size: int | None = None
    #: Accepted for pySPACE's specs. The engine sizes its tasks by what they share.
    batch_size: int = 1

    def check_options(self) -> None:
        size = self.pool_size
        require(size is None or size >= 1 or size == -1, "pool_size", size, "1 or more, or -1")

    def n_jobs(self) -> int:
        """The workers that the run was given, unless this section says serial; else its own."""
        given = current_context().n_jobs
        if self.processing_modality == "serial":
            return 1
        if given is not None:
            return given
        return self.pool_size or {None: 1, "local": 2, "backend": -1}[self.processing_modality]

    def uses_cluster(self) -> bool:
        if self.processing_modality is None:
            return current_context().scheduler is not None
        return self.processing_modality == "backend"


@dataclass(kw_only=True)
class ValidationSet:
    splits: int = 5
    split_node: Any = None
    runs: int = 1
    randomize: Any = None

    def check_options(self) -> None:
        require(self.splits >= 2, "splits", self.splits, "2 or more")
        if self.splits != ValidationSet.splits:
            advise_overridden(self, "split_node", "splits")
        require(1 <= self.runs <= 10_000, "runs", self.runs, "from 1 to 10,000")
        if self.randomize is not None:
            advise("randomize has no effect, as in pySPACE: all candidates see the same folds.")
        self.splitter()

    def splitter(self) -> SplitterNode | None:
        """``None`` for ``Noop``, which leaves the splitting to the subflow."""
        default = {"node": "CV_Splitter", "parameters": {"splits": self.splits}}
        node = _checked_node(self.split_node or default, "split_node")
        if type(node) is BaseNode:
            return None
        if not isinstance(node, SplitterNode):
            raise SpecError(
                f"split_node must be a splitter or Noop, not {node.name}.", "split_node"
            )
        return node

    def splitters_with_fewer_splits(self) -> Iterator[Any]:
        """What to try if the metric needs a class that some fold lacks. A ``split_node`` stays."""
        if self.split_node is None:
            for splits in range(min(self.splits - 1, 10), 1, -1):
                yield replace(self, splits=splits).splitter()

    def run_numbers(self) -> range:
        first = 10 * current_context().run
        return range(first, first + self.runs)


@dataclass(kw_only=True)
class Scoring:
    """The section ``evaluation``."""

    performance_sink_node: Any = None
    ir_class: Any = None
    metric: str | None = None
    inverse_metric: bool | None = None
    std_weight: float = 0.0

    def check_options(self) -> None:
        require(abs(self.std_weight) < float("inf"), "std_weight", self.std_weight, "finite")
        sink = self.sink()
        if self.ir_class not in (None, getattr(sink, "ir_class", None)):
            advise_overridden(self, "performance_sink_node", "ir_class")
        if self.metric is None:
            return
        try:
            sink.check_metric(self.metric)
        except SpecError as error:
            error.key = "metric"
            raise
        if self.inverse_metric is False and sink.is_loss(self.metric):
            advise(f"With inverse_metric: False, the search looks for the highest {self.metric}.")

    def sink(self) -> SinkNode:
        parameters = {} if self.ir_class is None else {"ir_class": self.ir_class}
        entry = self.performance_sink_node or {"node": DEFAULT_SINK, "parameters": parameters}
        node = _checked_node(entry, "performance_sink_node")
        if not isinstance(node, SinkNode):
            raise SpecError(f"{node.name} is not a sink.", "performance_sink_node")
        if parameters and getattr(node, "ir_class", "") is None:
            return node.fresh().set_params(**parameters)
        return node

    def objective(self, sink: SinkNode, metric: str) -> Objective:
        inverse = sink.is_loss(metric) if self.inverse_metric is None else self.inverse_metric
        least, greatest = sink.metric_range(metric)
        return Objective(-1 if inverse else 1, self.std_weight, -least if inverse else greatest)


def _checked_node(entry: Any, key: str) -> BaseNode:
    entry = {"node": entry} if isinstance(entry, str) else entry
    with located(entry, key):
        node = build_node(entry)
        node.validate()
    return node
