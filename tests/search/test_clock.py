"""The swarm under a time limit, on workers and among alternatives. The clock is a simulated one."""

import math
import runpy
import warnings
from pathlib import Path
from statistics import fmean

import pytest
from fold_scores import FoldScores

from flowopt import Integer, Real, Space
from flowopt.node.registry import find_class
from flowopt.search.strategies.ags import AdaptiveSearch
from flowopt.search.strategies.grid import GridSearch
from flowopt.search.strategies.pattern import PatternSearch
from flowopt.search.strategies.random import RandomSearch
from flowopt.search.trial import Objective

SIMULATION = Path(__file__).parents[2] / "benchmarks" / "simulation.py"
SimulatedWorkers = runpy.run_path(str(SIMULATION))["SimulatedWorkers"]
PLANE = {"x": Real(0, 1), "y": Real(0, 1)}
MODELS = [
    {"model": ["good"], "x": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0], "y": [0.0, 0.3, 0.6, 0.9]},
    {"model": ["poor"], "x": [0.0, 0.25, 0.5, 0.75, 1.0]},
    {"model": ["hopeless"]},
]


def bowl(point, fold):
    x, y = point.get("x", 0), point.get("y", 0.3)
    handicap = {"poor": 1, "hopeless": 2}.get(point.get("model"), 0)
    return 0.01 * math.sin(fold + 40 * x * y) - (x - 0.7) ** 2 - (y - 0.3) ** 2 - handicap


def about_a_second(point, fold):
    return 0.4 + 1.2 * (7 * point.get("x", 0) % 1)


def simulated(space=PLANE, n_workers=1, score=bowl, seconds=about_a_second, **settings):
    workers = SimulatedWorkers(score, seconds, 5, n_workers)
    return workers.search(AdaptiveSearch(**settings), Space(space)), workers


@pytest.mark.parametrize(
    ("space", "max_time", "n_workers"),
    [(PLANE, 150, 1), ({"x": Real(0, 1)}, 250, 1), (PLANE, 15, 1), (PLANE, 30, 4)],
    ids=["beyond the default budget", "one range", "little time", "workers"],
)
def test_a_time_limit_alone_is_used_up_and_kept(space, max_time, n_workers):
    search, workers = simulated(space, n_workers, max_time=max_time)
    assert workers.ended_at == pytest.approx(max_time, rel=0.1)
    assert search.winner().is_complete


def test_time_for_little_more_than_one_candidate_is_not_spent_on_seeds():
    search, workers = simulated(seconds=lambda *_: 1, max_time=6)
    assert workers.ended_at == 6
    assert search.winner().is_complete


def test_work_that_is_shared_does_not_count_against_the_time_again():
    class Sharing(SimulatedWorkers):
        def __call__(self, jobs, deadline):
            outcomes = super().__call__(jobs, deadline)
            return [each and each._replace(fit_time=each.fit_time + 20) for each in outcomes]

    workers = Sharing(bowl, about_a_second, 5, 1)
    workers.search(AdaptiveSearch(max_time=40), Space(PLANE))
    assert workers.ended_at == pytest.approx(40, rel=0.1)


def test_under_a_time_limit_cheap_candidates_come_first():
    def seconds(point, fold):
        return 0.05 * 100 ** point["z"]

    search, _ = simulated({**PLANE, "z": Real(0, 1)}, seconds=seconds, max_time=100)
    assert fmean(trial.params["z"] for trial in search.trials[8:28]) < 0.2


def test_a_space_that_is_used_up_ends_the_search_early():
    search, workers = simulated({"x": Integer(0, 3)}, max_time=1000)
    assert search.n_evaluations == 4
    assert workers.ended_at < 30


def test_a_time_limit_ends_a_search_in_which_everything_fails():
    search, _ = simulated(score=lambda *_: math.nan, max_time=3)
    assert search.winner() is None
    assert search.n_fits <= 30


@pytest.mark.parametrize("strategy", ["racing", "percentile"])
def test_without_a_time_limit_workers_change_only_the_time(strategy):
    gains = []
    for seed in range(3):
        settings = {"max_fits": 80, "pruning_strategy": strategy, "random_state": seed}
        runs = [simulated(n_workers=n, **settings) for n in (1, 2, 16)]
        one, two, many = ([(t.params, fold) for t, fold in search.log] for search, _ in runs)
        assert one == two == many
        gains.append(runs[0][1].ended_at / runs[1][1].ended_at)
    assert min(gains) > 1.6


@pytest.mark.parametrize("strategy", ["racing", "none"])
def test_with_a_time_limit_many_workers_stay_busy(strategy):
    search, workers = simulated(n_workers=16, max_time=15, pruning_strategy=strategy)
    assert workers.busy_share > 0.85
    assert search.winner().objective > -0.03


def complete_models(search):
    return {trial.params["model"] for trial in search.trials if trial.is_complete}


@pytest.mark.parametrize("budget", [{"max_fits": 30}, {"max_evaluations": 9}, {"max_time": 40}])
def test_each_alternative_is_tried_and_its_best_is_completed(budget):
    search, workers = simulated(MODELS, **budget)
    assert complete_models(search) == {"good", "poor", "hopeless"}
    assert search.n_fits <= budget.get("max_fits", math.inf)
    assert workers.ended_at <= 1.1 * budget.get("max_time", math.inf)


def test_more_alternatives_than_seeds_are_all_tried():
    search, _ = simulated([{"model": [number], **PLANE} for number in range(20)], max_fits=40)
    assert {trial.params["model"] for trial in search.trials} == set(range(20))


@pytest.mark.parametrize("pruning", ["percentile", "optimistic"])
def test_a_grid_search_completes_the_best_of_each_alternative(pruning):
    strategy, space = GridSearch(pruning_strategy=pruning), Space(MODELS)
    search = strategy.new_search(FoldScores(bowl, 5), Objective(upper_bound=0.01), space)
    strategy.explore(search, space)
    others = [t.params for t in search.trials if t.is_complete and t.params["model"] != "good"]
    assert others == [{"model": "poor", "x": 0.75}, {"model": "hopeless"}]


@pytest.mark.parametrize(
    ("strategy", "axis"),
    [
        (GridSearch(max_time=40), Integer(0, 99)),
        (RandomSearch(max_time=40, n_iter=101, random_state=0), range(100)),
        (PatternSearch(max_time=40), Real(0, 1)),
    ],
    ids=["grid", "random", "pattern"],
)
def test_a_time_limit_does_not_keep_a_search_from_its_later_alternatives(strategy, axis):
    space = Space([{"model": ["poor"], "x": axis}, {"model": ["good"]}])
    search = SimulatedWorkers(bowl, about_a_second, 5, 1).search(strategy, space)
    assert complete_models(search) == {"poor", "good"}


def test_a_time_limit_that_is_not_reached_changes_neither_the_listing_nor_a_tie():
    space = Space([{"x": [0, 1, 2]}, {"x": [3, 0]}])
    workers = SimulatedWorkers(lambda point, _: point["x"] >= 2, about_a_second, 5, 1)
    search = workers.search(GridSearch(max_time=1000), space)
    assert [trial.params for trial in search.listing] == space.points()
    assert search.winner().params == {"x": 2}


def test_a_pair_of_numbers_gets_a_warning_in_ags_alone():
    space = Space({"C": (0.1, 10), "a": [1, 2], "b": (True, False), "c": (1, 2, 3)})
    with pytest.warns(UserWarning, match=r"^C is the tuple.*Real\(0.1, 10\)") as caught:
        AdaptiveSearch().check(space)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        GridSearch().check(space)
    nodes = [{"node": "SVC", "parameters": {"C": "~~C~~"}}]
    with pytest.warns(UserWarning, match=r"Real\(1, 10\)"):
        find_class("AGS_Search")(nodes, optimization={"ranges": {"~~C~~": (1, 10)}}).validate()
