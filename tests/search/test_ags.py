"""The swarm, on scores that come from a function."""

import math
from itertools import product

import numpy as np
import pytest
from fold_scores import FoldScores

from flowopt.errors import SpecError
from flowopt.search.space import Space
from flowopt.search.strategies.ags import AdaptiveSearch
from flowopt.search.trial import Objective
from flowopt.search.winner import no_winner

GRID = {"x": range(12), "y": range(12), "kind": ["a", "b", "c"]}
TOP = {"x": 8, "y": 3, "kind": "b"}
BOUNDED = Objective(upper_bound=1.0)
STRATEGIES = ["racing", "percentile", "optimistic", "none"]
NOISE = np.random.default_rng(0).normal(size=(12, 12, 60))


def hill(point, fold):
    """Between 0 and 1, highest at ``TOP``; the folds differ in difficulty."""
    x, y = point["x"], point["y"]
    drop = ((x - 8) ** 2 + (y - 3) ** 2) / 200 + 0.05 * (point.get("kind", "b") != "b")
    return 0.95 - drop + 0.02 * math.sin(fold) + 0.001 * NOISE[x, y, fold]


def searched(score=hill, grid=GRID, n_folds=5, objective=BOUNDED, own=None, **settings):
    options, scores = AdaptiveSearch(**settings), FoldScores(score, n_folds)
    space = Space(grid).with_defaults(own or {})
    options.check(space)
    search = options.new_search(scores, objective, space)
    options.explore(search, space)
    assert len(set(scores.asked)) == len(scores.asked) == search.n_fits
    return search, search.details


def course(search):
    return [(trial.notes["state"], fold) for trial, fold in search.log]


@pytest.mark.parametrize("surrogate", ["gp", "tpe"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_combination_climbs_the_hill(surrogate, strategy):
    search, _ = searched(surrogate_type=surrogate, pruning_strategy=strategy, max_evaluations=70)
    assert search.winner().params == TOP
    assert search.n_evaluations == 70
    assert (search.n_fits == 350) == (strategy == "none")


@pytest.mark.parametrize("n_folds", [1, 2, 3, 10, 60])
def test_the_default_budget_is_the_fits_of_25_candidates(n_folds):
    search, _ = searched(n_folds=n_folds)
    assert 24 * n_folds <= search.n_fits <= 25 * n_folds
    assert search.winner().objective > (0.92 if n_folds == 1 else 0.94)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_budget_is_overshot_and_the_winner_has_every_fold(strategy):
    for fits, candidates in product([5, 6, 9, 14, 31], [None, 1, 2, 7]):
        search, swarm = searched(
            pruning_strategy=strategy, max_fits=fits, max_evaluations=candidates
        )
        assert search.n_fits <= fits
        assert search.n_evaluations <= (candidates or math.inf)
        assert len(search.winner().values) == 5
        assert {t.notes["climber_id"] for t in search.trials} == {c.id for c in swarm.climbers}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_fit_follows_a_callbacks_stop(strategy):
    heard = []

    def stop_at_second_winner(trial):
        heard.append(trial)
        return sum(each.is_complete for each in set(heard)) == 2

    whole, _ = searched(pruning_strategy=strategy)
    search, _ = searched(pruning_strategy=strategy, callback=stop_at_second_winner)
    assert search.log[-1][0] is heard[-1]
    assert course(search) == course(whole)[: search.n_fits]


@pytest.mark.parametrize("max_fits", [200, 300])
def test_leave_one_out_on_sorted_rows_with_the_fits_of_few_candidates(max_fits):
    luck = np.random.default_rng(0).permutation(100) / 100

    def is_right(point, row):  # the higher x, the more often the first class is predicted
        bias = (point["x"] - 5) / 10
        return luck[row] < 0.8 - 2 * bias**2 + (bias if row < 50 else -bias)

    searches = [
        searched(is_right, {"x": range(11)}, 100, max_fits=max_fits, random_state=seed)[0]
        for seed in range(3)
    ]
    assert min(search.winner().objective for search in searches) > 0.7


def test_the_time_budget_ends_the_search_with_a_winner():
    search, _ = searched(max_time=1e-9, max_fits=10**6)
    assert search.winner().is_complete
    assert search.n_fits <= 10


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    ("grid", "size"),
    [
        ({"x": [8], "y": [3]}, 1),
        ({"x": [8], "y": [3], "kind": ["a", "b"]}, 2),
        ({"x": [9, 2, 8, 2], "y": [0, 3, 5, 11]}, 12),
        ([{"x": [7, 8], "y": [2, 3]}, {"x": [8, 9], "y": [3]}], 5),
    ],
)
def test_a_budget_larger_than_the_grid_tries_every_point_once(strategy, grid, size):
    search, _ = searched(grid=grid, pruning_strategy=strategy, max_neighbor_radius=0)
    assert search.n_evaluations == size
    assert search.winner().params.items() <= TOP.items()


def test_a_vast_grid_is_climbed_without_being_written_out():
    def bowl(point, fold):
        return -sum((value - 6) ** 2 for value in point.values())

    grid = {f"x{axis}": range(10) for axis in range(12)}
    search, _ = searched(bowl, grid, max_fits=300)
    assert search.winner().objective > -25  # one random point in 200,000 is


def test_a_long_axis_is_crossed():
    search, _ = searched(lambda point, _: -abs(point["x"] - 6180), {"x": range(10_000)})
    assert search.winner().objective > -30


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_constant_scores(strategy):
    search, _ = searched(lambda *_: 0.5, pruning_strategy=strategy)
    assert search.winner().objective == 0.5


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
def test_the_scale_of_the_scores_changes_nothing(factor):
    scaled, _ = searched(lambda point, fold: factor * hill(point, fold), objective=Objective())
    assert course(scaled) == course(searched()[0])


def test_a_loss_is_minimized():
    loss, _ = searched(lambda point, fold: -hill(point, fold), objective=Objective(sign=-1))
    assert course(loss) == course(searched()[0])


@pytest.mark.parametrize(("std_weight", "kind"), [(0, "b"), (1, "a")])
def test_the_swarm_follows_std_weight(std_weight, kind):
    def erratic(point, fold):
        return hill(point, fold) + {"a": 0, "b": 0.3 * (-1) ** fold, "c": -0.1}[point["kind"]]

    search, _ = searched(erratic, n_folds=6, objective=Objective(std_weight=std_weight))
    assert search.winner().params == {**TOP, "kind": kind}


@pytest.mark.parametrize("strategy", ["racing", "none"])
@pytest.mark.parametrize("bad", [math.nan, -1e12, -1.7e308 / 5])
def test_failing_and_diverging_candidates_do_not_hide_the_top(strategy, bad):
    def score(point, fold):
        return bad * (1 - fold / 9) if point["x"] < 4 or point["y"] > 8 else hill(point, fold)

    search, _ = searched(score, pruning_strategy=strategy, max_evaluations=60)
    assert search.winner().objective > 0.94


def test_a_candidate_that_fails_on_one_fold_never_wins():
    search, _ = searched(lambda p, fold: math.nan if (p["x"], fold) == (8, 3) else hill(p, fold))
    assert search.winner().params["x"] in (7, 9)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_if_all_fail_the_error_says_why(strategy):
    search, _ = searched(lambda *_: math.nan, pruning_strategy=strategy, max_fits=30)
    assert search.winner() is None
    assert "the score on a fold is nan" in str(no_winner(search.trials))


@pytest.mark.parametrize("surrogate", ["gp", "tpe"])
@pytest.mark.parametrize("seed", range(2))
def test_optimistic_pruning_gives_the_trials_and_the_winner_of_none(surrogate, seed):
    table = np.random.default_rng(seed).normal(size=(12, 12, 5))

    def rough(point, fold):
        noise = table[point["x"], point["y"], fold]
        return math.nan if noise > 2 else min(1, hill(point, fold) + 0.1 * noise)

    settings = {"surrogate_type": surrogate, "random_state": seed, "max_evaluations": 40}
    settings["objective"] = Objective(std_weight=seed % 2, upper_bound=1)
    whole, _ = searched(rough, enable_pruning=False, **settings)
    pruned, _ = searched(rough, pruning_strategy="optimistic", **settings)
    assert [t.params for t in pruned.trials] == [t.params for t in whole.trials]
    assert pruned.winner().params == whole.winner().params
    assert pruned.n_fits < whole.n_fits == 200


@pytest.mark.parametrize(
    ("common", "change"),
    [
        ({}, {"random_state": 1}),
        ({}, {"n_climbers": 1}),
        ({}, {"climber_patience": 1}),
        ({}, {"exploration_weight": 0}),
        ({}, {"pruning_margin": 0.05}),
        ({}, {"min_folds_before_pruning": 3}),
        ({"surrogate_type": "tpe"}, {"tpe_gamma": 0.6}),
        ({"surrogate_type": "tpe"}, {"tpe_bandwidth": 3}),
        ({"surrogate_type": "tpe"}, {"exploration_weight": 20}),
    ],
)
def test_the_same_settings_give_the_same_search_and_each_has_an_effect(common, change):
    usual, again, changed = (course(searched(**common, **c)[0]) for c in ({}, {}, change))
    assert usual == again != changed


def test_seeds_start_at_the_own_settings_and_lie_far_apart():
    grid = {"x": range(5), "y": range(5)}
    search, _ = searched(grid=grid, own={"x": 0.2, "y": -3}, random_state=0)
    first, second = (trial.params for trial in search.trials[:2])
    assert (first, second) == ({"x": 0, "y": 0}, {"x": 4, "y": 4})


def test_the_record_of_the_swarm_adds_up():
    search, swarm = searched(max_fits=400)
    statuses = [climber.status for climber in swarm.climbers]
    assert len(statuses) == 4 + swarm.climbers_spawned
    assert statuses.count("merged") == swarm.climbers_merged > 0
    assert statuses.count("stagnated") > 0
    assert statuses.count("active") <= 4
    trials = {trial.notes["state"]: trial for trial in search.trials}
    for state, trial in trials.items():
        if (step := trial.notes["climber_step"]) is not None:
            assert swarm.climbers[trial.notes["climber_id"]].path[step] == state
    for climber in swarm.climbers:
        assert climber.current_score == trials[climber.current_state].score


def test_only_escapes_that_led_to_a_candidate_are_counted():
    line = {"x": range(12), "y": [3]}
    search, swarm = searched(grid=line, n_climbers=11, pruning_strategy="none")
    assert search.n_evaluations == 12  # the seeds, and one proposal that all of them make
    assert swarm.climbers_merged >= 4
    assert swarm.plateau_escapes <= 1


def test_a_radius_of_0_turns_ring_escape_off():
    settings = {"grid": {"x": range(12), "y": range(12)}, "max_fits": 300}
    assert searched(**settings)[1].plateau_escapes > 0
    assert searched(**settings, max_neighbor_radius=0)[1].plateau_escapes == 0


@pytest.mark.parametrize("strategy", ["racing", "none"])
def test_early_stopping(strategy):
    search, swarm = searched(
        pruning_strategy=strategy, early_stopping_patience=15, max_evaluations=400
    )
    assert swarm.stopped_early
    assert search.n_evaluations < 100
    assert search.winner().objective > 0.94
    assert not searched(pruning_strategy=strategy)[1].stopped_early


@pytest.mark.parametrize(
    "setting",
    [
        {"max_fits": 4},
        {"max_evaluations": 0},
        {"n_climbers": 0},
        {"surrogate_type": "forest"},
        {"pruning_strategy": "percentil"},
        {"tpe_gamma": 1},
        {"tpe_bandwidth": 0},
        {"exploration_weight": -1},
        {"random_state": -1},
    ],
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(SpecError, match=f"^{next(iter(setting))} must be"):
        searched(**setting)
