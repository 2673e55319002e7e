import numpy as np
import pytest
from troublemakers import X

from flowopt._compat.versions import SKLEARN_RELEASE
from flowopt.engine.families import loading
from flowopt.engine.families.tree_builder.checking import compile_and_check
from flowopt.engine.families.tree_builder.loading import LOADER, OLDEST_RELEASE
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


@pytest.fixture(scope="session")
def _compiled_code():
    if SKLEARN_RELEASE < OLDEST_RELEASE:
        pytest.skip("scikit-learn grows the trees on this release")
    assert compile_and_check() == loading.PASSED
    return LOADER.code


@pytest.fixture
def compiled_trees(monkeypatch, _compiled_code):
    """The compiled builder is loaded, however small the trees. The list gets an entry for each."""
    grown = []
    code = _compiled_code._replace(grow=lambda *a: grown.append(1) or _compiled_code.grow(*a))
    monkeypatch.setattr(LOADER, "code", code)
    return grown


@pytest.fixture
def plain_trees(monkeypatch):
    """scikit-learn grows the trees, whatever earlier tests have loaded."""
    monkeypatch.setattr(LOADER, "code", None)
    monkeypatch.setattr(loading, "SECONDS_THAT_PAY", np.inf)
