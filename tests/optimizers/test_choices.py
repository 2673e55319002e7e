"""One_Of, default ranges, and the spec that puts them together."""

import numpy as np
import pytest
from shared_files import ROOT
from sklearn.base import is_classifier
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import flowopt
from flowopt import NodeChain, SpecError
from flowopt.chain.task import task_of
from flowopt.data import as_batch
from flowopt.node.registry import find_class
from flowopt.search.space import Space
from flowopt.spec import default_ranges
from flowopt_nodes import CrossValidationSplitterNode, GridSearchNode, OneOfNode, RandomSearchNode

X, Y = load_wine(return_X_y=True)
SPEC = """
- node: {strategy}
  parameters:
    {optimization}
    validation_set: {{splits: 3}}
    evaluation: {{metric: accuracy}}
    nodes:
      - node: One_Of
        parameters:
          variable: ~~MODEL~~
          choices:
            bayes: [{{node: GaussianNB}}]
            svm:
              - node: One_Of
                parameters:
                  variable: ~~SCALE~~
                  choices: {{raw: [], scaled: [{{node: StandardScaler}}]}}
              - {{node: SVC, parameters: {{C: {C}}}}}
"""


def searched(optimization, strategy="Grid_Search", C="~~C~~"):
    section = optimization and f"optimization: {optimization}"
    chain = NodeChain.from_yaml(SPEC.format(strategy=strategy, optimization=section, C=C))
    return chain.fit(X, Y)


def tried(chain):
    return [tuple(trial.params.values()) for trial in chain.nodes_[0].record_.trials]


def test_a_variable_counts_only_in_the_choices_that_use_it(tmp_path):
    chain = searched("{ranges: {~~C~~: [0.1, 1]}}")
    svms = [("svm", scale, C) for scale in ("raw", "scaled") for C in (0.1, 1)]
    assert tried(chain) == [("bayes",), *svms]
    folds = [fold[:2] for fold in CrossValidationSplitterNode(splits=3).split(as_batch(X, Y), 0)]
    plain = [GaussianNB(), SVC(C=0.1), SVC()]
    plain += [make_pipeline(StandardScaler(), model) for model in plain[1:]]
    scores = [cross_val_score(model, X, Y, cv=folds).mean() for model in plain]
    assert [trial.objective for trial in chain.nodes_[0].record_.trials] == pytest.approx(scores)
    expected = plain[np.argmax(scores)].fit(X, Y).predict(X)
    chain.save(tmp_path / "model")
    for model in (chain, NodeChain.load(tmp_path / "model"), chain.to_sklearn()):
        np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("strategy", "budget"),
    [
        ("Random_Search", "n_iter: 12"),
        ("Pattern_Search", "max_iter: 3"),
        ("AGS_Search", "max_fits: 45"),
    ],
)
def test_every_strategy_searches_every_choice(strategy, budget):
    chain = searched(f"{{{budget}, ranges: {{~~C~~: 'eval(Real(0.1, 10))'}}}}", strategy)
    kinds = {point[:2] if point[0] == "svm" else point for point in map(_names_first, tried(chain))}
    assert kinds == {("bayes",), ("svm", "raw"), ("svm", "scaled")}


def _names_first(point):
    return tuple(
        sorted(point, key=lambda value: (value not in ("svm", "bayes"), type(value) is float))
    )


def test_ranges_can_narrow_the_choices():
    chain = searched("{ranges: {~~C~~: [1], ~~MODEL~~: [svm], ~~SCALE~~: [scaled]}}")
    assert tried(chain) == [("svm", "scaled", 1)]
    with pytest.raises(SpecError, match=r"~~MODEL~~ has no choice 'svn'. Did you mean 'svm'"):
        searched("{ranges: {~~C~~: [1], ~~MODEL~~: [svn]}}")


def test_choices_alone_need_no_ranges():
    assert tried(searched("", C=1)) == [("bayes",), ("svm", "raw"), ("svm", "scaled")]


def test_a_fault_in_any_choice_is_found_before_there_is_data():
    spec = SPEC.format(strategy="Grid_Search", optimization="", C=1).replace("C: 1", "K: 1")
    with pytest.raises(SpecError, match=r":18: .*\(One_Of\) > .*\(SVC\): unknown parameter 'K'"):
        NodeChain.from_yaml(spec)


def test_a_choice_outside_an_optimizer_needs_a_value():
    with pytest.raises(SpecError, match="~~M~~ has no value"):
        NodeChain([OneOfNode("~~M~~", {"a": [SVC()]})]).fit(X, Y)


def test_too_many_ways_are_refused_at_once():
    nodes = [OneOfNode(f"~~V{n}~~", {"a": [], "b": [], "c": [], "d": []}) for n in range(12)]
    with pytest.raises(SpecError, match="limit of 1,000"):
        GridSearchNode([*nodes, SVC()]).validate()


def test_auto_tunes_what_is_not_set_and_only_the_variables_that_are_written():
    choices = {
        "rbf": [SVC()],
        "linear": [{"node": "SVC", "parameters": {"kernel": "linear", "max_iter": 50}}],
        "own": [SVC(gamma="~~G~~")],
    }
    nodes = [StandardScaler(), OneOfNode("~~M~~", choices)]
    chain = NodeChain([RandomSearchNode(nodes, {"ranges": "auto", "n_iter": 4})]).fit(X, Y)
    assert [list(each) for each in chain.nodes_[0].record_.space.alternatives] == [
        ["~~M~~", "~~rbf_C~~", "~~rbf_gamma~~"],
        ["~~M~~", "~~linear_C~~"],
        ["~~M~~", "~~G~~"],
    ]
    assert chain.score(X, Y) > 0.9


@pytest.mark.parametrize(
    ("search", "budget"),
    [
        (flowopt.GridSearchCV, {}),
        (flowopt.RandomizedSearchCV, {"random_state": 0}),
        (flowopt.PatternSearchCV, {"max_iter": 5}),
        (flowopt.AdaptiveGreedySearch, {"max_fits": 30}),
    ],
)
def test_every_estimator_takes_auto(search, budget):
    found = search(make_pipeline(StandardScaler(), SVC()), "auto", cv=3, **budget).fit(X, Y)
    assert set(found.best_params_) == {"svc__C", "svc__gamma"}
    assert found.best_score_ > 0.95


def test_auto_says_when_it_has_nothing_to_tune():
    with pytest.raises(SpecError, match="nothing to tune"):
        flowopt.AdaptiveGreedySearch(GaussianNB(), "auto").fit(X, Y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [n for n in default_ranges._RANGES if not n.endswith("Node")])
def test_both_ends_of_each_default_range_are_valid(name):
    if name.startswith("CatBoost"):
        pytest.importorskip("catboost")
    for point in Space(default_ranges.all_ranges(find_class(name))).examples()[::2]:
        few = {size: 2 for size in ("n_estimators", "max_iter", "iterations") if size in point}
        chain = NodeChain([{"node": name, "parameters": point | few}])
        assert len(chain.fit(X[:130:2, :3], Y[:130:2]).predict(X[:5, :3])) == 5


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0.0, 1.0, 1.0], "classification"),
        ([1, 2, 3] * 2, "classification"),
        ([1, 2, 3], "regression"),
        ([0.5, 1.5, 2.5] * 2, "regression"),
        (list(range(21)) * 2, "regression"),
    ],
)
def test_the_labels_tell_the_task(labels, task):
    assert task_of(as_batch(np.zeros((len(labels), 1)), labels)) == task


def test_the_spec_for_any_table_also_does_a_regression():
    X, y = load_diabetes(return_X_y=True)
    spec = (ROOT / "specs/any_table.yaml").read_text().replace("max_fits: 60", "max_fits: 12")
    chain = NodeChain.from_yaml(spec).fit(X[:150], y[:150])
    assert not is_classifier(chain)
    assert chain.score(X[150:], y[150:]) > 0.3
