"""Training a node after others.

Usually a node learns from what the node before it gives for the training rows. A node that reworks
scores, such as ``PSF``, must not: a model is surer about its own training rows than about new ones.
It learns from out-of-fold scores, for which the nodes before it are trained again on each fold.
A node that stops early after a sampler validates on real rows, and the sampler runs again on the
others. The earlier nodes, and so all that the engine shares and caches, stay as they are.
"""

from collections.abc import Callable, Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np

from .._utils.keys import freeze
from ..context import SharedWork, current_context
from ..data import Batch, Fold, PredictionVector, concatenate
from ..errors import InputError
from .base import BaseNode, executed
from .branching import BranchingNode, TrainedBranch
from .roles import SplitterNode
from .samplers import check_after_samplers

#: Gives the training data of the first of the earlier nodes. Few nodes need it.
FirstInput = Callable[[], Batch]


class SetAside(NamedTuple):
    """Validation rows that were taken before a sampler. A batch has them as ``set_aside``."""

    #: The rows, after all nodes before the one that validates on them.
    rows: Batch
    #: The real rows from which they were taken.
    source: Batch


def train_in_turn(nodes: Sequence[BaseNode], data: Batch, work: SharedWork | None = None) -> None:
    """Train each of these nodes on what those before it make of the data.

    They all get ``work``, so it must keep nothing from one to the next.
    """
    while len(nodes) > 1 and not nodes[0].is_trainable():
        data, nodes = nodes[0].train_and_execute(data), nodes[1:]
    current = data
    for index, node in enumerate(nodes[:-1]):
        current = train_after(nodes[:index], node, current, lambda: data, work)
    if nodes and isinstance(nodes[-1], BranchingNode):
        train_after(nodes[:-1], nodes[-1], current, lambda: data)
    elif nodes:  # Nothing needs the last node's output.
        nodes[-1].train(_training_data(nodes[:-1], nodes[-1], current, lambda: data, None), work)


def train_after(
    earlier: Sequence[BaseNode],
    node: BaseNode,
    data: Batch,
    first_input: FirstInput,
    work: SharedWork | None = None,
) -> Batch:
    """Train ``node``, and give its output for ``data``, which the ``earlier`` nodes have made."""
    if isinstance(node, BranchingNode):
        planned = node.planned_branches()
        output = node.adopt([_trained_branch(earlier, b, data, first_input) for b in planned], data)
    elif (examples := _training_data(earlier, node, data, first_input, work)) is data:
        output = node.train_and_execute(data, work)
    else:
        node.train(examples)
        output = node._execute(data)
        if node.score_splitter() is not None:
            output = output.replace(out_of_fold=node._execute(examples))
    if any(each.resamples() for each in earlier):
        return output.replace(real_rows=getattr(data, "real_rows", None))
    return output.replace(real_rows=data) if node.resamples() else output


def _trained_branch(
    earlier: Sequence[BaseNode], planned: Sequence[BaseNode], data: Batch, first_input: FirstInput
) -> TrainedBranch:
    nodes = [node.fresh() for node in planned]
    for index, node in enumerate(nodes):
        data = train_after([*earlier, *nodes[:index]], node, data, first_input)
    return TrainedBranch(nodes, data)


def _training_data(
    earlier: Sequence[BaseNode],
    node: BaseNode,
    data: Batch,
    first_input: FirstInput,
    work: SharedWork | None,
) -> Batch:
    check_after_samplers(node, earlier)
    if getattr(data, "real_rows", None) is not None and node.score_splitter() is None:
        return _with_real_validation_rows(earlier, node, data, work)
    if not isinstance(data, PredictionVector) or (splitter := node.score_splitter()) is None:
        return data
    steps = [step for each in earlier for step in each.flat_steps()]
    models = [s for s in steps if s.is_trainable() and s.input_types != ("PredictionVector",)]
    if not models or data.classes is None:
        return data
    if getattr(models[-1], "passes_training_scores", False) and not any(
        step.resamples() for step in steps
    ):
        return data
    if earlier[-1].score_splitter() is not None and data.out_of_fold is not None:
        return data.out_of_fold

    def scores() -> Batch:
        first = next(index for index, step in enumerate(steps) if step.is_trainable())
        inputs = executed(steps[:first], first_input())
        return _out_of_fold_scores(steps[first:], inputs, splitter, data.classes, node.name)

    return scores() if work is None else work.memo(("out of fold", freeze(splitter)), scores)


def _with_real_validation_rows(
    earlier: Sequence[BaseNode], node: BaseNode, data: Any, work: SharedWork | None
) -> Batch:
    """The training data of a node after a sampler: without the validation rows, if it wants any.

    Dropping them from ``data`` would not do, since rows that were made from them would remain.
    """
    steps = list(dropwhile(lambda each: not each.resamples(), earlier))
    steps = [step for each in steps for step in each.flat_steps()]
    # A step such as TargetEncoder gives its training rows other values than it would again. It can
    # follow only samplers that drop rows, so the rows of ``data`` are real ones.
    if not steps or any(step.validates_internally() for step in steps):
        return data
    if (fold := node.validation_fold(real := data.real_rows)) is None:
        return data

    def resampled() -> Batch:
        train = real.take(fold.train)
        for step in steps:
            is_sampler = step.resamples()
            train = step.fresh().train_and_execute(train) if is_sampler else step._execute(train)
        return train.replace(set_aside=SetAside(executed(steps, real.take(fold.test)), real))

    return resampled() if work is None else work.memo(("set aside", fold.test.tobytes()), resampled)


def _out_of_fold_scores(
    steps: Sequence[BaseNode], data: Batch, splitter: SplitterNode, classes: Any, needed_by: str
) -> Batch:
    """What copies of the steps predict for the rows of ``data`` that they were not trained on."""
    too_little = (
        f"{needed_by} learns from the scores of samples that the classifier has not seen, but its "
        f"{len(data)} training samples cannot be split so that both sides hold both classes, with "
        "groups, times and overlapping windows kept apart. Give it more samples or groups of each "
        "class, or set its out_of_fold: False to let it learn from the overconfident scores of the "
        "training samples."
    )
    try:
        folds: list[Fold] = splitter.split(data, current_context().run)
    except InputError as error:
        raise InputError(too_little) from error
    parts = []
    for fold in folds:
        if not len(fold.test) or _has_one_class(data.y[fold.train]):
            continue
        copies = [step.fresh() for step in steps]
        train_in_turn(copies, data.take(fold.train))
        part = executed(copies, data.take(fold.test))
        if np.array_equal(getattr(part, "classes", ()), classes):
            parts.append(part)
    if not parts or _has_one_class((scores := concatenate(parts)).y):
        raise InputError(too_little)
    return scores


def _has_one_class(labels: np.ndarray) -> bool:
    return bool((labels == labels[0]).all())
