"""A node has one of scikit-learn's optional methods only if that method works."""

import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import learning_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from flowopt import BaseNode, NodeChain, PredictionVector, SklearnNode, SpecError
from flowopt.testing import sample_features
from flowopt_nodes import GridSearchNode

DATA = sample_features()
X, Y = DATA.X, (DATA.y == "Target").astype(int)
METHODS = ("predict", "score", "decision_function", "predict_proba", "partial_fit")
SCORES = {"predict", "score", "decision_function"}
PROBABILITIES = SCORES | {"predict_proba"}


def node(name, **parameters):
    return {"node": name, "parameters": parameters}


def choice_of(*names):
    return GridSearchNode([node("~~M~~")], optimization={"ranges": {"~~M~~": list(names)}})


def offered(model):
    return {name for name in METHODS if hasattr(model, name)}


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([StandardScaler()], set()),
        ([SVC(), StandardScaler()], set()),
        ([Ridge()], {"predict", "score"}),
        ([SVC()], SCORES),
        ([node("LibSVM_Classifier")], SCORES),
        ([node("SorSvm")], SCORES),
        ([LogisticRegression(), node("Threshold_Optimization")], SCORES),
        ([LogisticRegression(), node("Threshold_Optimization", preserve_score=True)], SCORES),
        ([choice_of("SVC", "LinearSVC")], SCORES),
        ([node("CV_Splitter"), GaussianNB(), node("Noop")], PROBABILITIES),
        ([node("LibSVM_Classifier", multinomial=True)], PROBABILITIES),
        ([node("Shrinkage_LDA")], PROBABILITIES),
        ([NodeChain([SVC(), node("PSF")])], PROBABILITIES),
        ([choice_of("GaussianNB", "LogisticRegression")], PROBABILITIES),
        ([SklearnNode(SGDClassifier(), retrain=True)], SCORES | {"partial_fit"}),
    ],
)
def test_a_chain_offers_what_works_before_and_after_fit(nodes, expected):
    chain = NodeChain(nodes)
    assert offered(chain) == expected
    assert offered(chain.fit(X, Y)) == expected
    for name in expected:
        getattr(chain, name)(*([X, Y] if name in ("score", "partial_fit") else [X]))


def test_an_untrained_optimizer_promises_only_what_every_candidate_has():
    assert not hasattr(choice_of("GaussianNB", "SVC", "DummyClassifier"), "predict_proba")


def test_a_trained_optimizer_has_the_methods_of_its_winner():
    assert not hasattr(choice_of("DummyClassifier", "SVC").fit(X, Y), "predict_proba")
    assert hasattr(choice_of("GaussianNB", "OneClassSVM").fit(X, Y), "predict_proba")


def test_the_missing_method_says_what_to_do():
    with pytest.raises(SpecError, match="Add the node PSF"):
        NodeChain([SVC()]).fit(X, Y).predict_proba(X)
    with pytest.raises(SpecError, match="set retrain: True"):
        NodeChain([SVC()]).partial_fit(X, Y)


class FirstFeature(BaseNode):
    as_probability: bool = False

    output_type = "PredictionVector"

    def _execute(self, data):
        predicted = (data.X[:, 0] > 0).astype(int)
        return PredictionVector(
            predicted, predicted=predicted, classes=[0, 1], is_probability=self.as_probability
        )


@pytest.mark.parametrize("as_probability", [False, True])
def test_training_tells_whether_a_third_partys_node_gives_probabilities(as_probability):
    chain = NodeChain([FirstFeature(as_probability)]).fit(X, Y)
    assert hasattr(chain, "predict_proba") is as_probability


def test_a_mixture_gives_the_probabilities_of_its_components():
    mixture = GaussianMixture(2, random_state=0)
    assert_allclose(NodeChain([mixture]).fit(X).predict_proba(X), mixture.fit(X).predict_proba(X))


def test_scikit_learns_tools_choose_the_method_that_works():
    def stacked(model):
        return StackingClassifier([("model", model)], cv=2).fit(X, Y).predict_proba(X)

    assert_allclose(stacked(NodeChain([SVC()])), stacked(SVC()))
    assert BaggingClassifier(NodeChain([SVC()]), 2, random_state=0).fit(X, Y).score(X, Y) > 0.7
    chain = NodeChain([SklearnNode(GaussianNB(), retrain=True)])
    options = {"cv": 2, "train_sizes": [0.5, 1.0], "exploit_incremental_learning": True}
    ours, theirs = (learning_curve(each, X, Y, **options)[2] for each in (chain, GaussianNB()))
    assert_allclose(ours, theirs)
