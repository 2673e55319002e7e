import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh

from flowopt import InputError
from flowopt_nodes import AverageReferenceNode, CSPNode, SyntheticEEGSourceNode, XDAWNNode

P300 = SyntheticEEGSourceNode("p300", recordings=2).generate()
both_filters = pytest.mark.parametrize("kind", [XDAWNNode, CSPNode])


def scatter(X):
    return np.einsum("nct,ndt->cd", X, X)


def test_xdawn_solves_the_generalized_eigenproblem():
    response = P300.X[P300.y == "Target"].mean(axis=0)
    expected = eigh(response @ response.T, scatter(P300.X))[1][:, ::-1]
    assert_allclose(abs(XDAWNNode(100).fit(P300).filters_), abs(expected), rtol=1e-6)


def test_csp_takes_filters_from_both_ends_by_turns():
    first, second = (scatter(P300.X[P300.y == c]) / sum(P300.y == c) for c in np.unique(P300.y))
    expected = eigh(first, first + second)[1][:, [7, 0, 6, 1]]
    assert_allclose(abs(CSPNode(5).fit(P300).filters_), abs(expected), rtol=1e-6)


@both_filters
def test_the_unit_plays_no_part(kind):
    volts = P300.replace(X=P300.X * 1e-6)
    assert_allclose(kind().fit_transform(volts).X, kind().fit_transform(P300).X, atol=1e-9)


@both_filters
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lost_rank_gives_what_the_independent_channels_give(kind, dtype):
    referenced = AverageReferenceNode().transform(P300.X).astype(dtype)
    with_flat = np.concatenate([referenced, np.zeros_like(referenced[:, :1])], axis=1)
    expected = kind().fit_transform(referenced[:, :7], P300.y)
    assert_allclose(abs(kind().fit_transform(with_flat, P300.y)), abs(expected), atol=1e-5)


@both_filters
def test_one_decomposition_serves_every_size(kind):
    class Work(dict):
        def memo(self, key, compute):
            return self.setdefault(key, compute())

    work = Work()
    small, large, centred = kind(2), kind(4), kind(2, center=True)
    for node in (small, large, centred):
        node.train(P300, work)
    assert len(work) == 2
    assert_array_equal(small.filters_, kind(2).fit(P300).filters_)
    assert_array_equal(large.filters_, kind(4).fit(P300).filters_)


def test_xdawn_tells_where_the_response_is(tmp_path):
    node = XDAWNNode(1, store=True).fit(P300)
    assert node.get_sensor_ranking()[-1][0] == "Pz"
    [transformation] = node.get_previous_transformations()
    assert_allclose(P300.X[0].T @ transformation.matrix, node.transform(P300).X[0].T)
    node.store_state(tmp_path)
    state = json.loads((tmp_path / "xDAWN.json").read_text())
    assert state["channel_names"][np.abs(state["patterns"]).argmax()] == "Pz"


def test_unfit_labels_are_named():
    with pytest.raises(InputError, match="Did you mean 'Target'"):
        XDAWNNode(erp_class_label="Taget").fit(P300)
    with pytest.raises(InputError, match=r"two or more classes .* windows are: 0.$"):
        CSPNode().fit(P300, np.zeros(len(P300), int))
    with pytest.raises(InputError, match="with several windows each"):
        CSPNode().fit(P300, np.linspace(0, 1, len(P300)))


def test_csp_finds_the_source_of_each_of_several_classes():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    sources, mixing = rng.normal(size=(60, 5, 200)), rng.normal(size=(5, 5))
    sources[np.arange(60), y] *= np.array([0.3, 0.3, 3])[y, None]
    node = CSPNode(retained_channels=4).fit(mixing @ sources, y)
    assert np.abs(node.filters_.T @ mixing).argmax(axis=1).tolist() == [0, 1, 2]
