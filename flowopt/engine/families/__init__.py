"""Families: one computation serves many settings of an estimator.

This package exports all that a new family needs. The built-in ones are in modules that are named
after the packages of their estimators: ``sklearn/svm.py`` serves ``sklearn.svm``.
"""

from .contract import Family, StepAside, settings
from .equivalence import Equivalence
from .training import Training

__all__ = ["Equivalence", "Family", "StepAside", "Training", "settings"]
