import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from flowopt import NodeChain, TimeSeries
from flowopt.testing import sample_features


def mixture(seed=0):
    """Three sources in five channels, in volts and with offsets."""
    sources = np.random.default_rng(seed).laplace(size=(30, 3, 200))
    X = np.random.default_rng(9).normal(size=(5, 3)) @ sources + np.arange(5)[:, None]
    return TimeSeries(X * 1e-6, sfreq=100), sources


def observations(X):
    return X.transpose(0, 2, 1).reshape(-1, X.shape[1])


def chain(name, **parameters):
    return NodeChain([{"node": name, "parameters": parameters}])


def test_pca_projects_new_windows_as_scikit_learn_does():
    old, new = mixture(0)[0], mixture(1)[0]
    output = chain("PCA", retained_channels=2, svd=True).fit(old).transform(new)
    expected = PCA(2).fit(observations(old.X)).transform(observations(new.X))
    assert output.channel_names == ["pca000", "pca001"]
    assert_allclose(observations(output.X), expected, atol=1e-15)


def test_a_bare_pca_goes_by_its_input():
    data, table = mixture()[0], sample_features()
    output = chain("PCA").fit(data).transform(data)
    assert (output.sfreq, output.channel_names[-1]) == (100, "pca004")
    assert_allclose(output.X, chain("PCA", retained_channels=32).fit(data).transform(data).X)
    assert_allclose(chain("PCA").fit(table).transform(table).X, PCA().fit_transform(table.X))


def test_ica_finds_the_sources_and_no_more_than_the_rank():
    data, sources = mixture()
    found = observations(chain("ICA").fit(data).transform(data).X)
    assert_allclose(np.cov(found.T, ddof=0), np.eye(3), atol=1e-8)
    assert (abs(np.corrcoef(found.T, observations(sources).T)[:3, 3:]).max(axis=0) > 0.98).all()


def test_ica_keeps_the_leading_principal_components():
    data = mixture()[0]
    found, leading = (
        observations(chain(name, retained_channels=2).fit(data).transform(data).X)
        for name in ("ICA", "PCA")
    )
    assert_allclose(leading @ np.linalg.lstsq(leading, found)[0], found, atol=1e-8)


@pytest.mark.parametrize("name", ["PCA", "Channel_PCA", "ICA"])
def test_components_are_saved(name, tmp_path):
    data = mixture()[0]
    fitted = chain(name).fit(data)
    fitted.save(tmp_path / "model.flowopt")
    loaded = NodeChain.load(tmp_path / "model.flowopt")
    assert_array_equal(loaded.transform(data).X, fitted.transform(data).X)
