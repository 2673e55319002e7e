"""The candidates of a round as a graph of distinct steps."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from .._utils.keys import freeze
from ..errors import SpecError
from ..node.base import BaseNode
from ..node.branching import BranchingNode

#: The key of the data itself, upstream of every first step.
ROOT = 0


class Step(NamedTuple):
    #: Stands for this node, with its class and parameters, after everything upstream of it.
    key: int
    node: BaseNode
    #: Whether this step and all before it are row-wise, so that they run once for all folds.
    runs_once: bool
    #: If the node joins branches, the steps of each. They follow the step before this one.
    branches: "tuple[Chain, ...]" = ()


Chain = tuple[Step, ...]
#: A chain and a fold.
Job = tuple[Chain, int]
#: Stands for a job: the key of its chain's last step, and its fold.
JobId = tuple[int, int]


def job_id(chain: Chain, fold: int) -> JobId:
    return chain[-1].key, fold


def all_steps(chain: Chain) -> Iterator[Step]:
    """The steps in the order of training: those of the branches before the one that joins them."""
    for step in chain:
        for branch in step.branches:
            yield from all_steps(branch)
        yield step


def paths(chain: Chain) -> Iterator[Chain]:
    """The chain itself, and the way from the data to the end of each branch in it."""
    yield chain
    for position, step in enumerate(chain):
        for branch in step.branches:
            yield from ((*chain[:position], *path) for path in paths(branch))


class Task(NamedTuple):
    """A part of the plan on one fold, with chains that share steps side by side."""

    fold: int
    chains: list[Chain]
    #: The key of the last step that they share and that runs once for all folds.
    trunk: int = ROOT


def distinct_chains(tasks: Iterable[Task]) -> list[Chain]:
    return list({chain[-1].key: chain for task in tasks for chain in task.chains}.values())


def between_folds(tasks: Sequence[Task]) -> set[int]:
    """The indices of the tasks from which on no earlier task's fold comes again."""
    last = {task.fold: index for index, task in enumerate(tasks)}
    reach = accumulate((last[task.fold] for task in tasks[:-1]), max)
    return {index + 1 for index, end in enumerate(reach) if end == index}


class Planner:
    """Gives equal steps equal keys, for as long as a search lasts."""

    def __init__(self) -> None:
        self._steps: dict[tuple[int, int], Step] = {}
        self._kinds: dict[Hashable, int] = {}
        self._kind_by_id: dict[int, tuple[int, BaseNode]] = {}

    def chain(self, nodes: Sequence[BaseNode]) -> Chain:
        if not nodes:
            raise SpecError("the chain has no node that does anything.")
        return self._after(ROOT, nodes, runs_once=True)

    def _after(self, upstream: int, nodes: Sequence[BaseNode], *, runs_once: bool) -> Chain:
        steps = []
        for node in nodes:
            place = (upstream, self._kind(node))
            if place not in self._steps:
                self._steps[place] = self._new_step(upstream, node, runs_once=runs_once)
            steps.append(self._steps[place])
            upstream, _, runs_once, _ = steps[-1]
        return tuple(steps)

    def _new_step(self, upstream: int, node: BaseNode, *, runs_once: bool) -> Step:
        """A branch's steps get the keys that they would have without the other branches."""
        if not isinstance(node, BranchingNode):
            return Step(len(self._steps) + 1, node, runs_once and node.is_row_wise())
        planned = node.planned_branches()
        branches = tuple(self._after(upstream, nodes, runs_once=runs_once) for nodes in planned)
        runs_once = runs_once and all(branch[-1].runs_once for branch in branches if branch)
        return Step(len(self._steps) + 1, node, runs_once, branches)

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
    # Sorting by the order in which steps first appear walks the graph depth first.
    rank: dict[int, int] = {}
    ways = {
        key: [rank.setdefault(step.key, len(rank)) for step in chain]
        for key, chain in chains.items()
    }

    # What runs once for all folds is used up on all of them before the next such result is made.
    by_trunk: dict[int, dict[int, list[Chain]]] = defaultdict(lambda: defaultdict(list))
    for key in sorted(ways, key=ways.__getitem__):
        for fold in folds[key]:
            trunk = max((step.key for step in chains[key] if step.runs_once), default=ROOT)
            by_trunk[trunk][fold].append(chains[key])
    return [Task(*part, trunk) for trunk in by_trunk for part in by_trunk[trunk].items()]
