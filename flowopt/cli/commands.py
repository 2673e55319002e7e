"""The commands that write results or a model: ``run``, ``report`` and ``fit``."""

import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from .._utils.files import explaining, refuse_overwriting, refuse_replacing_in_input
from .._utils.locks import sqlite_files
from .._utils.parameters import require
from ..boosters.node import BEST_ROUND
from ..chain.chain import NodeChain
from ..chain.evaluation import Evaluation, evaluate
from ..chain.follow_ups import Requests, follow_up
from ..chain.saveable import why_unsaveable
from ..chain.task import task_of, warn_of_amounts_as_classes
from ..context import Progress, use_context
from ..data import Dataset
from ..errors import InputError, SearchError, describe
from ..io.conclusions import expected_files, write_comparisons
from ..io.folder import PARTIAL, REPORT, RESULTS, ResultsFolder
from ..io.results import read_facts, write_facts, write_results
from ..report import wording
from ..report.facts import RunFacts
from ..report.held_out import run_facts
from ..report.page import Report
from ..report.progress_bar import progress_bar
from .guards import stopping_promptly
from .loading import DataOptions, load_datasets, only_dataset, read_spec
from .messages import few_warnings, print_notes
from .storing import targets_of, write_datasets
from .terminal import print_summary

#: More chosen values than this share one line.
_MOST_LINES = 8
#: How a saved model starts: as a ZIP archive, with the name of its first member.
_MODEL_START = rb"(?s)PK.{28}model\.json"


def run(
    spec: Path,
    settings: Sequence[str],
    data: DataOptions,
    output: Path,
    jobs: int | None,
    scheduler: str | None,
    analyses: Mapping[str, Any],
    is_default_output: bool,
) -> None:
    """``analyses`` are the options that override the spec's keys of the same names."""
    started, folder = perf_counter(), ResultsFolder(output)
    _check_jobs(jobs)
    with few_warnings() as warnings:
        operation = read_spec(spec, settings)
        requests = replace(operation.keys.requests(), **analyses)
        plain = operation.variants()
        storage_format = operation.written_format(plain)
        if storage_format and requests != Requests():
            raise InputError(
                f"{plain[0].nodes[-1].name} gives no scores to analyse. Ask for permutations, "
                "importance or a learning curve in the operation that classifies."
            )
        datasets = load_datasets(operation, plain[0].nodes, data)
        if requests.permutations and any(dataset.folds for dataset in datasets):
            raise InputError(
                "A permutation test repeats all training on shuffled labels, but this data was "
                "split and processed beforehand. Run the whole chain on the data before its split."
            )
        # Building the chains reads their windower files, which the folder must know as inputs.
        variants = [
            operation.variants(dataset.name, str(output), task_of(dataset.data))
            for dataset in datasets
        ]
        for dataset, chains in zip(datasets, variants, strict=True):
            warn_of_amounts_as_classes(dataset.data, chains[0].nodes)
        if storage_format:
            targets = targets_of(datasets, variants)
            with (
                folder.taken_over(target.metadata_file for target in targets),
                _working(jobs, scheduler, folder.journal),
                _pointing_to_earlier(folder),
            ):
                lines = write_datasets(targets, operation.keys.runs, storage_format, folder)
            print(*lines, f"Results: {folder.path}", sep="\n")
            return
        evaluations: list[Evaluation] = []
        further = expected_files(requests, len(variants[0]), datasets)
        input_name = _input_name(data, datasets) if is_default_output else ""
        with folder.taken_over(further, input_name) as kept:
            print_notes([f"The results of another input are kept in {each}." for each in kept])
            with _working(jobs, scheduler, folder.journal), _pointing_to_earlier(folder):
                for dataset, chains in zip(datasets, variants, strict=True):
                    own = evaluate(chains, dataset, range(dataset.runs_for(operation.keys.runs)))
                    follow_up(own, requests)
                    evaluations += own
            seconds = perf_counter() - started
            facts = partial(run_facts, spec.stem, seconds, evaluations, datasets, warnings)
            with _pointing_to_earlier(folder):
                _conclude(evaluations, facts, folder)


def _input_name(data: DataOptions, datasets: Sequence[Dataset]) -> str:
    """A name for a folder. It differs for files of one name in two places, and for other labels."""
    columns = [column for each in datasets if each.schema for column in each.schema.columns]
    labels = [column.name for column in columns if column.role == "label"]
    paths = [str(Path(data.storage or "", path).resolve()) for path in data.source or ()]
    checksum = zlib.crc32(ascii([paths, [each.name for each in datasets], labels]).encode())
    return "_".join([*re.findall(r"[\w-]+", datasets[0].name[:40]), f"{checksum:08x}"])


@contextmanager
def _pointing_to_earlier(folder: ResultsFolder) -> Iterator[None]:
    """If the run fails or is stopped, say where the results of the one before it went."""
    try:
        yield
    except BaseException:
        if folder.has_earlier():
            print_notes([f"The results of the earlier run are kept in {folder.earlier}."])
        raise


def _conclude(
    evaluations: Sequence[Evaluation], facts: Callable[[], RunFacts], folder: ResultsFolder
) -> None:
    """Write and show the results that there are. Only then is a failed setting an error."""
    failed = [evaluation for evaluation in evaluations if evaluation.failures]
    if finished := [evaluation for evaluation in evaluations if not evaluation.failures]:
        with folder.adding() as draft:
            write_results(finished, draft)
            if failed:
                (draft / PARTIAL).touch()
        try:
            _present(facts(), folder)
        except BrokenPipeError:  # nobody reads the summary, and the page is written
            raise
        except Exception as error:  # the results are safe, so the run has not failed
            print(f"warning: the report could not be made. {describe(error)}", file=sys.stderr)
        finally:
            if not failed:
                folder.discard_earlier()
        print(f"Results: {folder.path / RESULTS}")
    if failed:
        others = f" ({len(failed) - 1} other settings failed too.)" if failed[1:] else ""
        raise SearchError(failed[0].failure_message() + others)


def _present(facts: RunFacts, folder: ResultsFolder) -> None:
    with folder.adding() as draft:
        write_facts(facts, draft)
        write_comparisons(facts, draft)
    try:
        print_summary(facts)
    finally:  # a closed pipe must not cost the page
        with folder.adding() as draft:
            Report(facts).save(draft / REPORT)
    print(f"Report:  {folder.path / REPORT}")


def report(folder: Path) -> None:
    facts = read_facts(folder)
    refuse_overwriting([folder / REPORT], "folder")
    Report(facts).save(folder / REPORT)
    print_summary(facts)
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
    _check_jobs(jobs)
    dataset = only_dataset(load_datasets(operation, operation.only_variant().nodes, data))
    chain = NodeChain(operation.only_variant(task_of(dataset.data)).nodes)
    warn_of_amounts_as_classes(dataset.data, chain.nodes)
    journal = Path(f"{model}.journal.sqlite")
    refuse_overwriting([model, *sqlite_files(journal)], "--model")
    refuse_replacing_in_input(model, _MODEL_START, "--model")
    with explaining("write", model):
        model.parent.mkdir(parents=True, exist_ok=True)
    if reason := why_unsaveable([chain.nodes], [dataset.data], model):
        raise InputError(reason)
    with _working(jobs, scheduler, journal):
        chain.fit(dataset.data)
    chain.save(model)
    journal.unlink(missing_ok=True)
    _print_choices(chain.best_params_)
    if rounds := chain.result_columns().get(BEST_ROUND):
        print(f"Early stopping chose round {rounds:,}.")
    print(f"The model is in {model}")


def _print_choices(params: Mapping[str, Any]) -> None:
    values = {name: wording.whole_value(str(value)) for name, value in params.items()}
    if choices := [f"{name} = {wording.one_line(value)}" for name, value in values.items()]:
        print(*choices, sep="\n" if len(choices) <= _MOST_LINES else ", ")


def _check_jobs(jobs: int | None) -> None:
    require(jobs != 0, "--jobs", jobs, "1 or more, or -1")


@contextmanager
def _working(jobs: int | None, scheduler: str | None, journal: Path) -> Iterator[None]:
    with (
        stopping_promptly(),
        progress_bar(stays=False) as bar,
        use_context(n_jobs=jobs, scheduler=scheduler, journal=journal, progress=bar or Progress()),
    ):
        yield
