"""The messages between a search and its workers. docs/architecture.rst shows their order."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...context import Context
from ..journal.fingerprint import Variable
from ..plan import Step
from ..problem import Problem
from ..savings import Work

#: Seconds after which a worker replies, even if its batch is not finished.
REPLY_SECONDS = 0.1

#: A chain that the worker knows, as the keys of its steps.
ChainKeys = list[int]


class SessionLost(Exception):
    """A call did not start: the worker has gone, or is a new process that lacks the setup."""


class StaleModule(Exception):
    """The worker has imported a module that was edited since, so it must be restarted."""


class ProcessState(NamedTuple):
    """What a local worker inherited at its start, and its parent may have changed since."""

    folder: Path
    import_path: list[str]
    arguments: list[str]
    environment: dict[str, str]

    @classmethod
    def current(cls) -> Self:
        return cls(Path.cwd(), list(sys.path), list(sys.argv), dict(os.environ))


class Setup(NamedTuple):
    """All that a worker needs to score chains as the caller would. It is sent once."""

    problem: Problem
    cache_mb: float
    seed: int
    is_journalled: bool
    context: Context
    sklearn_config: dict[str, Any]
    numpy_errors: Mapping[str, Any]
    warning_filters: list[Any]


class Update(NamedTuple):
    """What a worker has yet to learn when a round begins."""

    #: The steps that are new to it, by their keys.
    steps: dict[int, Step]
    #: Variables of the user's modules that have another value in the caller.
    variables: dict[Variable, Any]
    #: All chains of the round, so that a family can fit the largest first.
    chains: list[ChainKeys]


class Reply(NamedTuple):
    """A worker's answer to a batch."""

    #: One for each of the first chains of the batch, as far as the worker got.
    works: list[Work]
    #: Text, category, file and line of each warning.
    warnings: list[tuple[str, type[Warning], str, int]]
    #: What the next chain raised, if the problem lets failures through.
    error: Exception | None
