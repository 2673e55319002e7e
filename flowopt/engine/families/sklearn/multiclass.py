"""A model per class, or per pair of classes: each is served by its own family."""

from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from ..wrappers import WrapperFamily


class MulticlassFamily(WrapperFamily):
    classes = (OneVsRestClassifier, OneVsOneClassifier)
    parameters = "estimator n_jobs"
