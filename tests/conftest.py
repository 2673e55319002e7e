import os

import numpy as np
import pytest
from numpy.random.mtrand import set_bit_generator
from threadpoolctl import threadpool_limits

import flowopt.chain.chain  # noqa: F401  (loads the native libraries that the limit applies to)
from flowopt.engine.families.contract import STRICT_VARIABLE
from flowopt.engine.families.smo import choice

# An unexpected exception in a family fails the test, also in workers and other child processes.
os.environ[STRICT_VARIABLE] = "1"


@pytest.fixture(scope="session", autouse=True)
def one_native_thread():
    """The suite runs a process per core, and its fits are too small to gain from threads."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _unseeded_generator():
    """A search notices whether ``numpy.random.seed`` was called, even by an earlier test."""
    set_bit_generator(np.random.MT19937())


@pytest.fixture(autouse=True)
def _libsvm_unless_asked(monkeypatch):
    """Otherwise the time that earlier tests took would decide which solver a test meets."""
    monkeypatch.setattr(choice, "LEAST_CLASS_SIZE", float("inf"))
