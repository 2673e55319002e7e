"""What ``flowopt check`` says about an input, before anything is trained."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commandline import flowopt

WINDOWS = """
- node: Time_Series_Source
- node: Time_Domain_Features
- node: Shrinkage_LDA
- {node: Classification_Performance_Sink, parameters: {ir_class: Target}}
"""
RECORDING = """
- node: EEG_Source
  parameters:
    window_defs:
      one: {classname: A, markername: 1, startoffsetms: 0, endoffsetms: 40}
      two: {classname: B, markername: 2, startoffsetms: 0, endoffsetms: 40}
- node: Time_Domain_Features
- node: Shrinkage_LDA
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6, 2, 10)), ["Standard", "Standard", "Target"] * 2
    np.savez("w.npz", X=X, y=y, sfreq=100, channel_names=["C3", "C4"], start_time=-20)
    markers = np.zeros(60, dtype=int)
    markers[[10, 20, 30]] = 1, 2, 1
    signal = {"time": np.arange(60) / 100, "Cz": rng.normal(size=60)}
    pd.DataFrame(signal | {"Marker": markers}).to_csv("r.csv", index=False)
    table = {
        "x": rng.normal(size=60),
        "answer": ["no", "no", "yes"] * 20,
        "price": rng.integers(100, size=60),
        "code": rng.permutation(60) // 2,
    }
    pd.DataFrame(table).to_csv("t.csv", index=False)


def check(spec, options):
    Path("chain.yaml").write_text(spec)
    return flowopt(f"check chain.yaml --input {options}")


def test_windows_are_described():
    assert check(WINDOWS, "w.npz").out.splitlines() == [
        "w: 6 windows of 10 samples, from -20 ms",
        "  labels: Standard (4), Target (2)",
        "  sampling rate: 100 Hz",
        "  channels: C3, C4",
        "chain.yaml is valid.",
    ]


def test_a_recording_shows_its_markers_also_if_the_spec_names_others():
    done = check(RECORDING, "r.csv")
    assert done.status == 0
    assert "r: 1 recording with 60 samples of each channel\n  markers: 1 (2), 2 (1)\n" in done.out
    done = check(RECORDING.replace("markername: ", "markername: S"), "r.csv")
    assert "markers: 1 (2), 2 (1)" in done.out
    assert "EEG_Source finds no window" in done.err


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (WINDOWS.replace("Target", "Face"), "w.npz", "Choose from: Standard, Target"),
        (WINDOWS, "r.csv", "EEG_Source in its place"),
        ("- node: Ridge", "t.csv --label-column answer", "targets, not no, yes. For classes"),
    ],
)
def test_a_spec_that_does_not_suit_the_input_is_not_valid(spec, options, message):
    done = check(spec, options)
    assert done.status == 2
    assert message in done.err


def test_a_source_of_windows_says_what_a_recording_needs():
    mne = pytest.importorskip("mne")
    raw = mne.io.RawArray(np.ones((1, 50)), mne.create_info(["Cz"], 100, "eeg"), verbose=False)
    raw.save("r_raw.fif", verbose=False)
    assert "continuous recording. Put EEG_Source in its place" in check(WINDOWS, "r_raw.fif").err


@pytest.mark.parametrize("command", ["check", "run", "fit --model m"])
def test_amounts_for_a_classifier_get_a_warning(command):
    Path("chain.yaml").write_text("[{node: TrainTestSplitter}, {node: DummyClassifier}]")
    done = flowopt(f"{command} chain.yaml --input t.csv --label-column price")
    assert "warning: The labels look like amounts" in done.err


@pytest.mark.parametrize(("node", "label"), [("GaussianNB", "code"), ("Ridge", "price")])
def test_numbered_classes_and_a_regression_get_no_warning(node, label):
    assert check(f"- node: {node}", f"t.csv --label-column {label}").err == ""
