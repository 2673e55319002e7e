import numpy as np
import pytest
from sklearn.svm import SVC

from flowopt.search.space import Space
from flowopt.search.strategies.ags.lattice import Lattice


def neighbors(values, value):
    space = Lattice(Space({"x": values}))
    state = space.nearest({"x": value})
    return [space.params(other)["x"] for other in space.neighbors(state)]


@pytest.mark.parametrize(
    ("values", "value", "expected"),
    [
        ([10, 0.1, 100, 1], 1, [0.1, 10]),
        (np.array([3, 1, 2]), 1, [2]),
        ([1, 2, 2, 3], 2, [1, 3]),
        (["a", "b", "c", "d"], "a", ["b", "c", "d"]),
        ([True, False], True, [False]),
        ([{"a": 1}, {"a": 2}, {"a": 1}, None], None, [{"a": 1}, {"a": 2}]),
        ([3, 5, None], 5, [3, None]),
        ([3, 5, None], None, [3, 5]),
        (["scale", 1, 2, 3], 1, [2, "scale"]),
        (range(100), 50, [49, 51, 47, 53, 41, 59]),
        ([7], 7, []),
    ],
)
def test_numbers_neighbour_by_value_and_other_values_all(values, value, expected):
    assert neighbors(values, value) == expected


def test_equal_estimators_are_one_value_but_1_and_1_point_0_are_two():
    assert Lattice(Space({"model": [SVC(), SVC(), SVC(C=2)], "max_features": [1, 1.0]})).size == 4


def test_indices_point_into_the_lists_as_given():
    grid = {"b": [10, None, 1, 10, 5], "a": ["y", "x"]}
    space = Lattice(Space(grid))
    assert len(list(space)) == space.size == 8
    for state in space:
        listed = zip(grid, space.indices(state), strict=True)
        assert space.params(state) == {name: grid[name][index] for name, index in listed}


def test_none_continues_a_scale_and_categories_are_equally_far_apart():
    space = Lattice(Space({"depth": [None, 2, 4], "kind": ["a", "b", "c"]}))
    places = [(2, "a"), (4, "a"), (None, "a"), (2, "b"), (2, "c")]
    points = space.coordinates([space.nearest({"depth": d, "kind": k}) for d, k in places])
    assert np.linalg.norm(points - points[0], axis=1) == pytest.approx([0, 0.5, 1, 1, 1])


@pytest.mark.parametrize(
    ("setting", "expected"), [(4, 10), (3, 1), (1e9, 100), (None, 100), (0, 1), (-np.inf, 1)]
)
def test_the_nearest_number_is_found_on_a_log_scale(setting, expected):
    space = Lattice(Space({"x": [1, 10, 100]}))
    assert space.params(space.nearest({"x": setting})) == {"x": expected}


def test_settings_that_match_nothing_give_no_state():
    assert Lattice(Space({"x": [1, 2], "y": ["a"]})).nearest({"x": "auto", "z": 1}) is None


def test_a_list_of_grids_is_one_connected_space():
    grids = [{"k": ["lin"], "C": [1, 2]}, {"k": ["rbf"], "C": [1, 2], "g": [1, 2, 3]}, {}]
    space = Lattice(Space(grids))
    reached = {next(iter(space))}
    for _ in range(4):
        reached |= {other for state in reached for other in space.neighbors(state)}
    assert reached == set(space)
    assert len(reached) == space.size == 9
    assert set(space.sample(500, np.random.default_rng(0), ())) == reached
    assert space.indices(space.nearest({"k": "rbf", "C": 2, "g": 3})) == (1, 0, 1, 2)


def test_sampling_finds_the_last_free_state():
    space, rng = Lattice(Space({"x": range(40), "y": range(40)})), np.random.default_rng(0)
    *taken, last = space
    assert space.sample(1, rng, set(taken)) == [last]
    assert space.sample(1, rng, {*taken, last}) == []
