"""Training a node after others.

Usually a node learns from what the node before it gives for the training rows. After a model it
must not, since a model is surer about its own training rows than about new ones. So ``PSF``, or a
classifier behind a layer of classifiers, learns from out-of-fold scores, for which the nodes before
it are trained again on each fold. An optimizer likewise trains the earlier nodes that read labels
again on each of its folds, since they have seen the rows that it validates on.
A node that stops early after a sampler validates on real rows, and the sampler runs again on the
others. The earlier nodes, and so all that the engine shares and caches, stay as they are.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import signature
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np

from .._utils.keys import freeze
from ..context import SharedWork, current_context
from ..data import Batch, PredictionVector, concatenate
from ..data.votes import Votes
from ..errors import InputError
from .adapter import SklearnNode
from .base import BaseNode, executed
from .branching import BranchingNode, TrainedBranch
from .label_free import trained_output
from .registry import find_class
from .roles import SplitterNode
from .samplers import check_after_samplers

#: Gives the training data of the first of the earlier nodes. Few nodes need it.
FirstInput = Callable[[], Batch]
#: As in scikit-learn's stacking.
_STACKING_SPLITS = 5
#: The input types of a node that only reworks scores, and says itself which it learns from.
_SCORES = ("PredictionVector",)


class SetAside(NamedTuple):
    """Validation rows that were taken before a sampler. A batch has them as ``set_aside``."""

    #: The rows, after all nodes before the one that validates on them.
    rows: Batch
    #: The real rows from which they were taken.
    source: Batch


class Upstream(NamedTuple):
    """What a search starts from. An optimizer, or a flow that holds one, gets it with its batch."""

    #: The earlier steps, from the first that may have read labels.
    steps: list[BaseNode]
    #: The training data of that step.
    data: Batch


def train_in_turn(
    nodes: Sequence[BaseNode],
    data: Batch,
    work: SharedWork | None = None,
    upstream: Upstream | None = None,
) -> None:
    """Train each of these nodes on what those before it make of the data.

    They all get ``work``, so it must keep nothing from one to the next.
    """
    while upstream is None and len(nodes) > 1 and not nodes[0].is_trainable():
        data, nodes = trained_output(nodes[0], data), nodes[1:]
    earlier, first = upstream or Upstream([], data)
    for node in nodes[:-1]:
        data, earlier = train_after(earlier, node, data, lambda: first, work), [*earlier, node]
    if nodes and isinstance(nodes[-1], BranchingNode):
        train_after(earlier, nodes[-1], data, lambda: first)
    elif nodes:  # Nothing needs the last node's output.
        nodes[-1].train(_training_data(earlier, nodes[-1], data, lambda: first, None), work)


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
        output = trained_output(node, data, work)
    elif node.resamples():
        output = node.train_and_execute(data := examples)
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
    steps = [step for each in earlier for step in each.flat_steps()]
    if (splitter := node.score_splitter()) is not None:
        if not _are_overconfident(steps, data):
            return data
        if earlier[-1].score_splitter() and (known := getattr(data, "out_of_fold", None)):
            return known
    elif _is_stacked(steps, node):
        splitter = find_class("CV_Splitter")(splits=_STACKING_SPLITS)
    elif _is_searching_flow(node) and any(map(_spoils_search, steps)):
        first = next(i for i, step in enumerate(steps) if _spoils_search(step) or step.resamples())
        upstream = Upstream(steps[first:], executed(steps[:first], first_input()))
        return data.replace(upstream=upstream)
    elif getattr(data, "real_rows", None) is not None:
        return _with_real_validation_rows(earlier, node, data, work)
    else:
        return data

    def scores() -> Batch:
        first = next(index for index, step in enumerate(steps) if step.is_trainable())
        inputs = executed(steps[:first], first_input())
        return _out_of_fold_scores(steps[first:], inputs, splitter, data, node)

    return scores() if work is None else work.memo(("out of fold", freeze(splitter)), scores)


def _is_searching_flow(node: BaseNode) -> bool:
    """Whether it is an optimizer, or a list of nodes with one among them."""
    return hasattr(node, "planned_nodes") and node.runs_searches()


def _spoils_search(step: BaseNode) -> bool:
    """Whether a step may have read the labels, and so must be trained again on each fold."""
    if isinstance(step, BranchingNode):
        return step.is_supervised() or any(map(_spoils_search, _steps_in_branches(step)))
    if not step.is_trainable() or step.is_trained_once or step.ignores_labels():
        return False
    if step.is_supervised() or not isinstance(step, SklearnNode):
        return step.is_supervised()
    # Many transformers do not declare it, but they hold other estimators, or their fit demands y.
    y = signature(step.estimator.fit).parameters.get("y")
    settings: Any = getattr(step.estimator, "get_params", dict)().values()
    return (y is not None and y.default is y.empty) or any(hasattr(v, "fit") for v in settings)


def _are_overconfident(steps: Sequence[BaseNode], data: Batch) -> bool:
    """Whether these are class scores that a node such as ``PSF`` must not learn from."""
    models = [s for s in steps if s.is_trainable() and s.input_types != _SCORES]
    if not models or not isinstance(data, PredictionVector) or data.classes is None:
        return False
    if not getattr(models[-1], "passes_training_scores", False):
        return True
    return any(step.resamples() for step in steps) or any(_model_types(models[:-1]))


def _is_stacked(steps: Sequence[BaseNode], node: BaseNode) -> bool:
    """Whether the node would learn the labels from what a model among the steps predicts.

    A sampler behind the model has been given out-of-fold scores, and so hands such scores on.
    """
    since_sampler = takewhile(lambda step: not step.resamples(), reversed(steps))
    return any(_model_types(since_sampler)) and any(
        step.is_trainable()
        and step.input_types != _SCORES
        and (step.is_supervised() or step.predicts())
        for step in node.flat_steps()
    )


def _model_types(steps: Iterable[BaseNode]) -> Iterator[str]:
    """The type of each classifier and regressor among these trained steps and in their branches."""
    for step in steps:
        if isinstance(step, BranchingNode):
            yield from _model_types(_steps_in_branches(step))
        elif (kind := step.estimator_type()) in ("classifier", "regressor") and step.is_trainable():
            yield kind


def _steps_in_branches(layer: BranchingNode) -> list[BaseNode]:
    return [step for branch in layer.branches_ for node in branch for step in node.flat_steps()]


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
    steps: Sequence[BaseNode], data: Batch, splitter: SplitterNode, like: Batch, learner: BaseNode
) -> Batch:
    """What copies of the steps give for the rows of ``data`` that they were not trained on.

    A fold is left out unless its output has the classes and the width of ``like``.
    """
    has_classes = "regressor" not in _model_types(steps)
    try:
        folds = splitter.split(data if has_classes else data.replace(y=None), current_context().run)
    except InputError as error:
        raise _too_few_samples(learner, data) from error
    parts = []
    for fold in folds:
        if not len(fold.test) or _has_one_class(data.y[fold.train]):
            continue
        copies = [step.fresh() for step in steps]
        train_in_turn(copies, data.take(fold.train))
        if _columns(part := executed(copies, data.take(fold.test))) == _columns(like):
            parts.append(part)
    if not parts or _has_one_class((scores := _concatenated(parts)).y):
        raise _too_few_samples(learner, data)
    return scores


def _columns(output: Batch) -> Any:
    """Predictions are told by their classes, since their scores are computed only when read."""
    if isinstance(output, PredictionVector):
        return None if output.classes is None else output.classes.tolist()
    return output.shape[1:]


def _concatenated(parts: Sequence[Any]) -> Any:
    if not isinstance(parts[0], Votes):
        return concatenate(parts)
    return Votes.of([concatenate(own) for own in zip(*(p.members for p in parts), strict=True)])


def _too_few_samples(learner: BaseNode, data: Batch) -> InputError:
    way_out = (
        "put a gate such as Voting_Gating_Function in its place"
        if learner.score_splitter() is None
        else "set its out_of_fold: False to let it learn from the overconfident scores of the "
        "training samples"
    )
    return InputError(
        f"{learner.name} learns from the scores of samples that the classifier has not seen, but "
        f"its {len(data)} training samples cannot be split so that both sides hold both classes, "
        "with groups, times and overlapping windows kept apart. Give it more samples or groups of "
        f"each class, or {way_out}."
    )


def _has_one_class(labels: np.ndarray) -> bool:
    return bool((labels == labels[0]).all())
