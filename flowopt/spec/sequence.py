"""What holds between the nodes of a chain."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, TypeVar

from ..errors import SpecError
from ..node.adapter import SklearnNode
from ..node.base import UNKNOWN_TYPE, BaseNode
from ..node.roles import SinkNode, SourceNode, SplitterNode
from ..node.samplers import check_after_samplers
from .advice import advise
from .build import at_entry
from .variables import declared_variables

N = TypeVar("N", bound=BaseNode)


class Parts(NamedTuple):
    """A chain, taken apart at its splitter and its sink."""

    before: list[BaseNode]
    splitter: SplitterNode | None
    after: list[BaseNode]
    sink: SinkNode | None


def check_entries(entries: Any) -> None:
    if not isinstance(entries, list | tuple) or not entries:
        found = "a mapping" if isinstance(entries, dict) else repr(entries)
        raise SpecError(
            f"a chain is a list of nodes, each begun by '- node:', not {found}.", "nodes"
        )


def with_roles(nodes: Sequence[BaseNode]) -> list[BaseNode]:
    """An estimator that can predict and transform (LDA, KMeans) does what the next node needs."""
    settled, features_wanted = [], False
    for node in reversed(nodes):
        undecided = isinstance(node, SklearnNode) and node.role is None and features_wanted
        if (
            undecided
            and hasattr(node.estimator, "predict")
            and hasattr(node.estimator, "transform")
        ):
            node = copy(node)
            node.role = "transform"
        if not passes_through(node):
            features_wanted = "FeatureVector" in node.input_types
        settled.append(node)
    return settled[::-1]


def passes_through(node: BaseNode) -> bool:
    """Whether the node, as a step, leaves the data as it is."""
    return type(node) is BaseNode or isinstance(node, SplitterNode | SinkNode)


def working_nodes(nodes: Sequence[BaseNode]) -> list[BaseNode]:
    return [node for node in nodes if not passes_through(node)]


def first_of(nodes: Sequence[BaseNode], kind: type[N]) -> N | None:
    return next((node for node in nodes if isinstance(node, kind)), None)


def take_apart(nodes: Sequence[BaseNode]) -> Parts:
    """Without a splitter, the cut is before the first node that learns."""
    splitter, sink = first_of(nodes, SplitterNode), first_of(nodes, SinkNode)
    cuts = (i for i, node in enumerate(nodes) if node is splitter or node.is_trainable())
    cut = next(cuts, len(nodes))
    return Parts(working_nodes(nodes[:cut]), splitter, working_nodes(nodes[cut:]), sink)


def check_order(
    nodes: Sequence[BaseNode], entries: Sequence[Any], input_type: str = UNKNOWN_TYPE
) -> None:
    """Check that each node stands where it may, and gets the type of data that it takes."""
    for index, (node, entry) in enumerate(zip(nodes, entries, strict=True)):
        with at_entry(entry, index, node):
            check_position(node, nodes[:index], nodes[index + 1 :])
            input_type = node.get_output_type(input_type)
            _advise_on_position(node, nodes[index + 1 :])


def check_position(node: BaseNode, earlier: Sequence[BaseNode], later: Sequence[BaseNode]) -> None:
    def among(nodes: Sequence[BaseNode], kind: type) -> bool:
        return any(isinstance(other, kind) for other in nodes)

    if isinstance(node, SinkNode) and later:
        raise SpecError("a sink must be the last node.")
    if isinstance(node, SplitterNode) and among(earlier, SplitterNode):
        raise SpecError("a chain has one splitter. An optimizer splits through validation_set.")
    if hasattr(node, "common_trials") and any(other.runs_searches() for other in earlier):
        raise SpecError(
            "an optimizer cannot stand before this source. To tune filters on the continuous "
            "signal, move the source into the optimizer's nodes, behind the filters."
        )
    if isinstance(node, SourceNode) and (
        among(earlier, SourceNode) or among(earlier, SplitterNode)
    ):
        raise SpecError("a source must come before the splitter, and there can be only one.")
    if node.is_trainable() and among(later, SplitterNode):
        raise SpecError(
            "this node learns from the data, so before the splitter it would see the held-out "
            "samples. Move it after the splitter."
        )
    if node.gives_votes() and _needs_one_prediction(later, is_split=among(earlier, SplitterNode)):
        raise SpecError(
            "its branches give several predictions for each sample. Put a gate such as "
            "Voting_Gating_Function after it."
        )
    check_after_samplers(node, earlier)


def _advise_on_position(node: BaseNode, later: Sequence[BaseNode]) -> None:
    search = next((other for other in later if other.runs_searches()), None)
    for name in declared_variables(vars(node)):
        if any(name in declared_variables(vars(other)) for other in later):
            advise(
                f"Two optimizers choose {name}, and best_params_ keeps only the last. Rename one."
            )
    if node.is_trained_once and search is not None:
        advise(
            f"{node.name} learns from the labels of all that {search.name} then splits, which "
            "flatters the inner scores (not the held-out ones). Consider moving it into its nodes."
        )


def _needs_one_prediction(later: Sequence[BaseNode], *, is_split: bool) -> bool:
    """Whether a sink or a node that reworks scores comes next. A split chain implies a sink."""
    following = next((node for node in later if type(node) is not BaseNode), None)
    if following is None:
        return is_split
    return following.input_types == ("PredictionVector",) and not following.takes_votes


def final_estimator_type(nodes: Sequence[BaseNode]) -> str | None:
    """Whether a chain classifies or regresses: its last predicting node decides."""
    return next(filter(None, (node.estimator_type() for node in reversed(nodes))), None)
