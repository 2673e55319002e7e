"""The candidates of a round as a graph of distinct steps."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import networkx as nx

from .._utils.keys import freeze
from ..errors import SpecError
from ..node.base import BaseNode

#: The key of the data itself, upstream of every first step.
ROOT = 0


class Step(NamedTuple):
    #: Stands for this node, with its class and parameters, after everything upstream of it.
    key: int
    node: BaseNode
    #: Whether this step and all before it are row-wise, so that they run once for all folds.
    runs_once: bool


Chain = tuple[Step, ...]
#: A chain and a fold.
Job = tuple[Chain, int]
#: Stands for a job: the key of its chain's last step, and its fold.
JobId = tuple[int, int]


def job_id(chain: Chain, fold: int) -> JobId:
    return chain[-1].key, fold


class Task(NamedTuple):
    """A branch of the plan on one fold, with chains that share steps side by side."""

    fold: int
    chains: list[Chain]
    #: The key of the last step that they share and that runs once for all folds.
    trunk: int = ROOT


def distinct_chains(tasks: Iterable[Task]) -> list[Chain]:
    return list({chain[-1].key: chain for task in tasks for chain in task.chains}.values())


class Planner:
    """Gives equal steps equal keys, for as long as a search lasts."""

    def __init__(self) -> None:
        self._steps: dict[tuple[int, int], Step] = {}
        self._kinds: dict[Hashable, int] = {}
        self._kind_by_id: dict[int, tuple[int, BaseNode]] = {}

    def chain(self, nodes: Sequence[BaseNode]) -> Chain:
        if not nodes:
            raise SpecError("the chain has no node that does anything.")
        steps, upstream, runs_once = [], ROOT, True
        for node in nodes:
            place = (upstream, self._kind(node))
            if place not in self._steps:
                runs_once = runs_once and node.is_row_wise()
                self._steps[place] = Step(len(self._steps) + 1, node, runs_once)
            steps.append(self._steps[place])
            upstream, _, runs_once = steps[-1]
        return tuple(steps)

    def _kind(self, node: BaseNode) -> int:
        # Front ends reuse their node objects, so most are recognised without being frozen again.
        if id(node) not in self._kind_by_id:
            kind = self._kinds.setdefault(freeze(node), len(self._kinds))
            self._kind_by_id[id(node)] = (kind, node)
        return self._kind_by_id[id(node)][0]


def tasks_for(jobs: Iterable[Job]) -> list[Task]:
    """Order (chain, fold) jobs so that whatever is shared is needed only for a short while."""
    chains: dict[int, Chain] = {}
    folds: dict[int, list[int]] = defaultdict(list)
    for chain, fold in jobs:
        chains[chain[-1].key] = chain
        folds[chain[-1].key].append(fold)
    graph = nx.DiGraph()
    graph.add_node(ROOT)
    for chain in chains.values():
        nx.add_path(graph, [ROOT, *(step.key for step in chain)])

    # What runs once for all folds is used up on all of them before the next such result is made.
    branches: dict[int, dict[int, list[Chain]]] = defaultdict(lambda: defaultdict(list))
    for key in nx.dfs_preorder_nodes(graph, ROOT):
        for fold in folds.get(key, ()):
            trunk = max((step.key for step in chains[key] if step.runs_once), default=ROOT)
            branches[trunk][fold].append(chains[key])
    return [Task(*branch, trunk) for trunk in branches for branch in branches[trunk].items()]
