import os

import pytest
from threadpoolctl import threadpool_limits

import flowopt.chain.chain  # noqa: F401  (loads the native libraries that the limit applies to)
from flowopt.engine.families.contract import STRICT_VARIABLE

# An unexpected exception in a family fails the test, also in workers and other child processes.
os.environ[STRICT_VARIABLE] = "1"


@pytest.fixture(scope="session", autouse=True)
def one_native_thread():
    """The suite runs a process per core, and its fits are too small to gain from threads."""
    with threadpool_limits(1):
        yield
