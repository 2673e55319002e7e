"""What a search shows of itself in a terminal and to MLflow."""

import io
import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from flowopt import GridSearchCV, NodeChain
from flowopt_nodes import GridSearchNode

SEARCH = """
from sklearn.datasets import load_iris
from sklearn.svm import SVC
from flowopt import GridSearchCV
from flowopt_nodes import GridSearchNode
X, y = load_iris(return_X_y=True)
search = GridSearchCV(SVC(), {"C": [0.01, 1, 2]}, verbose=1)
node = GridSearchNode([SVC(C="~~C~~")], {"ranges": {"~~C~~": [0.01, 1]}})
"""


def test_a_terminal_gets_a_bar_that_stays(monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setenv("TERM", "xterm")
    GridSearchCV(SVC(), {"C": [0.01, 1]}, verbose=1).fit(*load_iris(return_X_y=True))
    assert "10 of 10 fits" in sys.stderr.getvalue() and "C=1" in sys.stderr.getvalue().replace(
        " ", ""
    )
    assert capsys.readouterr().out == ""


def test_a_verbose_chain_prints_its_searches_where_no_bar_can_be_drawn(capsys):
    node = GridSearchNode([SVC(C="~~C~~")], {"ranges": {"~~C~~": [0.01, 1]}})
    NodeChain([node], verbose=True).fit(*load_iris(return_X_y=True))
    assert capsys.readouterr().out.startswith("Grid_Search: up to 10 fits\nBest score: 0.9")


RUNS = """
import json, mlflow
mlflow.sklearn.autolog(log_models=False)
search.fit(X, y)
node.fit(X, y)
SVC().fit(X, y)
runs = mlflow.search_runs(output_format="list", order_by=["start_time"])
print(json.dumps([[r.data.tags["estimator_name"], r.data.params, r.data.metrics] for r in runs]))
"""


def test_mlflow_logs_one_run_for_a_search(tmp_path):
    if not find_spec("mlflow"):
        pytest.skip("MLflow is not installed")
    settings = {
        "MLFLOW_TRACKING_URI": (tmp_path / "runs").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    command = [sys.executable, "-c", SEARCH + RUNS]
    finished = subprocess.run(
        command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    search, node, plain = json.loads(finished.stdout.splitlines()[-1])
    assert (search[0], node[0], plain[0]) == ("GridSearchCV", "GridSearchNode", "SVC")
    assert (search[1]["best_C"], node[1]["best_C"]) == ("2", "1")
    assert search[2]["best_cv_score"] == pytest.approx(0.98)
