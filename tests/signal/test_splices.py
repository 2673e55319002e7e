"""No window crosses a splice, and no filter carries anything over one."""

import mne
import numpy as np
import pytest
from edf_files import write_edf
from numpy.testing import assert_allclose, assert_array_equal

from flowopt import InputError, NodeChain
from flowopt.data import Markers, Recordings, as_batch
from flowopt.io.recordings import read_recordings
from flowopt_nodes import (
    ButterworthFilterNode,
    DecimationFIRNode,
    FFTBandPassFilterNode,
    Stream2TimeSeriesSourceNode,
)

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
NOISE = np.random.default_rng(0).normal(size=(3, 1000))


def source(marker="null", start=0, stride=500):
    window = {"markername": marker, "startoffsetms": start, "endoffsetms": start + 1000}
    return Stream2TimeSeriesSourceNode(
        window_defs={"a": {"classname": "a", **window}},
        nullmarker_stride_ms=stride,
        no_overlap=True,
    )


def make_raw(X=NOISE):
    return mne.io.RawArray(X * 1e-5, mne.create_info(len(X), 100, "eeg"), 77, verbose="error")


def assert_spliced_at_five_seconds(recordings):
    with pytest.warns(UserWarning, match="Left out 1 of 19 windows, 1 across a splice"):
        starts = source().transform(recordings).start_ms
    assert starts.tolist() == [*range(0, 4500, 500), *range(5000, 9500, 500)]


@pytest.mark.parametrize(
    ("name", "onset", "duration"),
    [("boundary", 4.995, 3), ("New Segment/", 5, 0.01), ("EDGE boundary", 5, 0), ("32766", 5, 0)],
)
def test_each_format_has_its_word_for_a_splice(name, onset, duration):
    raw = make_raw().set_annotations(mne.Annotations([onset], [duration], [name]))
    assert_spliced_at_five_seconds(as_batch(raw))


def test_joined_raws_have_a_splice():
    halves = [make_raw(half) for half in np.hsplit(NOISE, 2)]
    assert_spliced_at_five_seconds(as_batch(mne.concatenate_raws(halves, verbose="error")))


@pytest.mark.parametrize("gap", [0.01, 0.1, 60])
def test_a_gap_in_a_steady_clock_is_a_splice(tmp_path, gap):
    times = np.arange(1000) / 100 + gap * (np.arange(1000) >= 500)
    columns = np.c_[times, NOISE[0], 0 * times]
    np.savetxt(tmp_path / "a.csv", columns, "%.3f", ",", header="time,C3,Marker", comments="")
    assert_spliced_at_five_seconds(read_recordings(tmp_path / "a.csv"))


@pytest.mark.parametrize("suffix", [".EDF", ".bdf"])
def test_a_discontinuous_edf_has_splices_and_its_markers_move(tmp_path, suffix):
    path = write_edf(
        tmp_path / f"a{suffix}",
        {"C3": np.arange(1000)},
        10,
        starts=[*np.arange(0.5, 5), *np.arange(8.5, 13)],
        annotations=[(1.5, "go"), (5, "go"), (8.5, "go"), (12, "go")],
    )
    recordings = read_recordings(path)
    assert_spliced_at_five_seconds(recordings)
    assert_allclose(source("go").transform(recordings).X[:, 0, 0], [100, 500, 850])
    with pytest.raises(InputError, match=r"has pauses.*read_recordings"):
        as_batch(mne.io.read_raw(path, verbose="error"))


def test_a_window_belongs_to_the_segment_of_its_marker():
    markers = Markers(["go"] * 2, [100, 480], splices=[500])
    recordings = Recordings([NOISE], [markers], sfreq=100)
    assert source("go", start=500).transform(recordings).start_ms.tolist() == [1500]


@pytest.mark.parametrize("splice", [500, 501, 503])
def test_a_lower_rate_keeps_windows_on_their_side(splice):
    sides = np.where(np.arange(1000) < splice, -1.0, 1.0)
    markers = Markers(["go"], [splice], splices=[2, splice, 999])
    recordings = Recordings([sides[None]], [markers], sfreq=100)
    lowered = ButterworthFilterNode([0, 8], target_frequency=25).transform(recordings)
    assert_allclose(lowered.X[0][0], sides[::4])
    assert np.ptp(source(stride=40).transform(lowered).X, axis=2).max() < 1e-9
    assert_allclose(source("go").transform(lowered).X, np.ones((1, 1, 25)))


@pytest.mark.parametrize(
    "node", [ButterworthFilterNode([1, 20]), FFTBandPassFilterNode([8, 12]), DecimationFIRNode(25)]
)
def test_each_segment_is_filtered_alone(node):
    joined = Recordings([NOISE], [Markers(splices=[400, 996])], sfreq=100)
    apart = Recordings([NOISE[:, :400], NOISE[:, 400:996]], [Markers()] * 2, sfreq=100)
    expected = np.hstack(list(node.transform(apart).X))
    assert_allclose(node.transform(joined).X[0][:, : expected.shape[1]], expected)


def test_losing_every_window_names_the_cause():
    recordings = Recordings([NOISE], [Markers(["go"], [100], [(0, 900)])], sfreq=100)
    with pytest.raises(InputError, match=r"finds no window.*1 on a bad span"):
        source("go").transform(recordings)


def test_epochs_that_mne_drops_are_mentioned():
    raw = make_raw().set_annotations(mne.Annotations([1.2], [0.1], ["BAD_blink"]))
    epochs = mne.Epochs(raw, [[177, 0, 1], [577, 0, 1]], baseline=None, verbose="error")
    with pytest.warns(UserWarning, match="1 of 2 epochs"):
        assert len(as_batch(epochs)) == 1


def test_projectors_apply_to_raw_as_to_epochs_and_leave_it_alone():
    raw = make_raw().set_eeg_reference(projection=True, verbose="error")
    epochs = mne.Epochs(raw, [[77, 0, 1]], tmin=0, tmax=9.99, baseline=None, verbose="error")
    assert_allclose(as_batch(raw).X[0], as_batch(epochs).X[0])
    assert_allclose(as_batch(raw).X[0], 10 * (NOISE - NOISE.mean(axis=0)))
    assert not raw.proj
    assert_array_equal(raw.get_data(), NOISE * 1e-5)


def test_a_model_of_format_1_gets_the_signal_that_it_was_trained_on():
    chain = NodeChain([ButterworthFilterNode([1, 20]), source()]).fit(make_raw())
    del chain._input_layout["amplitudes"]
    before = chain.transform(make_raw())
    raw = make_raw().set_eeg_reference(projection=True, verbose="error")
    raw.set_annotations(mne.Annotations([5], [0], ["boundary"]))
    assert_array_equal(chain.transform(raw), np.delete(before, 9, axis=0))
