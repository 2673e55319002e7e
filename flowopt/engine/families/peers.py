"""The estimators of a round that get the same input."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from ..._utils.keys import freeze
from .contract import has_valid_parameters, settings


class Peers:
    """Groups them once for all candidates and folds of the round."""

    # Without a __dict__, the cache does not weigh the whole round with each step that refers to it.
    __slots__ = ("_estimators", "_groups", "_values")

    def __init__(self, estimators: Iterable[Any] = ()) -> None:
        self._estimators = list(estimators)
        self._groups: dict[Hashable, dict[Hashable, list[Any]]] = {}
        self._values: dict[Hashable, set[Hashable]] = {}

    def of_class(self, kind: type) -> list[Any]:
        return [peer for peer in self._estimators if type(peer) is kind]

    def values_of(self, estimator: Any, names: tuple[str, ...]) -> set[Hashable]:
        """The combinations that these parameters have in it and in the others of its class."""
        kind: Any = type(estimator)
        if (kind, names) not in self._values:
            self._values[kind, names] = {_values(peer, names) for peer in self.of_class(kind)}
        return self._values[kind, names] or {_values(estimator, names)}

    def like(self, estimator: Any, varied: tuple[str, ...]) -> list[Any]:
        """The valid ones that differ from the estimator in these parameters at most."""
        kind: Any = type(estimator)
        varied = (*varied, "random_state")  # the estimator may have been given its fold's seed
        if (kind, varied) not in self._groups:
            groups = self._groups[kind, varied] = defaultdict(list)
            for peer in self.of_class(kind):
                if has_valid_parameters(peer):
                    groups[settings(peer, *varied)].append(peer)
        return self._groups[kind, varied].get(settings(estimator, *varied), [])


def _values(estimator: Any, names: tuple[str, ...]) -> Hashable:
    return freeze([getattr(estimator, name, None) for name in names])
