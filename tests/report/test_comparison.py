"""Settings against the best: the tests' values, their levels, and the verdicts."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB

from flowopt import FeatureVector, NodeChain, SpecError, compare
from flowopt.report import paired
from flowopt.report.comparison import add_tests
from flowopt.report.findings import Comparison, Standing

X, Y = make_classification(160, 5, class_sep=1.5, random_state=1)


def chains(bayes=None, dummy=None, **splitter):
    entry = {"node": "CV_Splitter", "parameters": {"splits": 5} | splitter}
    models = {"dummy": dummy or DummyClassifier(), "bayes": bayes or GaussianNB()}
    return {name: NodeChain([entry, model]) for name, model in models.items()}


def finds_a_difference(scores, unit, test_to_train=0.0):
    """``scores`` has a row per setting. The best is picked by them, as in a run."""
    scores = scores[np.argsort(-scores.mean(axis=1))]
    standings = [Standing({}, "", 0, 0) for _ in scores]
    comparison = Comparison("", "", False, unit, scores.shape[1], standings)
    add_tests(comparison, [dict(enumerate(row)) for row in scores], test_to_train)
    return min(each.p_value for each in standings[1:]) <= paired.LEVEL


def scores_of_equal_models(rng, n_models, n_rows=100, n_folds=10):
    """Each model sets a threshold on a feature of its own. All features are equally telling."""
    y, fold = np.arange(n_rows) // n_folds % 2, np.arange(n_rows) % n_folds
    features = rng.normal(size=(n_models, n_rows)) + y
    scores = []
    for test in (fold == number for number in range(n_folds)):
        thresholds = features[:, ~test].mean(axis=1, keepdims=True)
        scores.append(((features[:, test] > thresholds) == y[test]).mean(axis=1))
    return np.transpose(scores)


@pytest.mark.parametrize("n_models", [2, 8])
def test_the_t_test_keeps_its_level_although_the_best_is_picked(n_models):
    rng = np.random.default_rng(0)
    found = [
        finds_a_difference(scores_of_equal_models(rng, n_models), "split", 1 / 9)
        for _ in range(150)
    ]
    assert np.mean(found) <= paired.LEVEL


def test_the_signed_rank_test_keeps_its_level_although_the_best_is_picked():
    rng = np.random.default_rng(0)
    found = [finds_a_difference(rng.normal(size=(4, 12)), "subject") for _ in range(100)]
    assert np.mean(found) <= paired.LEVEL


def test_tied_ranks_get_an_exact_p_value():
    differences = np.array([1, 1, -1, 2, 0, 3, 3, -4, 5]) / 10
    expected = stats.wilcoxon(differences[differences != 0], method=stats.PermutationMethod())
    assert paired.signed_rank_test(differences) == pytest.approx(expected.pvalue)


def test_holm_steps_down_and_counts_the_tests_that_were_not_made():
    assert paired.holm(np.array([0.04, 0.01, 0.03]), 3) == pytest.approx([0.06, 0.03, 0.06])
    assert paired.holm(np.array([0.5, 0.01]), 6) == pytest.approx([1, 0.06])


def test_differences_without_variance_prove_no_more_than_their_signs():
    assert paired.corrected_t_test(np.array([0.8 - 0.7, 0.7 - 0.6, 0.1]), 0.5) == 0.25
    assert paired.corrected_t_test(np.zeros(5), 0.25) == paired.signed_rank_test(np.zeros(9)) == 1


def test_folds_get_the_corrected_t_test():
    table = compare(chains(), X, Y)
    d = 0.5 - chains()["bayes"].evaluate(X, Y)["Balanced_accuracy"]
    error = np.sqrt((1 / 5 + 1 / 4) * d.var())
    assert list(table) == ["chain", "mean", "difference", "low", "high", "p_value"]
    assert list(table["chain"]) == ["bayes", "dummy"]
    assert np.isnan(table["p_value"][0])
    expected = [0.5, d.mean(), *stats.t.interval(0.95, 4, d.mean(), error)]
    assert list(table.iloc[1, 1:]) == pytest.approx(
        [*expected, 2 * stats.t.cdf(d.mean() / error, 4)]
    )
    assert table.attrs["verdict"].startswith(
        "bayes is better than dummy in Balanced_accuracy over 5"
    )


def test_repeated_folds_count_once_also_with_other_seeds():
    guessing = chains(dummy=DummyClassifier(strategy="uniform"), random=False)
    assert "over 5 splits" in compare(guessing, X, Y, runs=3).attrs["method"]
    assert "over 15 splits" in compare(chains(), X, Y, runs=3).attrs["method"]


def test_subjects_are_scored_one_by_one_even_if_a_split_holds_several():
    data = FeatureVector(X, Y, subjects=[f"S{n % 8 + 5}" for n in range(160)])
    table = compare(chains(splits=4), data)
    rows = chains(splits=4)["bayes"].evaluate(data).attrs["predictions"].groupby("subject")
    expected = {name: balanced_accuracy_score(e["label"], e["prediction"]) for name, e in rows}
    scores = table.attrs["scores"]["bayes"]
    assert list(scores.index) == [*(f"S{n}" for n in range(5, 13)), "Mean", "SD"]
    assert dict(scores[:8]) == pytest.approx(expected)
    assert table["p_value"][1] == pytest.approx(2 / 2**8)


def test_few_data_sets_are_said_to_be_too_few():
    table = compare(chains(splits=2), datasets={"a": (X[:80], Y[:80]), "b": (X[80:], Y[80:])})
    assert "2 data sets are too few" in table.attrs["verdict"]
    assert table["p_value"][1] == 0.5


def test_the_least_loss_is_best():
    models = chains(Ridge(), DummyRegressor())
    table = compare(models, *make_regression(60, 3, random_state=0), metric="Mean_squared_error")
    assert table["chain"][0] == "bayes"
    assert table["difference"][1] > 0


def test_other_splits_are_not_paired():
    table = compare(chains() | {"dummy": chains(random=False)["dummy"]}, X, Y)
    assert table["p_value"].isna().all()
    assert "the settings differ in them" in table.attrs["verdict"]


def test_patients_and_controls_are_compared_by_a_metric_that_each_has():
    data = FeatureVector(X, Y, subjects=2 * (np.arange(160) % 3) + Y)
    assert compare(chains(splits=6), data).attrs["metric"] == "Accuracy"


def test_one_chain_is_no_comparison():
    with pytest.raises(SpecError, match="two or more"):
        compare({"bayes": chains()["bayes"]}, X, Y)
