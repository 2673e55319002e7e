"""Reading windows and recordings, from files and from MNE's objects."""

import sys

import mne
import numpy as np
import pytest
from commandline import flowopt
from numpy.testing import assert_allclose, assert_array_equal
from shared_files import SHARED, needs_shared

from flowopt import FeatureVector, InputError
from flowopt.data import as_batch
from flowopt.io.epochs import read_epochs
from flowopt.io.recordings import read_recordings
from flowopt_nodes import Stream2TimeSeriesSourceNode

SIGNAL = np.random.default_rng(0).integers(-500, 500, (2, 1000)).astype(float)
ONSETS, CODES = [100, 140, 600], [1, 2, 1]


@pytest.fixture(autouse=True)
def quiet_mne():
    with mne.utils.use_log_level("error"):
        yield


def cut(recordings, labels, start=0, end=500):
    offsets = {"startoffsetms": start, "endoffsetms": end}
    definitions = {y: {"classname": y, "markername": name, **offsets} for name, y in labels.items()}
    source = Stream2TimeSeriesSourceNode(window_defs=definitions, no_overlap=True)
    return source.transform(recordings)


def assert_is_the_signal(windows):
    assert_allclose(windows.X, [SIGNAL[:, onset : onset + 50] for onset in ONSETS], atol=1e-3)
    assert windows.y.tolist() == ["a", "b", "a"]
    assert (windows.sfreq, windows.channel_names) == (100, ["C3", "C4"])
    assert np.diff(windows.start_ms).tolist() == [400, 4600]


def trigger():
    held = np.zeros(1000, dtype=int)
    held[np.add.outer(ONSETS, range(3))] = np.array(CODES)[:, None]
    return held


def make_raw():
    info = mne.create_info(["C3", "C4", "STI"], 100, ["eeg", "eeg", "stim"])
    return mne.io.RawArray(np.vstack([SIGNAL * 1e-6, trigger()]), info, first_samp=77)


def make_epochs():
    raw = make_raw()
    return mne.Epochs(raw, mne.find_events(raw), {"a": 1, "b": 2}, 0, 0.49, baseline=None)


def write_brainvision(folder):
    SIGNAL.T.astype("<i2").tofile(folder / "run.eeg")
    common = "[Common Infos]\nCodepage=UTF-8\nDataFile=run.eeg\n"
    marks = [f"Mk{i + 1}=Stimulus,S  {CODES[i]},{at + 1},1,0\n" for i, at in enumerate(ONSETS)]
    (folder / "run.vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
        + "".join(marks)
    )
    (folder / "run.vhdr").write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile=run.vmrk\n"
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=2\n"
        "SamplingInterval=10000\n[Binary Infos]\nBinaryFormat=INT_16\n"
        "[Channel Infos]\nCh1=C3,,1,uV\nCh2=C4,,1,uV\n"
    )
    return folder / "run.vhdr"


def write_table(path, columns):
    rows = zip(*([name, *values] for name, values in columns.items()), strict=True)
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def table(**changes):
    columns = {"time": np.arange(1000) / 100, "C3": SIGNAL[0], "C4": SIGNAL[1], "Marker": trigger()}
    return {name: values for name, values in (columns | changes).items() if values is not None}


def test_raw_gives_microvolts_and_markers_but_no_trigger_channel(tmp_path):
    make_raw().save(tmp_path / "run_raw.fif")
    for recordings in (as_batch(make_raw()), read_recordings(tmp_path / "run_raw.fif")):
        assert_is_the_signal(cut(recordings, {1: "a", 2: "b"}))


def test_annotations_are_markers_and_bad_ones_reject_windows():
    raw = make_raw().drop_channels(["STI"])
    raw.set_annotations(mne.Annotations([1, 1.4, 6, 8, 8.2], [0, 0, 0, 0, 1], [*"abab", "BAD_eye"]))
    assert_is_the_signal(cut(as_batch(raw), {"a": "a", "b": "b"}))


def test_epochs_give_labels_and_times(tmp_path):
    make_epochs().save(tmp_path / "run-epo.fif")
    assert_is_the_signal(as_batch(make_epochs()))
    assert_is_the_signal(read_epochs(tmp_path / "run-epo.fif"))
    resampled = as_batch(make_epochs().load_data().resample(50))
    assert np.diff(resampled.start_ms).tolist() == [400, 4600]


def test_each_mne_object_is_a_group_and_bad_channels_are_left_out_of_all():
    first, second = make_epochs(), make_epochs()
    second.info["bads"] = ["C3"]
    windows = as_batch([first, second])
    assert windows.channel_names == ["C4"]
    assert np.unique(windows.groups, return_counts=True)[1].tolist() == [3, 3]
    with pytest.raises(InputError, match="all Epochs or all Raw"):
        as_batch([first, make_raw()])


def test_epochs_without_real_events_do_not_overlap():
    windows = as_batch(mne.EpochsArray(np.ones((9, 1, 50)), mne.create_info(1, 100)))
    assert (windows.start_ms[1:] > windows.end_ms[:-1]).all()


@pytest.mark.parametrize("model", ["run.vhdr", "run.eeg", "run.vmrk", "windows.yaml"])
@pytest.mark.parametrize("source", ["run.vhdr", "."])
def test_fit_overwrites_no_part_of_a_recording_nor_its_windower(tmp_path, source, model):
    write_brainvision(tmp_path)
    window = {"classname": "a", "markername": "S  1", "startoffsetms": 0, "endoffsetms": 500}
    (tmp_path / "windows.yaml").write_text(f"window_defs: {{a: {window}}}")
    spec = tmp_path / "chain.yaml"
    spec.write_text("- {node: EEG_Source, parameters: {windower_spec_file: windows.yaml}}")
    before = (tmp_path / model).read_bytes()
    done = flowopt("fit", spec, "--input", tmp_path / source, "--model", tmp_path / model)
    assert "would overwrite" in done.err
    assert (tmp_path / model).read_bytes() == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_brainvision_files_open_without_their_first_lines(tmp_path, monkeypatch, newline):
    folder = tmp_path / "Messung für später"
    folder.mkdir()
    header = write_brainvision(folder)
    for path in (header, header.with_suffix(".vmrk")):
        path.write_text(path.read_text().partition("\n")[2], newline=newline)
    monkeypatch.chdir(tmp_path)
    recordings = read_recordings(header.relative_to(tmp_path))
    assert_is_the_signal(cut(recordings, {"S  1": "a", "S  2": "b"}))
    header.with_suffix(".vmrk").unlink()
    with pytest.raises(InputError, match=r"incomplete.*run\.vmrk"):
        read_recordings(header)


def test_brainvision_markers_have_pyspace_names(tmp_path):
    recordings = read_recordings(write_brainvision(tmp_path))
    assert_is_the_signal(cut(recordings, {"S  1": "a", "S  2": "b"}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "run.vmrk").unlink(), "incomplete.*run.vmrk"),
        (lambda folder: (folder / "run.eeg").write_bytes(bytes(1200)), "incomplete.*outside"),
        (lambda folder: (folder / "run.eeg").unlink(), "cannot read.*run.eeg"),
        (lambda folder: (folder / "run.vhdr").write_text("nothing"), "cannot read"),
    ],
)
def test_a_damaged_recording_is_an_error(tmp_path, damage, message):
    header = write_brainvision(tmp_path)
    damage(tmp_path)
    with pytest.raises(InputError, match=message):
        read_recordings(header)


def test_without_mne_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(InputError, match=r'pip install "\.\[eeg\]"'):
        read_recordings(tmp_path / "run.edf")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"time": 1.7e9 + np.arange(1000) / 100.04},
        {"time": 1.7e12 + 10 * np.arange(1000)},
        {"time": None, "Time (ms)": 10 * np.arange(1000)},
        {"time": np.datetime64("2020-01-01") + np.arange(1000) * np.timedelta64(10, "ms")},
        {"Marker": [f"{code}.0" if code else "" for code in trigger()]},
        {"sample": range(1000), "label": trigger(), "note": ["fine"] * 1000},
    ],
)
def test_tables_in_many_forms(tmp_path, changes):
    recordings = read_recordings(write_table(tmp_path / "run.csv", table(**changes)))
    assert_is_the_signal(cut(recordings, {1: "a", 2: "b"}))


def test_no_window_spans_a_pause_in_a_table(tmp_path):
    times = np.arange(1000) / 100 + 60 * (np.arange(1000) >= 150)
    recordings = read_recordings(write_table(tmp_path / "run.csv", table(time=times)))
    assert cut(recordings, {1: "a", 2: "b"}).start_ms.tolist() == [1000, 6000]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Marker": None}, "exactly one column called Marker"),
        ({"time": -np.arange(1000) / 100}, "runs backwards"),
        ({"time": None}, "parameter sfreq"),
        ({"time": range(1000)}, "parameter sfreq"),
    ],
)
def test_unfit_tables_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        cut(read_recordings(write_table(tmp_path / "run.csv", table(**changes))), {1: "a"})


def test_several_files_are_matched_by_channel_and_stay_apart(tmp_path):
    first = write_table(tmp_path / "s1/run.csv", table())
    second = write_table(tmp_path / "s2/run.csv", dict(reversed(table().items())))
    recordings = read_recordings([first, second])
    assert recordings.groups.tolist() == ["s1/run.csv", "s2/run.csv"]
    assert_array_equal(recordings.X[1], SIGNAL)
    write_table(second, table(time=np.arange(1000) / 200))
    with pytest.raises(InputError, match=r"s2/run.csv does not match s1/run.csv.*200 Hz"):
        read_recordings([first, second])
    with pytest.raises(InputError, match="each of them once"):
        read_recordings([first, first])


def test_an_archive_gives_each_window_its_recording_and_times(tmp_path):
    arrays = {"X": np.zeros((3, 1, 50)), "sfreq": 100, "start_time": -100, "onset_sample": ONSETS}
    np.savez(tmp_path / "a.npz", y=np.array([b"x"] * 3), groups=[1, 1, 2], **arrays)
    windows = read_epochs(tmp_path / "a.npz")
    assert (windows.y.tolist(), windows.recordings.tolist()) == (["x"] * 3, [1, 1, 2])
    assert (windows.start_ms[0], windows.end_ms[0]) == (900, 1400)
    np.savez(tmp_path / "b.npz", X=np.eye(3), y=CODES)
    assert isinstance(read_epochs(tmp_path / "b.npz"), FeatureVector)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": np.eye(3)}, "no array X. It holds: data"),
        ({"X": np.eye(3), "group": CODES}, "'group' should be called 'groups'"),
        ({"X": np.eye(3), "y": np.array(CODES, dtype=object)}, "dtype=str"),
        ({"X": np.eye(3), "y": [1]}, "X has 3 samples"),
        ({"X": np.ones((3, 1, 5)), "onset_sample": ONSETS}, "needs sfreq"),
    ],
)
def test_unfit_archives_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=rf"a\.npz: .*{message}"):
        read_epochs(tmp_path / "a.npz")


@needs_shared
@pytest.mark.parametrize(
    ("file", "labels", "span", "archive", "group"),
    [
        ("S001R06.edf", {"T1": "Hands", "T2": "Feet"}, (500, 2500), "physionet_hands_feet", "R06"),
        (
            "muse_p300_sub1_ses1_run1.csv",
            {1: "Standard", 2: "Target"},
            (-125, 875),
            "muse_p300",
            "sub1_ses1_run1",
        ),
    ],
)
def test_a_recording_gives_the_archive_cut_from_it(file, labels, span, archive, group):
    expected = read_epochs(SHARED / f"eeg/{archive}.npz")
    expected = expected[expected.groups == group]
    windows = cut(read_recordings(SHARED / "eeg" / file), labels, *span).conform(expected.layout())
    assert_array_equal(windows.X.astype(np.float32), expected.X)
    for name in ("y", "start_ms", "end_ms"):
        assert_array_equal(getattr(windows, name), getattr(expected, name))


@needs_shared
def test_sliding_windows_are_cut_from_their_signal():
    path = SHARED / "pyspace/storage/epochs/motor_sliding.npz"
    windows, arrays = read_epochs(path), np.load(path)
    start = arrays["start_sample"][700]
    assert_array_equal(windows.X[700], arrays["signal"][:, start : start + 160])
    assert_array_equal(windows.window_names, arrays["wdef_name"])
