import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.preprocessing import OneHotEncoder

from flowopt import NodeChain
from flowopt_nodes import OneHotEncodingNode


@pytest.mark.parametrize("min_frequency", [1, 3])
@pytest.mark.parametrize("max_categories", [None, 3, 4, 5, 6])
def test_rare_categories_are_those_of_scikit_learn(max_categories, min_frequency):
    table = pd.DataFrame({"kind": np.repeat(list("abcd"), [5, 1, 4, 2]), "side": ["l", "r"] * 6})
    limits = {"max_categories": max_categories, "min_frequency": min_frequency}
    expected = OneHotEncoder(sparse_output=False, **limits).fit_transform(table)
    chain = NodeChain([OneHotEncodingNode(**limits)]).fit(table)
    assert_array_equal(chain.transform(table), expected)
