"""The Laplacian reference on caps of several sizes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flowopt import InputError, TimeSeries
from flowopt_nodes import LaplacianReferenceNode

mne = pytest.importorskip("mne")

CAP_64 = mne.channels.make_standard_montage("biosemi64").ch_names
CAP_16 = mne.channels.make_standard_montage("biosemi16").ch_names


def cap(names):
    X = np.random.default_rng(0).normal(size=(3, len(names), 10))
    return TimeSeries(X, channel_names=names)


@pytest.mark.parametrize(
    ("names", "l_type", "neighbours"),
    [
        (CAP_64, "small", "FC3 CP3 C1 C5"),
        (CAP_64, "big", "FC3 CP3 C1 C5 FC1 FC5 CP1 CP5"),
        (CAP_16, "small", "F3 P3 Cz T7"),
    ],
)
def test_the_neighbours_follow_the_cap(names, l_type, neighbours):
    data = cap([*names, "EOG"])
    output = LaplacianReferenceNode(l_type).transform(data)
    differences = data.with_channels(["C3"]).X - data.with_channels(neighbours.split()).X
    assert_allclose(output.with_channels(["C3"]).X[:, 0], differences.sum(axis=1))
    assert not {"EOG", "T7"} & set(output.channel_names)


def test_channels_that_are_not_selected_stay_unchanged():
    data = cap(["C3..", "Fc3.", "Cp3.", "C1..", "C5..", "EOG"])
    output = LaplacianReferenceNode(selected_channels=["C3.."]).transform(data)
    assert_allclose(output.X[:, 0], 4 * data.X[:, 0] - data.X[:, 1:5].sum(axis=1))
    assert_array_equal(output.X[:, 1:], data.X[:, 1:])


@pytest.mark.parametrize(("names", "selected"), [(list("abcdef"), None), (CAP_64, ["Cz", "Iz"])])
def test_too_few_neighbours_are_an_error(names, selected):
    with pytest.raises(InputError, match="no 4 close neighbours"):
        LaplacianReferenceNode(selected_channels=selected).transform(cap(names))
