"""A signal in another unit, or a node with the wrong sampling rate, is refused."""

import numpy as np
import pytest

from flowopt import InputError, NodeChain
from flowopt.data import Markers, Recordings, TimeSeries
from flowopt_nodes import ChannelNameSelectorNode

X = 10 * np.random.default_rng(0).normal(size=(40, 2, 64))
Y = np.arange(40) % 2


def trained(data):
    return NodeChain([ChannelNameSelectorNode([0])]).fit(data)


def recording(windows):
    return Recordings([np.hstack(windows)], [Markers()], sfreq=64)


@pytest.mark.parametrize("form", [TimeSeries, recording, lambda X: TimeSeries(X[:1])])
@pytest.mark.parametrize(
    ("factor", "advice"), [(1e-6, "smaller.*multiply"), (1e6, "larger.*divide")]
)
def test_volts_and_microvolts_are_not_mixed_up(form, factor, advice):
    with pytest.raises(InputError, match=rf"1,000,000 times {advice} it by 1e6.*microvolts"):
        trained(form(X)).transform(form(X * factor))


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_millivolts_are_refused_too(factor):
    with pytest.raises(InputError, match="1,000 times"):
        trained(X).transform(X * factor)


@pytest.mark.parametrize("form", [TimeSeries, recording])
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(X * [[1], [0]], id="flat channel"),
        pytest.param(X * [[1], [1e-7]], id="nearly flat channel"),
        pytest.param(X * 0 + 3, id="all flat"),
        pytest.param(X + 1e6, id="offset"),
        pytest.param(X * 30, id="another amplifier"),
        pytest.param(np.vstack([X[:1] * 1e6, X[1:]]), id="one noisy window"),
    ],
)
def test_odd_data_in_the_same_unit_passes(form, odd):
    assert trained(form(X)).transform(form(odd)).channel_names == ["0"]
    assert trained(form(odd)).transform(form(X)).channel_names == ["0"]


def test_a_noisy_window_passes_by_itself():
    assert trained(X).transform(1000 * X[:1]).shape == (1, 1, 64)
