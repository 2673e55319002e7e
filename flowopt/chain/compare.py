"""Comparing several chains from Python."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._compat.pandas import attach
from .._utils.parameters import require
from ..errors import InputError
from ..report import verdicts
from ..report.chance import scored
from ..report.comparison import Entrant, comparisons
from ..report.findings import Comparison
from ..report.scores import leading_metric, tuned_metrics
from .chain import NodeChain
from .evaluation import Evaluation


def compare(
    chains: Mapping[str, NodeChain],
    X: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    datasets: Mapping[str, Any] | None = None,
    runs: int = 1,
    metric: str | None = None,
) -> pd.DataFrame:
    """Evaluate several chains, and test each against the best.

    Parameters
    ----------
    chains : mapping
        A name for each chain. Unless the data names subjects, they need equal splitters.
    X, y, groups, sample_weight, runs
        As for ``NodeChain.evaluate``.
    datasets : mapping, optional
        In place of ``X`` and ``y``, several data sets by name: each a batch or a pair ``(X, y)``.
    metric : str, optional
        By default the one that the optimizers tune, or else the sink's.

    Returns
    -------
    DataFrame
        A row per ``chain``, the best first, with the columns of ``comparison.csv``. Its ``attrs``
        hold the ``verdict``, the ``method``, the ``metric``, and over subjects or data sets the
        table of their ``scores``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from flowopt import NodeChain, compare
    >>> names = ["DummyClassifier", "SVC"]
    >>> chains = {name: NodeChain([{"node": "CV_Splitter"}, {"node": name}]) for name in names}
    >>> compare(chains, *load_iris(return_X_y=True))["chain"].tolist()
    ['SVC', 'DummyClassifier']
    """
    is_valid = isinstance(chains, Mapping) and len(chains) > 1
    is_valid = is_valid and all(isinstance(chain, NodeChain) for chain in chains.values())
    require(is_valid, "chains", chains, "a mapping of two or more names to a NodeChain each")
    if datasets and any(each is not None for each in (X, y, groups, sample_weight)):
        raise InputError("Pass either datasets or X. A batch in datasets has groups and weights.")
    evaluations = []
    for dataset, data in (datasets or {"": (X, y)}).items():
        for name, chain in chains.items():
            arrays = data if isinstance(data, tuple) else (data,)
            evaluation = chain._evaluation(*arrays, groups=groups, weights=sample_weight, runs=runs)
            evaluation.dataset, evaluation.setting = str(dataset), {"chain": name}
            evaluation.require_complete()
            evaluations.append(evaluation)
    return _table(_comparison(evaluations, metric))


def _comparison(evaluations: list[Evaluation], metric: str | None) -> Comparison:
    metric = metric or leading_metric(evaluations[0], tuned_metrics(evaluations))
    if metric is None:
        raise InputError("The chains have no held-out score to be compared by.")
    entrants = [Entrant(e, metric, scored(e.sink, metric, e.outputs())[0]) for e in evaluations]
    if any(pd.isna(entrant.score) for entrant in entrants) or not (found := comparisons(entrants)):
        raise InputError(f"{metric} is undefined for some chain or split. Name another metric.")
    return found[-1]


def _table(comparison: Comparison) -> pd.DataFrame:
    for standing in comparison.standings:
        standing.label = standing.setting["chain"]
    table = pd.DataFrame(comparison.table())
    table = table.astype(dict.fromkeys(table.columns[1:], float))
    table.attrs = {
        "verdict": verdicts.verdict(comparison),
        "method": verdicts.method(comparison),
        "metric": comparison.metric,
    }
    if comparison.names:
        scores = pd.DataFrame(comparison.score_table()).set_index(comparison.unit)
        attach(table, {"scores": lambda: scores})
    return table
