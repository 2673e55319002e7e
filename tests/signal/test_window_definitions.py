"""Cutting recordings by pySPACE's window definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flowopt import InputError, SpecError
from flowopt.data import Markers, Recordings
from flowopt_nodes import ButterworthFilterNode, Stream2TimeSeriesSourceNode


def ramp(*markers, bad_spans=()):
    """10 s at 100 Hz, in which each sample holds its own index."""
    events = Markers([name for name, _ in markers], [at for _, at in markers], bad_spans)
    return Recordings([np.arange(1000.0)[None]], [events], sfreq=100, channel_names=["Cz"])


def window(marker="go", start=0, end=500, label="A", **rules):
    offsets = {"startoffsetms": start, "endoffsetms": end}
    return {"classname": label, "markername": marker, **offsets, **rules}


def first_samples(data, definition=None, **parameters):
    source = Stream2TimeSeriesSourceNode(window_defs={"w": definition or window()}, **parameters)
    return source.transform(data).X[:, 0, 0].tolist()


@pytest.mark.parametrize(("no_overlap", "length"), [(False, 51), (True, 50)])
def test_windows_know_their_label_name_and_times(no_overlap, length):
    definitions = {"late": window("go", 0, 500, "B"), "early": window("go", -300, 200, "A")}
    source = Stream2TimeSeriesSourceNode(window_defs=definitions, no_overlap=no_overlap)
    cut = source.transform(ramp(("go", 110), ("go", 100)))
    assert_array_equal(cut.X[:, 0], np.add.outer([70, 100, 80, 110], np.arange(length)))
    assert cut.y.tolist() == ["A", "B", "A", "B"]
    assert cut.window_names.tolist() == ["early", "late", "early", "late"]
    assert cut.start_ms.tolist() == [700, 1000, 800, 1100]
    assert_allclose(cut.end_ms - cut.start_ms, 10 * length)


def test_each_recording_is_a_group_unless_groups_are_given():
    markers = [Markers(["go", "go"], [0, 60]), Markers(), Markers(["go"], [5])]
    signals = [np.zeros((2, n)) for n in (200, 10, 100)]
    data = Recordings(signals, markers, sfreq=100, recordings=["a", "b", "c"])
    source = Stream2TimeSeriesSourceNode(window_defs={"w": window()})
    assert source.transform(data).groups.tolist() == ["a", "a", "c"]
    by_subject = source.transform(data.annotate(groups=[7, 7, 7]))
    assert (by_subject.groups.tolist(), by_subject.recordings.tolist()) == (
        [7] * 3,
        ["a", "a", "c"],
    )


def test_windows_must_fit_the_usable_stretch():
    data = ramp(*[("go", at) for at in (0, 100, 300, 600, 949, 950)], ("on", 200), ("off", 620))
    assert first_samples(data) == [0, 100, 300, 600, 949]
    assert first_samples(data, window(start=-10, end=0)) == [99, 299, 599, 948, 949]
    assert first_samples(data, skip_ranges=[{"start": 0, "end": 1000}]) == [300, 600, 949]
    assert first_samples(data, startmarker="on", endmarker="off") == [300]


def test_windows_that_touch_a_bad_span_are_left_out():
    data = ramp(*[("go", at) for at in (100, 200, 300, 400)], bad_spans=[(250, 300), (420, 420)])
    assert first_samples(data) == [100, 300]


def test_other_markers_reject_or_admit_a_window():
    data = ramp(("go", 100), ("go", 300), ("go", 350), ("go", 700), ("cue", 680))
    near = {"x": {"markernames": ["go"], "preexcludems": 500, "postexcludems": 0}}
    assert first_samples(data, window(excludedefs=["x"]), exclude_defs=near) == [100, 300, 700]
    cued = {"x": {"markernames": ["cue"], "preincludems": 200, "postincludems": 0}}
    assert first_samples(data, window(includedefs=["x"]), include_defs=cued) == [700]


@pytest.mark.parametrize("name", ["null", None])
def test_the_null_marker_comes_at_a_steady_pace(name):
    rules = {"x": {"markernames": ["go"], "preexcludems": 1000, "postexcludems": 1000}}
    resting = window(name, excludedefs=["x"])
    found = first_samples(ramp(("go", 550)), resting, exclude_defs=rules, nullmarker_stride_ms=3000)
    assert found == [0, 300, 900]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("S  1", [100]), ("s 1", [100]), ("Stimulus/S  1", [100]), ("S 11", [200]), (1, [300])],
)
def test_markers_match_as_people_write_them(wanted, expected):
    data = ramp(("Stimulus/S  1", 100), ("Stimulus/S 11", 200), ("1.0", 300))
    assert first_samples(data, window(wanted)) == expected


def test_a_marker_given_twice_gives_one_window():
    assert first_samples(ramp(("1", 100), ("Stimulus/1", 100)), window(1)) == [100]


def test_nodes_before_the_source_work_on_the_continuous_signal():
    data = ramp(("go", 400))
    band_pass = ButterworthFilterNode([1, 10], sfreq=100, target_frequency=25)
    whole = band_pass.transform(data.X[0][None])
    assert first_samples(band_pass.transform(data)) == [whole[0, 0, 100]]


def test_absent_markers_are_named():
    with pytest.raises(InputError, match=r"lack the marker 'go'.* 'stop'"):
        first_samples(ramp(("stop", 100)))
    with pytest.raises(InputError, match="lacks the startmarker 'on'"):
        first_samples(ramp(("go", 100)), startmarker="on")
    source = Stream2TimeSeriesSourceNode(window_defs={"a": window(), "b": window("og")})
    with pytest.warns(UserWarning, match="lack the marker 'og'"):
        source.transform(ramp(("go", 100)))


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        (None, "needs windower_spec_file or window_defs"),
        ({"w": {"classname": "A"}}, "'markername' is required"),
        ({"w": "go"}, "expected a mapping"),
        ({"w": window(excludedef=[])}, "Did you mean 'excludedefs'"),
        ({"w": window(excludedefs=["all"])}, "unknown entry of exclude_defs 'all'"),
        ({"w": window(start=500, end=0)}, "after the start"),
        ({"a": window(), "b": window(end=600)}, "one length"),
    ],
)
def test_wrong_definitions_are_refused_without_data(definitions, message):
    with pytest.raises(SpecError, match=message):
        Stream2TimeSeriesSourceNode(window_defs=definitions).validate()


def test_an_error_in_a_windower_file_gives_its_line(tmp_path):
    path = tmp_path / "windows.yaml"
    path.write_text("window_defs:\n  w:\n    classname: A\n    markrname: go\n")
    with pytest.raises(SpecError, match=r"windows\.yaml:4: .*'markername'"):
        Stream2TimeSeriesSourceNode(path).validate()
