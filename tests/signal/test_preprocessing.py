import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from flowopt import InputError, SpecError, TimeSeries
from flowopt_nodes import (
    AverageReferenceNode,
    BaselineCorrectionNode,
    ButterworthFilterNode,
    ChannelNameSelectorNode,
    CSPNode,
    DecimationFIRNode,
    FFTBandPassFilterNode,
    LocalStandardizationNode,
    LocalStraightLineFeatureNode,
    LogVarianceFeaturesNode,
    SyntheticEEGSourceNode,
    TimeDomainFeaturesNode,
    WindowFuncNode,
)

#: Short windows are filtered by a matrix and long ones directly.
LENGTHS = [101, 700]


def noise(samples=128, sfreq=128, **more):
    X = 100 + np.random.default_rng(0).standard_normal((5, 3, samples))
    X.flags.writeable = False
    return TimeSeries(X, sfreq=sfreq, channel_names=["C3", "Cz", "C4"], **more)


@pytest.mark.parametrize("samples", LENGTHS)
@pytest.mark.parametrize(
    ("parameters", "design"),
    [
        ({"pass_band": [1, 15]}, ([1, 15], "bandpass")),
        ({"pass_band": [0, 15]}, (15, "lowpass")),
        ({"pass_band": [2, None]}, (2, "highpass")),
        ({"notch": 50}, ([49, 51], "bandstop")),
    ],
)
def test_butterworth_equals_scipy(parameters, design, samples):
    data = noise(samples)
    expected = signal.sosfiltfilt(signal.butter(4, *design, fs=128, output="sos"), data.X)
    assert_allclose(ButterworthFilterNode(**parameters).transform(data).X, expected, atol=1e-8)


@pytest.mark.parametrize("samples", LENGTHS)
def test_causal_filter_ignores_the_future_and_the_offset(samples):
    node, data = ButterworthFilterNode([1, 15], zero_phase=False), noise(samples)
    shorter = data.replace(X=data.X[..., :50] + 1000)
    assert_allclose(node.transform(shorter).X, node.transform(data).X[..., :50], atol=1e-7)


def test_butterworth_takes_windows_shorter_than_its_padding():
    constant = TimeSeries(np.full((1, 1, 10), 3.0), sfreq=128)
    assert_allclose(ButterworthFilterNode([0, 20]).transform(constant).X, 3)


@pytest.mark.parametrize("samples", LENGTHS)
@pytest.mark.parametrize("band", [(0, 4), (3, 20), (10, 64), (10, 500)])
def test_fft_filter_follows_its_definition(band, samples):
    data = noise(samples)
    low, high = (int(edge * samples / 128 + 0.5) for edge in band)
    spectrum = np.fft.fft(data.X)
    for i in [*range(low), *range(high, samples // 2)]:
        spectrum[..., [i, samples - 1 - i]] = 0
    filtered = FFTBandPassFilterNode(band).transform(data)
    assert_allclose(filtered.X, np.fft.ifft(spectrum).real, atol=1e-10)


@pytest.mark.parametrize("samples", LENGTHS)
@pytest.mark.parametrize("steps", [(3,), (10,), (11, 1), (6, 2), (5, 5), (10, 5)])
def test_decimation_follows_its_definition(steps, samples):
    data, factor = noise(samples, sfreq=1000), np.prod(steps)
    widths, X = [1 / 3 - 1 / (2 * steps[0]), 1 / 6][-len(steps) :], data.X
    for step, width in zip(steps, widths, strict=True):
        taps = signal.firwin(33, 2 / (3 * step), width=width)
        X = signal.convolve(X, taps[None, None], "same")[..., ::step]
    decimated = DecimationFIRNode(1000 / factor).transform(data)
    assert_allclose(decimated.X, X, atol=1e-9)
    assert decimated.sfreq == pytest.approx(1000 / factor)


@pytest.mark.parametrize("samples", LENGTHS)
def test_butterworth_lowers_the_rate_by_dropping_samples(samples):
    data = noise(samples)
    lowered = ButterworthFilterNode([1, 9], target_frequency=30).transform(data)
    assert_allclose(lowered.X, ButterworthFilterNode([1, 9]).transform(data).X[..., ::4], atol=1e-9)
    assert lowered.sfreq == 32


def test_decimation_by_less_than_two_changes_nothing():
    assert_array_equal(DecimationFIRNode(100).transform(noise()).X, noise().X)


@pytest.mark.parametrize("unit", [1, 1e-12])
def test_a_flat_channel_is_standardized_to_zero_even_after_a_filter(unit):
    X = noise().X.copy()
    X[:, 1] = 123.456
    for band in ([1, 15], [0, 15]):
        filtered = ButterworthFilterNode(band, sfreq=128).transform(X * unit)
        deviations = LocalStandardizationNode().transform(filtered).std(axis=2)
        assert_allclose(deviations, [[1, 0, 1]] * 5)


def test_baseline_is_what_lies_before_the_event():
    data = noise(first_sample_ms=-125)
    expected = data.X - data.X[..., :16].mean(axis=2, keepdims=True)
    assert_allclose(BaselineCorrectionNode().transform(data).X, expected)


@pytest.mark.parametrize(
    ("name", "taper"),
    [
        ("hanning", signal.get_window("hann", 10)),
        ("hamming", signal.get_window("hamming", 10)),
        ("bartlett", signal.get_window("bartlett", 10)),
        ("w400", [1] * 5 + [0] * 5),
        ("t800", [0] * 8 + [1] * 2),
    ],
)
def test_tapers(name, taper):
    assert_allclose(WindowFuncNode(name).transform(np.ones((1, 1, 10)))[0, 0], taper, atol=1e-12)


def test_channels_are_chosen_by_name_and_rereferenced():
    data = noise()
    chosen = ChannelNameSelectorNode(["c4", "C3"]).transform(data)
    assert chosen.channel_names == ["C4", "C3"]
    assert_array_equal(chosen.X, data.X[:, [2, 0]])
    assert ChannelNameSelectorNode(["Cz"], inverse=True).transform(data).channel_names == [
        "C3",
        "C4",
    ]
    half = (data.X[:, 2] - data.X[:, 0]) / 2
    assert_allclose(AverageReferenceNode().transform(chosen).X[:, 0], half)


@pytest.mark.parametrize("samples", LENGTHS)
def test_straight_lines_equal_polyfit(samples):
    data = noise(samples, sfreq=100)
    features = LocalStraightLineFeatureNode(200, 45).transform(data).X.reshape(5, 3, -1, 2)
    assert features.shape[2] == (samples - 20) // 5 + 1  # 4.5 samples are rounded up
    assert_allclose(features[1, 2, 3], np.polyfit(range(20), data.X[1, 2, 15:35], 1)[::-1])


def test_log_variance_of_a_flat_channel_is_finite_and_follows_the_unit():
    X = noise().X * [[1], [0], [1]]
    microvolts, volts = (LogVarianceFeaturesNode().transform(X * unit) for unit in (1, 1e-6))
    assert_allclose(microvolts[:, 0], np.log(X[:, 0].var(axis=1)))
    assert_allclose(microvolts - volts, np.log(1e12))


def test_nodes_work_in_a_pipeline_on_batches_and_on_arrays():
    data = SyntheticEEGSourceNode("motor_imagery", recordings=2).generate()

    def scores(X, **rate):
        steps = ButterworthFilterNode([8, 13], **rate), CSPNode(2), LogVarianceFeaturesNode()
        return cross_val_score(make_pipeline(*steps, LogisticRegression()), X, data.y, cv=3)

    assert_array_equal(scores(data), scores(data.X, sfreq=128))
    assert scores(data).mean() > 0.75


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (ButterworthFilterNode(), "unless notch is given"),
        (ButterworthFilterNode([15, 1]), "low < high"),
        (ButterworthFilterNode(notch=50, target_frequency=32), "with a high edge"),
        (FFTBandPassFilterNode([4]), r"\[low, high\]"),
        (DecimationFIRNode(0), "target_frequency must be positive"),
        (WindowFuncNode("lambda n: lambda x: 1"), "Python text"),
        (LocalStraightLineFeatureNode(400, 120, [2]), "coefficients_used"),
        (CSPNode(1), "at least 2"),
    ],
)
def test_wrong_parameters_are_refused_without_data(node, message):
    with pytest.raises(SpecError, match=message):
        node.validate()


@pytest.mark.parametrize(
    ("node", "data", "message"),
    [
        (ButterworthFilterNode([1, 64]), noise(), "below 64 Hz"),
        (ButterworthFilterNode([1, 20], target_frequency=32), noise(), "below 16 Hz"),
        (ButterworthFilterNode([1, 9]), noise().X, "needs the sampling rate"),
        (ButterworthFilterNode([1, 9], sfreq=256), noise(), "its input has 128 Hz"),
        (FFTBandPassFilterNode([0.1, 0.2]), noise(), "lets nothing through"),
        (BaselineCorrectionNode(), noise(), "holds no sample"),
        (ChannelNameSelectorNode(["Oz"]), noise(), "lacks the channel Oz"),
        (TimeDomainFeaturesNode([128]), noise(), "from -128 to 127"),
        (LocalStraightLineFeatureNode(2000, 100), noise(), "window's 128 samples"),
        (LocalStandardizationNode(), noise().X * [[1], [np.nan], [1]], "channel 1 is missing"),
    ],
)
def test_unfit_data_is_refused(node, data, message):
    with pytest.raises(InputError, match=message):
        node.fit_transform(data)


def test_a_long_signal_is_filtered_without_copies_of_all_of_it():
    X = np.random.default_rng(0).standard_normal((1, 33, 100_000))
    node = ButterworthFilterNode([1, 12], target_frequency=32)
    tracemalloc.start()
    try:
        filtered = node.execute(TimeSeries(X, sfreq=256)).X
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    sections = signal.butter(4, [1, 12], "bandpass", fs=256, output="sos")
    assert_allclose(filtered, signal.sosfiltfilt(sections, X)[..., ::8], atol=1e-12)
