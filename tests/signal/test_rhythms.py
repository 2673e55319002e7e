"""Band power, CCA for SSVEP, and the rejection of windows by their amplitude."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.linear_model import LogisticRegression

from flowopt import InputError, NodeChain, SpecError, TimeSeries
from flowopt.data import Markers, Recordings
from flowopt.testing import sample_windows
from flowopt_nodes import (
    AmplitudeRejectionNode,
    BandPowerNode,
    CCAClassifierNode,
    CCAFeaturesNode,
    CrossValidationSplitterNode,
    GridSearchNode,
    TimeDomainFeaturesNode,
)

TIMES = np.arange(512) / 128


def test_band_power_is_half_the_squared_amplitude_of_a_wave():
    wave = 3 * np.sin(2 * np.pi * 10 * TIMES) + np.sin(2 * np.pi * 20 * TIMES) + 100
    data = TimeSeries([[wave, 0 * wave]], sfreq=128, channel_names=["C3", "flat"])
    bands = [[8, 13], [13, 30]]
    output = BandPowerNode(bands, log=False).transform(data)
    np.testing.assert_allclose(output.X[0, :2], [4.5, 0.5])
    assert output.feature_names[1] == "Power_C3_13-30Hz"
    shares = BandPowerNode(bands, relative=True).transform(data).X
    np.testing.assert_allclose(shares[0, :2], np.log([0.9, 0.1]))
    assert np.isfinite(shares).all()
    with pytest.raises(InputError, match=r"\[70, 80\] holds no frequency"):
        BandPowerNode([[70, 80]]).transform(data)


def flicker(hertz, noise=3):
    rng = np.random.default_rng(0)
    waves = np.sin(2 * np.pi * np.outer(hertz, TIMES) + rng.uniform(0, 6, (len(hertz), 1)))
    X = waves[:, None] * [[1], [-0.5], [0.2], [0]] + noise * rng.normal(size=(len(hertz), 4, 512))
    return X - X.mean(axis=1, keepdims=True)  # an average reference, which lowers the rank


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_cca_gives_the_cosine_of_the_smallest_angle_between_the_two_spaces(unit):
    X = flicker([10, 40])
    found = CCAFeaturesNode([10, 40], sfreq=128).transform(X * unit)
    for column, multiples in enumerate([[10, 20], [40]]):  # 80 Hz is beyond half the rate
        phases = 2 * np.pi * np.outer(TIMES, multiples)
        waves = np.hstack([np.sin(phases), np.cos(phases)])
        for row, window in enumerate(X[:, :3]):
            angle = subspace_angles(window.T - window.mean(axis=1), waves - waves.mean(axis=0))[-1]
            assert found[row, column] == pytest.approx(np.cos(angle))


def test_the_cca_classifier_names_the_stimulus(tmp_path):
    hertz = np.resize([8, 10.5, 13], 30)
    labels = np.resize(["up", "down", "left"], 30)
    data = TimeSeries(flicker(hertz, noise=2), labels, sfreq=128)
    NodeChain([CCAClassifierNode({"up": 8, "left": 13, "down": 10.5})]).fit(data).save(
        tmp_path / "m"
    )
    np.testing.assert_array_equal(NodeChain.load(tmp_path / "m").predict(data), labels)
    with pytest.raises(InputError, match="labels are down, left, up"):
        CCAClassifierNode({"up": 8, "left": 13}).fit(data)


def test_cca_refuses_windows_that_follow_any_frequency():
    X, cca = np.random.default_rng(0).normal(size=(2, 28, 32)), CCAFeaturesNode([10], sfreq=128)
    with pytest.raises(InputError, match="32 samples are too short"):
        cca.transform(X)
    assert cca.transform(X[:, :27]).max() < 1


def with_artefacts():
    data = sample_windows()
    X = data.X.copy()
    X[:6, 0, 5] = 300
    X[6:8, 3] = 0
    return data.replace(X=X)


def test_rejection_acts_on_the_training_windows_only():
    data, rest = with_artefacts(), [TimeDomainFeaturesNode(), LogisticRegression()]
    chain = NodeChain([AmplitudeRejectionNode(100, 0.1), *rest]).fit(data)
    by_hand = NodeChain(rest).fit(data[8:])
    np.testing.assert_array_equal(chain.decision_function(data), by_hand.decision_function(data))
    assert AmplitudeRejectionNode(100, 0.1, ["Pz"]).fit(data).rejected_.tolist() == [6, 7]


def test_rejection_works_before_an_optimizer_and_as_its_variable():
    rest = [TimeDomainFeaturesNode(), LogisticRegression()]
    search = GridSearchNode(
        [AmplitudeRejectionNode("~~MOST~~"), *rest], {"ranges": {"~~MOST~~": [100, 1000]}}
    )
    chain = NodeChain([CrossValidationSplitterNode(3), AmplitudeRejectionNode(None, 0.1), search])
    results = chain.evaluate(with_artefacts())
    assert results["Rejected_windows"].sum() == 2 * 2  # each window trains in two of three splits
    counts = results[["True_positives", "True_negatives", "False_positives", "False_negatives"]]
    assert counts.to_numpy().sum() == 60


def test_limits_in_the_wrong_unit_are_named():
    with pytest.raises(InputError, match=r"rejects every training window\. .* swing by 4"):
        AmplitudeRejectionNode(150e-6).fit(sample_windows())


def test_rejection_without_a_limit_suggests_one():
    with pytest.raises(SpecError, match="such as max_peak_to_peak: 150"):
        AmplitudeRejectionNode().validate()


@pytest.mark.parametrize("spatial", [[], [{"node": "CSP"}]])
def test_a_model_of_windows_refuses_a_recording(spatial):
    windows = sample_windows()
    chain = NodeChain([*spatial, {"node": "Log_Variance_Features"}, {"node": "Shrinkage_LDA"}])
    recording = Recordings([np.hstack(windows.X)], [Markers()], sfreq=windows.sfreq)
    with pytest.raises(InputError, match="no EEG_Source to cut it"):
        chain.fit(windows).predict(recording)
