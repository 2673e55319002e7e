"""What the steps that get the same input on one fold have in common."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._utils.keys import freeze
from .cache import Cache
from .families.peers import Peers
from .families.serving import NO_FAMILY, serve
from .families.stand_in import StandIn
from .families.training import Training
from .journal.fingerprint import Fingerprinter
from .plan import ROOT, Chain
from .problem import Stage
from .savings import SHARED
from .seeding import separate_stream

T = TypeVar("T")


class SharedInput(NamedTuple):
    """A stage, as the input of all the steps that follow it."""

    stage: Stage
    #: Stands for this very stage: one that is forgotten and computed again may differ.
    identity: Hashable
    #: The key of the step that made the stage, on this fold and on the others.
    upstream: int


class StepWork:
    """The engine's :class:`~flowopt.context.SharedWork` for one step of one candidate.

    ``restart`` sets the random numbers back to the beginning of the step. ``sizes`` are those at
    which an ensemble is to be scored.
    """

    def __init__(
        self,
        cache: Cache,
        source: SharedInput,
        peers: Peers,
        restart: Callable[[], None],
        sizes: Sequence[int] = (),
    ) -> None:
        self._sizes = sizes
        self._cache, self._source, self._peers, self._restart = cache, source, peers, restart
        self._reason, self._model = NO_FAMILY, None

    @property
    def reason(self) -> str:
        """Why the step was fitted from scratch, or ``SHARED``. It is final once it is scored."""
        return self._reason or (self._model.reason if isinstance(self._model, StandIn) else SHARED)

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        reason, self._reason = self._reason, SHARED

        def first_time() -> T:
            # Unlike the key's hash or text, its fingerprint is the same in every process.
            with separate_stream(repr(Fingerprinter()(key).digest)):
                value = compute()
            self._reason = reason
            return value

        return self._cache.get((self._source.identity, key), first_time)

    def fit(
        self, estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any], scope: Hashable
    ) -> Any | None:
        if others := fit_params.keys() - {"sample_weight"}:
            self._reason = f"the fit parameter {min(others)}"
            return None
        stage, identity, upstream = self._source
        weights = fit_params.get("sample_weight")
        # Nodes convert the same input in their own ways, and may be given weights of their own.
        origin: Any = (upstream, scope, type(X), getattr(X, "dtype", None))
        fold = (identity, _key_of(weights))
        data = Training(
            X, y, weights, stage.test.X, self._cache, fold, origin, self._peers, set(), self._sizes
        )
        self._model, self._reason = serve(estimator, data, self._restart)
        return self._model


def _key_of(weights: Any) -> Hashable:
    """By content, since an estimator that might write to its weights gets a copy of them."""
    if weights is None or (array := np.ascontiguousarray(weights)).dtype == object:
        return freeze(weights)
    return (array.dtype.str, np.shape(weights), blake2b(array.data).digest())


def peers_by_input(chains: Iterable[Chain]) -> dict[int, Peers]:
    """The estimators in the chains' distinct steps, by the key of the step before them."""
    found: dict[int, dict[int, Any]] = defaultdict(dict)
    for chain in chains:
        upstream = ROOT
        for step in chain:
            if (estimator := getattr(step.node, "estimator", None)) is not None:
                found[upstream][step.key] = estimator
            upstream = step.key
    return {upstream: Peers(steps.values()) for upstream, steps in found.items()}
