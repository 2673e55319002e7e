"""Trigger channels give the same markers in tables and in MNE's formats."""

import mne
import numpy as np
import pytest
from edf_files import write_edf

from flowopt.data import as_batch
from flowopt.io.recordings import read_recordings
from flowopt_nodes import Stream2TimeSeriesSourceNode

pytestmark = pytest.mark.filterwarnings("ignore:Kept the channels")


def raw_with(**triggers):
    levels = np.array(list(triggers.values()), dtype=float)
    info = mne.create_info(["C3", *triggers], 100, ["eeg"] + ["stim"] * len(levels))
    return mne.io.RawArray(np.vstack([0 * levels[0], levels]), info, 77, verbose="error")


def events(recordings):
    markers = recordings.markers[0]
    return sorted(zip(np.round(markers.positions).tolist(), markers.names, strict=True))


def starts_at(recordings, marker):
    window = {"classname": "a", "markername": marker, "startoffsetms": 0, "endoffsetms": 10}
    return Stream2TimeSeriesSourceNode(window_defs={"a": window}).transform(recordings).start_ms


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        pytest.param([0, 3, 3, 2, 2, 1, 1, 0], {1: 3, 3: 2, 5: 1}, id="steps down"),
        pytest.param([2, 2, 1, 1, 2, 2], {0: 2, 2: 1, 4: 2}, id="on at the start"),
        pytest.param([0, 0, 1, 0, 0, 3, 1, 0, 2], {2: 1, 5: 3, 6: 1, 8: 2}, id="single samples"),
        pytest.param([0, 0, 1, 3, 3, 2, 0, 0], {3: 3}, id="slow lines"),
        pytest.param([1, 1, 3, 2, 2], {0: 1, 3: 2}, id="two codes mixed"),
        pytest.param([65280, 65281, 65280, 65282, 65280], {1: 1, 3: 2}, id="offset"),
        pytest.param([65282, 65282, 65281, 65281], {0: 2, 2: 1}, id="offset without rest"),
        pytest.param([300, 300, 301, 301], {0: 300, 2: 301}, id="large codes"),
        pytest.param([0, 1, 1, 257, 257, 1, 1], {1: 1, 3: 257}, id="a response on top"),
        pytest.param([0, 0, 0], {}, id="silent"),
    ],
)
def test_a_table_and_raw_give_the_same_events(tmp_path, levels, expected):
    path = tmp_path / "run.csv"
    path.write_text("C3,Trigger\n" + "".join(f"0.5,{level}\n" for level in levels))
    expected = [(position, str(code)) for position, code in expected.items()]
    assert events(read_recordings(path)) == expected
    assert events(as_batch(raw_with(STI=levels))) == expected


def test_the_status_bits_of_biosemi_give_no_events(tmp_path):
    status = np.repeat([0, 7, 7, 5, 0], 20) + 0xFF00 + np.repeat([17, 17, 16, 20, 16], 20) * 2**16
    recordings = read_recordings(
        write_edf(tmp_path / "a.bdf", {"A1": 0 * status, "Status": status}, 1)
    )
    assert events(recordings) == [(20, "7"), (60, "5")]
    assert starts_at(recordings, 7).tolist() == starts_at(recordings, 0xFF07).tolist() == [200]


def test_each_trigger_channel_counts_and_can_be_named():
    recordings = as_batch(raw_with(left=[0, 1, 0, 0, 0, 0], right=[0, 0, 0, 1, 0, 0]))
    assert starts_at(recordings, 1).tolist() == [10, 30]
    assert starts_at(recordings, "right/1").tolist() == [30]


def test_the_single_lines_of_neuromag_repeat_no_event():
    raw = raw_with(STI001=[0, 5, 0, 5], STI002=[0, 0, 0, 5], STI101=[0, 1, 0, 3])
    assert events(as_batch(raw)) == [(1, "1"), (3, "3")]


@pytest.mark.parametrize("name", ["MARKER", "Event marker", "Trigger"])
@pytest.mark.parametrize(("unit", "rate"), [("uV", 100), ("mV", 100), ("", 100), ("uV", 10)])
def test_a_marker_channel_in_edf_gives_its_codes(tmp_path, name, unit, rate):
    channels = {"C3": np.arange(500), name: np.repeat([0, 3, 1, 0, 200], rate)}
    path = write_edf(tmp_path / "a.edf", channels, 5, unit=unit, limit=999)
    recordings = read_recordings(path)
    assert events(recordings) == [(100, "3"), (200, "1"), (400, "200")]
    assert recordings.channel_names == ["C3"]


def test_noise_on_a_trigger_channel_gives_no_markers():
    assert events(as_batch(raw_with(Trigger=np.random.default_rng(0).normal(4e4, 99, 500)))) == []


def test_the_sync_line_of_emotiv_does_not_pass_for_a_code(tmp_path):
    channels = {"AF3": np.arange(4), "MARKER": [0, 1, 0, 0], "SYNC": [0, 0, 0, 1]}
    assert events(read_recordings(write_edf(tmp_path / "a.edf", channels, 1))) == [(1, "1")]
