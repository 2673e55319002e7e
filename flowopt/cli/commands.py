"""What the commands do."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from .._utils.parameters import require
from ..chain.chain import NodeChain
from ..chain.evaluation import Evaluation, evaluate
from ..context import use_context
from ..errors import SearchError, describe
from ..io.results import REPORT, RESULTS, read_facts, write_facts, write_results
from ..report.facts import RunFacts
from ..report.held_out import run_facts
from ..report.page import Report
from .guards import only_writer, stopping_promptly
from .loading import DataOptions, load_datasets, only_dataset, read_spec
from .progress import showing_progress
from .terminal import print_summary


def run(
    spec: Path,
    settings: Sequence[str],
    data: DataOptions,
    folder: Path,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    started, operation = perf_counter(), read_spec(spec, settings)
    datasets = load_datasets(operation, operation.variants()[0].nodes, data)
    evaluations: list[Evaluation] = []
    with only_writer(folder):
        with _working(jobs, scheduler, folder / "journal.sqlite"):
            for dataset in datasets:
                variants = operation.variants(dataset.name, str(folder))
                evaluations += evaluate(variants, dataset, range(operation.keys.runs))
        if finished := [evaluation for evaluation in evaluations if not evaluation.failures]:
            write_results(finished, folder)
            _present(spec.stem, perf_counter() - started, evaluations, folder)
    if failed := [evaluation for evaluation in evaluations if evaluation.failures]:
        others = f" ({len(failed) - 1} other settings failed too.)" if failed[1:] else ""
        raise SearchError(failed[0].failure_message() + others)


def _present(title: str, seconds: float, evaluations: Sequence[Evaluation], folder: Path) -> None:
    """The results are safe by now, and no fault in showing them makes the run a failure."""
    try:
        facts = run_facts(title, seconds, evaluations)
        write_facts(facts, folder)
        _show(facts, folder)
    except BrokenPipeError:  # nobody reads the summary, and the page is written
        raise
    except Exception as error:
        print(f"warning: the report could not be made. {describe(error)}", file=sys.stderr)
    print(f"Results: {folder / RESULTS}")


def report(folder: Path) -> None:
    _show(read_facts(folder), folder)


def _show(facts: RunFacts, folder: Path) -> None:
    try:
        print_summary(facts)
    finally:  # a closed pipe must not cost the page
        Report(facts).save(folder / REPORT)
    print(f"Report:  {folder / REPORT}")


def fit(
    spec: Path,
    settings: Sequence[str],
    data: DataOptions,
    model: Path,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    operation = read_spec(spec, settings)
    chain = NodeChain(operation.only_variant().nodes)
    dataset = only_dataset(load_datasets(operation, chain.nodes, data))
    model.parent.mkdir(parents=True, exist_ok=True)
    journal = model.with_name(f"{model.name}.journal.sqlite")
    with _working(jobs, scheduler, journal):
        chain.fit(dataset.data)
    chain.save(model)
    journal.unlink(missing_ok=True)
    for name, value in chain.best_params_.items():
        print(f"{name} = {value}")
    print(f"The model is in {model}")


@contextmanager
def _working(jobs: int | None, scheduler: str | None, journal: Path) -> Iterator[None]:
    require(jobs != 0, "--jobs", jobs, "1 or more, or -1")
    with (
        stopping_promptly(),
        showing_progress() as progress,
        use_context(n_jobs=jobs, scheduler=scheduler, journal=journal, progress=progress),
    ):
        yield
