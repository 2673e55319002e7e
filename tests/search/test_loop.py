import math

import pytest
from fold_scores import FoldScores

from flowopt.errors import SearchError
from flowopt.search.loop import Search
from flowopt.search.trial import Objective
from flowopt.search.winner import no_winner

POINTS = [{"i": i} for i in range(3)]


def test_a_known_point_costs_nothing():
    scores = FoldScores.table([[1, 2], [3, 4], [0, 0]])
    search = Search(scores)
    first = search.evaluate([POINTS[0], POINTS[1], {"i": 0}])
    assert first[0] is first[2] is search.evaluate([{"i": 0}])[0]
    assert len(scores.asked) == search.n_fits == 4


@pytest.mark.parametrize(
    ("budget", "statuses"),
    [
        ({"max_evaluations": 2}, ["complete", "complete"]),
        ({"max_fits": 3}, ["complete", "pruned"]),
        ({"max_fits": 2}, ["complete"]),
    ],
)
def test_a_round_is_cut_to_the_budget(budget, statuses):
    search = Search(FoldScores.table([[1, 1], [9, -9], [9, 9]]), **budget)
    assert [trial.status for trial in search.evaluate(POINTS)] == statuses
    assert search.n_evaluations == len(statuses)
    assert search.winner().params == {"i": 0}


def test_time_does_not_run_out_before_there_is_a_winner():
    search = Search(FoldScores.table([[1, 1], [2, 2]]), max_time=1e-9)
    assert [len(search.evaluate([point])) for point in POINTS[:2]] == [1, 0]


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_only_finite_scores_win(bad):
    search = Search(FoldScores.table([[9, bad], [1, 1]]))
    search.evaluate(POINTS[:1])
    assert search.winner() is None
    assert f"1 x the score on a fold is {bad}" in str(no_winner(search.trials))
    search.evaluate(POINTS[:2])
    assert search.winner().params == {"i": 1}


@pytest.mark.parametrize(
    ("ties", "middle", "winner"),
    [("first", 0.3, 2), ("first", 0.1 + 0.2, 1), ("smallest", 0.3, 0), ("smallest", 0.1 + 0.2, 0)],
)
def test_rounding_decides_a_tie_only_as_it_does_in_scikit_learn(ties, middle, winner):
    search = Search(FoldScores.table([[0.3, 0.0], [middle, 0.0], [0.3, 0.0]]), ties=ties)
    search.evaluate(POINTS[::-1])
    assert search.winner().params == {"i": winner}


def test_a_strategy_may_choose_any_complete_candidate_but_no_failed_one():
    search = Search(FoldScores.table([[1, 1], [2, 2], [9, math.nan]]))
    search.evaluate(POINTS)
    search.choose({"i": 0}, 99)
    assert (search.winner().params, search.winner().objective) == ({"i": 0}, 1)
    with pytest.raises(SearchError, match="a failed candidate"):
        search.choose({"i": 2}, 9)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_objective_has_the_sign_and_loses_the_spread(scale):
    search = Search(FoldScores.table([[scale, 3 * scale]]), Objective(sign=-1, std_weight=0.5))
    assert search.evaluate(POINTS[:1])[0].objective / scale == pytest.approx(-2.5)
