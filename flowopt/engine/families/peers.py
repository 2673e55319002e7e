"""The estimators of a round that get the same input."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from .contract import has_valid_parameters, settings


class Peers:
    """Groups them once for all candidates and folds of the round."""

    # Without a __dict__, the cache does not weigh the whole round with each step that refers to it.
    __slots__ = ("_estimators", "_groups")

    def __init__(self, estimators: Iterable[Any] = ()) -> None:
        self._estimators = list(estimators)
        self._groups: dict[Hashable, dict[Hashable, list[Any]]] = {}

    def of_class(self, kind: type) -> list[Any]:
        return [peer for peer in self._estimators if type(peer) is kind]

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
