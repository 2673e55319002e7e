"""EEGLAB's epochs and XDF, in files written as those programs write them."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from flowopt import InputError
from flowopt.io import load_input
from flowopt.io.recordings import read_recordings

EPOCHS = np.random.default_rng(0).normal(size=(3, 2, 50))


def structures(names, rows):
    return np.array(rows, [(name, "O") for name in names.split()])


def write_eeglab_epochs(path):
    """Epochs from -100 ms. The second also holds the response to the first, and overlaps it."""
    events = [("left", 11, 1, 1), ("press", 55, 2, 2), ("right", 61, 2, 3), ("left", 111, 3, 4)]
    originals = [("left", 101), ("press", 125), ("right", 131), ("left", 501)]
    fields = {
        "data": EPOCHS.transpose(1, 2, 0).astype("float32"),
        **{"nbchan": 2, "pnts": 50, "trials": 3, "srate": 100.0, "xmin": -0.1, "xmax": 0.39},
        "chanlocs": structures("labels", [("C3",), ("C4",)]),
        "event": structures("type latency epoch urevent", events),
        "urevent": structures("type latency", originals),
    }
    savemat(path, {"EEG": fields}, appendmat=False)
    return path


def test_eeglab_epochs_have_the_label_and_the_time_of_their_own_event(tmp_path):
    [dataset] = load_input(write_eeglab_epochs(tmp_path / "a.set"))
    assert_allclose(dataset.data.X, EPOCHS, rtol=1e-6)
    assert dataset.data.y.tolist() == ["left", "right", "left"]
    assert_allclose(np.diff(dataset.data.start_ms), [300, 3700])
    with pytest.raises(InputError, match="holds epochs"):
        read_recordings(tmp_path / "a.set")


def test_each_file_in_a_folder_of_epochs_is_a_group(tmp_path):
    for name in ("a.set", "b.set"):
        write_eeglab_epochs(tmp_path / name)
    [dataset] = load_input(tmp_path)
    assert dataset.data.groups.tolist() == ["a.set"] * 3 + ["b.set"] * 3


def test_eeglab_boundaries_lie_between_samples_and_before_the_first(tmp_path):
    fields = {
        **{"data": EPOCHS[0], "nbchan": 2, "pnts": 50, "trials": 1, "srate": 100.0, "xmin": 0.0},
        "chanlocs": structures("labels", [("C3",), ("HEOG",)]),
        "event": structures("type latency", [("boundary", 0.5), ("boundary", 20.5)]),
    }
    savemat(tmp_path / "a.set", fields, appendmat=False)
    with pytest.warns(UserWarning, match="Kept the channels C3\\."):
        assert read_recordings(tmp_path / "a.set").markers[0].splices.tolist() == [20]


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def xdf_stream(number, stamps, values, **info):
    xml = "".join(f"<{name}>{value}</{name}>" for name, value in info.items())
    samples = b"".join(struct.pack("<Bd", 8, t) + v for t, v in zip(stamps, values, strict=True))
    header = chunk(2, struct.pack("<I", number) + f"<info>{xml}</info>".encode())
    return header + chunk(3, struct.pack("<IBI", number, 4, len(stamps)) + samples)


def write_xdf(path, types=("EEG",)):
    """Two seconds of signal, with a pause of three between them."""
    stamps = 50 + np.arange(200) / 100 + 3 * (np.arange(200) >= 100)
    channel = "<channel><label>{}</label><unit>millivolts</unit></channel>"
    layout = {"channel_count": 2, "nominal_srate": 100, "channel_format": "float32"}
    layout["desc"] = f"<channels>{channel.format('C3')}{channel.format('AUX')}</channels>"
    values = [struct.pack("<2f", sample, 0) for sample in range(200)]
    content = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, kind in enumerate(types, 2):
        content += xdf_stream(number, stamps, values, name="amp", type=kind, **layout)
    layout = {"channel_count": 1, "nominal_srate": 0, "channel_format": "string"}
    markers = [b"\1\2" + name for name in (b"go", b"no", b"up")]
    path.write_bytes(content + xdf_stream(1, [50.2, 52, 54.5], markers, name="m", **layout))
    return path


@pytest.mark.filterwarnings("ignore:Kept the channels")
def test_xdf_markers_are_placed_by_their_time_stamps(tmp_path):
    recordings = read_recordings(write_xdf(tmp_path / "a.xdf", ["Gaze", "EEG"]))
    assert (recordings.channel_names, recordings.sfreq) == (["C3"], 100)
    assert_allclose(recordings.X[0], [1000 * np.arange(200)])
    markers = recordings.markers[0]
    found = dict(zip(markers.names, markers.positions, strict=True))
    assert found == pytest.approx({"go": 20, "EDGE boundary": 100, "up": 150})
    assert markers.splices.tolist() == [100]


def test_xdf_with_two_streams_of_eeg_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"one stream of EEG.*amp \(EEG\), amp \(EEG\)"):
        read_recordings(write_xdf(tmp_path / "a.xdf", ["EEG", "EEG"]))


def test_the_spare_columns_of_openbci_are_no_channels(tmp_path):
    header = (
        "%OpenBCI Raw EXG Data\n%Number of channels = 2\n%Sample Rate = 250 Hz\n"
        "Sample Index, EXG Channel 0, EXG Channel 1, Accel Channel 0, Not Used, Not Used, "
        "Timestamp, Marker Channel, Timestamp (Formatted)\n"
    )
    rows = [
        f"{i}, {i}.5, -{i}.5, 0.04,0,0, {1557936053329 + ms},{code}, 12:00:53.329\n"
        for i, (ms, code) in enumerate([(0, 0), (7, 2.0), (7, 0), (5000, 0)])
    ]
    (tmp_path / "raw.txt").write_text(header + "".join(rows))
    recordings = read_recordings(tmp_path / "raw.txt")
    assert (recordings.channel_names, recordings.sfreq) == (["EXG Channel 0", "EXG Channel 1"], 250)
    assert_allclose(recordings.X[0], np.outer([1, -1], np.arange(4) + 0.5))
    markers = recordings.markers[0]
    assert (markers.names, list(markers.positions), list(markers.splices)) == (["2"], [1], [3])


def test_a_binary_file_of_an_unknown_kind_is_not_taken_for_text(tmp_path):
    (tmp_path / "a.mystery").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match="nor of a kind that flowopt reads"):
        load_input(tmp_path / "a.mystery", input_type="Recordings")


@pytest.mark.parametrize("separator", [", ", ";"], ids=["as written", "from a spreadsheet"])
def test_openbci_files_from_before_version_5_have_no_header(tmp_path, separator):
    lines = ["\ufeff%OpenBCI Raw EEG Data", "%Number of channels = 2", "%Sample Rate = 200.0 Hz"]
    for row, ms in enumerate([0, 5, 10, 5000]):
        cells = [row, f"{row}.5", f"-{row}.5", 0.04, "12:00:53", 1557936053329 + ms]
        lines.append(separator.join(map(str, cells)))
    text = "\r\n".join(lines)
    (tmp_path / "raw.txt").write_bytes((text.replace(".5", ",5") if ";" in text else text).encode())
    recordings = read_recordings(tmp_path / "raw.txt")
    assert_allclose(recordings.X[0], np.outer([1, -1], np.arange(4) + 0.5))
    assert (recordings.sfreq, list(recordings.markers[0].splices)) == (200, [3])
