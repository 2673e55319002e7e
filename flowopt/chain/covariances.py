"""Which evaluations and searches work on shared windows."""

from collections.abc import Sequence
from typing import Any

from ..data import Batch, TimeSeries
from ..engine.windows import CACHE_MB, SharedWindows
from ..node.label_free import named
from ..node.row_wise import is_covariances_class
from ..spec.variables import is_optimizer
from .frames import parts_of


def with_shared_windows(data: Batch, nodes: Sequence[Any], cache_mb: float = CACHE_MB) -> Batch:
    """The data with a store of its covariances, if a node at any depth reads them.

    The store lives as long as the batch, and also serves copies of it that have other labels.
    """
    if type(data) is not TimeSeries or 0 in data.shape:
        return data
    parts = list(parts_of(nodes))
    # Without a search, the plan already runs pyRiemann's step once for all folds.
    has_search = any(map(is_optimizer, parts))
    is_wanted = any(
        getattr(part, "reads_covariances", False) or (has_search and is_covariances_class(part))
        for part in parts
    )
    return named(SharedWindows.of(data, cache_mb), [data]) if is_wanted else data
