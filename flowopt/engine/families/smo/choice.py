"""Chooses between libsvm and the compiled solver, which give the same machine."""

import math
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR

from ..kernels import Kernel
from ..libsvm_machine import LibsvmMachine
from ..loading import Loader
from ..training import Training

#: With fewer samples per class, libsvm is done before the compiled solver has set up its arrays.
LEAST_CLASS_SIZE = 50
#: The least that libsvm takes, for each pair of samples.
_SECONDS_PER_PAIR = 2e-9
#: A search is taken to have at least this many folds.
_N_FOLDS = 3


class SolverLoader(Loader):
    package = __package__
    title = "solver for support vector machines"

    def import_code(self) -> Any:
        from ...._compat.numba import cache_in
        from . import steps
        from .machine import CompiledMachine

        for function in (steps.advance, steps.add_rows, steps.tanh, steps.sparse_distances):
            cache_in(self.folder, function)
        return CompiledMachine


LOADER = SolverLoader()


def fit_machine(
    svm: Any, data: Training, X: Any, y: np.ndarray, class_weight: np.ndarray, kernel: Kernel
) -> Any:
    """A ``LibsvmMachine`` for these arguments, or its equal."""
    arguments = (svm, data, X, y, class_weight, kernel)
    if not (
        type(svm) in (SVC, SVR)
        and math.isfinite(svm.C)
        and len(y) >= LEAST_CLASS_SIZE * max(len(class_weight), 2)
        and data.has_room_for(len(y) ** 2 / 2)
    ):
        return LibsvmMachine(*arguments)
    if LOADER.code is not None:
        return LOADER.code(*arguments)
    n_fits = _N_FOLDS * len(data.peers(svm, *vars(svm)))
    least_seconds = _SECONDS_PER_PAIR * len(y) ** 2
    if code := data.measure(lambda: LOADER.load_if_it_pays(least_seconds, n_fits * least_seconds))[
        0
    ]:
        return code(*arguments)
    started = perf_counter()
    machine = LibsvmMachine(*arguments)
    seconds = perf_counter() - started
    data.measure(lambda: LOADER.load_if_it_pays(seconds, n_fits * seconds / 2))
    return machine
