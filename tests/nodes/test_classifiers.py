import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, NuSVR, OneClassSVM

from flowopt import FeatureVector, InputError, NodeChain, SpecError
from flowopt_nodes import CrossValidationSplitterNode, GridSearchNode
from flowopt_nodes import LibSVMClassifierNode as LibSVM
from flowopt_nodes import ShrinkageLDANode as LDA
from flowopt_nodes import SorSvmNode as Sor

rng = np.random.default_rng(0)
CODES = rng.permutation(np.arange(60) % 3)
X = rng.normal(size=(60, 3)) + 1.5 * np.eye(3)[CODES]
THREE, TWO = np.array(list("abc"))[CODES], np.where(CODES == 0, "a", "b")
EXACT = {"tolerance": 1e-9}


def test_weights_follow_class_labels_and_scores_follow_sorted_classes():
    weights = rng.uniform(0.5, 2, 60)
    node = LibSVM(2, [3, 1], class_labels=["b", "a"], **EXACT).fit(X, TWO, sample_weight=weights)
    svc = SVC(C=2, kernel="linear", class_weight={"b": 3}, tol=1e-9).fit(X, TWO, weights)
    assert_allclose(node.decision_function(X), svc.decision_function(X), atol=1e-5)
    assert node.classes_.tolist() == ["a", "b"]
    output = node.transform(FeatureVector(X))
    assert_array_equal(output.predicted, np.where(output.X > 0, "a", "b"))


@pytest.mark.parametrize("y", [TWO, THREE, CODES])
def test_the_default_penalty_is_half_the_complexity(y):
    svc = SVC(C=0.5, kernel="linear").fit(X, y)
    assert_allclose(LibSVM().fit(X, y).decision_function(X), svc.decision_function(X))


def test_the_default_gamma_follows_the_scale_even_if_most_features_are_constant():
    wide = np.c_[X, np.full((60, 5), 0.1)]
    scores = LibSVM(kernel_type="RBF", **EXACT).fit(wide, TWO).decision_function(wide)
    for same in (wide * 1e-6, csr_matrix(wide)):
        node = LibSVM(kernel_type="RBF", **EXACT).fit(same, TWO)
        assert_allclose(node.decision_function(same), scores, atol=1e-5)


def test_rest_collects_the_labels_that_are_not_listed():
    node = LibSVM(class_labels=["a", "REST"]).fit(X, THREE)
    expected = LibSVM().fit(X, TWO).predict(X)
    assert_array_equal(node.predict(X), np.where(expected == "a", "a", "REST"))
    assert node.score(X, THREE) == (expected == TWO).mean()


def test_listed_labels_match_however_they_are_typed_and_may_be_absent():
    node = LibSVM(weight=[9, 1, 2], class_labels=["7", "2", "0"]).fit(X, 2 * (CODES > 0))
    assert node.estimator_.class_weight == {0: 1, 1: 2}
    assert set(node.predict(X)) == {0, 2}


def test_multinomial_gives_probabilities_in_sorted_order():
    node = LibSVM(multinomial=True, class_labels=list("cab")).fit(X, THREE)
    probabilities = node.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == CODES).mean() > 0.7


@pytest.mark.parametrize(("svm_type", "kind"), [("epsilon-SVR", SVR), ("nu-SVR", NuSVR)])
def test_regressions(svm_type, kind):
    node, y = LibSVM(2, svm_type=svm_type), X @ [1, 2, 3]
    assert_allclose(node.fit(X, y).predict(X), kind(kernel="linear", C=2).fit(X, y).predict(X))
    assert is_regressor(node)
    assert NodeChain([CrossValidationSplitterNode(3), node]).evaluate(X, y)["R2"].min() > 0.99


@pytest.mark.parametrize("rows", [slice(None), TWO == "b"])
def test_the_one_class_svm_learns_the_first_label_alone(rows):
    node = LibSVM(svm_type="one-class SVM", kernel_type="RBF", gamma=0.3, class_labels=["b", "a"])
    inside = OneClassSVM(gamma=0.3).fit(X[TWO == "b"]).decision_function(X)
    assert_allclose(node.fit(X[rows], TWO[rows]).decision_function(X), inside)
    assert_array_equal(node.predict(X), np.where(inside < 0, "a", "b"))


@pytest.mark.parametrize("offset_factor", [0, 1, 4])
@pytest.mark.parametrize("kernel_type", ["LINEAR", "RBF"])
def test_sor_solves_the_dual_in_which_the_offset_joins_the_kernel(kernel_type, offset_factor):
    signs = np.where(TWO == "b", 1, -1)
    kernel = (X @ X.T if kernel_type == "LINEAR" else rbf_kernel(X, gamma=1)) + offset_factor
    dual = np.zeros(60)
    for i in np.random.default_rng(0).integers(60, size=15_000):
        margin = signs[i] * kernel[i] @ (dual * signs)
        dual[i] = min(max(dual[i] + (1 - margin) / kernel[i, i], 0), 0.1)
    node = Sor(0.2, kernel_type=kernel_type, gamma=1, offset_factor=offset_factor, **EXACT)
    assert_allclose(node.fit(X, TWO).decision_function(X), kernel @ (dual * signs), atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_sor_stops_quietly_where_it_is_told_to():
    assert Sor(max_iterations=2).fit(X, TWO).result_columns() == {"~~Solver_Iterations~~": 2}


@pytest.mark.parametrize(
    ("priors", "sorted_priors"), [(None, None), ("equal", [0.5, 0.5]), ([3, 1], [0.25, 0.75])]
)
def test_lda(priors, sorted_priors):
    node = LDA(priors=priors, class_labels=["b", "a"]).fit(X, TWO)
    plain = LinearDiscriminantAnalysis("lsqr", "auto", sorted_priors).fit(X, TWO)
    assert_allclose(node.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("node", [LibSVM(kernel_type="RBF"), Sor(), LDA()], ids=repr)
def test_retraining_equals_a_fit_on_everything_seen(node):
    y = (CODES > 0).astype(int)
    learner = clone(node).set_params(retrain=True, buffering=True).fit(X[:40], y[:40])
    learner.predict(X[40:50])
    learner.present_label([str(label) for label in y[40:50]])
    learner.partial_fit(X[50:], y[50:])
    assert_allclose(learner.decision_function(X), clone(node).fit(X, y).decision_function(X))
    assert learner.classes_.tolist() == [0, 1]


def test_candidates_with_other_class_labels_do_not_share_their_coding():
    orders = [["a", "b"], ["b", "a"]]
    svm = LibSVM(weight=[5, 1], kernel_type="RBF", class_labels="~~L~~")
    search = GridSearchNode(nodes=[svm], optimization={"ranges": {"~~L~~": orders}}).fit(X, TWO)
    for trial in search.record_.trials:
        alone = clone(svm).set_params(class_labels=trial.params["~~L~~"])
        table = NodeChain([CrossValidationSplitterNode(5), alone]).evaluate(X, TWO)
        assert trial.objective == pytest.approx(table["Balanced_accuracy"].mean())


@pytest.mark.parametrize(
    ("node", "y", "error", "message"),
    [
        (LibSVM(weight=[1, 2]), TWO, SpecError, "unequal weight needs class_labels"),
        (Sor(ratio=0.2), TWO, SpecError, "unequal ratio needs class_labels"),
        (LibSVM(weight=[1], class_labels=["a", "b"]), TWO, SpecError, "each of a, b"),
        (LibSVM(class_labels=["a", "a"]), TWO, SpecError, "different labels"),
        (LibSVM(-1), TWO, SpecError, "complexity must be positive"),
        (LibSVM(kernel_type="rbf"), TWO, SpecError, "Did you mean 'RBF'"),
        (Sor(svm_type="nu-SVR"), TWO, SpecError, "Use LibSVM_Classifier"),
        (LDA(2), TWO, SpecError, "shrinkage"),
        (LibSVM(class_labels=["a", "b"]), THREE, InputError, "has the label 'c'"),
        (LibSVM(class_labels=["typo", "REST"]), TWO, InputError, "has only REST"),
        (LibSVM(), X[:, 0], InputError, "continuous"),
    ],
)
def test_mistakes_are_named(node, y, error, message):
    with pytest.raises(error, match=message):
        node.fit(X, y)


def test_a_trained_svm_still_refuses_what_libsvm_cannot_take():
    node = LibSVM().fit(X, TWO)
    assert_array_equal(node.decision_function(X[::2]), node.estimator_.decision_function(X[::2]))
    with pytest.raises(ValueError, match="features"):
        node.execute(FeatureVector(X[:, :2])).evaluated()
    node.estimator_.support_vectors_ = node.estimator_.support_vectors_[:-1]
    with pytest.raises(ValueError, match="altered"):
        node.predict(X)
