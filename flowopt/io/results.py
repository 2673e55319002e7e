"""Writing and reading the files of a results folder."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import atomic_write, explaining, record_input
from ..chain.evaluation import Evaluation
from ..data.labels import CONFUSION_COUNTS
from ..errors import InputError, describe
from ..report.facts import (
    Candidate,
    DatasetFacts,
    EvaluationFacts,
    RunFacts,
    Score,
    SearchFacts,
    SplitFacts,
    params_as_text,
)
from ..report.findings import Comparison, Confusion, FollowUps, Pattern
from .conclusions import write_evaluation_tables
from .folder import CONFUSION, EARLIER, FACTS, RESULTS, STATE, TRIALS
from .writing import inert, write_csv

_FORMAT = 1
#: The columns of ``trials.csv`` that tell one search from another.
_SEARCH_KEY = ["evaluation", "__Key_Run__", "__Key_Fold__", "search"]
#: The results that hold a table, which is too large for a cell and goes to a file of its own.
_CONFUSION_COLUMNS = {"test": CONFUSION_COUNTS, "train": f"train_{CONFUSION_COUNTS}"}


def write_results(evaluations: Sequence[Evaluation], folder: Path) -> None:
    """Write the tables of results, and the state of the nodes that have ``store``."""
    import pandas as pd

    rows, confusions = [], []
    for evaluation in evaluations:
        for row in map(_none_spelled, evaluation.rows()):
            keys = _none_spelled(evaluation.keys(row["__Key_Run__"], row["__Key_Fold__"]))
            for part, column in _CONFUSION_COLUMNS.items():
                if counts := row.pop(column, None):
                    cells = {name: str(value) for name, value in keys.items()}
                    confusions.append(pd.DataFrame({**cells, "part": part, **counts}))
            rows.append(row)
    if confusions:
        write_csv(pd.concat(confusions), folder / CONFUSION)
    # As objects, 3 stays 3 in a column that also holds None.
    write_csv(pd.DataFrame(rows, dtype=object), folder / RESULTS)
    write_csv(_trials_table(evaluations), folder / TRIALS)
    write_evaluation_tables(evaluations, folder)
    for number, evaluation in enumerate(evaluations):
        name = re.sub(r"\W+", "_", evaluation.dataset)
        evaluation.store_states(folder / STATE / f"{number}_{name}")


def _none_spelled(row: dict[str, Any]) -> dict[str, Any]:
    """``None`` is a value that a parameter can have; an empty cell is one that does not apply."""
    return {name: "None" if value is None else value for name, value in row.items()}


def _trials_table(evaluations: Sequence[Evaluation]) -> Any:
    import pandas as pd

    rows = list(_trial_rows(evaluations))
    if not rows:
        return pd.DataFrame(columns=[*_SEARCH_KEY, "trial"])
    # Two tables, so that the variables of a later optimizer also stand before the scores.
    return pd.concat([pd.DataFrame(part, dtype=object) for part in zip(*rows, strict=True)], axis=1)


def _trial_rows(evaluations: Sequence[Evaluation]) -> Iterator[tuple[dict, dict]]:
    for index, evaluation in enumerate(evaluations):
        for (run, fold), split in evaluation.splits.items():
            place = {"evaluation": index, **_none_spelled(evaluation.keys(run, fold))}
            for number, record in enumerate(split.searches):
                keys = {**place, "search": number, "strategy": record.strategy}
                for trial, params in enumerate(params_as_text(record)):
                    yield keys | {"trial": trial} | params, record.outcome_of(record.trials[trial])


def write_facts(run: RunFacts, folder: Path) -> None:
    """Write ``run.json``: all that the report needs beyond ``trials.csv``."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, SearchFacts):
            return {**vars(value), "candidates": len(value.candidates)}
        return vars(value)

    text = json.dumps({"format": _FORMAT, **vars(run)}, default=plain)
    # JSON has no NaN, which a sink's curves may hold.
    atomic_write(folder / FACTS, json.dumps(json.loads(text, parse_constant=lambda _: None)))


def read_facts(folder: Path) -> RunFacts:
    """The facts of the run that wrote this folder."""
    import pandas as pd

    if not (folder / FACTS).is_file():
        advice = "Name a folder in which `flowopt run` wrote scores."
        if (folder / EARLIER / FACTS).is_file():
            advice = f"Its last run has not finished. For the one before, name {folder / EARLIER}."
        raise InputError(f"{folder} has no {FACTS}. {advice}")
    record_input(folder / FACTS, folder / TRIALS)
    try:
        with explaining("read", folder / FACTS):
            stored = json.loads((folder / FACTS).read_bytes())
        if (found := stored.pop("format")) != _FORMAT:
            raise ValueError(f"the format is {found}, but this flowopt reads format {_FORMAT}")
        with explaining("read", folder / TRIALS):
            table = pd.read_csv(folder / TRIALS, dtype=object, keep_default_na=False)
        rows: dict[tuple[int, ...], list[dict[str, str]]] = {}
        for row in table.to_dict("records"):
            rows.setdefault(tuple(int(row[column]) for column in _SEARCH_KEY), []).append(row)
        evaluations = [_evaluation(each, i, rows) for i, each in enumerate(stored["evaluations"])]
        datasets = [DatasetFacts(**each) for each in stored.get("datasets", ())]
        comparisons = list(map(Comparison.from_plain, stored.get("comparisons", ())))
        run = RunFacts(**stored)
        return replace(run, evaluations=evaluations, datasets=datasets, comparisons=comparisons)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{FACTS} or {TRIALS} in {folder} is not as `flowopt run` wrote it ({describe(error)})."
        ) from error


def _evaluation(stored: dict[str, Any], index: int, rows: dict[Any, Any]) -> EvaluationFacts:
    splits = []
    for split in stored["splits"]:
        searches = [
            _search(search, rows.get((index, split["run"], split["fold"], number), []))
            for number, search in enumerate(split["searches"])
        ]
        splits.append(replace(SplitFacts(**split), searches=searches))
    scores = [Score(**score) for score in stored["scores"]]
    return replace(
        EvaluationFacts(**stored),
        scores=scores,
        splits=splits,
        confusion=Confusion(**stored["confusion"]) if stored.get("confusion") else None,
        patterns=[Pattern(**each) for each in stored.get("patterns", ())],
        follow_ups=FollowUps.from_plain(stored.get("follow_ups", {})),
    )


def _search(stored: dict[str, Any], rows: list[dict[str, str]]) -> SearchFacts:
    if len(rows) != stored["candidates"]:
        raise ValueError(f"a search of {stored['candidates']} candidates has {len(rows)} rows")
    # Text that looks like a formula was written with an apostrophe.
    originals = {inert(text): text for values in stored["ranges"].values() for text in values}
    candidates = []
    for row in sorted(rows, key=lambda row: int(row["trial"])):
        cells = {name: row[inert(name)] for name in stored["ranges"]}
        params = {n: originals.get(c, c) for n, c in cells.items() if c or c in originals}
        candidates.append(Candidate.from_row(params, row))
    return replace(SearchFacts(**stored), candidates=candidates)
