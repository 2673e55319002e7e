import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from flowopt import FeatureVector, InputError
from flowopt_nodes import EuclideanFeatureNormalizationNode as Euclidean
from flowopt_nodes import GaussianFeatureNormalizationNode as Gaussian
from flowopt_nodes import OutlierFeatureNormalizationNode as Outlier

X = np.random.default_rng(0).normal(5, 2, size=(41, 3))
X.flags.writeable = False


@pytest.mark.parametrize("kind", [Euclidean, Gaussian, Outlier])
@pytest.mark.parametrize("unit", [1e-15, 1e9])
def test_the_unit_does_not_matter(kind, unit):
    assert_allclose(kind().fit_transform(X * unit), kind().fit_transform(X), atol=1e-12)


@pytest.mark.parametrize("kind", [Gaussian, Outlier])
def test_a_feature_that_is_constant_but_for_rounding_becomes_zero(kind):
    column = np.array([[0.3], [0.1 + 0.2]] * 5)
    assert_allclose(kind().fit_transform(column), 0, atol=1e-15)


def test_an_odd_percentage_is_halved_exactly():
    ramp = np.arange(201.0)[:, None]
    assert_allclose(Outlier(5).fit(ramp).transform([[5], [195], [385]]).ravel(), [0, 1, 2])


def test_gaussian_equals_the_standard_scaler_with_weights_and_after_retraining():
    weights = np.arange(41) % 3
    expected = StandardScaler().fit(X, sample_weight=weights).transform(X)
    assert_allclose(Gaussian().fit(X, sample_weight=weights).transform(X), expected)
    node = Gaussian(retrain=True).fit(X[:10]).partial_fit(X[10:11], [0])
    node.partial_fit(X[11:], [0] * 30)
    assert_allclose(node.transform(X), StandardScaler().fit_transform(X))


def test_euclidean_keeps_a_zero_vector():
    assert_array_equal(Euclidean(True).transform([[3, 4], [0, 0]]), [[1.2, 1.6], [0, 0]])


@pytest.mark.parametrize("kind", [Gaussian, Outlier])
def test_names_are_kept_and_the_map_is_the_one_applied(kind):
    data = FeatureVector(pd.DataFrame(X, columns=list("abc")))
    output = (node := kind().fit(data)).transform(data)
    own = node.get_own_transformation()
    assert output.feature_names == own.input_names == list("abc")
    assert_allclose(X @ own.matrix + own.offset, output.X, atol=1e-12)


def test_a_missing_value_is_located():
    with pytest.raises(InputError, match="row 1, column 'b' is missing"):
        Gaussian().fit(pd.DataFrame({"a": [1, 2], "b": [1, None]}))
