"""The sampling rate for nodes inside a scikit-learn estimator, which hands them plain arrays."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from joblib import parallel_config

from .._compat.cloning import is_flat
from ..data import Batch, TimeSeries
from .base import BaseNode


@dataclass
class _Rates:
    """The window that an estimator is tried on, and the outputs of the nodes inside it so far."""

    window: TimeSeries
    outputs: list[TimeSeries] = field(default_factory=list)

    def of(self, X: Any) -> float | None:
        for output in self.outputs:
            if output.X is X:
                return output.sfreq
        # Another library's step may have come between. If it kept the length, it kept the rate.
        return self.window.sfreq if X.shape[2:] == self.window.shape[2:] else None


_rates: ContextVar[_Rates | None] = ContextVar("flowopt_rates", default=None)


def check_inner_rates(estimator: Any, method: str, data: TimeSeries) -> None:
    """Send one window through a fitted estimator, so that its nodes can check their ``sfreq``."""
    if not (data.sfreq and holds_nodes(estimator)):
        return
    window = data[:1]
    token = _rates.set(_Rates(window))
    try:
        with parallel_config(backend="sequential"):  # a worker would not know the rate
            getattr(estimator, method)(window.X)
    finally:
        _rates.reset(token)


def known_rate(data: Batch) -> float | None:
    """The rate of a node's input, also where an estimator around the node has dropped it."""
    if (sfreq := getattr(data, "sfreq", None)) or (rates := _rates.get()) is None:
        return sfreq
    return rates.of(data.X)


def pass_rate_on(output: Batch) -> None:
    """Let the next node inside the estimator know the rate of this output."""
    if (rates := _rates.get()) is not None and isinstance(output, TimeSeries):
        rates.outputs.append(output)


def holds_nodes(estimator: Any) -> bool:
    """Whether the estimator is a node, or has one among its parts."""
    estimator = getattr(estimator, "stands_for", estimator)
    parts = [estimator]
    if hasattr(estimator, "get_params") and not is_flat(estimator):
        parts += estimator.get_params().values()
    # A search may have taken its nodes from the grid, which get_params does not look into.
    winners = [part.best_estimator_ for part in parts if hasattr(part, "best_estimator_")]
    return any(isinstance(part, BaseNode) for part in parts) or any(map(holds_nodes, winners))
