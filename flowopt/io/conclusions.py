"""The tables of a results folder that hold the predictions and what follows from them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..chain.evaluation import Evaluation
from ..chain.follow_ups import Requests
from ..chain.predictions import held_out_columns
from ..data import Dataset
from ..report.facts import RunFacts
from .folder import (
    BY_DATASET,
    BY_SUBJECT,
    COMPARISON,
    IMPORTANCE,
    LEARNING_CURVE,
    PERMUTATIONS,
    PREDICTIONS,
)
from .writing import write_csv_in_parts

#: Some rows of a table, by column. A single value stands for a whole column.
Part = dict[str, Any]


def expected_files(requests: Requests, n_settings: int, datasets: Sequence[Dataset]) -> list[str]:
    """Which of these tables a run is about to write, as far as its input tells."""
    wanted = {
        PREDICTIONS: True,
        COMPARISON: n_settings > 1,
        BY_SUBJECT: any(dataset.data.subjects is not None for dataset in datasets),
        BY_DATASET: n_settings > 1 and len(datasets) > 1,
        PERMUTATIONS: requests.permutations,
        IMPORTANCE: requests.importance,
        LEARNING_CURVE: requests.learning_curve,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


def write_evaluation_tables(evaluations: Sequence[Evaluation], folder: Path) -> None:
    """Write the held-out predictions, and the follow-up analyses that were made."""
    names = dict.fromkeys(name for evaluation in evaluations for name in evaluation.setting)
    tables: dict[str, list[Part]] = {}
    for evaluation in evaluations:
        setting = {name: str(value) for name, value in evaluation.setting.items()}
        keys = {"__Dataset__": evaluation.dataset, **names, **setting}
        for file, part in _parts(evaluation):
            tables.setdefault(file, []).append(keys | part)
    for file, parts in tables.items():
        write_csv_in_parts(parts, folder / file)


def _parts(evaluation: Evaluation) -> Iterator[tuple[str, Part]]:
    yield from ((PREDICTIONS, columns) for columns in held_out_columns(evaluation))
    found = evaluation.follow_ups
    if test := found.permutation_test:
        scores = {"permutation": range(len(test.scores) + 1), "score": [test.score, *test.scores]}
        p_values = [test.p_value, *[None] * len(test.scores)]
        yield PERMUTATIONS, {"metric": test.metric, **scores, "p_value": p_values}
    if importance := found.importance:
        yield IMPORTANCE, {"metric": importance.metric, **importance.table()}
    if curve := found.learning_curve:
        yield LEARNING_CURVE, {"metric": curve.metric, **curve.table()}


def write_comparisons(run: RunFacts, folder: Path) -> None:
    """With several data sets, ``comparison.csv`` has the comparison over all of them."""
    overall = [each for each in run.comparisons if each.dataset is None]
    contested = overall or [each for each in run.comparisons if each.n_tests]
    by_subject = [each for each in run.comparisons if each.unit == "subject"]
    for file, chosen in ((COMPARISON, contested), (BY_SUBJECT, by_subject), (BY_DATASET, overall)):
        parts = [
            ({"__Dataset__": each.dataset, "metric": each.metric} if chosen[1:] else {})
            | (each.table() if file == COMPARISON else each.score_table())
            for each in chosen
        ]
        if parts:
            write_csv_in_parts(parts, folder / file)
