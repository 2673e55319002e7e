"""The conclusions of a run, in the terminal, the files and the page."""

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt

from flowopt import FeatureVector, NodeChain, compare

MARKUP = "=<b>é</b>"
SPEC = """
permutations: 5
importance: True
parameter_ranges: {__MODEL__: [DummyClassifier, GaussianNB]}
node_chain:
  - {node: CV_Splitter, parameters: {splits: 2}}
  - {node: CSP, parameters: {retained_channels: 2}}
  - node: Log_Variance_Features
  - node: $__MODEL__
"""
PLAIN = "- {node: CV_Splitter, parameters: {splits: 2}}\n- node: GaussianNB"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("study"), np.arange(96)
    X = np.random.default_rng(0).normal(size=(96, 4, 32))
    X[::2, 1] *= 4
    np.savez(
        folder / "eeg.npz",
        X=X,
        y=np.array([MARKUP, "rest"])[rows % 2],
        subject=[f"@{number}" for number in rows // 12],
        sfreq=32,
        channel_names=["C3", "C4", "Fz", "Pz"],
    )
    (folder / "spec.yaml").write_text(SPEC)
    done = flowopt(
        "run --permutations 2 --learning-curve",
        *(folder / "spec.yaml", "--input", folder / "eeg.npz", "--output", folder / "out"),
    )
    assert (done.status, done.err) == (0, "")
    return folder / "out", done.out


def run_plain(tmp_path, *options):
    (tmp_path / "spec.yaml").write_text(PLAIN)
    spec, folder = tmp_path / "spec.yaml", tmp_path / "out"
    return flowopt("run --input sklearn:iris", spec, "--output", folder, *options)


def test_the_files(study):
    tables = {file.stem: pd.read_csv(file) for file in study[0].glob("*.csv")}
    assert len(tables["predictions"]) == 2 * 96
    assert set(tables["predictions"]["label"]) == {f"'{MARKUP}", "rest"}
    comparison = tables["comparison"]
    assert list(comparison) == ["__MODEL__", "mean", "difference", "low", "high", "p_value"]
    assert list(comparison["p_value"]) == pytest.approx([np.nan, 2 / 2**8], nan_ok=True)
    assert list(tables["scores_by_subject"].iloc[0]) == ["'@0", 1, 0.5]
    assert list(tables["permutations"]["permutation"]) == [0, 1, 2] * 2
    assert tables["importance"].query("__MODEL__ == 'GaussianNB'")["feature"].iloc[0] == "C4"
    assert tables["learning_curve"]["held_out"].iloc[-1] == 1


def test_the_folder_alone_gives_the_same_summary_and_page(study):
    folder, summary = study
    page = (folder / "report.html").read_text("utf-8")
    (folder / "report.html").unlink()
    assert summary.startswith(flowopt("report", folder).out)
    assert (folder / "report.html").read_text("utf-8") == page
    verdict = (
        "MODEL = GaussianNB is better than MODEL = DummyClassifier in Balanced_accuracy over 8"
    )
    for text in (verdict, "shuffled within each subject", "picking the best of 2 settings"):
        assert text in summary
        assert text in page
    assert page.count("<figcaption>csp") == 4
    assert MARKUP not in page


def test_a_later_run_leaves_no_table_of_an_earlier_one(tmp_path):
    assert run_plain(tmp_path, "--permutations", 1).status == 0
    (tmp_path / "out" / "importance.csv").write_text("mine")
    assert run_plain(tmp_path).status == 0
    assert not (tmp_path / "out" / "permutations.csv").exists()
    refused = run_plain(tmp_path, "--importance")
    assert "will not replace it" in refused.err
    assert (tmp_path / "out" / "results.csv").exists()
    assert (tmp_path / "out" / "importance.csv").read_text() == "mine"


@pytest.mark.parametrize("splits", [2, 3])
def test_a_mean_over_subjects_that_is_not_the_held_out_score_says_so(splits):
    rng, rows = np.random.default_rng(0), np.arange(60)
    data = FeatureVector(rng.normal(size=(60, 2)), rows % 2, subjects=rows // 20)
    splitter = {"node": "CV_Splitter", "parameters": {"splits": splits}}
    chains = {name: NodeChain([splitter, {"node": name}]) for name in ("GaussianNB", "SVC")}
    is_explained = "Each subject counts once" in compare(chains, data).attrs["method"]
    assert is_explained == (splits == 2)
