"""Splitting recordings whose filters and windows an optimizer has yet to choose."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._utils.keys import freeze
from ..data import Batch, Markers, Recordings, TimeSeries
from ..data.trials import Trials
from ..errors import FlowoptError
from ..node.base import BaseNode
from ..node.chaining import executed
from ..spec.sequence import working_nodes

#: Filters are tried on so many samples, to learn the rate at which they leave the signal.
_TRIAL_SAMPLES = 2048


def cuts_recordings(node: BaseNode) -> bool:
    """Whether the node, or one inside it, cuts recordings into windows."""
    return any(hasattr(step, "common_trials") for step in node.flat_steps())


def as_trials(data: Batch, nodes: Sequence[BaseNode]) -> Batch:
    """Recordings as the trials that every candidate of these nodes can cut. Other data stays."""
    if not isinstance(data, Recordings) or isinstance(data, Trials):
        return data
    if not (ways := list(_ways_to_cut(nodes))):
        return data
    # If the recordings have no rate, the first node that needs one gives it.
    given = (getattr(node, "sfreq", None) for node in ways[0][0])
    data = data.replace(sfreq=data.sfreq or next(filter(None, given), None))
    sample = data[:1].with_markers([Markers()]).map(_beginning)
    sources = _valid(_validated, [flow[-1] for flow, _ in ways])
    rates = _valid(lambda filters: executed(filters, sample), [flow[:-1] for flow, _ in ways])
    return sources[0].common_trials(
        data,
        sources,
        list(dict.fromkeys(each.sfreq for each in rates)),
        is_complete=all(is_listed for _, is_listed in ways),
    )


def _valid(attempt: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The result for each distinct item that gives one. The others belong to failing candidates."""
    results, errors = [], []
    for item in {freeze(item): item for item in items}.values():
        try:
            results.append(attempt(item))
        except FlowoptError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    return results


def _validated(node: BaseNode) -> BaseNode:
    node.validate()
    return node


def _beginning(whole: TimeSeries) -> TimeSeries:
    spare = None if whole.spare is None else whole.spare[..., :_TRIAL_SAMPLES]
    return whole.replace(X=whole.X[..., :_TRIAL_SAMPLES], spare=spare)


def _ways_to_cut(nodes: Sequence[Any]) -> Iterator[tuple[list[Any], bool]]:
    """The nodes up to the source, for the candidates whose windows reach furthest.

    With each comes whether the candidates are listed, rather than drawn from a range.
    """
    nodes = working_nodes(nodes)
    position = next((index for index, node in enumerate(nodes) if cuts_recordings(node)), None)
    if position is None:
        return
    earlier, node = nodes[:position], nodes[position]
    if hasattr(node, "common_trials"):
        yield [*earlier, node], True
        return
    is_optimizer = hasattr(node, "outermost_candidates")
    flows, is_listed = (
        node.outermost_candidates() if is_optimizer else ([node.planned_nodes()], True)
    )
    for flow in flows:
        for inner, is_inner_listed in _ways_to_cut(flow):
            yield [*earlier, *inner], is_listed and is_inner_listed
