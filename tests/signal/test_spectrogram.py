"""The spectral features of pySPACE, against a spectrogram that is computed here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flowopt import InputError, SpecError, TimeSeries
from flowopt_nodes import FrequencyBandFeatureNode, STFTFeaturesNode

RATE = 100
X = np.random.default_rng(0).normal(size=(700, 2, 103))
DATA = TimeSeries(X, sfreq=RATE, channel_names=["C3", "C4"])


def density(X, length, stride):
    taper, starts = np.hanning(length), range(0, X.shape[2] - length + 1, stride)
    blocks = [np.fft.rfft(X[..., start : start + length] * taper) for start in starts]
    power = np.abs(np.stack(blocks, axis=3)) ** 2 / (RATE * taper @ taper)
    power[:, :, 1:-1] *= 2
    return power


def assert_are_decibels_of(features, power):
    assert_allclose(features.X, 10 * np.log10(power).reshape(len(X), -1), atol=1e-8)


def test_stft_rounds_the_block_to_an_even_length():
    features = STFTFeaturesNode(4).transform(DATA)
    assert_are_decibels_of(features, density(X, 26, 26))
    assert features.feature_names[2:4] == ["STFT_C3_0.00Hz_0.650sec", "STFT_C3_3.85Hz_0.130sec"]


def test_stft_pads_a_short_window_and_includes_both_ends_of_the_band():
    features = STFTFeaturesNode(0.1, [0.3, 0.7]).transform(DATA)
    padded = np.pad(X, [(0, 0), (0, 0), (0, 897)])
    assert_are_decibels_of(features, density(padded, 1000, 1000)[:, :, 3:8])


@pytest.mark.parametrize(
    ("criterion", "reduce", "ending"),
    [
        ("min", lambda power: power.min(axis=3), "min"),
        ("max_change", lambda power: power.max(axis=3) - power.min(axis=3), "max_change"),
        ("all", lambda power: power, "all_0.25sec"),
    ],
)
@pytest.mark.parametrize("bands", [[[4, 8], [8, 21]], "[(4, 8), (8, 21)]"])
def test_frequency_bands(bands, criterion, reduce, ending):
    features = FrequencyBandFeatureNode(bands, criterion).fit_transform(DATA)
    bins = density(X, 50, 5)
    power = np.stack([bins[:, :, 2:5].sum(axis=2), bins[:, :, 4:11].sum(axis=2)], axis=2)
    assert_are_decibels_of(features, reduce(power))
    assert features.feature_names[0] == f"BP_C3_4.00Hz_8.00Hz_{ending}"


def test_a_flat_signal_at_a_high_rate_gets_finite_features_with_distinct_names():
    flat = TimeSeries(np.zeros((1, 1, 40)), sfreq=2000)
    features = FrequencyBandFeatureNode([[0, 300]], "all").transform(flat)
    assert np.isfinite(features.X).all()
    assert len(set(features.feature_names)) == 11


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (FrequencyBandFeatureNode([[8.5, 9.5]]), "holds no frequency.*steps of 2 Hz"),
        (FrequencyBandFeatureNode("alpha"), "frequency_bands must be a list"),
        (FrequencyBandFeatureNode("(8, 12)"), "frequency_bands must be a list"),
        (STFTFeaturesNode(40), "33.3 at most"),
    ],
)
def test_bands_that_cannot_be_resolved_are_errors(node, message):
    with pytest.raises((InputError, SpecError), match=message):
        node.fit_transform(DATA)
