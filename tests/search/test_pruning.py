import numpy as np
import pytest
from fold_scores import FoldScores

from flowopt.errors import SpecError
from flowopt.search.space import Space
from flowopt.search.strategies.grid import GridSearch
from flowopt.search.trial import Objective

BOUNDED = Objective(upper_bound=1.0)


def searched(rows, strategy, objective=BOUNDED, **settings):
    options = GridSearch(pruning_strategy=strategy, **settings)
    options.check(Space({}))
    search = options.new_search(FoldScores.table(rows), objective, Space({}))
    for index in range(len(rows)):
        options.evaluate_in_order(search, [{"i": index}])
    return search


def folds_run(search):
    return [len(trial.outcomes) for trial in search.trials]


def test_a_pruned_candidates_partial_mean_never_wins():
    search = searched([[1, 1, 0.5, 0.5, 0.5]] * 12 + [[0.9, 0.9, 0, 0, 0]], "percentile")
    assert search.winner().objective == pytest.approx(0.7)
    assert folds_run(search) == [5] * 12 + [2]
    assert search.trials[-1].score == 0.9


@pytest.mark.parametrize(
    ("settings", "folds"),
    [
        ({}, 2),
        ({"min_folds_before_pruning": 1}, 1),
        ({"min_folds_before_pruning": 9}, 4),
        ({"min_history_for_percentile": 12}, 4),
        ({"pruning_percentile": 10}, 4),
        ({"pruning_margin": 0.1}, 4),
    ],
)
def test_each_setting_of_the_percentile_rule(settings, folds):
    rows = [[i / 10] * 4 for i in range(11)] + [[0.2] * 4]
    assert folds_run(searched(rows, "percentile", **settings))[-1] == folds


def test_the_percentile_rule_spares_whoever_keeps_up_with_the_best():
    rows = [[0.5, 0.5, 0.9, 0.9]] + [[0.9, 0.9, 0, 0]] * 10 + [[0.6, 0.6, 1, 1]]
    search = searched(rows, "percentile")
    assert search.winner().objective == pytest.approx(0.8)


def test_the_optimistic_rule_stops_as_soon_as_a_win_or_a_tie_is_impossible():
    rows = [[0.75] * 4, [0, 0, 1, 1], [0.5, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]]
    assert folds_run(searched(rows, "optimistic")) == [4, 2, 3, 4]
    assert folds_run(searched(rows, "optimistic", pruning_margin=0.25)) == [4] * 4


@pytest.mark.parametrize("objective", [Objective(), Objective(std_weight=-1, upper_bound=1)])
def test_without_a_bound_the_optimistic_rule_prunes_nothing_and_says_so(objective):
    with pytest.warns(UserWarning, match="prunes nothing"):
        search = searched([[0.6] * 5, [0.5, 0.5, 1, 1, 1], [0] * 5], "optimistic", objective)
    assert folds_run(search) == [5, 5, 5]
    assert search.winner().params == {"i": 1}


def test_a_given_bound_is_used_and_checked():
    rows = [[60] * 3, [0] * 3]
    assert folds_run(searched(rows, "optimistic", Objective(), score_upper_bound=100)) == [3, 2]
    with pytest.raises(SpecError, match="score_upper_bound is 1, but a fold scored 60"):
        searched(rows, "optimistic", score_upper_bound=1)


@pytest.mark.parametrize("objective", [BOUNDED, Objective(1, 2.0, 1.0), Objective(-1, 0.5, 0.0)])
def test_the_optimistic_rule_never_changes_the_winner(objective):
    saved = 0
    for seed in range(20):
        rows = np.random.default_rng(seed).integers(0, 6, size=(15, 5)) / 5
        whole, pruned = (searched(rows, name, objective) for name in ("none", "optimistic"))
        assert pruned.winner().params == whole.winner().params
        saved += whole.n_fits - pruned.n_fits
    assert saved > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pruning_strategy": "percentil"}, "pruning_strategy .* Did you mean 'percentile'"),
        ({"pruning_margin": -1}, "pruning_margin must be 0 or more"),
        ({"pruning_percentile": 101}, "pruning_percentile must be from 0 to 100"),
        ({"min_folds_before_pruning": 0}, "min_folds_before_pruning must be 1 or more"),
        ({"score_upper_bound": float("nan")}, "score_upper_bound must be a number"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(SpecError, match=message):
        GridSearch(**settings).check(Space({}))
