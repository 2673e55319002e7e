"""Work that no label can change, kept for all the permutations of a test against chance.

Each permutation is a whole evaluation with engines and searches of its own, so their caches cannot
serve it. Instead, a batch gets a name that says how it was made from the data: by which rows and
which nodes, none of which read a label. A node that meets a name for the second time takes what it
learnt and gave the first time. A batch without a name, such as the output of CSP, shares nothing.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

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
class _Store:
    memo: Memo
    #: Those of batches, and of trained nodes.
    names: weakref.WeakKeyDictionary[Any, Hashable] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    #: The settings of the nodes whose results have turned out not to be shareable.
    refused: set[Hashable] = field(default_factory=set)


_store: ContextVar[_Store | None] = ContextVar("flowopt_label_free", default=None)


@contextmanager
def sharing_label_free_work(memo: Memo) -> Iterator[None]:
    """Within this block, nodes share what they make of :func:`named` batches."""
    token = _store.set(_Store(memo))
    try:
        yield
    finally:
        _store.reset(token)


def named(batch: B, sources: Sequence[Batch], how: Any = None) -> B:
    """Declare that, labels aside, the batch follows from the sources and from ``how`` alone.

    ``how`` is a node, row indices or a word. Without it, the batch equals its one source.
    """
    if (store := _store.get()) is not None and all(each in store.names for each in sources):
        names = [store.names[each] for each in sources]
        store.names[batch] = names[0] if how is None else (_key(how), *names)
    return batch


def trained_output(node: BaseNode, data: Batch, work: SharedWork | None = None) -> Batch:
    """``node.train_and_execute``, unless an equal node has been trained on the same samples."""
    if (store := _store.get()) is None or data not in store.names or not _may_share(node):
        return node.train_and_execute(data, work)
    name = settings = _key(node)
    if not node.is_row_wise():
        name = (settings, current_context().run, store.names[data], _key(data.weights))
    if settings not in store.refused:
        with suppress(_NotShareable):
            key = ("training", name, store.names[data])
            state, output = store.memo(key, lambda: _trained(node.fresh(), data, work))
            node.__dict__.update(state)
            store.names[node], store.names[output := _with_labels(output, data)] = name, key
            return output
        store.refused.add(settings)
    return node.train_and_execute(data, work)


def output_of(node: Trainable, data: Batch) -> Batch:
    """What a trained node gives for the data, unless it has been given the same samples before."""
    if (store := _store.get()) is None or node not in store.names or data not in store.names:
        return node._execute(data)
    key = ("output", store.names[node], store.names[data])
    output = _with_labels(store.memo(key, lambda: _executed(node, data)), data)
    store.names[output] = key
    return output


def _may_share(node: BaseNode) -> bool:
    if node.is_supervised() or node.runs_searches() or node.retrain:
        return False
    return node.flat_steps() == [node] and not (node.predicts() or node.resamples())


def _trained(node: BaseNode, data: Batch, work: SharedWork | None) -> tuple[dict[str, Any], Batch]:
    """What the node learns, and its output."""
    if isinstance(data, Trials) and node.is_row_wise():
        node.train(data)
        output = _executed(node, data)
    elif node.ignores_labels():
        output = node.train_and_execute(data, work)
    else:
        output = _trained_blindly(node, data)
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


def _executed(node: Trainable, data: Batch) -> Batch:
    """A filter's work on whole recordings is the same, whichever of their trials are in a fold."""
    store = _store.get()
    if store is None or not isinstance(data, Trials) or node.output_type or node.is_trainable():
        return read_only(node._execute(data))
    source = store.names.setdefault(data.continuous, object())
    key = (_key(node), source, _key(np.unique(data.origins)), data.sfreq)
    return data.processed(lambda recordings: store.memo(key, lambda: node._execute(recordings)))


def _with_labels(output: Batch, data: Batch) -> Batch:
    return output.replace(y=data.y, weights=data.weights)


def _key(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.dtype.str, blake2b(value.tobytes()).digest()
    return freeze(value.fresh() if hasattr(value, "fresh") else value)
