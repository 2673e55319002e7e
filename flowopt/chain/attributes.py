"""What ``NodeChain.evaluate`` puts into the ``attrs`` of its table."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import pandas as pd

from .._compat.pandas import attach
from ..report import verdicts
from ..report.diagnostics import Diagnostics, diagnose
from .evaluation import Evaluation
from .predictions import held_out_columns


def add_attributes(table: pd.DataFrame, evaluation: Evaluation) -> None:
    """Tables are made when they are asked for. They keep the predictions alive, not the data."""
    table.attrs["summary"] = evaluation.summary()
    diagnostics = cache(partial(diagnose, evaluation.outputs(), evaluation.sink))
    makers: dict[str, Callable[[], Any]] = {
        "predictions": partial(_stacked, list(held_out_columns(evaluation))),
        "confusion": lambda: _confusion(diagnostics()),
        "curves": lambda: _curves(diagnostics()),
    }
    found = evaluation.follow_ups
    if test := found.permutation_test:
        table.attrs["permutation_test"] = asdict(test) | {"verdict": verdicts.chance_verdict(test)}
    if found.importance:
        makers["importance"] = partial(pd.DataFrame, found.importance.table())
    if found.learning_curve:
        makers["learning_curve"] = partial(pd.DataFrame, found.learning_curve.table())
    attach(table, makers)


def _stacked(parts: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat(list(map(pd.DataFrame, parts)) or [pd.DataFrame()], ignore_index=True)


def _confusion(diagnostics: Diagnostics) -> pd.DataFrame | None:
    if (confusion := diagnostics.confusion) is None:
        return None
    axes = (pd.Index(confusion.labels, name=name) for name in ("true", "predicted"))
    return pd.DataFrame(confusion.counts, *axes)


def _curves(diagnostics: Diagnostics) -> pd.DataFrame:
    return _stacked(
        {"figure": curve["title"], "line": name, "x": x, "y": y}
        for curve in diagnostics.curves
        for name, (x, y) in curve["lines"].items()
    )
