import pytest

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
