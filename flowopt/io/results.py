"""The results folder of a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..evaluation import Evaluation
from . import write_csv


def write_results(evaluations: Sequence[Evaluation], folder: Path) -> None:
    """Write ``results.csv``, ``trials.csv`` and the state of the nodes that have ``store``."""
    import pandas as pd

    write_csv(pd.DataFrame(row for e in evaluations for row in e.rows()), folder / "results.csv")
    trials = [row for evaluation in evaluations for row in evaluation.trial_rows()]
    no_trials = pd.DataFrame(columns=["__Dataset__", "__Key_Run__", "__Key_Fold__", "trial"])
    write_csv(pd.DataFrame(trials) if trials else no_trials, folder / "trials.csv")
    for number, evaluation in enumerate(evaluations):
        name = re.sub(r"\W+", "_", evaluation.dataset)
        evaluation.store_states(folder / "state" / f"{number}_{name}")
