"""The page that a run writes, rebuilt from its folder and opened in a browser."""

import re
import shutil

import pandas as pd
import pytest
from browsers import MARKUP
from commandline import flowopt

from flowopt.report.page import Report

#: Two settings, each with AGS beside a grid search that holds a pattern search.
BUSY = f"""
input_path: sklearn:iris
parameter_ranges: {{__SCALER__: [StandardScaler, MinMaxScaler]}}
node_chain:
  - {{node: CV_Splitter, parameters: {{splits: 2}}}}
  - node: $__SCALER__
  - node: Grid_Search
    parameters:
      optimization: {{ranges: {{~~TOL~~: [0.001]}}}}
      validation_set: {{splits: 2}}
      nodes:
        - node: Pattern_Search
          parameters:
            variables: [~~A~~, ~~B~~]
            optimization: {{max_iter: 5, start_step_size: 0.5}}
            validation_set: {{splits: 2}}
            nodes: [{{node: SVC, parameters: {{C: ~~A~~, gamma: ~~B~~, tol: ~~TOL~~}}}}]
  - node: AGS_Search
    parameters:
      optimization:
        ranges: {{~~DEPTH~~: [1, 2, 3, None], ~~RULE~~: [gini, entropy, "{MARKUP}"]}}
      validation_set: {{splits: 3}}
      nodes:
        - node: DecisionTreeClassifier
          parameters: {{max_depth: ~~DEPTH~~, criterion: ~~RULE~~}}
  - {{node: Classification_Performance_Sink, parameters: {{save_trace: true}}}}
"""
UNTUNED = """
input_path: sklearn:diabetes
node_chain: [{node: TrainTestSplitter}, {node: Ridge}]
"""


def run(spec, folder):
    (folder / "spec.yaml").write_text(spec, encoding="utf-8")
    done = flowopt("run", folder / "spec.yaml", "--output", folder)
    assert done.status == 0, done.err
    return done


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy")
    assert "warning" not in run(BUSY, folder).err
    return folder


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def copy_of(folder, target):
    for name in ("results.csv", "trials.csv", "run.json"):
        shutil.copy(folder / name, target)
    return target


def test_the_questions_come_in_order_with_the_scores_of_results_csv(busy):
    page = page_of(busy)
    assert re.findall(r"<h2>([^<]*\?)", page)[:7] == [
        "How well does it do on unseen data?",
        "Is one setting better?",
        "Where does it go wrong?",
        "Which parameters won?",
        "How firm is that choice?",
        "How did the search go?",
        "Where did the time go?",
    ]
    scores = pd.read_csv(busy / "results.csv").groupby("__SCALER__")["Balanced_accuracy"]
    for mean, spread in zip(scores.mean(), scores.std(), strict=True):
        assert f'{mean:.3f}</b> <span class="spread">± {spread:.3f}' in page
    titles = re.findall(r'class="optimizer">(.*?)<', page)[:3]
    assert titles == ["1. Grid_Search", "2. Pattern_Search (nested)", "3. AGS_Search"]


def test_the_folder_alone_gives_the_same_page(busy, tmp_path):
    copy_of(busy, tmp_path)
    trials = pd.read_csv(busy / "trials.csv", dtype=str, keep_default_na=False)
    assert {"None", "1"} <= set(trials["~~DEPTH~~"])
    trials.sort_values("mean").to_csv(tmp_path / "trials.csv", index=False)
    assert flowopt("report", tmp_path).status == 0
    assert page_of(tmp_path).splitlines() == page_of(busy).splitlines()


def test_a_resumed_run_reports_the_same_searches(busy, tmp_path):
    shutil.copytree(busy, tmp_path, dirs_exist_ok=True)
    before = flowopt("report", tmp_path).out.replace(str(busy), str(tmp_path))
    assert run(BUSY, tmp_path).out.splitlines()[:-1] == before.splitlines()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("run.json", None),
        ("trials.csv", None),
        ("run.json", lambda text: text[:100]),
        ("run.json", lambda text: text.replace(b'"format": 1', b'"format": 2')),
        ("trials.csv", lambda text: b"\n".join(text.splitlines()[:5])),
    ],
)
def test_a_damaged_folder_gives_a_message(busy, tmp_path, name, damage):
    path = copy_of(busy, tmp_path) / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    done = flowopt("report", tmp_path)
    assert done.status == 2
    assert name in done.err


def test_a_fault_in_the_report_costs_no_results_and_leaves_no_stale_page(tmp_path, monkeypatch):
    run(UNTUNED, tmp_path)
    assert "nothing was tuned" in page_of(tmp_path)
    monkeypatch.setattr(Report, "save", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in run(UNTUNED, tmp_path).err
    assert len(pd.read_csv(tmp_path / "results.csv")) == 1
    assert not (tmp_path / "report.html").exists()
