"""A decision threshold: the classifier is fitted once for every ``threshold``."""

from sklearn.model_selection import FixedThresholdClassifier

from ..wrappers import WrapperFamily


class ThresholdFamily(WrapperFamily):
    classes = (FixedThresholdClassifier,)
    parameters = "estimator threshold pos_label response_method"
