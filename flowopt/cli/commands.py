"""What the commands do."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from .._utils.parameters import require
from ..chain.chain import NodeChain
from ..chain.evaluation import Evaluation, evaluate, generated_data
from ..chain.operation import Operation
from ..context import use_context
from ..data import Dataset, PredictionVector
from ..errors import InputError, SearchError, SpecError, describe
from ..io import load_input, write_csv
from ..io.results import REPORT, RESULTS, read_facts, write_facts, write_results
from ..node.base import BaseNode
from ..node.roles import SourceNode
from ..report.facts import RunFacts
from ..report.held_out import run_facts
from ..report.page import Report
from ..spec import collect_advice, parse_yaml
from ..spec.document import scalar
from ..spec.variables import fill
from .guards import only_writer, stopping_promptly
from .progress import showing_progress
from .terminal import print_summary


class DataOptions(NamedTuple):
    source: str | None
    storage: Path | None
    label_column: str | None
    group_column: str | None
    ignore_columns: Sequence[str]


def check(spec: Path, settings: Sequence[str]) -> None:
    with collect_advice() as remarks:
        variants = _read(spec, settings).variants()
    for remark in remarks:
        print(f"note: {remark}")
    print(f"{spec} is valid" + (f", with {len(variants)} settings." if variants[1:] else "."))


def run(
    spec: Path,
    settings: Sequence[str],
    data: DataOptions,
    folder: Path,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    started, operation = perf_counter(), _read(spec, settings)
    datasets = _datasets(operation, operation.variants()[0].nodes, data)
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
    operation = _read(spec, settings)
    chain = NodeChain(operation.only_variant().nodes)
    dataset = _only(_datasets(operation, chain.nodes, data))
    model.parent.mkdir(parents=True, exist_ok=True)
    journal = model.with_name(f"{model.name}.journal.sqlite")
    with _working(jobs, scheduler, journal):
        chain.fit(dataset.data)
    chain.save(model)
    journal.unlink(missing_ok=True)
    for name, value in chain.best_params_.items():
        print(f"{name} = {value}")
    print(f"The model is in {model}")


def predict(model: Path, source: str, output: Path) -> None:
    import pandas as pd

    chain = NodeChain.load(model)
    if output.exists() and any(Path(p).exists() and output.samefile(p) for p in (source, model)):
        raise InputError(f"--output {output} would overwrite what it is made from.")
    datasets = load_input(
        source,
        input_type=_input_type(chain.nodes_),
        needs_labels=False,
        feature_names=chain._input_layout.get("feature_names"),
        text_columns=chain._input_layout.get("text_columns", ()),
    )
    _print_notes(datasets)
    predictions = chain.transform(_only(datasets).data)
    if not isinstance(predictions, PredictionVector):
        raise SpecError(f"{model} does not predict: it has no classifier or regressor.")
    output.parent.mkdir(parents=True, exist_ok=True)
    write_csv(pd.DataFrame(_prediction_columns(predictions)), output)
    print(f"{len(predictions)} predictions are in {output}")


def _prediction_columns(predictions: PredictionVector) -> dict[str, Any]:
    columns = {
        "row": predictions.row_numbers,
        "recording": predictions.recordings,
        "start_ms": predictions.start_ms,
    }
    targets = predictions.predicted.reshape(len(predictions), -1).T
    for number, column in enumerate(targets, 1):
        columns["prediction" + f"_{number}" * (len(targets) > 1)] = column
    if (classes := predictions.classes) is not None:
        scores = None if predictions.is_probability else predictions.X
        for kind, values in (("score", scores), ("probability", predictions.probabilities)):
            if values is not None and values.ndim == 1:
                columns[f"{kind}_{classes[-1]}"] = values
            elif values is not None:
                columns |= {f"{kind}_{c}": each for c, each in zip(classes, values.T, strict=True)}
    return {name: values for name, values in columns.items() if values is not None}


def _read(spec: Path, settings: Sequence[str]) -> Operation:
    parameters = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        require(name and equals, "--set", setting, "NAME=VALUE")
        value = parse_yaml(text, "--set") if text.startswith(("[", "{")) else scalar(text.strip())
        parameters[name.strip()] = fill(value, {})
    return Operation.read(spec, parameters)


def _datasets(operation: Operation, nodes: Sequence[BaseNode], data: DataOptions) -> list[Dataset]:
    keys = operation.keys
    source = data.source or keys.input_path
    if source is None:
        return [Dataset("synthetic", generated_data(nodes))]
    datasets = load_input(
        source,
        storage=data.storage,
        base=None if data.source else operation.folder,
        label_column=data.label_column or keys.label_column,
        group_column=data.group_column or keys.group_column,
        ignore_columns=[*data.ignore_columns, *keys.ignore_columns],
        input_type=_input_type(nodes),
    )
    _print_notes(datasets)
    return datasets


def _print_notes(datasets: Sequence[Dataset]) -> None:
    for dataset in datasets:
        for note in dataset.notes:
            print(f"note: {note}", file=sys.stderr)


def _input_type(nodes: Sequence[BaseNode]) -> str | None:
    return next((node.input_types[0] for node in nodes if isinstance(node, SourceNode)), None)


def _only(datasets: Sequence[Dataset]) -> Dataset:
    if len(datasets) > 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise InputError(f"The input holds several data sets ({names}). Name one of their folders.")
    [dataset] = datasets
    if dataset.folds is None:
        return dataset
    # Each stored fold has its own copy of the samples, and copies would leak into a search.
    fold = next(iter(dataset.folds.values()))[0]
    return Dataset(dataset.name, dataset.data[[*fold.train, *fold.test]])


@contextmanager
def _working(jobs: int | None, scheduler: str | None, journal: Path) -> Iterator[None]:
    require(jobs != 0, "--jobs", jobs, "1 or more, or -1")
    with (
        stopping_promptly(),
        showing_progress() as progress,
        use_context(n_jobs=jobs, scheduler=scheduler, journal=journal, progress=progress),
    ):
        yield
