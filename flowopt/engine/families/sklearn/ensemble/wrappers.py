"""Ensembles of any estimators: a member that the search does not vary is fitted once."""

from sklearn import ensemble

from ...wrappers import WrapperFamily


class VotingFamily(WrapperFamily):
    classes = (ensemble.VotingClassifier, ensemble.VotingRegressor)
    parameters = "estimators voting weights flatten_transform n_jobs"
    members = "estimators"


class StackingFamily(WrapperFamily):
    classes = (ensemble.StackingClassifier, ensemble.StackingRegressor)
    parameters = "estimators final_estimator cv stack_method passthrough n_jobs"
    members = "estimators final_estimator"
