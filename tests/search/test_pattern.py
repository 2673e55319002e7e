"""Every pattern search ends, whatever the landscape, and its winner is the best complete point."""

import math

import numpy as np
import pytest
from fold_scores import FoldScores

from flowopt.search.ranges import Range
from flowopt.search.space import Space
from flowopt.search.strategies import pattern
from flowopt.search.strategies.pattern import PatternSearch
from flowopt.search.trial import Objective


def walk(score, dimension, bound, **settings):
    def of_vector(point, fold):
        return score({"x": tuple(point.values())}, fold)

    space = Space({f"x{axis}": Range(-bound, bound) for axis in range(dimension)})
    settings = {"start_step_size": 1, "stop_step_size": 1e-10, **settings}
    options = PatternSearch(
        start=[0] * dimension, relative_steps=False, open_bounds=True, **settings
    )
    search = options.new_search(FoldScores(of_vector, 3), Objective(), space)
    options.explore(search, space)
    for trial in search.trials:
        trial.params = {"x": tuple(trial.params.values())}
    return search


@pytest.mark.parametrize("seed", range(20))
def test_it_ends_on_terraces_with_holes(seed):
    rng = np.random.default_rng(seed)
    dimension = int(rng.integers(1, 4))
    slope, holes = rng.normal(size=(2, dimension))

    def score(point, fold):
        is_hole = fold == 2 and math.sin(5 * (holes @ point["x"])) > 0.8
        return math.nan if is_hole else round(slope @ point["x"])

    search = walk(
        score,
        dimension,
        bound=5,
        stop_step_size=1e-3,
        scaling_factor=rng.choice([0.1, 0.5, 0.7]),
        up_scaling_factor=rng.choice([1, 1.5, 3]),
    )
    assert search.n_evaluations < 1000
    complete = [
        t for t in search.trials if all(math.isfinite(score(t.params, k)) for k in range(3))
    ]
    assert search.winner().objective == max(score(t.params, 0) for t in complete)


def test_it_ends_on_an_endless_slope(monkeypatch):
    monkeypatch.setattr(pattern, "MAX_POINTS", 50)
    with pytest.warns(UserWarning, match="limit of 50 points"):
        search = walk(lambda point, fold: point["x"][0], 1, math.inf)
    assert search.n_evaluations == 50
