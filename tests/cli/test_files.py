"""No command loses a file, and a results folder holds one run."""

import os
import shutil
import sqlite3
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from shared_files import ROOT

from flowopt._utils.locks import only_writer
from flowopt.cli import commands
from flowopt.report.page import Report

RUN = "run op.yaml --input t.csv --output o"
USUAL = {"results.csv", "trials.csv", "run.json", "report.html"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Report, "_html", lambda _: "page")  # the real one has megabytes
    X = np.random.default_rng(0).normal(size=(30, 2)).round(3)
    pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "label": list("pn") * 15}).to_csv(
        "t.csv", index=False
    )
    operation()


def operation(splits=2, components=(1,)):
    Path("op.yaml").write_text(f"parameter_ranges: {{__N__: {[*components]}}}\ntemplates: [c.yaml]")
    Path("c.yaml").write_text(f"""
        - {{node: CV_Splitter, parameters: {{splits: {splits}}}}}
        - {{node: PCA, parameters: {{n_components: $__N__}}}}
        - {{node: LibSVM_Classifier, parameters: {{store: true}}}}
    """)


def contents(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def results_in(folder):
    """The files of a run, without its bookkeeping and without the run before it."""
    hidden = (".", "journal", "earlier_run")
    return {name: data for name, data in contents(folder).items() if not name.startswith(hidden)}


def assert_refused(line, *names):
    before = contents()
    done = flowopt(line)
    assert done.status == 2
    assert all(name in done.err for name in names), done.err
    assert contents() == before


@pytest.mark.parametrize(
    "model", ["t.csv", "new/../t.csv", "soft", "hard", "here/t.csv", "op.yaml", "c.yaml"]
)
def test_fit_spares_its_inputs_under_any_name(model):
    Path("soft").symlink_to("t.csv")
    os.link("t.csv", "hard")
    Path("here").symlink_to(".")
    assert_refused(f"fit op.yaml --input t.csv --model {model}", "would overwrite", "--model")


@pytest.mark.parametrize("name", ["m.journal.sqlite", "m.journal.sqlite-wal"])
def test_the_journal_beside_a_model_spares_the_input(name):
    shutil.copy("t.csv", name)
    assert_refused(f"fit op.yaml --input {name} --model m", "would overwrite")


@pytest.mark.parametrize("name", ["results.csv", "trials.csv", "journal.sqlite", "run.json"])
def test_run_spares_its_input(name):
    shutil.copy("t.csv", name)
    assert_refused(f"run op.yaml --input {name} --output .", "would overwrite", name)


def test_files_inside_an_input_folder_and_the_model_are_spared():
    Path("set").mkdir()
    shutil.copy("t.csv", "set/data.csv")
    Path("set/metadata.yaml").write_text("{storage_format: csv, file_name: data.csv}")
    assert flowopt("fit op.yaml --input set --model set/m").status == 0
    for name in ("set/data.csv", "set/metadata.yaml"):
        assert_refused(f"fit op.yaml --input set --model {name}", "would overwrite")
    for name in ("set/data.csv", "set/m"):
        assert_refused(f"predict set/m --input set --output {name}", "would overwrite")
    assert_refused("fit op.yaml --input t.csv --model set", "it is a folder")
    Path("set/notes.txt").write_text("not read")
    for line in ("fit op.yaml --input set --model set/", "predict set/m --input set --output set/"):
        assert_refused(line + "notes.txt", "a file of the input folder")
        assert [flowopt(line + line[:3]).status for _ in range(2)] == [0, 0]


def test_replaced_files_keep_their_permissions():
    lines = [RUN, "fit op.yaml --input t.csv --model m", "predict m --input t.csv --output p.csv"]
    assert [flowopt(line).status for line in lines] == [0, 0, 0]
    files = [Path("m"), Path("p.csv"), *(Path("o", name) for name in results_in("o"))]
    for file in files:
        file.chmod(0o640)
    Path("o/state").chmod(0o700)
    assert [flowopt(line).status for line in [*lines, "report o"]] == [0, 0, 0, 0]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o640}
    assert stat.S_IMODE(Path("o/state").stat().st_mode) == 0o700


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_second_run_replaces_all_files_of_the_first_and_none_of_the_users(has_manifest):
    operation(splits=3, components=[1, 2])
    assert flowopt(RUN).status == 0
    if not has_manifest:
        Path("o/.manifest").unlink()
    own = {"notes.txt", "earlier_run/mine.csv"}
    own.add(max(results_in("o"), key=lambda name: name.count("/")).replace("_sp", "_plot"))
    Path("o/earlier_run").mkdir()
    for name in own:
        Path("o", name).write_text("mine")
    operation(splits=2)
    assert flowopt(RUN).status == flowopt(RUN + "_fresh").status == 0
    assert contents("o").keys() == contents("o_fresh").keys() | own


def test_a_users_file_with_the_name_of_a_result_is_not_replaced():
    Path("o").mkdir()
    Path("o/results.csv").write_text("mine")
    done = flowopt(RUN)
    assert done.status == 2
    assert "flowopt did not write" in done.err
    assert results_in("o") == {"results.csv": b"mine"}


def test_a_run_replaces_a_folder_of_format_1():
    shutil.copytree(ROOT / "tests" / "fixtures" / "format1_results", "o")
    assert flowopt(RUN).status == 0
    assert set(pd.read_csv("o/results.csv")["__Dataset__"]) == {"t"}


@pytest.mark.parametrize("ending", ["failure", "partial failure", "interruption", "full disk"])
def test_an_unfinished_run_keeps_the_earlier_results_whole_and_apart(ending, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def fill_the_disk(evaluations, folder):
        (folder / "results.csv").write_text("half")
        raise OSError(28, "No space left on device")

    operation(splits=3)
    assert flowopt(RUN).status == 0
    first = results_in("o")
    operation(components={"failure": [9], "partial failure": [9, 2]}.get(ending, [2]))
    with monkeypatch.context() as patch:
        if ending == "interruption":
            patch.setattr(commands, "evaluate", interrupt)
        elif ending == "full disk":
            patch.setattr(commands, "write_results", fill_the_disk)
        done = flowopt(RUN)
    assert done.status in (2, 130)
    assert "earlier_run" in done.err
    assert results_in("o/earlier_run") == first
    if ending == "partial failure":
        assert len(results_in("o")) == len(USUAL) + 3  # and the predictions and two states
        assert list(pd.read_csv("o/results.csv")["__N__"]) == [2, 2]
    else:
        assert results_in("o") == {}
        assert "o/earlier_run" in flowopt("report o").err
        assert flowopt("report o/earlier_run").status == 0

    operation(splits=3)
    assert flowopt(RUN).status == 0
    assert results_in("o")["results.csv"] == first["results.csv"]  # even the times: it resumed
    assert not Path("o/earlier_run").exists()


def test_complete_results_outlast_any_number_of_partly_failed_runs():
    assert flowopt(RUN).status == 0
    complete = results_in("o")
    for n in (2, 1, 2):
        operation(components=[9, n])
        assert flowopt(RUN).status == 2
        assert results_in("o/earlier_run") == complete
        assert set(pd.read_csv("o/results.csv")["__N__"]) == {n}


def test_a_second_run_is_kept_out_of_the_folder():
    assert flowopt(RUN).status == 0
    with only_writer(Path("o/.lock")):
        assert "Another run is writing" in flowopt(RUN).err
    assert results_in("o").keys() >= USUAL


@pytest.mark.parametrize("code", [sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_LOCK])
def test_a_file_system_without_locks_is_named(code, monkeypatch):
    """These are what SQLite makes of the system's ENOLCK and ENOSYS."""

    def refuse(*_, **__):
        error = sqlite3.OperationalError("database is locked")
        error.sqlite_errorcode = code
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    Path("tuned.yaml").write_text("""
        - node: Grid_Search
          parameters:
            optimization: {ranges: {~~C~~: [1, 2]}}
            nodes: [{node: SVC, parameters: {C: ~~C~~}}]
    """)
    for line in (RUN, "fit tuned.yaml --input t.csv --model m"):
        done = flowopt(line)
        assert done.status == 2
        assert "does not support file locks" in done.err
