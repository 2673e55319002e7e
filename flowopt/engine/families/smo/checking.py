"""Compares the compiled solver with the libsvm that is installed, before any search uses it.

The version alone would not tell: a C compiler may fuse a product with a sum, and round them once.
"""

import warnings
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.svm import SVC, SVR

from ...cache import Cache
from ..kernels import Kernel
from ..peers import Peers
from ..training import Training
from .choice import LOADER

_N_TRAINING, _N_NEW = 200, 30


def compile_and_check() -> str:
    return LOADER.compile_and_check(_agrees)


def _agrees() -> bool:
    """For each kernel and task, on dense and sparse data, with enough iterations to shrink."""
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(_N_TRAINING + _N_NEW, 19))
    real, weights = dense[:_N_TRAINING, :3].sum(axis=1), rng.uniform(0.5, 2, _N_TRAINING)
    noisy = real + rng.normal(size=_N_TRAINING)
    classifier = SVC(decision_function_shape="ovo", random_state=0)
    tasks = [(SVR(), noisy), (classifier, np.digitize(noisy, [-1, 1]))]
    tables = [dense, csr_array(dense * (dense > 0.5))]
    kernels = [Kernel(name, 0.05, 3, 0.1) for name in ("linear", "poly", "rbf", "sigmoid")]
    cases = product(tasks, tables, kernels)
    return all(_gives_same_scores(svm, y, X, weights, kernel) for (svm, y), X, kernel in cases)


def _gives_same_scores(
    svm: Any, y: np.ndarray, X: Any, weights: np.ndarray, kernel: Kernel
) -> bool:
    svm = clone(svm).set_params(C=3, **kernel._asdict())
    X, new = X[:_N_TRAINING], X[_N_TRAINING:]
    data = Training(X, y, weights, new, Cache(2**26), None, None, Peers(), set())
    class_weight = np.ones(3 if type(svm) is SVC else 0)
    ours = LOADER.code(svm, data, X, y.astype(float), class_weight, kernel)
    if type(svm) is SVC and "probability" in vars(svm):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it is deprecated
            calibrated = clone(svm).set_params(probability=True).fit(X, y, sample_weight=weights)
            if not np.array_equal(ours.predict_proba(new, new), calibrated.predict_proba(new)):
                return False
    svm.fit(X, y, sample_weight=weights)
    theirs = svm.decision_function(new) if type(svm) is SVC else svm.predict(new)[:, None]
    return np.array_equal(ours.decision_function(new, new), theirs)
