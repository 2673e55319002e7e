"""The flowopt command, run in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from flowopt.cli import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def flowopt(words, *more):
    arguments = ["flowopt", *words.split(), *map(str, more)]
    with (
        patch("sys.argv", arguments),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as exited,
    ):
        main()
    return Finished(exited.value.code or 0, out.getvalue(), err.getvalue())
