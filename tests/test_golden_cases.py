"""Whole operations and chains against the results of real pySPACE runs."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from shared_files import SHARED, needs_shared

from flowopt.chain.evaluation import Variant, evaluate
from flowopt.chain.operation import Operation
from flowopt.data import Dataset
from flowopt.io.epochs import read_epochs
from flowopt.io.inputs import load_input
from flowopt.spec import load_yaml
from flowopt.spec.template import Template
from flowopt_nodes import PatternSearchNode

pytestmark = [needs_shared, pytest.mark.filterwarnings("ignore:CV_Splitter does not stratify")]

CASES, STORAGE = SHARED / "pyspace/cases", SHARED / "pyspace/storage"
NAMES = """
    chain_formats chain_kernels chain_metrics chain_outliers chain_platt chain_retrain chain_sor
    chain_threshold doc_grid_search doc_grid_search_labels doc_pattern_search grid_explicit_std
    grid_inverse_runs grid_nominal grid_ranges grid_tie_phases pattern_bounds pattern_max_iter
    pattern_unit ref_lrp ref_p300
""".split()  # noqa: SIM905


def expectations(name):
    case = json.loads((CASES / name / "expected.json").read_text())
    if name == "doc_pattern_search":  # see its notes: pySPACE's 13th point was the start again
        for step in case["search"][0]["steps"]:
            step["iterations"] -= step["iterations"] >= 13
    return case


def switch_guards_off(tree):
    """pySPACE guards against neither groups nor overlap."""
    if isinstance(tree, Mapping):
        if str(tree.get("node")).endswith("Splitter"):
            tree.setdefault("parameters", {}).update(by_group=False, allow_overlap=True)
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        switch_guards_off(branch)


def read_windows(source):
    data = read_epochs(SHARED / source["file"])
    data = data[np.isin(data.groups, source["groups"])] if "groups" in source else data
    return data.replace(X=data.X.astype(float))


def run_case(name, case):
    """Each split's row of results, with all else that is known of the split."""
    spec, source = CASES / name / "spec.yaml", case["input"]
    if case["kind"] == "operation":  # tables have neither groups nor times to guard
        operation = Operation.read(spec)
        variants, runs = operation.variants(), operation.keys.runs
        datasets = load_input(str(STORAGE / source["input_path"]))
    else:
        switch_guards_off(entries := load_yaml(spec))
        variants, runs = [Variant({}, Template(entries).checked_nodes({}))], source.get("runs", 1)
        datasets = [Dataset("", read_windows(source))]
    for node in (node for variant in variants for node in variant.nodes):
        node.store = isinstance(node, PatternSearchNode)  # keeps the trained node, for its steps
    results = [each for data in datasets for each in evaluate(variants, data, range(runs))]
    assert not any(result.failures for result in results)
    return [pair for r in results for pair in zip(r.rows(), r.splits.values(), strict=True)]


def matches(wanted, actual):
    def same(a, b):
        return str(a) == str(b) or (not isinstance(a, str) and a == pytest.approx(b, abs=1e-9))

    return all(same(value, actual[name]) for name, value in wanted.items())


def find(results, key):
    [found] = [pair for pair in results if matches(key, pair[0])]
    return found


def assert_row(row, expected, tolerances):
    for column, value in expected["values"].items():
        tolerance = tolerances.get(column, tolerances["default"])
        assert row[column] == pytest.approx(value, abs=tolerance), (column, expected["key"])


def assert_search(split, expected, tolerance):
    [record] = split.searches
    assert matches(expected["best_parameters"], record.best.params)
    assert record.best.objective == pytest.approx(expected["best_objective"], abs=tolerance)
    found = set()
    for evaluation in expected["evaluations"]:
        [trial] = [t for t in record.trials if matches(evaluation["parameters"], t.params)]
        found.add(trial)
        if "fault" not in evaluation:
            scores = [trial.outcomes[fold].score for fold in range(record.n_folds)]
            assert scores == pytest.approx(evaluation["fold_values"], abs=tolerance), trial.params
            assert trial.objective == pytest.approx(evaluation["objective"], abs=tolerance)
    assert found == set(record.trials)
    if "steps" in expected:
        [node] = [node for node in split.fitted if isinstance(node, PatternSearchNode)]
        for step, wanted in zip(node.steps_, expected["steps"], strict=True):
            for name, value in wanted.items():
                assert step[name] == pytest.approx(value, abs=tolerance), (name, wanted)


def assert_scores(split, expected, tolerance):
    """pySPACE's order within a stratified fold is an accident, so samples are ranked."""
    actual = split.predictions
    own, theirs = np.argsort(actual.X), np.argsort(expected["score"])
    assert actual.X[own] == pytest.approx(np.array(expected["score"])[theirs], abs=tolerance)
    assert actual.y[own].tolist() == np.array(expected["true"])[theirs].tolist()
    assert actual.predicted[own].tolist() == np.array(expected["predicted"])[theirs].tolist()


def test_every_operation_and_chain_is_listed():
    kinds = {folder.name: expectations(folder.name)["kind"] for folder in CASES.iterdir()}
    assert {name for name, kind in kinds.items() if kind in ("operation", "chain")} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_results_equal_those_of_pyspace(name):
    case = expectations(name)
    results, tolerance = run_case(name, case), case["tolerance"]["default"]
    assert len(results) == len(case["rows"])
    for expected in case.get("scores", ()):
        assert_scores(find(results, expected["key"])[1], expected, tolerance)
    for expected in case.get("search", ()):
        assert_search(find(results, expected["key"])[1], expected, tolerance)
    for expected in case["rows"]:
        assert_row(find(results, expected["key"])[0], expected, case["tolerance"])


@pytest.mark.parametrize("name", ["chain_formats", "grid_nominal"])
def test_the_command_writes_those_results(name, tmp_path):
    spec = CASES / name / "spec.yaml"
    finished = flowopt("run", spec, "--storage", STORAGE, "--output", tmp_path)
    assert finished.status == 0, finished.err
    case, table = expectations(name), pd.read_csv(tmp_path / "results.csv")
    results = [(row, None) for row in table.to_dict("records")]
    assert len(results) == len(case["rows"])
    for expected in case["rows"]:
        assert_row(find(results, expected["key"])[0], expected, case["tolerance"])
