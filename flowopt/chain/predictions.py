"""Predictions as the columns of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import PredictionVector
from .evaluation import Evaluation

#: With more classes, a held-out sample has only its highest score and probability.
_MOST_CLASSES = 40


def prediction_columns(output: PredictionVector, most_classes: float = np.inf) -> dict[str, Any]:
    """What was predicted, with a score and a probability for each class that has one."""
    columns = _numbered("prediction", output.predicted)
    if (classes := output.classes) is None:
        return columns
    scores = None if output.is_probability else output.X
    for kind, values in (("score", scores), ("probability", output.probabilities)):
        if values is None:
            continue
        if values.ndim == 1:
            columns[f"{kind}_{classes[-1]}"] = values
        elif len(classes) > most_classes:
            columns[kind] = values.max(axis=1)
        else:
            columns |= {f"{kind}_{c}": each for c, each in zip(classes, values.T, strict=True)}
    return columns


def held_out_columns(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """For each split, its columns of ``predictions.csv`` after those of the setting."""
    numbers, tested = evaluation.data.row_numbers, evaluation.tested_rows()
    for (run, fold), split in evaluation.splits.items():
        test, rows = split.predictions, np.asarray(tested[run, fold])
        if not isinstance(test, PredictionVector) or not len(test):
            continue
        rows = rows if numbers is None else numbers[rows]
        columns = {
            "__Key_Run__": run,
            "__Key_Fold__": fold,
            "row": rows if len(rows) == len(test) else test.row_numbers,
            "subject": test.subjects,
            "session": test.sessions,
            "group": test.groups,
            "recording": test.recordings,
            "start_ms": test.start_ms,
            "weight": test.weights,
            **_numbered("label", test.y),
            **prediction_columns(test, _MOST_CLASSES),
        }
        yield {name: values for name, values in columns.items() if values is not None}


def _numbered(name: str, values: np.ndarray) -> dict[str, Any]:
    """One column, or a numbered one for each of several targets."""
    targets = values.reshape(len(values), -1).T
    return {name + f"_{n}" * (len(targets) > 1): each for n, each in enumerate(targets, 1)}
