"""The contract of a strategy: both front ends run it alike, and pick the winner by one rule."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import flowopt
from flowopt import Integer, NodeChain, Real, SearchError, SpecError, Strategy
from flowopt.data import as_batch
from flowopt.estimators.base import SearchEstimator
from flowopt.node.registry import node_classes
from flowopt_nodes import CrossValidationSplitterNode, GridSearchNode, ParameterOptimizationBase

X, Y = load_wine(return_X_y=True)
FOLDS = [(f.train, f.test) for f in CrossValidationSplitterNode(splits=3).split(as_batch(X, Y), 0)]
PIPELINE = Pipeline([("a", StandardScaler()), ("b", SelectKBest()), ("c", SVC())])
#: In both spellings the names sort alike, since a grid and the random draws follow their order.
VARIABLES = {"b__k": "~~B_K~~", "c__C": "~~C_C~~", "c__degree": "~~C_D~~", "c__kernel": "~~C_K~~"}
LISTED = {"b__k": [2, 6, 12], "c__C": [0.01, 1, 100]}
RANGES = {"b__k": Integer(2, 13), "c__C": Real(0.01, 100, log=True)}


def alternatives(space):
    return [space | {"c__kernel": ["linear"]}, {"c__degree": Integer(2, 4), "c__kernel": ["poly"]}]


@dataclass(kw_only=True)
class Backwards(Strategy):
    """A third party's strategy: one class, and nothing else."""

    stride: int = 1

    def explore(self, search, space):
        for point in space.points()[:: -self.stride]:
            if search.has_budget:
                search.evaluate([point])


#: For each estimator: its node, the space, and the options.
STRATEGIES = {
    "GridSearchCV": ("Grid_Search", LISTED, {}),
    "RandomizedSearchCV": ("Random_Search", RANGES, {"n_iter": 9, "random_state": 3}),
    "PatternSearchCV": ("Pattern_Search", RANGES, {"max_iter": 8}),
    "AdaptiveGreedySearch": ("AGS_Search", RANGES, {"max_fits": 24}),
    "StrategySearchCV": ("Strategy_Search", LISTED, {"stride": 2}),
}


def as_estimator(name, space, model=PIPELINE, settings=None, **options):
    options = STRATEGIES[name][2] | options
    settings = {"cv": FOLDS, "n_jobs": 1, **(settings or {})}
    if name == "StrategySearchCV":
        return flowopt.StrategySearchCV(model, space, Backwards(**options), **settings)
    return getattr(flowopt, name)(model, space, **settings, **options)


def as_node(name, space, evaluation=None, **options):
    node_name, _, own = STRATEGIES[name]
    grids = space if isinstance(space, list) else [space]
    used = {name: VARIABLES[name] for grid in grids for name in grid}
    ranges = [{used[name]: values for name, values in grid.items()} for grid in grids]
    return node_classes()[node_name](
        nodes=[step for _, step in clone(PIPELINE).set_params(**used).steps],
        optimization={"ranges": ranges if space is grids else ranges[0], **own, **options},
        validation_set={"splits": 3},
        evaluation={"metric": "accuracy", **(evaluation or {})},
        **({"strategy": Backwards} if name == "StrategySearchCV" else {}),
    )


def course(record):
    def spelt(params):
        return {VARIABLES.get(name, name): value for name, value in params.items()}

    trials = [
        (spelt(t.params), t.status, {fold: o.score for fold, o in t.outcomes.items()})
        for t in record.trials
    ]
    return trials, spelt(record.best.params), record.best.objective


def test_every_strategy_is_under_contract():
    estimators = [getattr(flowopt, name) for name in flowopt.__all__]
    searches = [c for c in estimators if isinstance(c, type) and issubclass(c, SearchEstimator)]
    assert {cls.__name__ for cls in searches} == set(STRATEGIES)
    nodes = {n for n, cls in node_classes().items() if issubclass(cls, ParameterOptimizationBase)}
    assert nodes == {node for node, _, _ in STRATEGIES.values()}


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize(
    ("shape", "std_weight", "options"),
    [
        (dict, 0, {"ties": "first"}),
        (alternatives, 2, {"ties": "smallest", "pruning_strategy": "optimistic", "share": False}),
    ],
    ids=["plain", "alternatives"],
)
def test_both_front_ends_give_the_same_trials(name, shape, std_weight, options):
    space = shape(STRATEGIES[name][1])
    search = as_estimator(name, space, settings={"std_weight": std_weight}, **options).fit(X, Y)
    node = as_node(name, space, {"std_weight": std_weight}, **options).fit(X, Y)
    assert len(search.record_.trials) > 4
    assert course(search.record_) == course(node.record_)
    np.testing.assert_array_equal(search.decision_function(X), node.decision_function(X))
    assert search.sharing_.equals(node.sharing_)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("error_score", [0, np.inf, np.nan])
def test_a_failed_candidate_never_wins(name, error_score):
    """294 or 295 rows train each fold, so 295 neighbours fail on only some of the folds."""
    space = {"n_neighbors": Integer(293, 297) if name == "PatternSearchCV" else [296, 295, 290]}
    settings = {"cv": 3, "scoring": "neg_mean_squared_error", "error_score": error_score}
    search = as_estimator(name, space, KNeighborsRegressor(294), settings)
    results = search.fit(*load_diabetes(return_X_y=True)).cv_results_
    failed = results["param_n_neighbors"].data >= 295
    assert failed.any()
    assert search.best_params_["n_neighbors"] < 295
    assert -math.inf < search.best_score_ < 0
    assert results["rank_test_score"][search.best_index_] == 1
    assert results["rank_test_score"][failed].min() > results["rank_test_score"][~failed].max()


@pytest.mark.filterwarnings("ignore")
def test_refit_cannot_choose_a_failed_candidate():
    def highest(results):
        return int(np.argmax(results["mean_test_score"]))

    search = flowopt.GridSearchCV(SVC(), {"C": [1, -1]}, error_score=2, refit=highest)
    with pytest.raises(SearchError, match=r"refit chose {'C': -1}, a failed candidate"):
        search.fit(X, Y)


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("front_end", [as_estimator, as_node])
def test_a_callback_hears_each_candidate_and_can_stop_the_search(name, front_end):
    heard = []

    def stop_at_three(trial):
        heard.append(trial)
        return len(heard) == 3

    space, options = STRATEGIES[name][1], {"pruning_strategy": "none"}
    whole = front_end(name, space, **options).fit(X, Y).record_.trials
    record = front_end(name, space, callback=stop_at_three, **options).fit(X, Y).record_
    assert [(t.params, t.score) for t in heard] == [(t.params, t.score) for t in whole[:3]]
    assert 3 == len(record.trials) < len(whole)
    assert record.best.objective == max(trial.objective for trial in record.trials)


def test_a_callback_sees_nominal_values_and_stops_all_their_searches():
    heard = []
    optimization = {"ranges": {"~~C~~": [1, 2]}, "callback": lambda t: not heard.append(t.params)}
    nodes = [SVC(C="~~C~~", degree="~~D~~")]
    node = GridSearchNode(nodes, optimization, nominal_ranges={"~~D~~": [2, 3]}).fit(X, Y)
    assert heard == [node.best_params_] == [{"~~C~~": 1, "~~D~~": 2}]


def test_a_parameter_keeps_its_default_in_an_alternative_that_lacks_its_variable():
    chain = NodeChain.from_yaml(
        """
        - node: Grid_Search
          parameters:
            optimization:
              ranges:
                - {~~KERNEL~~: [linear]}
                - {~~KERNEL~~: [rbf], ~~LOG_GAMMA~~: [0, 1]}
            validation_set: {splits: 3}
            nodes:
              - node: SVC
                parameters: {kernel: ~~KERNEL~~, gamma: eval(10**~~LOG_GAMMA~~)}
        """
    ).fit(X, Y)
    assert chain.best_params_ == {"~~KERNEL~~": "linear"}
    assert chain.nodes_[0].nodes_[0].estimator_.gamma == "scale"
    assert [trial.status for trial in chain.nodes_[0].record_.trials] == ["complete"] * 3


@pytest.mark.parametrize("front_end", [as_estimator, as_node])
def test_a_grid_refuses_a_continuous_range_before_any_fit(front_end):
    with pytest.raises(SpecError, match=r"(c__C|~~C_C~~), because every value is to be tried"):
        front_end("GridSearchCV", RANGES).fit(X, Y)
