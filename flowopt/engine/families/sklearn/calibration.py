"""Calibration: the classifier is fitted once on each inner fold, for every ``method``."""

from sklearn.calibration import CalibratedClassifierCV

from ..wrappers import WrapperFamily


class CalibrationFamily(WrapperFamily):
    classes = (CalibratedClassifierCV,)
    parameters = "estimator method cv ensemble n_jobs"
