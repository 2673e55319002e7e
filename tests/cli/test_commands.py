import gc
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from commandline import flowopt
from shared_files import ROOT, SHARED, needs_shared
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from flowopt import NodeChain
from flowopt.testing import sample_features

CHAIN = """
- node: CV_Splitter
  parameters: {splits: 3}
- node: Grid_Search
  parameters:
    optimization: {ranges: {~~C~~: [0.1, 1, -1]}}
    validation_set: {splits: 2}
    nodes:
      - {node: SVC, parameters: {C: ~~C~~, kernel: ${__KERNEL__}}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = sample_features()
    table = pd.DataFrame(data.X, columns=list("abcdefgh"))
    table.assign(outcome=data.y, person=[f"p{i // 6}" for i in range(60)]).to_csv(
        "t.csv", index=False
    )
    (tmp_path / "chain.yaml").write_text(CHAIN)
    return tmp_path


RUN = "run chain.yaml --input t.csv --label-column outcome --group-column person --set KERNEL=rbf"


def test_run_writes_what_python_gives():
    assert flowopt(RUN).status == 0
    results, trials = (pd.read_csv(f"results/chain/{name}.csv") for name in ("results", "trials"))
    data = sample_features()
    chain = NodeChain.from_yaml(CHAIN, {"__KERNEL__": "rbf"})
    expected = chain.evaluate(data, groups=[f"p{i // 6}" for i in range(60)])
    columns = ["__Key_Fold__", "~~C~~", "~~Pon_value~~", "Balanced_accuracy", "AUC"]
    pd.testing.assert_frame_equal(results[columns], expected[columns], check_dtype=False)
    assert list(results["__KERNEL__"]) == ["rbf"] * 3
    assert list(trials["status"]) == ["complete", "complete", "failed"] * 3
    assert list(trials[trials["is_best"]]["~~C~~"]) == list(results["~~C~~"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("chain.yaml", "absent.yaml", "absent.yaml"),
        ("chain.yaml", "words.yaml", "must hold a list of nodes"),
        ("chain.yaml", "t.csv", "Put --input before it"),
        ("t.csv", "absent.csv", "absent.csv"),
        ("t.csv", "sklearn:irsi", "iris"),
        ("--input t.csv", "", "--input"),
        ("--label-column outcome", "", "a, b, c"),
        ("outcome", "outcom", "outcome"),
        ("--set KERNEL=rbf", "", "__KERNEL__ has no value"),
        ("KERNEL=rbf", "KERNEL", "NAME=VALUE"),
        ("KERNEL=rbf", "KERNEL=rbf --set OTHER=1", "OTHER"),
        ("KERNEL=rbf", "KERNEL=rfb", "chain.yaml:9"),
        ("KERNEL=rbf", "KERNEL=rbf --jobs 0", "--jobs"),
        ("KERNEL=rbf", "KERNEL=rbf --output t.csv", "t.csv"),
    ],
)
def test_a_bad_spec_or_input_gives_one_message_and_status_2(old, new, message):
    Path("words.yaml").write_text("only words")
    done = flowopt(RUN.replace(old, new))
    assert done.status == 2
    assert done.err.count("error: ") == 1
    assert message in done.err


def test_a_failing_setting_does_not_cost_the_others_their_results(folder):
    (folder / "op.yaml").write_text("""
        input_path: sklearn:iris
        parameter_ranges: {__N__: [2, 99]}
        node_chain:
          - {node: CV_Splitter, parameters: {splits: 2}}
          - {node: PCA, parameters: {n_components: $__N__}}
          - {node: SVC}
    """)
    done = flowopt("run op.yaml")
    assert done.status == 2
    assert "__N__=99" in done.err
    assert list(pd.read_csv("results/op/results.csv")["__N__"]) == [2, 2]


def test_each_of_several_targets_has_its_column_of_predictions():
    table = pd.read_csv("t.csv")
    NodeChain([{"node": "LinearRegression"}]).fit(table[["a", "b"]], table[["b", "a"]]).save("m")
    assert flowopt("predict m --input t.csv --output p.csv").status == 0
    found = pd.read_csv("p.csv")[["prediction_1", "prediction_2"]]
    assert found.to_numpy() == pytest.approx(table[["b", "a"]].to_numpy())


def test_predictions_have_probabilities_and_a_score_per_class():
    table = pd.read_csv("t.csv")
    X, y = table[["a", "b"]].to_numpy(), list("wxyz") * 15
    table[["a", "b"]].to_csv("new.csv", index=False)

    def predicted_by(model):
        NodeChain([model]).fit(X, y).save("m")
        assert flowopt("predict m --input new.csv --output p.csv").status == 0
        return pd.read_csv("p.csv")

    found = predicted_by(LogisticRegression())["probability_x"].to_numpy()
    assert found == pytest.approx(LogisticRegression().fit(X, y).predict_proba(X)[:, 1])
    found = predicted_by(SVC(decision_function_shape="ovo"))["score_x"].to_numpy()
    assert found == pytest.approx(SVC().fit(X, y).decision_function(X)[:, 1])


def test_check_reads_no_data_and_passes_on_advice():
    done = flowopt("check chain.yaml --set KERNEL=rbf")
    assert done.status == 0
    assert "Some candidates will fail" in done.out


def test_help_does_not_import_the_numerical_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "flowopt", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "flowopt run" in done.stdout
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


def test_fit_rounds_the_chosen_values_as_run_does(folder):
    (folder / "chain.yaml").write_text(CHAIN.replace("[0.1, 1, -1]", "eval([10 ** -0.5])"))
    done = flowopt(RUN.replace("run", "fit --model m"))
    assert done.out.splitlines()[0] == "~~C~~ = 0.3162"


def test_a_command_spares_the_libraries_garbage_collection_but_collects_its_own():
    assert flowopt("nodes SVC").status == 0
    assert gc.isenabled()
    assert not any(each is NodeChain for each in gc.get_objects())


@pytest.mark.parametrize(
    "spec", sorted((ROOT / "specs").glob("*.yaml")), ids=lambda path: path.stem
)
def test_every_example_runs_and_beats_chance(spec):
    done = flowopt("run", spec, "--output", "out")
    assert done.status == 0, done.err
    results = pd.read_csv("out/results.csv")
    if "R2" in results:
        assert results["R2"].mean() > 0.4
    else:
        assert results["Balanced_accuracy"].mean() > 0.6


@needs_shared
@pytest.mark.parametrize(("name", "n_rows"), [("bench", 3 * 4 * 3), ("classification", 3 * 2)])
def test_pyspace_operations_run_unchanged(name, n_rows):
    spec = SHARED / "pyspace" / "specs" / "operations" / f"{name}.yaml"
    done = flowopt("run", spec, "--storage", SHARED / "pyspace" / "storage")
    assert done.status == 0, done.err
    results = pd.read_csv(f"results/{name}/results.csv")
    assert len(results) == n_rows
    assert set(results["__Dataset__"]) == {"BreastCancer", "Diabetes", "Thyroid"}
