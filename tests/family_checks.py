"""Awkward data, and the comparison of a family with its plain estimator on one fold."""

import re
from contextlib import suppress
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from flowopt.data import Batch
from flowopt.engine.cache import Cache
from flowopt.engine.families.peers import Peers
from flowopt.engine.problem import Stage
from flowopt.engine.sharing import SharedInput, StepWork

N_TRAIN, N_TEST = 60, 25
QUIRKS = {
    "plain": lambda X, rng: X,
    "ties": lambda X, rng: X[:, :3].round(),
    "repeated rows": lambda X, rng: X[rng.integers(30, size=len(X))],
    "constant column": lambda X, rng: np.column_stack([X, np.full(len(X), 3.0)]),
    "wide": lambda X, rng: np.column_stack([X, rng.normal(size=(len(X), 70))]),
    "float32": lambda X, rng: X.astype(np.float32),
    "integers": lambda X, rng: np.abs(3 * X).astype(int),
    "pixels": lambda X, rng: (np.tile(X, 3) > rng.normal(size=21) / 4).astype(float),
    "offset": lambda X, rng: X + 1e4,
    "tiny": lambda X, rng: X * 1e-9,
    "fortran": lambda X, rng: np.asfortranarray(X),
    "frame": lambda X, rng: pd.DataFrame(X).add_prefix("x"),
    "sparse": lambda X, rng: sparse.csr_array(np.where(X > 0.3, X, 0)),
    "missing": lambda X, rng: np.where(rng.random(X.shape) < 0.05, np.nan, X),
    "float32 weights": lambda X, rng: X,
    "weighted float32": lambda X, rng: X.astype(np.float32),
}


def awkward_data(quirk, estimator, rng):
    X = rng.normal(size=(N_TRAIN + N_TEST, 7))
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=len(X))
    if is_classifier(estimator) or hasattr(estimator, "score_func"):
        edges = np.quantile(y, [[0.4], [0.3, 0.6]][rng.integers(2)])
        y = [np.array([7, -1, 3]), np.array(["b", "c", "a"])][rng.integers(2)][
            np.digitize(y, edges)
        ]
    takes_weights = hasattr(estimator, "predict") and has_fit_parameter(estimator, "sample_weight")
    has_weights = takes_weights and (rng.random() < 0.5 or "weight" in quirk)
    fit_params = {"sample_weight": rng.uniform(0.2, 3, N_TRAIN)} if has_weights else {}
    if has_weights and quirk == "float32 weights":
        fit_params = {"sample_weight": fit_params["sample_weight"].astype(np.float32)}
    X = QUIRKS[quirk](X, rng)
    return X[:N_TRAIN].copy(), y[:N_TRAIN], X[N_TRAIN:].copy(), fit_params


class Fold(NamedTuple):
    train: object
    test: object
    cache: Cache
    number: int = 0
    peers: Peers = Peers()

    def step_work(self):
        source = SharedInput(Stage(Batch(self.train), Batch(self.test)), self.number, 0)
        return StepWork(self.cache, source, self.peers, restart=lambda: None)


def new_fold(train, test, megabytes=100):
    return Fold(train, test, Cache(megabytes * 2**20))


def assert_same(ours, theirs, tolerance=0.0):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list):  # the probabilities for each of several targets
        ours, theirs = np.hstack(ours), np.hstack(theirs)
    assert ours.dtype == theirs.dtype
    if sparse.issparse(theirs):  # the order of the entries rounds what later steps compute
        np.testing.assert_array_equal(ours.indices, theirs.indices)
        ours, theirs = ours.toarray(), theirs.toarray()
    if tolerance and theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def compare(fold, candidate, y, fit_params, tolerance=0.0):
    """Whether a family served; ``None`` if the estimator itself fails."""
    work, plain = fold.step_work(), clone(candidate)
    is_transformer = not hasattr(candidate, "predict")
    fit = plain.fit_transform if is_transformer else plain.fit
    try:
        output = fit(copy(fold.train), y, **fit_params)
    except (ValueError, TypeError, NotImplementedError, ZeroDivisionError) as error:
        with suppress(type(error)):  # either it is left to fail, or it fails in the same way
            assert work.fit(clone(candidate), fold.train, y, fit_params, None) is None
        return None
    served = work.fit(clone(candidate), fold.train, y, fit_params, None)
    if served is None:
        return False
    if is_transformer:
        ours = served.training_output
        assert_same(served.transform(fold.train) if ours is None else ours, output)
    for method in ["transform"] if is_transformer else METHODS:
        assert hasattr(served, method) == hasattr(plain, method)
        if not hasattr(plain, method):
            continue
        try:
            expected = getattr(plain, method)(copy(fold.test))
        except ValueError as error:  # neighbours before scikit-learn 1.9, with some labels
            with pytest.raises(ValueError, match=re.escape(str(error))):
                getattr(served, method)(fold.test)
        else:
            assert_same(getattr(served, method)(fold.test), expected, tolerance)
    return not work.reason


METHODS = ["predict", "decision_function", "predict_proba"]
