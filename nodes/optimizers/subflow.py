"""An optimizer's nodes: checking them before there is data, and scoring them on folds."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from flowopt.data import Fold
from flowopt.engine import Problem, Stage
from flowopt.errors import SpecError, UnknownNameError
from flowopt.node import BaseNode
from flowopt.roles import SinkNode, SplitterNode
from flowopt.spec import advise
from flowopt.spec.sequence import check_nodes, passes_through
from flowopt.spec.template import Template

#: Candidates that a check tries. A wrong value beyond them fails in the search instead.
_MAX_PROBES = 100


@dataclass
class SubflowProblem(Problem):
    sink: SinkNode
    metric: str

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, None]:
        return self.sink.metric(self.metric, stage.test), None


def splitter_in(nodes: Sequence[BaseNode]) -> SplitterNode | None:
    return next((node for node in nodes if isinstance(node, SplitterNode)), None)


def working_nodes(nodes: Sequence[BaseNode]) -> list[BaseNode]:
    return [node for node in nodes if not passes_through(node)]


def probes(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Candidates that between them use each value of each axis."""
    for index in range(min(max(map(len, axes.values()), default=1), _MAX_PROBES)):
        yield {name: values[index % len(values)] for name, values in axes.items()}


def check_candidates(
    template: Template, candidates: Sequence[Mapping[str, Any]], input_type: str
) -> Mapping[str, Any]:
    """Return a candidate that passes the checks.

    A name that does not exist is an error. A wrong value is one only if no candidate is free of
    them: otherwise its candidates fail in the search, which goes on.
    """
    passed: list[Mapping[str, Any]] = []
    faults = []
    for index, values in enumerate(islice(_then_mixed(candidates), 3 * _MAX_PROBES)):
        if passed and index >= len(candidates):
            break
        try:
            check_nodes(template.nodes(values), template.named_entries(values), input_type)
            passed.append(values)
        except UnknownNameError:
            raise
        except SpecError as error:
            faults.append(error)
    if not passed:
        raise faults[0]
    for fault in faults:
        advise(f"Some candidates will fail. {fault}")
    return passed[0]


def _then_mixed(candidates: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """The candidates, then mixtures of their values."""
    yield from candidates
    rng = random.Random(0)
    while len(candidates) > 1:
        yield {name: rng.choice(candidates).get(name, v) for name, v in candidates[0].items()}
