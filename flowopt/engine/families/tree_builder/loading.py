"""Loads the compiled builder once that pays. Until then, scikit-learn grows the same trees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...._compat.trees import NODE_DTYPE
from ...._compat.versions import SKLEARN_RELEASE
from ..loading import Loader
from .records import GINI, Rules, ranked, workspace

#: Earlier releases sort, and treat missing values, in other ways.
OLDEST_RELEASE = (1, 9)


class Code(NamedTuple):
    """The compiled functions. They do not check the types of their arguments."""

    grow: Callable[..., tuple[int, int]]
    descend: Callable[..., None]


class BuilderLoader(Loader):
    package = __package__
    title = "tree builder"

    def load_if_it_pays(self, seconds: float, seconds_ahead: float) -> Any:
        if SKLEARN_RELEASE < OLDEST_RELEASE:
            return None
        return super().load_if_it_pays(seconds, seconds_ahead)

    def import_code(self) -> Code:
        from ...._compat.numba import cache_in
        from .descending import descend
        from .growing import grow

        cache_in(self.folder, grow)
        cache_in(self.folder, descend)
        # numba waits for the first call, but a failure has to show here.
        rules = Rules(1, 2, 1, 1, 0, 0.0, 0.0, False, False, False, False)
        grow(ranked(np.zeros((1, 1), np.float32)), rules, *workspace(1, 1, 1, 1, GINI, False))
        in_any_layout = np.zeros((3, 3), np.float32)[::2, ::2]
        descend(np.zeros(1, NODE_DTYPE), in_any_layout, 0, 2, 1, np.zeros(2, np.int32))
        # numba takes as long to find out the types of the arguments as to grow a small tree.
        return Code(*(each.get_overload(each.signatures[0]) for each in (grow, descend)))


LOADER = BuilderLoader()
