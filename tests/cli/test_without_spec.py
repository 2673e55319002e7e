"""A table is all that ``run``, ``check`` and ``fit`` need."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt
from shared_files import ROOT

from flowopt.cli.app import _ANY_TABLE


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name in ("my data.csv", "more.csv"):
        x = rng.normal(size=40)
        pd.DataFrame({"x": x, "shop": ["a", "b"] * 20, "y": 3 * x}).to_csv(name, index=False)


@pytest.fixture
def quick_spec(tmp_path, monkeypatch):
    (tmp_path / "quick.yaml").write_text("""
        - {node: CV_Splitter, parameters: {splits: 2}}
        - node: One_Hot_Encoding
        - node: LinearRegression
    """)
    monkeypatch.setattr("flowopt.cli.app._ANY_TABLE", tmp_path / "quick.yaml")


def test_the_chain_is_that_of_the_example():
    assert not _ANY_TABLE.is_symlink()  # which a checkout on Windows would turn into text
    assert _ANY_TABLE.read_text() == (ROOT / "specs/any_table.yaml").read_text()
    done = flowopt("check --label-column y --input more.csv")
    assert done.out.endswith("The chain for any table is valid.\n")


def test_from_a_table_to_predictions(quick_spec):
    assert flowopt("run --label-column y --input", "my data.csv").status == 0
    assert pd.read_csv("results/my_data/results.csv")["R2"].min() > 0.99
    assert flowopt("fit --label-column y --model m --input", "my data.csv").status == 0
    assert flowopt("predict m --input more.csv --output p.csv").status == 0
    assert list(pd.read_csv("p.csv").prediction) == pytest.approx(list(pd.read_csv("more.csv").y))


def test_results_of_another_table_or_label_are_kept(quick_spec):
    def run(table, label="y"):
        done = flowopt(f"run quick.yaml --label-column {label} --input", table)
        assert done.status == 0
        return done.err, Path("results/quick/predictions.csv").read_bytes()

    def kept():
        return {file.read_bytes() for file in Path("results/quick").glob("*/*/predictions.csv")}

    Path("later").mkdir()
    Path("my data.csv").rename("later/more.csv")
    run("more.csv")
    said, first = run("./more.csv")
    assert "kept" not in said
    assert not kept()
    said, second = run("later/more.csv")
    [folder] = Path("results/quick/other_inputs").iterdir()
    assert str(folder) in said
    assert flowopt("report", folder).status == 0
    _, third = run("later/more.csv", "x")
    run("more.csv")
    run("later/more.csv")
    assert kept() == {first, second, third}
    assert len(kept()) == 3


@pytest.mark.parametrize("spec", [[], ["quick.yaml"]])
def test_the_last_of_several_inputs_is_told_from_a_spec(quick_spec, spec):
    done = flowopt("check --label-column y --input more.csv", "my data.csv", *spec)
    assert done.status == 0
    assert "80 rows" in done.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run", "Name a spec, or give a table with --input"),
        ("run more.csv", "Put --input before it"),
        ("run --input w.npz", "Only a table can do without a spec"),
        ("predict m --input more.csv --output p.xlsx", "as CSV. Choose p.csv"),
    ],
)
def test_a_slip_is_named_and_nothing_is_written(command, message):
    np.savez("w.npz", X=np.ones((4, 2, 8)), y=[0, 1, 0, 1])
    before = set(Path().iterdir())
    assert message in flowopt(command).err
    assert set(Path().iterdir()) == before
