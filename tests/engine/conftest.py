import numpy as np
import pytest
from troublemakers import X

from flowopt.engine.runner import Runner


@pytest.fixture
def fits(monkeypatch):
    """Calling it tells how many fold fits this process has done since the last call."""
    done, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *args: done.append(None) or run(*args))

    def count():
        number = len(done)
        done.clear()
        return number

    return count


@pytest.fixture(params=["small", "large"])
def data(request):
    """``X``; and with its columns repeated, so that it no longer fits into a plain message."""
    return X if request.param == "small" else np.tile(X, 200)
