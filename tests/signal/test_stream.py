"""A stream gives the offline predictions, however the signal is cut into chunks."""

from itertools import pairwise

import numpy as np
import pytest

from flowopt import InputError, NodeChain, Recordings, SpecError, TimeSeries
from flowopt.data import Markers

RNG = np.random.default_rng(0)
CHANNELS, RATE, LENGTH = ["C3", "Cz", "C4"], 200, 9000
POSITIONS = np.sort(RNG.choice(np.arange(5, LENGTH - 300), 130, replace=False))
NAMES = RNG.choice(["a", "b", "a", "b", "noise"], 130)
NAMES[[9, 120]] = "go", "stop"
SIGNAL = RNG.normal(size=(3, LENGTH)) * 10 + 500


def recording(signal=SIGNAL):
    return Recordings([signal], [Markers(NAMES, POSITIONS)], sfreq=RATE, channel_names=CHANNELS)


def source(second="b", start=-100, end=400, rules=None, **more):
    window = {"startoffsetms": start, "endoffsetms": end, **(rules or {})}
    definitions = {
        "a": {"classname": "A", "markername": "a", **window},
        "b": {"classname": "B", "markername": second, **window},
    }
    return {"node": "EEG_Source", "parameters": {"window_defs": definitions, **more}}


def causal(**more):
    parameters = {"pass_band": [1, 12], "zero_phase": False, **more}
    return {"node": "Butterworth_Filter", "parameters": parameters}


def trained(*front, data=None):
    back = [{"node": "Time_Domain_Features"}, {"node": "Shrinkage_LDA"}]
    return NodeChain([*front, *back]).fit(recording() if data is None else data)


def streamed(stream, longest, signal=SIGNAL):
    """The labels, scores and starts of all windows, and how much had been pushed for each."""
    sizes = np.random.default_rng(longest).integers(longest + 1, size=LENGTH * 3 // longest)
    edges, rows = np.minimum(np.cumsum([0, *sizes, LENGTH]), LENGTH), []
    for start, end in pairwise(edges):
        inside = (start <= POSITIONS) & (end > POSITIONS)
        labels = stream.push(
            signal[:, start:end], zip(NAMES[inside], POSITIONS[inside] - start, strict=True)
        )
        if len(labels):
            latest = stream.latest
            rows += zip(
                labels, latest.X, latest.start_ms, [(start, end)] * len(labels), strict=True
            )
    return map(np.array, zip(*rows, strict=True))


QUIET = {"quiet": {"markernames": ["noise"], "preexcludems": 600, "postexcludems": 900}}
FRONTS = {
    "plain": [source()],
    "filters": [
        {"node": "Channel_Selection", "parameters": {"selected_channels": ["C4", "C3", "Cz"]}},
        {"node": "Average_Reference"},
        causal(notch=50, target_frequency=100),
        causal(target_frequency=30),
        source(),
    ],
    "before the marker": [causal(target_frequency=40), source(start=-500, end=-100)],
    "rules": [
        causal(target_frequency=50),
        source(
            rules={"excludedefs": ["quiet"]}, exclude_defs=QUIET, startmarker="go", endmarker="stop"
        ),
    ],
    "null markers": [causal(target_frequency=50), source("null", nullmarker_stride_ms=330)],
}


@pytest.mark.parametrize("longest", [7, 900])
@pytest.mark.parametrize("front", FRONTS)
def test_predictions_equal_the_offline_ones(front, longest):
    chain = trained(*FRONTS[front])
    offline = chain.transform(recording())
    labels, scores, starts, _ = streamed(chain.stream(), longest)
    np.testing.assert_array_equal(starts, offline.start_ms)
    np.testing.assert_array_equal(labels, offline.predicted)
    np.testing.assert_allclose(scores, offline.X, rtol=1e-7, atol=1e-9)


def test_a_window_is_answered_by_the_chunk_that_completes_it():
    chain = trained(source())
    *_, chunks = streamed(chain.stream(), 7)
    ends = np.round(chain.transform(recording()).end_ms * RATE / 1000)
    assert ((chunks[:, 0] < ends) & (ends <= chunks[:, 1])).all()


def test_a_chain_trained_on_windows_cuts_one_at_each_marker(tmp_path):
    X = np.stack([SIGNAL[:, at - 4 : at + 60] for at in POSITIONS])
    windows = TimeSeries(X, NAMES == "a", sfreq=RATE, channel_names=CHANNELS, first_sample_ms=-20)
    trained({"node": "Baseline_Correction"}, data=windows).save(tmp_path / "model")
    chain = NodeChain.load(tmp_path / "model")
    other_order = np.vstack([SIGNAL[::-1], SIGNAL[:1]])
    _, scores, *_ = streamed(chain.stream([*CHANNELS[::-1], "EOG"]), 50, other_order)
    np.testing.assert_allclose(scores, chain.decision_function(windows))


def test_a_filter_that_looks_ahead_is_refused():
    with pytest.raises(SpecError, match=r"Butterworth_Filter stands before.*zero_phase: False"):
        trained(causal(zero_phase=True), source()).stream()


@pytest.mark.parametrize(
    ("chunk", "markers", "cause"),
    [
        (SIGNAL[:, :9].T, (), "3 channels x samples"),
        (SIGNAL[:, :9], [("a", 9)], "from the start of its chunk"),
        (SIGNAL[:, :9], [(3, "a")], r"\(name, position\)"),
        (SIGNAL[:, :9] * np.nan, (), "missing"),
    ],
)
def test_a_wrong_chunk_is_refused_and_changes_nothing(chunk, markers, cause):
    chain = trained(causal(), source())
    stream = chain.stream()
    with pytest.raises(InputError, match=cause):
        stream.push(chunk, markers)
    np.testing.assert_array_equal(next(streamed(stream, 900)), chain.predict(recording()))


def test_volts_for_microvolts_are_refused():
    with pytest.raises(InputError, match="volt"):
        list(streamed(trained(source()).stream(), 50, SIGNAL * 1e-6))
