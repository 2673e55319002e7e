"""Running a chain for its output, which a sink writes as a data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

from ..context import current_context
from ..data import Batch, Dataset, Fold
from ..engine.outer import OuterEngine
from ..engine.problem import Problem, Stage
from ..errors import SearchError, SpecError
from ..node.base import BaseNode
from ..spec.sequence import Parts, take_apart
from .evaluation import Preparation, checked_input, describe_failure, split_dataset
from .folds import Folding
from .task import REGRESSION, task_of


class SplitOutput(NamedTuple):
    """What reaches the sink in one split."""

    #: The run and the split, both counted from 0 as in pySPACE's file names.
    run: int
    split: int
    #: ``train`` and ``test``. As in pySPACE, data that is not split is all test data.
    parts: dict[str, Batch]
    fitted: Sequence[BaseNode] = ()


#: Is given each split's output, perhaps in a worker, and returns what the caller needs to know.
Keeper = Callable[[SplitOutput], Any]


@dataclass
class _OutputProblem(Problem):
    """Each split is handed over as soon as it is made, so that they need not all fit in memory."""

    keep: Keeper
    is_search = False

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, Any]:
        run = list(dict.fromkeys(each.run for each in self.folds)).index(fold.run)
        of_run = [each for each in self.folds if each.run == fold.run]
        split = next(index for index, each in enumerate(of_run) if each is fold)
        parts = {"train": stage.train, "test": stage.test if len(stage.test) else stage.train[:0]}
        return 0.0, self.keep(SplitOutput(run, split, parts, stage.fitted))


def keep_outputs(
    nodes: Sequence[BaseNode], dataset: Dataset, runs: int, prepared: Preparation, keep: Keeper
) -> tuple[list[Any], list[str]]:
    """What ``keep`` returns for each split of each run, and sentences on how the data was split."""
    parts = take_apart(nodes)
    assert parts.sink is not None
    data = checked_input(parts, prepared.by(parts.before), parts.sink)
    if parts.splitter is None and dataset.folds is None:
        _refuse_learning(parts)
        notes = ["Data that is not split is the same in every run, so it is written once."]
        return [keep(SplitOutput(0, 0, {"test": data}))], notes if runs > 1 else []
    data, folding = split_dataset(
        parts.splitter,
        dataset._replace(data=data),
        range(runs),
        is_regression=task_of(data) == REGRESSION,
    )
    notes = folding.notes()
    # The next operation would take copies of a split for further evidence.
    folding = folding.without_repeats()
    if n_repeating := runs - folding.n_runs:
        notes.append(f"The same folds recur in {n_repeating} of {runs} runs, which are left out.")
    problem = _OutputProblem(data, folding.folds, keep)
    return _run(problem, parts.after or [BaseNode()], folding, dataset.name), notes


def _refuse_learning(parts: Parts) -> None:
    if parts.after:
        raise SpecError(
            f"{parts.after[0].name} learns from the data, but the chain has no splitter, so it "
            "would see the samples that a later operation tests on. Put CV_Splitter or "
            "TrainTestSplitter before it, or move it into the later operation. To learn from "
            "all samples and test on none, use All_Train_Splitter."
        )


def _run(problem: Problem, nodes: list[BaseNode], folding: Folding, title: str) -> list[Any]:
    # This engine never takes a split from the journal, which would leave its files unwritten.
    engine = OuterEngine(problem, itemgetter("nodes"), n_jobs=current_context().n_jobs)
    point, n_folds = {"nodes": nodes}, len(problem.folds)
    with engine.running(title, n_folds):
        outcomes = engine([(point, fold) for fold in range(n_folds)])
    kept = []
    for (run, split), outcome in zip(folding.keys(), outcomes, strict=True):
        assert outcome is not None
        if outcome.error:
            raise SearchError(describe_failure([title], run, split, outcome.error))
        kept.append(outcome.details)
    return kept
