"""pySPACE's resampling and filter nodes, against their definitions and their mended faults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from flowopt import InputError, NodeChain, Recordings, SpecError, TimeSeries
from flowopt.data import Markers
from flowopt.spec.build import build_node

RATE, CHANNELS = 240, ["C3", "Cz", "C4"]


def node(name, **parameters):
    return build_node({"node": name, "parameters": parameters})


def noise(samples):
    X = np.random.default_rng(samples).normal(size=(4, 3, samples))
    return TimeSeries(X, list("abab"), sfreq=RATE, channel_names=CHANNELS)


def sine(hertz):
    return TimeSeries(np.sin(2 * np.pi * hertz * np.arange(4800) / RATE)[None, None], sfreq=RATE)


def convolved(X, kernel, start):
    return np.apply_along_axis(np.convolve, 2, X, kernel)[..., start : start + X.shape[2]]


def low(hertz, taps, rate=RATE, **options):
    return signal.firwin(taps, 2 * hertz / rate, **options)


@pytest.fixture(params=[25, 601], ids=["as a matrix", "sample by sample"])
def data(request):
    return noise(request.param)


@pytest.mark.parametrize("step", [1, 3, 8])
def test_subsampling_by_a_whole_factor(data, step):
    output = node("Subsampling", target_frequency=RATE / step).transform(data)
    expected = convolved(data.X, low(0.45 * RATE / step, 31), 15)[..., ::step]
    assert_allclose(output.X, expected, atol=1e-12)
    assert output.sfreq == RATE / step


@pytest.mark.parametrize("target", [25, 25.6, 1000])
def test_subsampling_by_a_fraction_keeps_a_slow_wave(target):
    output = node("Subsampling", target_frequency=target).transform(sine(3)).X[0, 0]
    expected = np.sin(2 * np.pi * 3 * np.arange(round(20 * target)) / target)
    assert_allclose(output[50:-50], expected[50:-50], atol=0.01)


def test_subsampling_by_a_fraction_does_not_alias():
    output = node("Subsampling", target_frequency=25).transform(sine(30))
    assert np.abs(output.X[..., 20:-20]).max() < 0.01


def test_downsampling_keeps_samples_as_they_are(data):
    output = node("Downsampling", target_frequency=34.29).transform(data.replace(sfreq=102.87))
    assert_array_equal(output.X, data.X[..., ::3])
    assert output.sfreq == 34.29


@pytest.mark.parametrize("mirror", [False, True])
def test_fft_resampling(data, mirror):
    parameters = {"target_frequency": 120, "window": ["kaiser", 3], "mirror": mirror}
    length = (data.shape[2] + 1) // 2  # halves are rounded up
    X = np.dstack([data.X, data.X[..., ::-1]]) if mirror else data.X
    expected = signal.resample(X, length * (1 + mirror), axis=2, window=("kaiser", 3))
    output = node("Resampling", **parameters).transform(data)
    assert_allclose(output.X, expected[..., :length], atol=1e-12)


@pytest.mark.parametrize("taps", [10, 51])
@pytest.mark.parametrize("shift", ["middle", "end", "normal", "stream"])
def test_fir_band_pass(data, shift, taps):
    output = node("BandPassFilter", pass_band=[5, 40], taps=taps, width=0.2, time_shift=shift)
    kernel = low(40, taps, width=0.2) - low(5, taps, width=0.2)
    start = {"middle": (taps - 1) // 2, "end": taps - 1}.get(shift, 0)
    assert_allclose(output.transform(data).X, convolved(data.X, kernel, start), atol=1e-12)


def test_high_pass(data):
    output = node("High_Pass_Filter", cutoff_frequency=3, taps=45, window="hann").transform(data)
    kernel = signal.unit_impulse(45, 22) - low(3, 45, window="hann")
    assert_allclose(output.X, convolved(data.X, kernel, 0), atol=1e-12)


def test_mirrored_iir_filter(data):
    limits = {"pass_band_loss": 1, "stop_band_rifle": 30, "ftype": "cheby2"}
    output = node("IIRFilter", pass_band=[10, 50], comp_type="mirror", **limits).transform(data)
    sections = signal.iirdesign([10, 45], [9, 50], 1, 30, ftype="cheby2", output="sos", fs=RATE)
    forwards = signal.sosfilt(sections, np.dstack([data.X, data.X[..., ::-1]]))
    expected = signal.sosfilt(sections, forwards[..., ::-1])[..., : data.shape[2]]
    assert_allclose(output.X, expected, atol=1e-10)


@pytest.mark.parametrize(("hertz", "gain"), [(2, 1), (10, 0)])
def test_a_narrow_iir_filter_is_stable(hertz, gain):
    output = node("IIRFilter", pass_band=[1, 4]).transform(sine(hertz))
    assert np.abs(output.X[..., -480:]).max() == pytest.approx(gain, abs=0.07)


def test_decimation_in_two_stages(data):
    parameters = {"filter_frequency": 3, "norm_cutoff_freq": 0.4, "norm_trans_region_width": 0.2}
    output = node("Decimation", target_frequency=15, time_shift="end", **parameters).transform(data)
    first = convolved(data.X, low(24, 33, width=0.3), 32)[..., ::4]
    assert_allclose(output.X, convolved(first, low(3, 33, 60, width=0.2), 32)[..., ::4], atol=1e-12)
    assert output.sfreq == 15


def test_iir_decimation_is_the_default_iir_filter(data):
    filtered = node("IIRFilter", pass_band=[16]).transform(data)
    output = node("DecimationIIR", target_frequency=45).transform(data)
    assert_allclose(output.X, filtered.X[..., ::5], atol=1e-10)
    assert output.sfreq == 48


FILTERS = {
    "FIRFilter": {"pass_band": [5, 20], "time_shift": "stream"},
    "HighPassFilter": {"cutoff_frequency": 2, "taps": 61},
    "IIRFilter": {"pass_band": [20]},
}
CAUSAL = [
    *FILTERS.items(),
    ("FIRFilter", {"pass_band": [9], "time_shift": "normal", "selected_channels": ["Cz"]}),
    ("Downsampling", {"target_frequency": 80}),
    ("Decimation", {"target_frequency": 20, "time_shift": "stream"}),
    ("DecimationIIR", {"target_frequency": 20}),
]


@pytest.mark.parametrize("name", FILTERS)
def test_channels_that_are_not_selected_stay_unchanged(name):
    data = noise(80)
    output = node(name, selected_channels=["cz"], **FILTERS[name]).transform(data)
    assert_array_equal(output.X[:, [0, 2]], data.X[:, [0, 2]])
    assert_array_equal(output.X[:, 1], node(name, **FILTERS[name]).transform(data).X[:, 1])


def recording():
    markers = Markers(["a", "b"] * 6, 100 + 211 * np.arange(12))
    return Recordings(noise(3000).X[:1], [markers], sfreq=RATE, channel_names=CHANNELS)


@pytest.mark.parametrize(("name", "parameters"), CAUSAL)
def test_a_saved_causal_filter_streams_as_it_runs_offline(name, parameters, tmp_path):
    window = {"startoffsetms": 0, "endoffsetms": 400}
    definitions = {key: {"classname": key, "markername": key, **window} for key in "ab"}
    source = {"node": "EEG_Source", "parameters": {"window_defs": definitions}}
    back = [{"node": "Log_Variance_Features"}, {"node": "Shrinkage_LDA"}]
    data = recording()
    chain = NodeChain([{"node": name, "parameters": parameters}, source, *back]).fit(data)
    chain.save(tmp_path / "model.flowopt")
    stream, scores = NodeChain.load(tmp_path / "model.flowopt").stream(), []
    events = list(zip(*data.markers[0][:2], strict=True))
    for start in range(0, 3000, 11):
        inside = [(key, at - start) for key, at in events if start <= at < start + 11]
        if len(stream.push(data.X[0][:, start : start + 11], inside)):
            scores.extend(stream.latest.X)
    assert_allclose(scores, chain.transform(data).X, rtol=1e-6)


def test_markers_follow_subsampling():
    output = node("Subsampling", target_frequency=60).transform(recording())
    assert_array_equal(output.markers[0].positions, recording().markers[0].positions / 4)
    with pytest.raises(InputError, match="move it behind EEG_Source"):
        node("Subsampling", target_frequency=25).transform(recording())


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("Downsampling", {"target_frequency": 25}, "from 240 to 25 Hz.*Subsampling"),
        ("FFTResampling", {"target_frequency": 1}, "nothing is left"),
        ("FIRFilter", {"pass_band": [120]}, "only frequencies below 120"),
        ("FIRFilter", {"pass_band": [0, 4]}, "0 < low < high"),
        ("FIRFilter", {"pass_band": [4], "window": "kaiser"}, "window must be"),
        ("IIRFilter", {"pass_band": [10, 11]}, "wide enough"),
        ("IIRFilter", {"pass_band": [1, 100], "ftype": "butter", "stop_band_rifle": 600}, "is no"),
        ("Decimation", {"target_frequency": 20, "filter_frequency": 40}, "edge at 40 Hz"),
    ],
)
def test_what_cannot_be_done_is_an_error(name, parameters, message):
    with pytest.raises((InputError, SpecError), match=message):
        node(name, **parameters).fit_transform(noise(25))


@pytest.mark.parametrize(
    "spec",
    [
        "[{node: FIR_Filter, parameters: {pass_band: [10], window: %s}}]",
        "[{node: High_Pass_Filter, parameters: {cutoff_frequency: 10, taps: 9, window: %s}}]",
        "[{node: FFT_Resampling, parameters: {target_frequency: 25, window: %s}}]",
    ],
)
def test_the_hann_window_keeps_its_old_name(spec):
    windows = TimeSeries(np.random.default_rng(0).normal(size=(2, 1, 50)), sfreq=100)
    old, new = (NodeChain.from_yaml(spec % n).fit_transform(windows) for n in ("hanning", "hann"))
    np.testing.assert_array_equal(old.X, new.X)
