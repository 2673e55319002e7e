"""Errors are one message, and all else that a command says is a few lines."""

import html
import json
import sys
import warnings
from pathlib import Path

import pytest
from commandline import flowopt
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from flowopt.cli.messages import print_notes

FIT, RUN = "fit c.yaml --input t.csv --model m", "run c.yaml --input t.csv --output o"


class Quitter(GaussianNB):
    def fit(self, X, y):
        sys.exit(0)


class Chatty(GaussianNB):
    def fit(self, X, y):
        for number in range(50):
            warnings.warn(f"Step {number} is <b>slow</b>.\nReally.", RuntimeWarning, stacklevel=1)
        for letter in "abcdefgh":
            warnings.warn(f"Look at {letter}.", stacklevel=1)
        return super().fit(X, y)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{i % 7 - 3.5},{i * 7 % 11 / 4},{'ab'[i % 2]}\n" for i in range(30))
    Path("t.csv").write_text("x,z,label\n" + rows)


def chain(*nodes):
    Path("c.yaml").write_text("".join(f"- {{node: {node}}}\n" for node in nodes))


def error_of(line):
    done = flowopt(line)
    [message] = [line for line in done.err.splitlines() if not line.startswith("note: ")]
    assert done.status == 2
    assert message.startswith("error: ")
    return message


def test_an_estimators_error_in_fit_names_it(monkeypatch):
    chain("StandardScaler", "PCA, parameters: {n_components: 9}", "SVC")
    assert "PCA failed. ValueError: n_components=9" in error_of(FIT)
    monkeypatch.setenv("FLOWOPT_VERBOSE", "1")
    assert "Traceback" in flowopt(FIT).err


def test_an_error_in_a_lazy_prediction_is_one_message(monkeypatch):
    chain("LogisticRegression")
    assert flowopt(FIT).status == 0
    monkeypatch.setattr(LogisticRegression, "predict_proba", lambda self, X: 1 / 0)
    message = error_of("predict m --input t.csv --output p.csv")
    assert "LogisticRegression failed. ZeroDivisionError" in message
    assert not Path("p.csv").exists()


@pytest.mark.parametrize("line", [FIT, RUN])
def test_sys_exit_is_no_success(line):
    chain("CV_Splitter", f"{__name__}.Quitter")
    assert "exit" in error_of(line).lower()


def test_sys_exit_on_import_is_no_success(monkeypatch):
    Path("leaves_at_once.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(".")
    chain("leaves_at_once.Model")
    assert "exit" in error_of("check c.yaml").lower()


@pytest.mark.filterwarnings("always")
def test_a_flood_of_warnings_is_a_few_lines_and_the_report_has_the_rest():
    chain("CV_Splitter, parameters: {splits: 2}", f"{__name__}.Chatty")
    for line in (FIT, RUN):
        first, *others, last = flowopt(line).err.splitlines()
        assert first == "warning: RuntimeWarning: Step 0 is <b>slow</b>. Really."
        assert others == [f"warning: Look at {letter}." for letter in "abc"]
        assert "and 54 more" in last
    assert len(json.loads(Path("o/run.json").read_bytes())["warnings"]) == 58
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert "Step 49 is &lt;b&gt;slow" in page


def test_the_readers_notes_and_the_schema_are_in_the_folder_and_on_the_page():
    header, *rows = Path("t.csv").read_text().splitlines()
    Path("t.csv").write_text("\n".join([f"id,{header}", *(f"{i},{r}" for i, r in enumerate(rows))]))
    chain("CV_Splitter, parameters: {splits: 2}", "GaussianNB")
    said = flowopt(RUN).err
    [dataset] = json.loads(Path("o/run.json").read_bytes())["datasets"]
    assert dataset["notes"] == [line.removeprefix("note: ") for line in said.splitlines()] != []
    roles = {row["column"]: row["role"] for row in dataset["schema"]}
    assert (list(roles), roles["id"], roles["label"]) == (["id", "x", "z", "label"], "id", "label")
    Path("o/report.html").unlink()
    assert flowopt("report o").status == 0
    page = html.unescape(Path("o/report.html").read_text(encoding="utf-8"))
    assert dataset["notes"][0] in page
    assert "<td>label</td><td>label</td>" in page


def test_many_notes_are_cut_short_unless_all_are_asked_for(capsys, monkeypatch):
    notes = [f"Column {number} is left out." for number in range(40)]
    print_notes(notes)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 6
    assert "and 35 more. Set the environment variable FLOWOPT_VERBOSE=1" in lines[-1]
    monkeypatch.setenv("FLOWOPT_VERBOSE", "1")
    print_notes(notes)
    assert len(capsys.readouterr().err.splitlines()) == 40


def test_many_chosen_values_share_a_line():
    ranges = ", ".join(f"~~V{i}~~: [{i + 1}]" for i in range(12))
    total = " + ".join(f"~~V{i}~~" for i in range(12))
    chain(
        f"Grid_Search, parameters: {{optimization: {{ranges: {{{ranges}}}}}, "
        f"nodes: [{{node: SVC, parameters: {{C: 'eval({total})'}}}}]}}"
    )
    choices, _ = flowopt(FIT).out.splitlines()
    assert choices.split(", ") == [f"~~V{i}~~ = {i + 1}" for i in range(12)]
