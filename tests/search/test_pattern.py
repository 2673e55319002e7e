"""Every pattern search ends, whatever the landscape, and its winner is the best complete point."""

import math

import numpy as np
import pytest
from fold_scores import FoldScores

from flowopt.search.strategies import pattern
from flowopt.search.strategies.pattern import PatternOptions, PatternWalk, exact, unit_directions
from flowopt.search.trial import Objective


def walk(score, dimension, bound, **settings):
    def point_at(position):
        return {"x": tuple(map(float, position))} if max(map(abs, position)) < bound else None

    options = PatternOptions(**settings)
    search = options.new_search(FoldScores(score, 3), Objective())
    steps = PatternWalk(
        search, options, exact([0] * dimension), unit_directions(dimension), point_at
    )
    steps.run(steps.poll)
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
