"""The comparison of a search's alternatives, in the terminal and on the page."""

import re

import pandas as pd
from commandline import flowopt
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from flowopt import GridSearchCV
from flowopt.report.facts import SearchFacts

SPEC = """
input_path: sklearn:wine
node_chain:
  - {node: CV_Splitter, parameters: {splits: 2}}
  - node: AGS_Search
    parameters:
      optimization: {ranges: {~~C~~: "eval(Real(0.1, 10, log=True))"}, max_fits: 15}
      validation_set: {splits: 3}
      nodes:
        - node: One_Of
          parameters:
            variable: ~~MODEL~~
            choices:
              guess: [{node: DummyClassifier}]
              svm: [{node: StandardScaler}, {node: SVC, parameters: {C: ~~C~~}}]
"""


def test_each_model_is_shown_with_the_mean_of_its_best_scores(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    done = flowopt("run", tmp_path / "spec.yaml", "--output", tmp_path)
    rows = re.findall(r"MODEL = (\w+) +([\d.]+) +won (\d) of 2\n", done.out)
    trials = pd.read_csv(tmp_path / "trials.csv")
    best = trials[trials["is_best"]]["objective"].mean()
    assert rows == [("svm", f"{best:.3f}", "2"), ("guess", "0.333", "0")]
    page = (tmp_path / "report.html").read_text()
    assert re.search(r"MODEL = guess</td>\s*<td[^>]*>0.333</td>", page)


def test_the_terminal_names_only_the_settings_of_the_model_that_won(tmp_path):
    spec = SPEC.replace("{ranges: {", "{ranges: {~~HOW~~: [prior, uniform], ").replace(
        "DummyClassifier}", "DummyClassifier, parameters: {strategy: ~~HOW~~}}"
    )
    (tmp_path / "spec.yaml").write_text(spec)
    done = flowopt("run", tmp_path / "spec.yaml", "--output", tmp_path)
    assert re.search(r"MODEL +inner \w+ +with\n +Split 1 +svm +[\d.]+ +C = [\d.]+\n", done.out)


def test_alternatives_that_no_fixed_value_tells_apart_are_numbered():
    grids = [{"C": [1e-4, 1]}, {"gamma": [1e3, 1e4]}, {"kernel": ["linear"], "C": [1, 2]}]
    search = GridSearchCV(SVC(), grids, cv=2).fit(*load_iris(return_X_y=True))
    scores = search.cv_results_["mean_test_score"].reshape(3, 2)
    labels = ["alternative 1", "alternative 2", "kernel = linear"]
    leaders = {label: 2 * row + scores[row].argmax() for row, label in enumerate(labels)}
    assert SearchFacts.of(search.record_).leaders == leaders
