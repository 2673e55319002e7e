"""The causes of failure that the engine finds itself, since the fit raised no exception."""

from ..search.trial import Outcome
from .savings import Work

#: A fit that was running each time its run ended so often is not tried again.
MOST_STARTS = 3

CRASHED = "the fit killed its worker process: it crashed, or ran out of memory"
ENDED_THE_RUN = f"the whole run ended {MOST_STARTS} times while this fit was running"


def timed_out(limit: float | None) -> str:
    return f"the fit took longer than fit_timeout, {limit} seconds"


def called_exit(request: SystemExit) -> str:
    return f"the fit called sys.exit({'' if request.code is None else repr(request.code)})"


def failed_work(cause: str, seconds: float = 0.0) -> Work:
    return Work(Outcome(error=cause, fit_time=seconds), seconds=seconds)
