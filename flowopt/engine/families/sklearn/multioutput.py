"""A model per target: each is served by its own family."""

from sklearn import multioutput

from ..wrappers import WrapperFamily


class MultiOutputFamily(WrapperFamily):
    classes = (multioutput.MultiOutputClassifier, multioutput.MultiOutputRegressor)
    parameters = "estimator n_jobs"
