"""What a run shows in the terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..context import Progress
from ..evaluation import Evaluation


@contextmanager
def showing_progress() -> Iterator[Progress]:
    yield Progress()


def print_summary(evaluations: Sequence[Evaluation]) -> None:
    for evaluation in evaluations:
        metric = evaluation.sink.default_metric()
        print(evaluation.dataset, dict(evaluation.setting), metric, evaluation.summary()[metric])
