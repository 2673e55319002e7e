"""An optimizer's nodes: checking them before there is data, and scoring them on folds."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from numbers import Real
from typing import Any

from ..._utils.keys import freeze
from ...data import Fold
from ...engine.problem import Problem, Stage
from ...errors import SpecError, UnknownNameError
from ...node.base import UNKNOWN_TYPE, BaseNode
from ...node.roles import SinkNode, SplitterNode
from ...search.space import MAX_EXAMPLES, Alternative, spread_over
from ...search.trial import Point
from ...spec import advise
from ...spec.sequence import final_estimator_type, first_of, working_nodes
from ...spec.template import Template
from ...spec.variables import fill

_MOST_CORNERS = 1024


@dataclass
class SubflowProblem(Problem):
    sink: SinkNode
    metric: str

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, None]:
        return self.sink.metric(self.metric, stage.test), None


def corners_of(alternative: Alternative, names: Collection[str]) -> list[Point]:
    """Each combination of the least and greatest values of ``names``, or of all that are no
    numbers. The other variables have one value."""
    axes = {}
    for name, values in alternative.items():
        listed = list(spread_over(values, 2))
        are_numbers = all(isinstance(value, Real) for value in listed)
        ends = list({min(listed), max(listed)}) if are_numbers else listed
        axes[name] = ends if name in names else listed[:1]
    corners = islice(product(*axes.values()), _MOST_CORNERS)
    return [dict(zip(axes, values, strict=True)) for values in corners]


class Subflow:
    """The nodes under the settings of one phase: the validation, or the final training."""

    def __init__(
        self,
        entries: Sequence[Any],
        settings: Mapping[str, Any] | None,
        examples: Sequence[Point],
        unset: Point,
        model: Sequence[BaseNode] = (),
    ) -> None:
        """``examples`` are some candidates. A user's strategy may leave variables out of them.

        ``unset`` stands in for the variables that a candidate's alternative does not have.
        ``model`` follows the nodes in the search, if they only transform.
        """
        self._template, self._unset, self._model = Template(entries, model), unset, model
        self._settings = fill(settings or {}, {})
        self._examples = [{**unset, **example, **self._settings} for example in examples]

    def nodes(self, point: Point) -> list[BaseNode]:
        return self._template.valid_nodes({**self._unset, **point, **self._settings})

    def typical_nodes(self) -> list[BaseNode]:
        """The nodes of some candidate, as far as they are known before the search."""
        for values in self._examples[:-1]:
            with suppress(SpecError):
                return self._template.known_nodes(values)
        return self._template.known_nodes(self._examples[-1])

    def example_nodes(self, further: Sequence[Point] = ()) -> Iterator[list[BaseNode]]:
        """The nodes of each valid example, as far as they are known before the search."""
        others = ({**self._unset, **p, **self._settings} for p in further)
        for values in (*self._examples, *others):
            with suppress(SpecError):
                yield self._template.known_nodes(values)

    def variables_of(self, is_wanted: Callable[[BaseNode], bool]) -> set[str]:
        """The variables of those entries that give such a node."""
        names: set[str] = set()
        for entry in self._template.entries:
            own = Template([entry])
            for values in self._examples if own.variables else ():
                with suppress(SpecError):
                    if any(map(is_wanted, own.known_nodes(values))):
                        names |= own.variables
                        break
        return names

    def check(self, input_type: str = UNKNOWN_TYPE) -> None:
        """Raise ``SpecError`` for a name that does not exist, or if no candidate is valid.

        Other wrong values only fail their own candidates, and the search goes on.
        """
        if not self._template.variables <= self._examples[0].keys():
            self.typical_nodes()
            return
        faults = [fault for values in self._examples if (fault := self._fault(values, input_type))]
        # Each example may hold one wrong value, while other combinations of the same are valid.
        if len(faults) == len(self._examples) and all(
            self._fault(values, input_type) for values in self._mixtures()
        ):
            raise faults[0]
        for fault in faults:
            advise(f"Some candidates will fail. {fault}")

    def _fault(self, values: Point, input_type: str) -> SpecError | None:
        try:
            self._template.checked_nodes(values, input_type)
        except UnknownNameError:
            raise
        except SpecError as error:
            return error
        return None

    def check_input(self, input_type: str) -> None:
        """Raise ``SpecError`` if no candidate takes this type of data."""
        try:
            self._template.checked_nodes(self._examples[0], input_type)
        except SpecError:
            self.check(input_type)

    def _mixtures(self) -> Iterator[Point]:
        rng = random.Random(0)
        for _ in range(2 * MAX_EXAMPLES if len(self._examples) > 1 else 0):
            yield {name: rng.choice(self._examples)[name] for name in self._examples[0]}

    def only_transforms(self) -> bool:
        is_whole = self._template.settles_all_classes(self._examples[0])
        return is_whole and final_estimator_type(self.typical_nodes()) is None

    def estimator_type(self) -> str | None:
        """Whether the candidates are scored as classifiers or as regressors."""
        return final_estimator_type([*self.typical_nodes(), *self._model])

    def splitter(self, given: SplitterNode | None) -> SplitterNode:
        """What splits the validation data: ``split_node``, or with ``Noop`` one of the nodes."""
        nodes = self.typical_nodes()
        own = first_of(nodes, SplitterNode)
        if sink := first_of(nodes, SinkNode):
            raise SpecError(
                f"{sink.name} would score nothing in nodes. Give it as performance_sink_node in "
                "the section evaluation.",
                "nodes",
            )
        if given is not None and own is not None:
            raise SpecError(f"nodes holds {own.name}, so split_node must be Noop.", "nodes")
        if self.only_transforms() and self.estimator_type() is None:
            raise SpecError(
                "nodes must end in a classifier or a regressor, to be scored. If they only "
                "transform, one must follow the optimizer, or be given as scored_by.",
                "nodes",
            )
        if self._model and not self.only_transforms():
            raise SpecError("nodes end in a model of their own, so remove scored_by.", "scored_by")
        if (splitter := given or own) is None:
            raise SpecError("with split_node: Noop, nodes must hold a splitter.", "split_node")
        return splitter

    def steps(self, point: Point, splitter: SplitterNode) -> list[BaseNode]:
        """What the engine trains for a candidate, on the folds of ``splitter``."""
        nodes = self.nodes(point)
        if (own := first_of(nodes, SplitterNode)) is not None and freeze(own) != freeze(splitter):
            raise SpecError("all candidates need the same splitter, to share their folds.")
        return [*working_nodes(nodes), *self._model]
