"""How often each class was taken for each other class.

A few classes get a column of the results for each pair. For many, those columns would outnumber
the samples and be nearly all 0, so the pairs that occur form one small table instead.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from flowopt.data.labels import CONFUSION_COUNTS

from .outcome import Outcome

#: Up to this many classes, each pair has a column.
_FEW_CLASSES = 40

#: The lists ``true``, ``predicted`` and ``count``, from which ``pandas.DataFrame`` makes a table.
Table = dict[str, list[Any]]


def confusion_columns(outcome: Outcome) -> dict[str, Any]:
    """The counts as a split's row of results holds them."""
    names = outcome.names
    if len(names) <= _FEW_CLASSES:
        columns = (f"T:{true}_P:{predicted}" for true, predicted in product(names, repeat=2))
        return dict(zip(columns, outcome.confusion.ravel().tolist(), strict=True))
    cells, cell_of_sample = np.unique(
        outcome.y * len(names) + outcome.predicted, return_inverse=True
    )
    true, predicted = np.divmod(cells, len(names))
    table = {
        "true": [names[index] for index in true.tolist()],
        "predicted": [names[index] for index in predicted.tolist()],
        "count": np.bincount(cell_of_sample, outcome.weights).astype(float).tolist(),
    }
    return {CONFUSION_COUNTS: table}


def confusion_count(name: str, outcome: Outcome, sink: Any) -> float:
    """The count that is called ``T:<true>_P:<predicted>``."""
    index = {str(label): position for position, label in enumerate(outcome.names)}
    for label, true in index.items():  # a label may itself hold "_P:", so the name is not split
        predicted = index.get(name.removeprefix(f"T:{label}_P:"))
        if predicted is not None:
            return outcome.class_sums(outcome.predicted == predicted)[true]
    raise KeyError(name)


def mean_table(tables: Sequence[Table]) -> Table:
    """Each pair's mean count over the splits."""
    sums: Counter[tuple[Any, Any]] = Counter()
    for table in tables:
        for true, predicted, count in zip(*table.values(), strict=True):
            sums[true, predicted] += count
    return {
        "true": [true for true, _ in sums],
        "predicted": [predicted for _, predicted in sums],
        "count": [count / len(tables) for count in sums.values()],
    }
