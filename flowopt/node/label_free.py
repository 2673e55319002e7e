"""Work that no label can change, kept for all the permutations of a test against chance.

Each permutation is a whole evaluation with engines and searches of its own, so their caches cannot
serve it. Instead, a batch gets a name that says how it was made from the data: by which rows and
which nodes, none of which read a label. A node that meets a name for the second time takes what it
learnt and gave the first time. A batch without a name, such as the output of CSP, shares nothing.

The name and the shared work are the batch's ``lineage``. They thus reach a step with its input,
also inside optimizers and branches, and reach nothing that was not made from the test's data.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from .._utils.keys import freeze
from ..context import SharedWork, current_context
from ..data import Batch
from ..data.predictions import read_only
from ..data.trials import Trials

if TYPE_CHECKING:
    from .base import BaseNode
    from .core import Trainable

B = TypeVar("B", bound=Batch)
#: Gives the result under a key, and computes it if it is not there.
Memo = Callable[[Hashable, Callable[[], Any]], Any]


class _NotShareable(BaseException):
    """It is no ``Exception``, so that a node which catches its own errors cannot swallow it."""


class _HiddenLabels:
    """Takes the place of the labels. Whatever is done with it stops the training."""

    def _refuse(self, *args: Any) -> NoReturn:
        raise _NotShareable

    __getattribute__ = __getitem__ = __iter__ = __len__ = __bool__ = _refuse
    __eq__ = __ne__ = __hash__ = _refuse


@dataclass
class LabelFreeWork:
    """What the permutations of one test have in common."""

    memo: Memo
    #: Those of trained nodes, and of the whole recordings behind trials.
    names: weakref.WeakKeyDictionary[Any, Hashable] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    #: The settings of the nodes whose results have turned out not to be shareable.
    refused: set[Hashable] = field(default_factory=set)

    def named(self, batch: B, name: Hashable) -> B:
        """Batches with one name must differ in their labels and weights alone."""
        batch.lineage = _Lineage(self, name)
        return batch


class _Lineage(NamedTuple):
    work: LabelFreeWork
    name: Hashable


def _lineage(batch: Batch) -> _Lineage | None:
    return getattr(batch, "lineage", None)


def named(batch: B, sources: Sequence[Batch], how: Any = None) -> B:
    """Declare that, labels aside, the batch follows from the sources and from ``how`` alone.

    ``how`` is a node, row indices or a word. Without it, the batch equals its one source.
    """
    known = list(filter(None, map(_lineage, sources)))
    if not known or len(known) < len(sources):
        return batch
    names = [each.name for each in known]
    return known[0].work.named(batch, names[0] if how is None else (_key(how), *names))


def trained_output(node: BaseNode, data: Batch, work: SharedWork | None = None) -> Batch:
    """``node.train_and_execute``, unless an equal node has been trained on the same samples."""
    if (lineage := _lineage(data)) is None or not _may_share(node):
        return node.train_and_execute(data, work)
    shared, source = lineage
    name = settings = _key(node)
    if not node.is_row_wise():
        name = (settings, current_context().run, source, _key(data.weights))
    if settings not in shared.refused:
        with suppress(_NotShareable):
            key = ("training", name, source)
            state, output = shared.memo(key, lambda: _trained(node.fresh(), data, work, shared))
            node.__dict__.update(state)
            shared.names[node] = name
            return shared.named(_with_labels(output, data), key)
        shared.refused.add(settings)
    return node.train_and_execute(data, work)


def output_of(node: Trainable, data: Batch) -> Batch:
    """What a trained node gives for the data, unless it has been given the same samples before."""
    if (lineage := _lineage(data)) is None or node not in lineage.work.names:
        return node._execute(data)
    shared, source = lineage
    key = ("output", shared.names[node], source)
    output = shared.memo(key, lambda: _executed(node, data, shared))
    return shared.named(_with_labels(output, data), key)


def _may_share(node: BaseNode) -> bool:
    if node.is_supervised() or node.runs_searches() or node.retrain:
        return False
    return node.flat_steps() == [node] and not (node.predicts() or node.resamples())


def _trained(
    node: BaseNode, data: Batch, work: SharedWork | None, shared: LabelFreeWork
) -> tuple[dict[str, Any], Batch]:
    """What the node learns, and its output."""
    if isinstance(data, Trials) and node.is_row_wise():
        node.train(data)
        output = _executed(node, data, shared)
    elif node.ignores_labels():
        output = node.train_and_execute(data, work)
    else:
        output = _trained_blindly(node, data)
    if _key(output.weights) != _key(data.weights):
        raise _NotShareable  # a later permutation would hand on its input's weights instead
    return node.__dict__, read_only(output)


def _trained_blindly(node: BaseNode, data: Batch) -> Batch:
    """Many transformers use labels without declaring it, so the node is not shown any.

    Nor may it hold on to them, or draw from NumPy's global generator: that would give other results
    in a worker, where nothing is shared.
    """
    hidden, random_state = _HiddenLabels(), np.random.get_state()
    with suppress(Exception, _NotShareable):  # an error of another cause recurs with real labels
        output = node.train_and_execute(data.replace(y=hidden))
        keeps_rows, output = output.y is hidden, output.replace(y=None)
        reference = weakref.ref(hidden)
        del hidden
        has_drawn = not all(map(np.array_equal, random_state, np.random.get_state()))
        if keeps_rows and reference() is None and not has_drawn:
            return output
    np.random.set_state(random_state)
    raise _NotShareable


def _executed(node: Trainable, data: Batch, shared: LabelFreeWork) -> Batch:
    """A filter's work on whole recordings is the same, whichever of their trials are in a fold."""
    if not isinstance(data, Trials) or node.output_type or node.is_trainable():
        return read_only(node._execute(data))
    source = shared.names.setdefault(data.continuous, object())
    key = (_key(node), source, _key(np.unique(data.origins)), data.sfreq)
    return data.processed(lambda recordings: shared.memo(key, lambda: node._execute(recordings)))


def _with_labels(output: Batch, data: Batch) -> Batch:
    return output.replace(y=data.y, weights=data.weights)


def _key(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.dtype.str, blake2b(value.tobytes()).digest()
    return freeze(value.fresh() if hasattr(value, "fresh") else value)
