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
        from . import probabilities, steps
        from .machine import CompiledMachine

        loops = (steps.advance, steps.add_rows, steps.tanh, steps.sparse_distances)
        for function in (*loops, probabilities.fit_sigmoid, probabilities.couple):
            cache_in(self.folder, function)
        return CompiledMachine


LOADER = SolverLoader()


def fit_machine(
    svm: Any, data: Training, X: Any, y: np.ndarray, class_weight: np.ndarray, kernel: Kernel
) -> Any:
    """A ``LibsvmMachine`` for these arguments, or its equal."""
    arguments = (svm, data, X, y, class_weight, kernel)
    if code := compiled_machine(svm, data, len(class_weight), _SECONDS_PER_PAIR * len(y) ** 2):
        return code(*arguments)
    started = perf_counter()
    machine = LibsvmMachine(*arguments)
    # The other candidates may well be quicker than this one.
    compiled_machine(svm, data, len(class_weight), (perf_counter() - started) / 2)
    return machine


def compiled_machine(svm: Any, data: Training, n_classes: int, seconds: float) -> Any:
    """Its class, if it can serve this fit and pays where libsvm takes so long for each."""
    n_samples = np.shape(data.y)[0]
    if not (
        type(svm) in (SVC, SVR)
        and math.isfinite(svm.C)
        and n_samples >= LEAST_CLASS_SIZE * max(n_classes, 2)
        and data.has_room_for(n_samples**2 / 2)
    ):
        return None
    if LOADER.code is not None:
        return LOADER.code
    n_fits = _N_FOLDS * len(data.peers(svm, *vars(svm)))
    return data.measure(lambda: LOADER.load_if_it_pays(seconds, n_fits * seconds))[0]
