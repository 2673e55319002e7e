"""Ensembles of any estimators: a member that the search does not vary is fitted once."""

from typing import Any

from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ....._compat.cloning import changed
from ... import StepAside, Training
from ...wrappers import WrapperFamily


class VotingFamily(WrapperFamily):
    classes = (ensemble.VotingClassifier, ensemble.VotingRegressor)
    parameters = "estimators voting weights flatten_transform n_jobs"
    members = "estimators"


class StackingFamily(WrapperFamily):
    classes = (ensemble.StackingClassifier, ensemble.StackingRegressor)
    parameters = "estimators final_estimator cv stack_method passthrough n_jobs"
    members = "estimators final_estimator"

    def fit(self, stack: Any, data: Training) -> Any:
        if stack.final_estimator is None:  # it has its methods only once it is fitted
            raise StepAside("the default final_estimator")
        return super().fit(stack, data)


class BaggingFamily(WrapperFamily):
    """A smaller bag draws the rows and seeds of a larger one's first members, and so finds them."""

    classes = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
    parameters = """estimator n_estimators max_samples max_features bootstrap bootstrap_features
        oob_score random_state n_jobs"""
    is_random = True

    def fit(self, bag: Any, data: Training) -> Any:
        if bag.estimator is None:
            tree = DecisionTreeClassifier() if is_classifier(bag) else DecisionTreeRegressor()
            bag = changed(bag, estimator=tree)
        return super().fit(bag, data)
