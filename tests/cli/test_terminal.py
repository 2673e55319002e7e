import io
import re

import pandas as pd
import pytest
from commandline import flowopt
from rich.console import Console

from flowopt import NodeChain
from flowopt.context import use_context
from flowopt.node.registry import node_classes
from flowopt.report import progress_bar
from flowopt.testing import sample_features

TUNED = r"""
input_path: sklearn:diabetes
node_chain:
  - {node: CV_Splitter, parameters: {splits: 2}}
  - node: Grid_Search
    parameters:
      optimization:
        ranges: {~~ALPHA~~: [0.123456789, 10, 100], ~~SOLVER~~: [svd, "[/bold]\e[2J"]}
      validation_set: {splits: 2}
      evaluation: {metric: Mean_absolute_error}
      nodes: [{node: Ridge, parameters: {alpha: ~~ALPHA~~, solver: ~~SOLVER~~}}]
"""


def run(spec, folder):
    (folder / "spec.yaml").write_text(spec)
    done = flowopt("run", folder / "spec.yaml", "--output", folder)
    assert (done.status, done.err) == (0, "")
    return done.out, pd.read_csv(folder / "results.csv")


def drawn(renderable):
    console = Console(file=io.StringIO(), width=80)
    console.print(renderable)
    return console.file.getvalue()


def test_the_summary_has_the_held_out_score_the_choices_and_the_failures(tmp_path):
    out, results = run(TUNED, tmp_path)
    errors = results["Mean_absolute_error"]
    assert f"(lower is better)  {errors.mean():.2f} ± {errors.std():.3f}  chance 6" in out
    assert "inner Mean_absolute_error" in out
    for split, objective in enumerate(results["~~Pon_value~~"], 1):
        assert re.search(rf"Split {split} +0.1235 +svd +{-objective:.2f}\n", out)
    assert "ALPHA is at an edge: its lowest value won in 2 of 2 splits" in out
    assert "6 of 12 candidates failed:\n    6 x " in out
    assert "[/bold]" in out
    assert "\x1b" not in out


def test_many_settings_are_ranked_and_cut_short(tmp_path):
    out, results = run(
        """
        input_path: sklearn:wine
        parameter_ranges: {__K__: eval(range(1, 13))}
        node_chain:
          - {node: CV_Splitter, parameters: {splits: 2}}
          - {node: KNeighborsClassifier, parameters: {n_neighbors: $__K__}}
        """,
        tmp_path,
    )
    means = results.groupby("__K__")["Balanced_accuracy"].mean().nlargest(10)
    rows = re.findall(r"^  (\d+) +([\d.]+) ± [\d.]+ +0.333$", out, re.MULTILINE)
    assert rows == [(str(k), f"{mean:.3f}") for k, mean in means.items()]
    assert "and 2 more settings" in out


def test_progress_shows_the_search_within_its_split_and_a_loss_with_its_own_sign():
    frames = []

    class Filmed(progress_bar.TerminalProgress):
        def end(self):
            frames.append(drawn(self))
            super().end()

    data = sample_features()
    with use_context(progress=Filmed()):
        table = NodeChain.from_yaml(TUNED).evaluate(data.X[:, 1:], data.X[:, 0])
    assert len(frames) == 3
    assert "1 of 2 splits" in frames[1]
    assert "12 of at most 12 fits" in frames[1]
    assert f"best inner Mean_absolute_error {-table['~~Pon_value~~'][1]:.3f} at ALPHA" in frames[1]


def test_the_time_left_follows_the_search_and_then_the_finished_splits(monkeypatch):
    now = 0.0
    monkeypatch.setattr(progress_bar, "monotonic", lambda: now)
    shown = progress_bar.TerminalProgress()
    shown.begin("[/data]", 4)
    shown.begin("search", 100)
    now = 5.0
    assert "5 s so far" in drawn(shown)
    shown.advance(50)
    assert "35 s left" in drawn(shown)
    shown.end()
    now = 30.0
    shown.advance(1)
    now = 40.0
    assert re.match(r"\[/data\] .* 1 min 20 s left", drawn(shown))


def test_the_list_of_nodes_has_every_node_and_its_aliases():
    out = flowopt("nodes").out
    assert set(re.findall(r"^  (\w+)", out, re.MULTILINE)) == set(node_classes())
    assert "2SVM" in out


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("grid_search", ["validation_set :", "retrain :", "- node: Grid_Search"]),
        ("2SVM", ["LibSVM_Classifier (also 2SVM)", "complexity"]),
        ("Ridge", ["alpha :"]),
    ],
)
def test_a_node_is_described_with_what_it_inherits(name, words):
    out = flowopt("nodes", name).out
    assert [word for word in words if word not in out] == []
    assert "code-block" not in out
