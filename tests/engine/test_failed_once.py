"""A candidate that fails is not fitted a second time, in case sharing were to blame."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, VotingClassifier

from flowopt import GridSearchCV

FITS = []


class Failing(DummyClassifier):
    def fit(self, X, y):
        FITS.append(self.constant)
        if self.constant == "disk":
            raise OSError("Read-only file system: output")
        if self.constant == "folder":
            raise ValueError("the folder is not writable")
        return super().fit(X, y)

    def predict_proba(self, X):
        if self.constant == "answer":
            raise ValueError("no answer")
        return np.full((len(X), 3), 1 / 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fault", ["disk", "folder", "answer"])
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (Failing(), "constant"),
        (BaggingClassifier(Failing(), 1), "estimator__constant"),
        (VotingClassifier([("a", Failing())], voting="soft"), "a__constant"),
    ],
)
def test_it_is_fitted_once_per_fold(model, name, fault):
    FITS.clear()
    search = GridSearchCV(model, {name: [fault, None]}, cv=3, scoring="neg_log_loss")
    assert search.fit(*load_iris(return_X_y=True)).best_params_ == {name: None}
    assert FITS.count(fault) == 3
