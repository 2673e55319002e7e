"""The signal nodes against arrays from real pySPACE runs."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shared_files import SHARED, needs_shared

from flowopt import NodeChain
from flowopt.io.epochs import read_epochs
from flowopt.node.base import type_name
from flowopt.spec import load_yaml
from flowopt.spec.build import build_node
from flowopt_nodes import ChannelNameSelectorNode

pytestmark = needs_shared

MORE_CASES = """
    decimation_causal detrend_devariance fft_resampling filter_bank fir_band_pass fir_low_pass
    frequency_bands high_pass iir_low_pass lda pass_through pca qda sklearn_name stft subsampling
    voting
""".split()  # noqa: SIM905


def with_factors_of(expected, actual, n_channels, only_signs):
    """Each spatial component is defined up to a factor."""
    a, e = (X.reshape(len(X), n_channels, -1) for X in (actual, expected))
    factors = (a * e).sum(axis=(0, 2)) / (a * a).sum(axis=(0, 2))
    return (a * (np.sign(factors) if only_signs else factors)[:, None]).reshape(actual.shape)


@pytest.mark.parametrize("name", ["signal_p300", "signal_motor", "signal_csp"])
def test_every_stage_equals_pyspace(name):
    folder = SHARED / "pyspace/cases" / name
    case, arrays = (
        json.loads((folder / "expected.json").read_text()),
        np.load(folder / "expected.npz"),
    )
    data = read_epochs(SHARED / case["input"]["file"])[: case["input"]["first"]]
    if channels := case["input"].get("channels"):
        data = ChannelNameSelectorNode(channels).transform(data)
    components = None
    for entry, stage in zip(load_yaml(folder / "spec.yaml"), case["stages"], strict=True):
        data = build_node(entry).fit_transform(data)
        actual, expected = data.X[:4], arrays[stage["array"]]
        if stage["node"] in ("xDAWN", "CSP"):
            components = data.shape[1]
        if components:
            actual = with_factors_of(expected, actual, components, name == "signal_p300")
        assert_allclose(actual, expected, rtol=0, atol=case["tolerance"]["default"])
        if "sfreq" in stage:
            assert (data.sfreq, data.channel_names) == (stage["sfreq"], stage["channel_names"])
        else:
            assert data.feature_names[:4] == stage["first_feature_names"]


@pytest.mark.parametrize("name", MORE_CASES)
def test_the_output_of_further_nodes_equals_pyspace(name):
    folder = SHARED / "pyspace/more_cases" / name
    case = json.loads((folder / "expected.json").read_text())
    expected, windows = np.load(folder / "expected.npz"), read_epochs(folder / "input.npz")
    output = NodeChain.from_yaml(folder / "spec.yaml").fit(windows).transform(windows)
    assert (type_name(output), list(output.shape)) == (case["output"], case["shape"])
    actual = output.X
    if case["free_sign"]:
        actual = with_factors_of(expected["X"], actual, output.shape[1], only_signs=True)
    assert_allclose(actual, expected["X"], rtol=0, atol=case["tolerance"])
    for key in case.keys() & {"sfreq", "channel_names", "feature_names", "classes"}:
        assert_array_equal(getattr(output, key), case[key])
    if "predicted" in expected:
        assert_array_equal(output.predicted, expected["predicted"])
