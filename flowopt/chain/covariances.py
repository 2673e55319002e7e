"""Which evaluations and searches work on shared windows."""

from collections.abc import Sequence
from typing import Any

from ..data import Batch, TimeSeries
from ..engine.windows import CACHE_MB, SharedWindows
from .frames import parts_of


def with_shared_windows(data: Batch, nodes: Sequence[Any], cache_mb: float = CACHE_MB) -> Batch:
    """The data with a store of its covariances, if a node at any depth reads them.

    The store lives as long as the batch, and also serves copies of it that have other labels.
    """
    if type(data) is not TimeSeries or 0 in data.shape:
        return data
    is_wanted = any(getattr(part, "reads_covariances", False) for part in parts_of(nodes))
    return SharedWindows.of(data, cache_mb) if is_wanted else data
