"""Removing offsets, trends and scales."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import detrend

from flowopt import InputError, NodeChain, TimeSeries
from flowopt_nodes import (
    ChannelNameSelectorNode,
    DetrendingNode,
    DevariancingNode,
    SubsetNormalizationNode,
)

X = np.random.default_rng(0).normal(5, [[1], [2], [3]], size=(8, 3, 37))
DATA = TimeSeries(X, channel_names=["C3", "Cz", "C4"])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("detrend_mean", detrend(X, type="constant")),
        ("detrend_linear", detrend(X)),
        ("detrend_none", X),
    ],
)
def test_detrending(method, expected):
    assert_allclose(DetrendingNode(method).transform(DATA).X, expected, atol=1e-12)


def test_subset_normalization():
    output = SubsetNormalizationNode([0, -1]).transform(DATA)
    assert_allclose(output.X, X - (X[..., :1] + X[..., -1:]) / 2)
    with pytest.raises(InputError, match="subset must lie from -37 to 36"):
        SubsetNormalizationNode([37]).transform(DATA)


def test_saved_devariancing_scales_the_selected_channels_as_in_training(tmp_path):
    NodeChain([DevariancingNode("var", ["C4"])]).fit(DATA[:5]).save(tmp_path / "model.flowopt")
    output = NodeChain.load(tmp_path / "model.flowopt").transform(DATA[5:])
    assert_allclose(output.X, X[5:] / [[1], [1], [X[:5, 2].var()]])


@pytest.mark.parametrize("method", ["std", "var", "ptp", "max", "min", "mean", "median"])
def test_devariancing_divides_by_the_statistic_of_all_training_samples(method):
    function = f"eval(__import__('numpy').{method})"
    chain = NodeChain.from_yaml(
        f"- node: Devariancing\n  parameters:\n    devariance_method: {function}"
    )
    scales = [[getattr(np, method)(X[:5, channel].ravel())] for channel in range(3)]
    assert_allclose(chain.fit(DATA[:5]).transform(DATA[5:]).X, X[5:] / scales)


def test_devariancing_does_not_divide_by_a_mean_of_zero():
    centred = X - X.mean(axis=2, keepdims=True)
    assert_array_equal(DevariancingNode("mean").fit_transform(DATA.replace(X=centred)).X, centred)


@pytest.mark.parametrize("unit", [1e-12, 1])
def test_devariancing_leaves_a_flat_channel_alone(unit):
    flat = unit * np.where([[True], [False], [True]], X, 0.1)
    output = DevariancingNode("std").fit_transform(DATA.replace(X=flat)).X
    assert_array_equal(output[:, 1], flat[:, 1])
    assert_allclose(output[:, [0, 2]].std(axis=(0, 2)), 1)


def test_dropping_no_channel_keeps_all():
    assert_array_equal(ChannelNameSelectorNode([], inverse=True).fit_transform(DATA).X, X)
